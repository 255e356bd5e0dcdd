// Package roster knows which machines have joined the hub, and lets others join by invitation. Its file holds digests,
// and nothing that lets a machine in.
package roster

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/access"
)

const (
	inviteLife = time.Hour
	maxInvites = 1000
	maxRunners = 250
)

// Member is a runner. The local one has no name and no digest.
type Member struct {
	Name     string   `json:"name"`
	Digest   string   `json:"digest,omitempty"`
	Labels   []string `json:"labels,omitempty"`
	Draining bool     `json:"draining,omitempty"`
	// Removed means that it is dismissed, and its threads have yet to move.
	Removed bool `json:"removed,omitempty"`
}

// Shown returns a runner's name as people see it.
func Shown(name string) string { return cmp.Or(name, api.LocalRunner) }

type file struct {
	Members []Member `json:"runners"`
	// Dismissed holds the digests of removed runners, so that one that comes back can be told to stop its work.
	Dismissed []string `json:"dismissed,omitempty"`
}

type invite struct {
	api.NewRunner
	maker   context.Context // ends with the sign-in of whoever made it
	expires time.Time
}

// Roster is safe for concurrent use.
type Roster struct {
	path string

	mu      sync.Mutex // covers the fields below
	saved   file
	invites map[[sha256.Size]byte]invite // by the hash of the code
}

// Open reads the roster at a path, where there may be none yet.
func Open(path string) (*Roster, error) {
	r := &Roster{path: path, invites: map[[sha256.Size]byte]invite{}}
	raw, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(raw, &r.saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s: %w; mend it, or delete it and have each machine join again under its name", path, err)
	}
	if r.saved.index(api.LocalRunner) < 0 {
		r.saved.Members = slices.Insert(r.saved.Members, 0, Member{})
	}
	return r, nil
}

func (f *file) index(shown string) int {
	return slices.IndexFunc(f.Members, func(m Member) bool { return Shown(m.Name) == shown })
}

// Members lists the runners, the local one first.
func (r *Roster) Members() []Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.saved.Members)
}

// Dismissed lists the digests of the runners that were removed.
func (r *Roster) Dismissed() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.saved.Dismissed)
}

// Find returns a runner by the name that people see.
func (r *Roster) Find(shown string) (Member, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.saved.index(shown); i >= 0 {
		return r.saved.Members[i], nil
	}
	return Member{}, unknown(shown)
}

func unknown(name string) error {
	return api.Errorf(http.StatusNotFound, "there is no runner %.60q; `drover runner ls` lists them", name)
}

// changeLocked has the file changed, or else nothing.
func (r *Roster) changeLocked(change func(*file) error) error {
	next := file{slices.Clone(r.saved.Members), slices.Clone(r.saved.Dismissed)}
	if err := change(&next); err != nil {
		return err
	}
	raw, err := json.MarshalIndent(next, "", "  ")
	if err == nil {
		err = access.WriteSecret(r.path, raw)
	}
	if err != nil {
		return fmt.Errorf("cannot save the runners: %w", err)
	}
	r.saved = next
	return nil
}

func (r *Roster) change(shown string, change func(f *file, i int) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changeLocked(func(f *file) error {
		if i := f.index(shown); i >= 0 {
			return change(f, i)
		}
		return unknown(shown)
	})
}

var (
	word    = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)
	notWord = regexp.MustCompile(`[^a-z0-9_-]+`)
	digest  = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func checkWords(words ...string) error {
	for _, w := range words {
		if !word.MatchString(w) || w == api.LocalRunner || w == api.AnyRunner {
			return api.Errorf(http.StatusBadRequest, "%.60q cannot be a runner's name or label; use up to 40 lower-case letters, digits, - and _, other than local and any", w)
		}
	}
	return nil
}

func (f *file) checkName(name string) error {
	if err := checkWords(name); err != nil || f.index(name) < 0 {
		return err
	}
	return api.Errorf(http.StatusConflict, "there is a runner %s already; choose another name, or run `drover runner rm %[1]s`", name)
}

// Invite returns a link to the hub at an origin, with which one machine can join. It is void once maker has ended, and
// after a restart of the hub.
func (r *Roster) Invite(maker context.Context, origin string, wanted api.NewRunner) (api.Invite, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := checkWords(wanted.Labels...)
	if err == nil && wanted.Name != "" {
		err = r.saved.checkName(wanted.Name)
	}
	maps.DeleteFunc(r.invites, func(_ [sha256.Size]byte, i invite) bool { return time.Now().After(i.expires) })
	if len(r.invites) >= maxInvites {
		err = api.Errorf(http.StatusTooManyRequests, "the limit is %d unused invites; they expire after an hour", maxInvites)
	}
	if err != nil {
		return api.Invite{}, err
	}
	code, expires := rand.Text(), time.Now().Add(inviteLife).Round(0) // the time also passes while the machine sleeps
	r.invites[sha256.Sum256([]byte(code))] = invite{wanted, maker, expires}
	return api.Invite{URL: origin + api.JoinPath + "#" + code, ExpiresAt: expires}, nil
}

// Join uses up an invite. It fails with access.ErrUnknown if that is used, expired or made up.
func (r *Roster) Join(join api.Join) (member Member, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !digest.MatchString(join.Digest) || slices.Contains(r.saved.Dismissed, join.Digest) {
		return member, access.ErrUnknown
	}
	if i := slices.IndexFunc(r.saved.Members, func(m Member) bool { return m.Digest == join.Digest }); i >= 0 {
		return r.saved.Members[i], nil // the first answer was lost
	}
	key := sha256.Sum256([]byte(join.Code))
	invited, ok := r.invites[key]
	if !ok || time.Now().After(invited.expires) || invited.maker.Err() != nil {
		return member, access.ErrUnknown
	}
	member = Member{Name: cmp.Or(invited.Name, r.saved.freeName(join.Host)), Digest: join.Digest, Labels: invited.Labels}
	err = r.changeLocked(func(f *file) error {
		if len(f.Members) > maxRunners {
			return api.Errorf(http.StatusConflict, "the limit is %d runners; remove some with `drover runner rm`", maxRunners)
		}
		err := f.checkName(member.Name)
		f.Members = append(f.Members, member)
		return err
	})
	if err == nil {
		delete(r.invites, key)
	}
	return member, err
}

// freeName names a machine after its host. It takes no label's name, since it would then get that label's threads.
func (f *file) freeName(host string) string {
	host, _, _ = strings.Cut(strings.ToLower(host), ".")
	base := cmp.Or(fmt.Sprintf("%.30s", strings.Trim(notWord.ReplaceAllString(host, "-"), "-_")), "runner")
	name := base
	for n := 2; f.checkName(name) != nil || slices.ContainsFunc(f.Members, func(m Member) bool { return slices.Contains(m.Labels, name) }); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

// Edit drains a runner, or changes its labels.
func (r *Roster) Edit(shown string, edit api.RunnerEdit) error {
	return r.change(shown, func(f *file, i int) error {
		m := &f.Members[i]
		m.Draining, m.Labels = *cmp.Or(edit.Draining, &m.Draining), *cmp.Or(edit.Labels, &m.Labels)
		return checkWords(m.Labels...)
	})
}

// Dismiss revokes a runner's credential for good.
func (r *Roster) Dismiss(shown string) error {
	return r.change(shown, func(f *file, i int) error {
		m := &f.Members[i]
		if m.Name == "" {
			return api.Errorf(http.StatusBadRequest, "the local runner cannot be removed; `drover runner drain local` keeps new threads off it")
		}
		if !m.Removed {
			m.Removed, f.Dismissed = true, append(f.Dismissed, m.Digest)
		}
		return nil
	})
}

// Forget frees the name of a dismissed runner.
func (r *Roster) Forget(name string) error {
	return r.change(name, func(f *file, i int) error {
		f.Members = slices.Delete(f.Members, i, i+1)
		return nil
	})
}
