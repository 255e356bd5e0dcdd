package server

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
)

func (s *server) upload(w http.ResponseWriter, r *http.Request, _ *struct{}) error {
	data, err := readBody(r, api.MaxAttachmentBytes, "an attachment; put the file in the project, and name it in the prompt")
	if err != nil {
		return err
	}
	blob := core.NewBlob(data)
	if _, err := s.hub.Do(r.Context(), hub.Command{Blobs: []core.Blob{blob}}); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(api.Blob{ID: blob.ID, Size: len(data)})
}

func readBody(r *http.Request, limit int64, what string) (data []byte, err error) {
	if r.ContentLength <= limit {
		data, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	if r.ContentLength > limit || int64(len(data)) > limit {
		return nil, api.Errorf(http.StatusRequestEntityTooLarge, "the limit is %d MiB for %s", limit>>20, what)
	}
	return data, err
}

type blobInput struct {
	ID string `path:"id"`
}

func (s *server) blob(w http.ResponseWriter, _ *http.Request, in *blobInput) error {
	data, err := s.hub.Store.Blob(in.ID)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
