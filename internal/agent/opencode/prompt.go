package opencode

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// choice is what a run works under.
type choice struct {
	profile profile
	model   modelRef // with no id, the model is left to OpenCode's settings
	plan    bool
	// hidden names the tools that the user's settings switch off. Making OpenCode ask would bring them back.
	hidden []string
}

// message is a prompt as OpenCode takes it.
type message struct {
	id string
	// command is the name of a slash command, and text is then its arguments.
	command, text string
	files         []agent.File
	compact       bool // it is /compact, which OpenCode does not list among its commands
}

// mark is a conversation's metadata. Its event comes after all that OpenCode did before it was set.
type mark struct {
	Message string `json:"droverMessage"`
}

// Apply only takes note: both versions take the mode and the model along with a prompt.
func (s *session) Apply(_ context.Context, mode api.Mode, applied api.Applied) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mode, s.applied = mode, applied
	return nil
}

func (s *session) Prompt(ctx context.Context, id string, prompt agent.Prompt) error {
	s.mu.Lock()
	if s.muted {
		s.mu.Unlock()
		return errGone
	}
	woken, r, ordered := s.run, &run{id: id, sending: 1}, s.lastOrder
	s.run, s.finished = r, false
	s.mu.Unlock()

	var err error
	select {
	case <-ordered: // a stop that was meant for the last run must not hit this one
		err = s.prepare(ctx)
	case <-ctx.Done():
		err = ctx.Err()
	case <-s.ctx.Done():
		err = errGone
	}
	if err == nil {
		err = s.send(ctx, prompt)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if r.sending--; err != nil {
		s.run = woken
	}
	s.settleLocked()
	return err
}

func (s *session) Steer(ctx context.Context, id, message string, prompt agent.Prompt) error {
	s.mu.Lock()
	r := s.run
	if r == nil || r.id != id || r.stopping || r.problem != nil {
		s.mu.Unlock()
		return nil
	}
	r.sending++
	s.mu.Unlock()

	err := s.send(ctx, prompt)

	s.mu.Lock()
	defer s.mu.Unlock()
	if r.sending--; err == nil {
		s.emitLocked(link.Fact{Steered: message})
	}
	s.settleLocked()
	return err
}

// prepare sets the run's choice, under the user's settings as OpenCode has them now.
func (s *session) prepare(ctx context.Context) error {
	profiles, err := s.wire.profiles(ctx)
	if err != nil {
		return err
	}
	if len(profiles) == 0 {
		return errors.New("OpenCode's settings switch off all its agents. Enable one in opencode.json")
	}
	s.mu.Lock()
	s.profiles = profiles
	c, applied := choice{profile: profiles[0], plan: s.mode == api.ModePlan, hidden: hiddenTools(profiles)}, s.applied
	if plan, ok := findProfile(profiles, "plan"); ok && c.plan {
		c.profile = plan
	}
	s.mu.Unlock()
	if c.model, err = s.resolve(ctx, applied, c.profile.model); err != nil {
		return err
	}
	if err := s.connect(ctx, false); err != nil {
		return err
	}
	return s.wire.configure(ctx, c)
}

func (s *session) send(ctx context.Context, prompt agent.Prompt) error {
	s.mu.Lock()
	m := message{text: prompt.Render(s.applied.Prefix), files: prompt.Pictures()}
	s.mu.Unlock()
	m.compact = strings.TrimSpace(m.text) == "/compact"
	// OpenCode would run !`...` in a command's arguments as a shell line, without asking.
	if agent.IsSlashCommand(m.text) && !strings.Contains(m.text, "!`") {
		commands, err := s.wire.commands(ctx)
		if err != nil {
			return err
		}
		word := strings.Fields(m.text)[0]
		if slices.Contains(commands, struct{ Name string }{word[1:]}) {
			_, arguments, _ := strings.Cut(m.text, word)
			m.command, m.text = word[1:], strings.TrimSpace(arguments)
		}
	}
	m.id = newMessageID()
	return s.wire.send(ctx, m)
}

func fileURL(file agent.File) string { return (&url.URL{Scheme: "file", Path: file.Path}).String() }

// newMessageID sorts by time among OpenCode's own ids, which start with the low 48 bits of 4096 × the milliseconds.
func newMessageID() string {
	return fmt.Sprintf("msg_%012x%.14s", (time.Now().UnixMilli()<<12)&(1<<48-1), rand.Text())
}
