package api

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
)

// Me says who the client is to the hub.
func (c *Client) Me(ctx context.Context) (Me, error) { return get[Me](ctx, c, "/me", nil) }

// NewLink makes a link that signs one browser in.
func (c *Client) NewLink(ctx context.Context, link NewLink) (Link, error) {
	return post[Link](ctx, c, "/links", link)
}

// Devices lists the devices that are signed in.
func (c *Client) Devices(ctx context.Context) (DeviceList, error) {
	return get[DeviceList](ctx, c, "/devices", nil)
}

// NewDevice signs a program in, with a token of its own.
func (c *Client) NewDevice(ctx context.Context, device NewDevice) (DeviceToken, error) {
	return post[DeviceToken](ctx, c, "/devices", device)
}

// RevokeDevice ends a device's sign-in.
func (c *Client) RevokeDevice(ctx context.Context, id string) (Device, error) {
	return decode[Device](ctx, c, call{method: http.MethodDelete, path: "/devices/" + url.PathEscape(id)})
}

// Terminals lists a thread's terminals and its project's scripts.
func (c *Client) Terminals(ctx context.Context, thread string) (TerminalList, error) {
	return get[TerminalList](ctx, c, threadPath(thread)+"/terminals", nil)
}

// OpenTerminal starts a shell or a script in a thread's workspace.
func (c *Client) OpenTerminal(ctx context.Context, thread string, terminal NewTerminal) (Terminal, error) {
	return post[Terminal](ctx, c, threadPath(thread)+"/terminals", terminal)
}

func terminalPath(thread, id string) string {
	return threadPath(thread) + "/terminals/" + url.PathEscape(id)
}

// CloseTerminal ends a terminal and all that it started.
func (c *Client) CloseTerminal(ctx context.Context, thread, id string) (Terminal, error) {
	return decode[Terminal](ctx, c, call{method: http.MethodDelete, path: terminalPath(thread, id)})
}

// FollowTerminal gives each stretch of a terminal's output to show, from the start of its scrollback and through
// restarts of the hub. It returns the exit code of the terminal's program.
func (c *Client) FollowTerminal(ctx context.Context, thread, id string, show func([]byte) error) (exitCode int, err error) {
	for offset := int64(0); ; {
		conn, err := c.dial(ctx, terminalPath(thread, id)+"/socket", params("offset", offset))
		if err != nil {
			return 0, err
		}
		code, err := readTerminal(ctx, conn, &offset, show)
		_ = conn.CloseNow()
		if code != nil {
			return *code, nil
		} else if err != nil {
			return 0, err
		}
	}
}

// readTerminal returns nothing if the connection was lost.
func readTerminal(ctx context.Context, conn *websocket.Conn, offset *int64, show func([]byte) error) (exitCode *int, err error) {
	for exitCode == nil && err == nil {
		var note TerminalNote
		switch kind, data, lost := conn.Read(ctx); {
		case lost != nil:
			return nil, context.Cause(ctx)
		case kind == websocket.MessageBinary:
			*offset += int64(len(data))
			err = show(data)
		default:
			if err = json.Unmarshal(data, &note); note.Offset != nil {
				*offset = *note.Offset
			}
		}
		exitCode = note.ExitCode
	}
	return exitCode, err
}
