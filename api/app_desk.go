package api

import "time"

// Terminal is a shell or a script in a thread's workspace. It lives in the runner.
type Terminal struct {
	ID        string    `json:"id"`
	ThreadID  string    `json:"threadId"`
	Title     string    `json:"title" doc:"The name of the shell or the script"`
	Script    string    `json:"script,omitempty" doc:"The project's script that it runs"`
	Port      int       `json:"port,omitempty" doc:"Its PORT"`
	Cols      int       `json:"cols"`
	Rows      int       `json:"rows"`
	ExitCode  *int      `json:"exitCode,omitempty" doc:"Set once its program has ended. It stays in the list until it is closed"`
	CreatedAt time.Time `json:"createdAt"`
}

// Script is a named command of a project.
type Script struct {
	Name    string `json:"name"`
	Command string `json:"command"`
}

// TerminalList holds a thread's terminals, oldest first, and the scripts that one can run.
type TerminalList struct {
	Terminals []Terminal `json:"terminals"`
	Scripts   []Script   `json:"scripts"`
	Problem   string     `json:"problem,omitempty" doc:"Why no script can start: the project file is wrong, or not trusted yet"`
}

// TerminalSize is counted in characters.
type TerminalSize struct {
	Cols int `json:"cols,omitempty" minimum:"0" maximum:"1000" doc:"By default 80"`
	Rows int `json:"rows,omitempty" minimum:"0" maximum:"1000" doc:"By default 24"`
}

// NewTerminal is the body of POST /threads/{id}/terminals.
type NewTerminal struct {
	TerminalSize
	Script string `json:"script,omitempty" doc:"Run this script instead of a shell. If it is running, that terminal is returned"`
}

// TerminalNote is a text message from a terminal's socket. Binary messages are its output.
type TerminalNote struct {
	Offset   *int64 `json:"offset,omitempty" doc:"Where the output that follows begins. It comes first, and again after a gap"`
	Replay   int64  `json:"replay,omitempty" doc:"With offset: how many of the bytes that follow were written earlier"`
	ExitCode *int   `json:"exitCode,omitempty" doc:"The program has ended, and this is the last message"`
}

// Limits of what is read from a workspace.
const (
	MaxFileTextBytes = 1 << 20
	MaxFolderEntries = 5000
)

// Folder is the content of a folder: its folders by name, and then its files.
type Folder struct {
	Path      string        `json:"path"`
	Parent    string        `json:"parent,omitempty" doc:"Only from /folders; absent at the root"`
	Entries   []FolderEntry `json:"entries"`
	Truncated bool          `json:"truncated,omitempty" doc:"It has more than 5,000 entries"`
}

// FolderEntry is a file or a folder.
type FolderEntry struct {
	Name   string `json:"name"`
	Folder bool   `json:"folder,omitempty"`
	Link   bool   `json:"link,omitempty" doc:"It is a symbolic link"`
	Git    bool   `json:"git,omitempty" doc:"It is the top of a repository; only from /folders"`
	Size   int64  `json:"size,omitempty"`
}

// FileText is a file of a workspace.
type FileText struct {
	Path      string `json:"path"`
	Size      int64  `json:"size"`
	Text      string `json:"text"`
	Binary    bool   `json:"binary,omitempty" doc:"It is not text, so none is given"`
	Truncated bool   `json:"truncated,omitempty" doc:"The text is only its first MiB"`
}

// PathList holds paths from the folder that the agent runs in, best match first. A folder's ends in a slash.
type PathList struct {
	Paths []string `json:"paths"`
}

// Project is a folder that a thread could start in.
type Project struct {
	Path          string    `json:"path"`
	Name          string    `json:"name"`
	Git           bool      `json:"git"`
	Threads       int       `json:"threads" doc:"How many of the newest 1,000 threads are its own"`
	Conversations int       `json:"conversations" doc:"How many can be imported"`
	UpdatedAt     time.Time `json:"updatedAt"`
}

// ProjectList holds the projects with threads, then those with conversations, then the rest; each newest first.
type ProjectList struct {
	Projects []Project `json:"projects"`
	Home     string    `json:"home" doc:"The user's home folder, to shorten paths with"`
}

// Command is one of an agent's own commands or skills.
type Command struct {
	Name        string `json:"name" doc:"Without the slash"`
	Insert      string `json:"insert" doc:"What to put in a prompt to call it, such as /review"`
	Description string `json:"description,omitempty"`
	Hint        string `json:"hint,omitempty" doc:"The arguments that it takes"`
}

// CommandList holds an agent's commands in a folder. It is empty for an agent that does not tell.
type CommandList struct {
	Commands []Command `json:"commands"`
}
