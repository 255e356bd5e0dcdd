package server

import (
	"github.com/danielgtaylor/huma/v2"

	"github.com/drover-dev/drover/api"
)

// appRoutes is the part of the API that is there for the web app.
func (s *server) appRoutes(r huma.API) {
	route(r, "GET /me", "getMe", "Say who is asking", s.me)
	route(r, "DELETE /me", "signOut", "End the sign-in of the device that asks", s.signOut)
	route(r, "POST /links", "createLink", "Make a link that signs one browser in", s.newLink)
	route(r, "GET /devices", "listDevices", "List the devices that are signed in", s.devices)
	route(r, "POST /devices", "createDevice", "Sign a program in, with a token of its own", s.newDevice)
	route(r, "DELETE /devices/{id}", "revokeDevice", "End a device's sign-in, and close its sockets", s.revoke)

	route(r, "GET /push", "getPushKey", "Read the key that a browser subscribes to Web Push with", s.pushKey)
	route(r, "PUT /push", "subscribe", "Send notices to the device that asks", s.subscribe)
	route(r, "DELETE /push", "unsubscribe", "Send no more notices to the device that asks", s.unsubscribe)
	route(r, "POST /notices/test", "testNotices", "Send a notice to every subscribed device and the webhook", s.testNotices)

	route(r, "GET /config", "getConfig", "Read config.yaml", s.readConfig)
	route(r, "PATCH /config", "editConfig", "Change one key of config.yaml", s.editConfig)
	route(r, "PUT /config", "saveConfig", "Replace the text of config.yaml", s.saveConfig)

	route(r, "GET /threads/{id}/terminals", "listTerminals", "List a thread's terminals and its project's scripts", s.terminals)
	route(r, "POST /threads/{id}/terminals", "openTerminal", "Start a shell or a script in a thread's workspace", s.openTerminal)
	route(r, "DELETE /threads/{id}/terminals/{terminal}", "closeTerminal", "End a terminal and all that it started", s.closeTerminal)
	route(r, "POST /threads/{id}/terminals/{terminal}/resize", "resizeTerminal", "Change a terminal's size", s.resizeTerminal)
	stream[api.TerminalNote](r, "GET /threads/{id}/terminals/{terminal}/socket", "followTerminal",
		"Use a terminal over a WebSocket. Binary messages are output and input; text is a TerminalNote, or from the client a TerminalSize",
		"application/json", s.terminalSocket)

	route(r, "GET /threads/{id}/files", "listFiles", "List a folder of a thread's workspace", s.listFiles)
	route(r, "GET /threads/{id}/files/text", "getFileText", "Read a file of a thread's workspace as text", s.fileText)
	stream[string](r, "GET /threads/{id}/files/raw", "getFile", "Read a file of up to 50 MiB, as a picture or a download", "application/octet-stream", s.rawFile)
	route(r, "GET /paths", "findPaths", "Find the paths that hold some letters in their order", s.findPaths)
	route(r, "GET /commands", "listCommands", "List an agent's own commands and skills", s.agentCommands)
	route(r, "GET /projects", "listProjects", "List the folders that a thread could start in", s.listProjects)
	route(r, "GET /folders", "listFolders", "List the folders in a folder of the machine", s.listFolders)
}
