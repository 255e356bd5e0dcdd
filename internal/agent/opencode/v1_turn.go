package opencode

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/drover-dev/drover/api"
)

// The idle event of 1.x cannot end a run: it comes twice after an error, and not at all after some. So a message is
// sent by the call that returns when it has been answered. That call names the last reply, and the run ends when the
// events have got that far.

// post is a message on its way through OpenCode.
type post struct {
	// stored gets nil once OpenCode has the message, or the reason why it never will. Then it is set to nil.
	stored   chan error
	returned bool
	last     string // the id of the last reply, if there is one to wait for
}

func (p *post) tell(err error) {
	if p != nil && p.stored != nil {
		p.stored <- err
		p.stored = nil
	}
}

type v1Part struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Mime string `json:"mime,omitempty"`
	Name string `json:"filename,omitempty"`
	URL  string `json:"url,omitempty"`
}

type v1Prompt struct {
	ID      string          `json:"messageID"`
	Agent   string          `json:"agent"`
	Model   *v1Model        `json:"model,omitempty"`
	Variant string          `json:"variant,omitempty"`
	Tools   map[string]bool `json:"tools,omitempty"`
	Parts   []v1Part        `json:"parts"`
}

type v1Command struct {
	v1Prompt
	Model     string `json:"model,omitempty"`
	Command   string `json:"command"`
	Arguments string `json:"arguments"`
}

// v1Message is the head of a message.
type v1Message struct {
	v1Model
	ID, ParentID, SessionID, Role, Agent, Variant, Finish string

	Time  struct{ Completed int64 }
	Error *v1Error
}

func (m v1Message) done() bool { return m.Time.Completed != 0 }

type v1Error struct {
	Name string
	Data struct {
		Message         string
		StatusCode      int
		ResponseHeaders map[string]string
	}
}

func (e v1Error) problem() problem {
	p := problem{message: cmp.Or(e.Data.Message, e.Name), limit: limitOf(e.Data.StatusCode)}
	if e.Name == "ProviderAuthError" {
		p.limit = api.LimitSignIn
	}
	if seconds, _ := strconv.Atoi(e.Data.ResponseHeaders["retry-after"]); seconds > 0 {
		p.until = time.Now().Add(time.Duration(seconds) * time.Second)
	}
	return p
}

func (w *v1) send(ctx context.Context, m message) error {
	stored := make(chan error, 1)
	w.mu.Lock()
	c, p := w.choice, &post{stored: stored}
	prompt := v1Prompt{ID: m.id, Agent: c.profile.name, Variant: c.model.Variant, Tools: map[string]bool{}, Parts: []v1Part{}}
	if c.model.ID != "" {
		prompt.Model = &v1Model{c.model.Provider, c.model.ID}
	}
	for _, name := range c.hidden {
		prompt.Tools[name] = false
	}
	w.posts[m.id], w.first = p, cmp.Or(w.first, m.id)
	w.goLocked(func() { w.converse(p, prompt, m) })
	w.mu.Unlock()
	select {
	case err := <-stored:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-w.ctx.Done():
		return errGone
	}
}

// request returns the call that sends a message.
func (p v1Prompt) request(m message) (verb string, body any) {
	if m.command == "" && m.text != "" {
		p.Parts = append(p.Parts, v1Part{Type: "text", Text: m.text})
	}
	for _, file := range m.files {
		p.Parts = append(p.Parts, v1Part{Type: "file", Mime: file.MediaType, Name: file.Name, URL: fileURL(file)})
	}
	if m.command == "" {
		return "message", p
	}
	command := v1Command{v1Prompt: p, Command: m.command, Arguments: m.text}
	if p.Model != nil {
		command.Model = p.Model.Provider + "/" + p.Model.ID
	}
	return "command", command
}

// converse sends a message and sees it answered. Sending its id again, with no parts, makes OpenCode go on.
func (w *v1) converse(p *post, prompt v1Prompt, m message) {
	var before []string
	for again := true; again; m = (message{}) {
		var reply struct{ Info v1Message }
		verb, body := prompt.request(m)
		if err := w.client.call(w.ctx, http.MethodPost, "/session/"+w.id+"/"+verb, body, &reply); err != nil {
			w.postFailed(p, err)
			return
		}
		before = append(before, reply.Info.ID)
		stuck := len(before) > 2 && before[len(before)-3] == reply.Info.ID

		w.mu.Lock()
		p.tell(nil)
		if again = w.repliedLocked(p, prompt.ID, reply.Info); again && stuck {
			again = false
			w.failLocked(problem{message: "OpenCode stored the message but did not answer it. Send it again."})
		}
		p.returned = !again
		w.settleLocked()
		w.mu.Unlock()
	}
}

// repliedLocked takes the last reply to a message, and reports whether OpenCode stopped too soon. It does when the
// message came just as a turn ended, and when a refusal took a parallel call with it.
func (w *v1) repliedLocked(p *post, id string, last v1Message) (again bool) {
	ours := last.Role == "assistant" && last.ParentID >= w.first
	if ours {
		p.last = last.ID
	}
	switch {
	case w.run == nil || w.run.stopping:
		return false
	case ours && last.Error != nil:
		w.erredLocked(*last.Error)
		return false
	}
	return !ours || last.ParentID < id || last.Finish == "tool-calls"
}

func (w *v1) erredLocked(e v1Error) {
	if e.Name == "MessageAbortedError" && w.run != nil {
		w.run.stopping = true
	}
	w.failLocked(e.problem())
}

// postFailed ends a message that OpenCode could not work on. The answer says little; the cause comes as an event.
func (w *v1) postFailed(p *post, err error) {
	cause := problem{message: err.Error()}
	select {
	case cause = <-w.reported:
	case <-time.After(stopGrace + time.Second): // also long enough to learn that the server has gone
	case <-w.ctx.Done():
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.returned = true; p.stored == nil {
		w.failLocked(cause)
	}
	p.tell(errors.New(cause.message))
	w.settleLocked()
}

func (w *v1) idleLocked() bool {
	for _, p := range w.posts {
		if !p.returned || p.last != "" && !w.replies[p.last].done() {
			return false
		}
	}
	return !w.woken
}
