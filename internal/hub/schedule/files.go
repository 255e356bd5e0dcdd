package schedule

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/access"
	"github.com/drover-dev/drover/internal/hub/core"
)

// record is a schedule as it is kept. Its JSON is a stored format. It has a Next while it is paused, too.
type record struct {
	api.Schedule
	// Owner is the path of the thread whose agent made it.
	Owner string `json:"owner,omitempty"`
	// Command is the id under which it was made, and Digest stands for what was asked.
	Command string `json:"command,omitempty"`
	Digest  string `json:"digest,omitempty"`

	next    timetable
	timeout time.Duration
	// unsaved is why its file is behind, if it is.
	unsaved error
}

// compile checks a record, and fills in what follows from it.
func (r *record) compile() (err error) {
	switch {
	case (r.ThreadID == "") == (r.Cwd == ""):
		return invalid("a schedule needs either a threadId, or a cwd for its new threads")
	case r.ThreadID != "" && (r.Here || r.Base != "" || r.On != ""):
		return invalid("on, here and base are for new threads, so they cannot go with a thread; drop them")
	case r.Cwd != "" && !filepath.IsAbs(r.Cwd):
		return invalid("cwd must be an absolute path, unlike %.200q", r.Cwd)
	case r.Here && r.On != "":
		return invalid("on a runner a thread gets a new worktree, so on cannot go with here; drop one of them")
	case r.Here && r.Base != "":
		return invalid("a base is for a new worktree, so it cannot go with here; drop one of them")
	case strings.TrimSpace(r.Text) == "":
		return invalid("the prompt is empty; give it some text")
	case len(r.Text) > api.MaxSchedulePromptBytes:
		return invalid("the prompt has %d bytes, and the limit for a schedule is 64 KiB; put long text in an attachment", len(r.Text))
	case len(r.Attachments) > api.MaxAttachments:
		return invalid("the message has %d attachments, and the limit is %d to a message", len(r.Attachments), api.MaxAttachments)
	case r.Steer:
		return invalid("a schedule's message waits its turn, so it cannot steer")
	case r.Mode != "" && !slices.Contains(api.Modes, r.Mode):
		return invalid("there is no mode %.40q", r.Mode)
	case r.Webhook && r.Secret == "":
		return invalid("a webhook needs a secret")
	}
	if r.Timeout != "" {
		if r.timeout, err = parseDuration("timeout", r.Timeout); err != nil {
			return err
		}
	}
	r.next, err = parseWhen(r.When, r.CreatedAt)
	return err
}

// folder keeps each schedule in ID.json, and its attachments in ID.files.
type folder string

func (f folder) path(parts ...string) string {
	return filepath.Join(string(f), filepath.Join(parts...))
}

// load returns the schedules, oldest first, and says what is wrong with the files that it leaves alone.
func (f folder) load() (records []*record, problems []string) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		problems = append(problems, fmt.Sprintf("cannot read the schedules: %v; mend that and run `drover restart`", err))
	}
	for _, entry := range entries {
		id, ok := strings.CutSuffix(entry.Name(), ".json")
		if !ok || strings.HasPrefix(id, ".") {
			continue
		}
		if r, err := f.read(id); err == nil {
			records = append(records, r)
		} else {
			problems = append(problems, fmt.Sprintf("the schedule in %s is damaged and does not run: %v; mend or delete the file, and run `drover restart`", f.path(entry.Name()), err))
		}
	}
	slices.SortStableFunc(records, func(a, b *record) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return records, problems
}

func (f folder) read(id string) (*record, error) {
	if info, err := os.Stat(f.path(id + ".json")); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, errors.New("it is not a file"))
	}
	raw, err := os.ReadFile(f.path(id + ".json"))
	if err != nil {
		return nil, err
	}
	r := &record{}
	if err := json.Unmarshal(bytes.TrimPrefix(raw, []byte("\ufeff")), r); err != nil {
		return nil, err
	}
	if r.ID != id {
		return nil, fmt.Errorf("its id is %.40q, which is not the file's name", r.ID)
	}
	return r, r.compile()
}

func (f folder) save(r *record) error {
	raw, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return write(f.path(r.ID+".json"), raw)
}

// keep copies an attachment, since the store lets go of a blob once the threads that used it are deleted.
func (f folder) keep(id, blob string, data []byte) error {
	return write(f.path(id+".files", blob), data)
}

func (f folder) attachments(r *record) (blobs []core.Blob, _ error) {
	for _, attachment := range r.Attachments {
		data, err := os.ReadFile(f.path(r.ID+".files", attachment.Blob))
		if err != nil {
			return nil, fmt.Errorf("cannot read the attachment %q: %w", attachment.Name, err)
		}
		blobs = append(blobs, core.NewBlob(data))
	}
	return blobs, nil
}

func (f folder) remove(id string) error {
	return cmp.Or(os.RemoveAll(f.path(id+".json")), os.RemoveAll(f.path(id+".files")), syncFolder(string(f)))
}

func write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return cmp.Or(access.WriteSecret(path, data), syncFolder(filepath.Dir(path)))
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
