// Package api holds the types of Drover's HTTP and WebSocket API, and a Go client for it.
package api

// Limits on input. Anything larger is refused with the limit's name and value.
const (
	MaxPromptBytes     = 1 << 20
	MaxAttachmentBytes = 50 << 20
	MaxAttachments     = 100 // to a message
	MaxTaskDepth       = 8
	MaxOpenTasks       = 64 // to a thread
	MaxPageBytes       = 256 << 10
	// MaxBodyBytes bounds a JSON request. It has room for the longest prompt with every character escaped.
	MaxBodyBytes = 8 << 20
)
