package agent

import (
	"fmt"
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
