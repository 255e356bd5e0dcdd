package core

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Texts longer than these are stored as blobs, so that events and pages stay small.
const (
	maxInlineText = 16_000
	maxInlineTool = 512
)

// Body is a text, or the blob that stands in for a long one.
type Body struct {
	Text string `json:"text,omitempty"`
	Blob string `json:"blob,omitempty"`
}

// Blob is a large body, named by its content so that it is stored once.
type Blob struct {
	ID   string
	Data []byte
}

// NewBlob names some bytes.
func NewBlob(data []byte) Blob {
	sum := sha256.Sum256(data)
	return Blob{ID: hex.EncodeToString(sum[:16]), Data: data}
}

func (s *step) body(text string, limit int) Body {
	if len(text) <= limit {
		return Body{Text: text}
	}
	blob := NewBlob([]byte(text))
	s.out.Blobs = append(s.out.Blobs, blob)
	return Body{Blob: blob.ID}
}

// clip cuts a text to about limit bytes, and marks the cut.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Quote and TitleOf word a message that is put together outside the core.
var (
	Quote   = quote
	TitleOf = titleOf
)

// quote marks each line of a text as someone else's.
func quote(text string) string {
	return "> " + strings.NewReplacer("\r\n", "\n> ", "\n", "\n> ", "\r", "\n> ").Replace(text)
}

// titleOf names a thread or a task after the first line of its prompt.
func titleOf(prompt string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	return clip(strings.Join(strings.Fields(clip(line, 400)), " "), 80)
}
