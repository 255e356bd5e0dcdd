package store

import (
	"errors"
	"regexp"
)

// blobName finds the fields blob, inputBlob and resultBlob in the JSON of any event.
var blobName = regexp.MustCompile(`lob":"([0-9a-f]{32})"`)

// useBlobs records that a thread needs the blobs that one of its events names.
func (w *Writer) useBlobs(thread string, data []byte) error {
	for _, match := range blobName.FindAllSubmatch(data, -1) {
		if err := w.c.UseBlob(background, thread, string(match[1])); err != nil {
			return err
		}
	}
	return nil
}

// purge deletes all of a thread but the event that says so, and the blobs that no other thread needs. What it has
// spent stays in the usage.
func (w *Writer) purge(thread string, deletion int64) error {
	_, err := w.c.ExecContext(background, dropFromIndex, thread)
	w.shrunk = true
	return errors.Join(err,
		w.c.PurgeBlobs(background, thread), w.c.PurgeBlobUses(background, thread), w.c.PurgeEvents(background, thread, deletion),
		w.c.PurgeItems(background, thread), w.c.PurgeRuns(background, thread), w.c.PurgeInbox(background, thread),
		w.c.PurgeRequests(background, thread), w.c.PurgeTasks(background, thread), w.c.PurgeReceipts(background, thread),
		w.c.PurgeThread(background, thread))
}
