package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
)

// Render returns the whole text for the agent: the prefix of its selection, the history, the text, and a line that
// names each attachment. A slash command works only at the very start, so it gets no prefix and its history follows it.
func (p Prompt) Render(prefix string) string {
	parts := []string{p.History, p.Text}
	switch {
	case IsSlashCommand(p.Text):
		prefix, parts = "", []string{p.Text, p.History}
	case strings.HasPrefix(p.Text, strings.TrimSpace(prefix)):
		prefix = ""
	}
	lines := make([]string, len(p.Files))
	for i, file := range p.Files {
		lines[i] = fmt.Sprintf("Attached file %q: %s", file.Name, file.Path)
	}
	var text []string
	for _, part := range append(parts, strings.Join(lines, "\n")) {
		if part != "" {
			text = append(text, part)
		}
	}
	return prefix + strings.Join(text, "\n\n")
}

// IsSlashCommand reports whether the first word of text starts with a slash and has no second one.
func IsSlashCommand(text string) bool {
	word, ok := strings.CutPrefix(strings.TrimSpace(text), "/")
	if end := strings.IndexFunc(word, unicode.IsSpace); end >= 0 {
		word = word[:end]
	}
	return ok && !strings.Contains(word, "/")
}

// The model is shown pictures within these sizes. It gets the path of every file, and can read the others itself.
const (
	maxPictureBytes  = 5 << 20
	maxPicturesBytes = 16 << 20
)

// Pictures returns the files that go to the model as images.
func (p Prompt) Pictures() []File {
	var pictures []File
	room := int64(maxPicturesBytes)
	for _, file := range p.Files {
		if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, file.MediaType) {
			continue
		}
		if info, err := os.Stat(file.Path); err == nil && info.Mode().IsRegular() && info.Size() <= min(room, maxPictureBytes) {
			room -= info.Size()
			pictures = append(pictures, file)
		}
	}
	return pictures
}
