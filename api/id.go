package api

import (
	"crypto/rand"
	"strings"
)

// IDLength is the length of the id of a thread, run, message, request or task.
const IDLength = 12

// NewID returns a random id.
func NewID() string { return strings.ToLower(rand.Text()[:IDLength]) }
