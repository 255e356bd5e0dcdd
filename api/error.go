package api

import "fmt"

// Error is a refusal or a failure, as the hub reports it.
type Error struct {
	Status  int    `json:"status" doc:"The HTTP status"`
	Message string `json:"message" doc:"The cause and the next step"`
}

// Errorf makes an Error with the given HTTP status.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// GetStatus returns the HTTP status.
func (e *Error) GetStatus() int { return e.Status }
