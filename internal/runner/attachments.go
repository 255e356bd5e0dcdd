package runner

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// attachments is the folder of the thread's attachments. It is outside the workspace, so they enter no diff.
func (t *thread) attachments() string { return t.r.home.Path("attachments", t.id) }

func (t *thread) fetchAttachments(ctx context.Context, attachments []api.Attachment) ([]agent.File, error) {
	files := make([]agent.File, len(attachments))
	for i, attachment := range attachments {
		var data bytes.Buffer
		path := filepath.Join(t.attachments(), fileName(attachment.Blob), fileName(attachment.Name))
		err := t.r.askHub(ctx, link.Read{Blob: attachment.Blob}, &data)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o700)
		}
		if err == nil {
			err = os.WriteFile(path, data.Bytes(), 0o600)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot save the attachment %q: %w", attachment.Name, err)
		}
		mediaType, _, _ := strings.Cut(http.DetectContentType(data.Bytes()), ";")
		files[i] = agent.File{Name: attachment.Name, Path: path, MediaType: mediaType}
	}
	return files, nil
}

// fileName makes any name a plain one that stays in its folder, and keeps its end, which says what kind of file it is.
func fileName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name[max(0, len(name)-200):])
	if strings.Trim(name, ".") == "" {
		return "attachment"
	}
	return name
}
