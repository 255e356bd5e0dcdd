package link

import "github.com/drover-dev/drover/api"

// Desk is a read for a person who works beside the agents: terminals, files and folders. Exactly one of the fields
// after Workspace is set.
type Desk struct {
	// Thread is empty where a folder is meant that has no thread yet. Then only Workspace.Cwd is set.
	Thread    string        `json:"thread,omitempty"`
	Workspace api.Workspace `json:"workspace,omitzero"`

	Terminals bool             `json:"terminals,omitempty"` // api.TerminalList
	Open      *OpenTerminal    `json:"open,omitempty"`      // api.Terminal
	Terminal  *UseTerminal     `json:"terminal,omitempty"`  // api.Terminal
	Output    *TerminalOutput  `json:"output,omitempty"`    // Output
	Files     *string          `json:"files,omitempty"`     // api.Folder, for this path in the workspace
	Text      *string          `json:"text,omitempty"`      // api.FileText
	Raw       *string          `json:"raw,omitempty"`       // the file's bytes
	Paths     *PathQuery       `json:"paths,omitempty"`     // api.PathList
	Folders   *string          `json:"folders,omitempty"`   // api.Folder, for this path on the machine
	Projects  *api.ProjectList `json:"projects,omitempty"`  // api.ProjectList: these, and those that the runner finds
	Commands  *Resolve         `json:"commands,omitempty"`  // api.CommandList
}

// OpenTerminal opens a terminal, unless there is one with this ID.
type OpenTerminal struct {
	ID string `json:"id"`
	api.NewTerminal
}

// UseTerminal types into a terminal, resizes it or closes it. With only an ID it does nothing.
type UseTerminal struct {
	ID    string            `json:"id"`
	Input []byte            `json:"input,omitempty"`
	Size  *api.TerminalSize `json:"size,omitempty"`
	Close bool              `json:"close,omitempty"`
}

// TerminalOutput asks for what a terminal has written from an offset on.
type TerminalOutput struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset"`
	// Wait holds the reply until there is output, or the program has ended.
	Wait bool `json:"wait,omitempty"`
}

// Output is a stretch of a terminal's output. It begins later than was asked if the scrollback has moved on.
type Output struct {
	Offset int64  `json:"offset"`
	Data   []byte `json:"data,omitempty"`
	// ExitCode is set if nothing follows.
	ExitCode *int `json:"exitCode,omitempty"`
}

// PathQuery asks for the paths that hold the letters of Text in their order.
type PathQuery struct {
	Text  string `json:"text"`
	Limit int    `json:"limit"`
}
