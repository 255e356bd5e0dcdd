package claude

import (
	"os"
	"slices"

	"github.com/google/uuid"

	"github.com/drover-dev/drover/internal/agent"
)

// The model is shown images within these sizes. It gets the path of every file, and can read the others itself.
const (
	maxImageBytes  = 5 << 20
	maxImagesBytes = 16 << 20
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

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
	content := append(images(prompt.Files), contentBlock{Type: "text", Text: prompt.Render(prefix)})
	return outgoing{Type: "user", UUID: uuid.NewString(), Message: &userMessage{Role: "user", Content: content}}
}

func images(files []agent.File) []contentBlock {
	var blocks []contentBlock
	room := int64(maxImagesBytes)
	for _, file := range files {
		if !slices.Contains(imageTypes, file.MediaType) {
			continue
		}
		if data, ok := readSmallFile(file.Path, min(room, maxImageBytes)); ok {
			room -= int64(len(data))
			blocks = append(blocks, contentBlock{Type: "image", Source: &imageSource{Type: "base64", MediaType: file.MediaType, Data: data}})
		}
	}
	return blocks
}

// readSmallFile reads a regular file of at most limit bytes.
func readSmallFile(path string, limit int64) ([]byte, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, false
	}
	data, err := os.ReadFile(path)
	return data, err == nil
}
