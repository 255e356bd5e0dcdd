package store

import (
	"database/sql"
	"errors"
	"net/http"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
)

// The options are valid, so neither constructor fails.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderLowmem(true))
		return d
	})
)

func (w *Writer) addBlobs(blobs []core.Blob) error {
	for _, blob := range blobs {
		if err := w.c.AddBlob(background, blob.ID, encoder().EncodeAll(blob.Data, nil)); err != nil {
			return err
		}
	}
	return nil
}

// Blob returns a stored body.
func (s *Store) Blob(id string) ([]byte, error) {
	return read(s, func(c *conn) ([]byte, error) { return c.blob(id) })
}

// CheckBlobs fails unless each attachment has been uploaded.
func (s *Store) CheckBlobs(attachments []api.Attachment) error {
	if len(attachments) == 0 {
		return nil
	}
	_, err := read(s, func(c *conn) (n int64, err error) {
		for _, a := range attachments {
			if n, err = c.HasBlob(background, a.Blob); err == nil && n == 0 {
				err = api.Errorf(http.StatusBadRequest, "attachment %q names a blob that is not here; upload it to /blobs first", a.Name)
			}
			if err != nil {
				break
			}
		}
		return n, err
	})
	return err
}

func (c *conn) blob(id string) ([]byte, error) {
	data, err := c.Blob(background, id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, api.Errorf(http.StatusNotFound, "there is no blob %q", id)
	}
	if err != nil {
		return nil, err
	}
	return decoder().DecodeAll(data, nil)
}

// whole returns a text that a blob may stand in for.
func (c *conn) whole(text, blob string) (string, error) {
	if blob == "" {
		return text, nil
	}
	data, err := c.blob(blob)
	return string(data), err
}
