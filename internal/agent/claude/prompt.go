package claude

import (
	"os"

	"github.com/google/uuid"

	"github.com/drover-dev/drover/internal/agent"
)

type userMessage struct {
	Role    string         `json:"role"`
	Content []contentBlock `json:"content"`
}

type contentBlock struct {
	Type   string       `json:"type"`
	Text   string       `json:"text,omitempty"`
	Source *imageSource `json:"source,omitempty"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// userLine builds the line that carries a prompt. The text comes last, where the CLI looks for a slash command.
func (s *session) userLine(prompt agent.Prompt) outgoing {
	s.mu.Lock()
	prefix := s.applied.Prefix
	s.mu.Unlock()
	var content []contentBlock
	for _, file := range prompt.Pictures() {
		if data, err := os.ReadFile(file.Path); err == nil {
			content = append(content, contentBlock{Type: "image", Source: &imageSource{Type: "base64", MediaType: file.MediaType, Data: data}})
		}
	}
	content = append(content, contentBlock{Type: "text", Text: prompt.Render(prefix)})
	return outgoing{Type: "user", UUID: uuid.NewString(), Message: &userMessage{Role: "user", Content: content}}
}
