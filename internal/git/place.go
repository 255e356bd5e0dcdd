package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// underWay are the files and folders, beside a worktree's index, in which git keeps a merge, rebase or the like.
var underWay = []string{
	"MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD",
	"rebase-merge", "rebase-apply", "sequencer",
}

// place is what a worktree has besides its files.
type place struct {
	Branch   string            `json:"branch,omitempty"` // empty if HEAD is detached
	Head     string            `json:"head"`
	Staged   []byte            `json:"staged,omitempty"` // how the index differs from Head, for git update-index --index-info
	UnderWay map[string][]byte `json:"underWay,omitempty"`
	Tips     map[string]string `json:"tips,omitempty"` // where another branch was, which a revert then moved
}

// sameHistory reports whether two places differ at most in their index.
func (p place) sameHistory(other place) bool {
	return p.Branch == other.Branch && p.Head == other.Head && maps.EqualFunc(p.UnderWay, other.UnderWay, bytes.Equal)
}

// rebases reports whether a rebase of a commit is under way. Until it ends, the branch stays at that commit.
func (p place) rebases(commit string) bool {
	return strings.TrimSpace(string(p.UnderWay["rebase-merge/orig-head"])+string(p.UnderWay["rebase-apply/orig-head"])) == commit
}

func (p place) same(other place) bool {
	return p.sameHistory(other) && bytes.Equal(p.Staged, other.Staged)
}

// placeNote is a line of a worktree's list of places. A tree cannot stand for a place, since a commit changes no file,
// and a list costs a quiet run no process.
type placeNote struct {
	Name string `json:"name"`
	ID   string `json:"id,omitempty"` // the run or revert that ended here; it began at the note of Name before this one
	place
}

func placesFile(common, top string) string {
	return filepath.Join(common, "drover-places", filepath.Base(worktreeRefs(top)))
}

// NotePlace records, for a revert, the branch, index and merge or rebase of a worktree of Drover's. Call it after a Take:
// with no id before a run, and with the run's id at its end. What they need stays pinned under name.
func (s *Snapshots) NotePlace(ctx context.Context, name, id string) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	now, err := s.place(ctx)
	if err != nil {
		return err
	}
	if s.placeKeeper != name || !now.same(s.keptPlace) {
		if err := s.pinPlace(ctx, name, now); err != nil {
			return err
		}
		s.placeKeeper, s.keptPlace = name, now
	}
	return s.notePlaces(placeNote{name, id, now})
}

func (s *Snapshots) pinPlace(ctx context.Context, name string, now place) error {
	if len(now.Staged)+len(now.UnderWay)+len(now.Tips) > 0 {
		return pinState(ctx, at(s.top), s.admin, name, now.Head)
	}
	return s.git.setRefs(ctx, map[string]string{hiddenRefs + name + "/" + now.Head + "-place": now.Head})
}

// place returns the present one, with the HEAD that the last snapshot saw.
func (s *Snapshots) place(ctx context.Context) (place, error) {
	now := place{Branch: s.head.branch, Head: s.head.commit, UnderWay: map[string][]byte{}}
	if err := checkID(now.Head); err != nil {
		return now, fmt.Errorf("%q is on a branch with no commit; check the thread's own branch out there", s.top)
	}
	admin := os.DirFS(s.admin)
	for _, name := range underWay {
		_ = fs.WalkDir(admin, name, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				now.UnderWay[file], _ = fs.ReadFile(admin, file)
			}
			return nil
		})
	}
	if key := fmt.Sprint(now.Head, stampOf(filepath.Join(s.admin, "index"))); key != s.stagedKey {
		staged, err := at(s.top).staged(ctx, now.Head)
		if err != nil {
			return now, err
		}
		s.stagedKey, s.staged = key, staged
	}
	now.Staged = s.staged
	return now, nil
}

func (g program) staged(ctx context.Context, head string) ([]byte, error) {
	out, err := g.run(ctx, "diff-index", "--cached", "--raw", "-z", "--no-renames", "--ita-invisible-in-index", "--ignore-submodules=none", head, "--")
	changes, _ := parseRaw(records(out))
	var staged []byte
	conflicts := false
	for _, c := range changes {
		v := cmp.Or(c.new, version{"0", strings.Repeat("0", len(head))})
		staged, conflicts = fmt.Appendf(staged, "%s %s\t%s\x00", v.mode, v.id, c.path), conflicts || c.status == 'U'
	}
	if err != nil || !conflicts {
		return staged, err
	}
	out, err = g.run(ctx, "ls-files", "--unmerged", "-z")
	return append(staged, out...), err
}

func (s *Snapshots) notePlaces(notes ...placeNote) error {
	lines := bytes.NewBufferString("\n") // ends a line that a crash cut short
	for _, note := range notes {
		if err := json.NewEncoder(lines).Encode(note); err != nil {
			return err
		}
	}
	name := placesFile(s.common, s.top)
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines.Bytes())
	return cmp.Or(err, file.Close())
}

// move is what a run or a revert did to a worktree's place.
type move struct {
	From, To place
	began    int // orders moves
}

// moves returns the noted ones by their ids.
func (s *Snapshots) moves() map[string]move {
	list, _ := os.ReadFile(placesFile(s.common, s.top)) // the caller refuses what it does not find
	moves, last := map[string]move{}, map[string]move{}
	for i, line := range bytes.Split(list, []byte("\n")) {
		var note placeNote
		if json.Unmarshal(line, &note) != nil {
			continue
		}
		here := move{From: note.place, began: i}
		if _, known := moves[note.ID]; !known && note.ID != "" {
			m, found := last[note.Name]
			if !found {
				m = here
			}
			m.To = note.place
			moves[note.ID] = m
		}
		last[note.Name] = here
	}
	return moves
}

// goTo puts a worktree in a place, and changes none of its files. It is safe to repeat.
func (s *Snapshots) goTo(ctx context.Context, to place) error {
	g := at(s.top)
	if _, err := g.run(ctx, "read-tree", "--reset", to.Head); err != nil {
		return err
	}
	if _, err := g.feed(ctx, string(to.Staged), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	_, _ = g.run(ctx, "update-index", "-q", "--unmerged", "--refresh") // without the times, git merge --abort would refuse
	const reason = "drover revert"
	commands := [][]string{{"update-ref", "-m", reason, "--no-deref", "HEAD", to.Head}}
	if to.Branch != "" {
		commands = [][]string{{"update-ref", "-m", reason, headRefs + to.Branch, to.Head}, {"symbolic-ref", "HEAD", headRefs + to.Branch}}
	}
	for branch, tip := range to.Tips {
		commands = append(commands, []string{"update-ref", "-m", reason, headRefs + branch, tip})
	}
	for _, args := range commands {
		if _, err := g.run(ctx, args...); err != nil {
			return err
		}
	}
	admin, err := os.OpenRoot(s.admin)
	if err != nil {
		return err
	}
	defer admin.Close()
	for _, name := range underWay {
		err = cmp.Or(err, admin.RemoveAll(name))
	}
	for name, content := range to.UnderWay {
		err = cmp.Or(err, admin.MkdirAll(filepath.Dir(name), 0o777), admin.WriteFile(name, content, 0o666))
	}
	return err
}
