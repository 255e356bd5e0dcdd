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

// The events of 1.x cannot end a run. Idle comes twice after an error and not at all after some, and a message may
// read completed before its parts have been sent. So a message goes by the call that returns once it is answered.
// Then Drover puts a mark on the conversation, and the run ends when the events have got as far as that.

// post is a message on its way through OpenCode.
type post struct {
	// stored gets nil once OpenCode has the message, or the reason why it never will. Then it is set to nil.
	stored chan error
	// err is why its call failed. That says little, and the cause comes as an event.
	err error
	// blind means that its call tells nothing of how it went.
	blind bool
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
	ID, ParentID, Role, Agent, Variant, Finish string

	Error *v1Error
}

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
	if m.compact {
		return w.compact(m.id)
	}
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
	w.goLocked(func() { w.mark(m.id, w.converse(prompt, m)) })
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

func (w *v1) compact(id string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	model := w.choice.model
	if model.ID == "" {
		model = w.actorLocked(w.id).model
	}
	if model.ID == "" {
		return errors.New("OpenCode needs a model to compact with. Choose one with --model")
	}
	w.posts[id] = &post{blind: true}
	w.goLocked(func() {
		w.mark(id, w.client.post(w.ctx, "/session/"+w.id+"/summarize", v1Model{model.Provider, model.ID}))
	})
	return nil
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
func (w *v1) converse(prompt v1Prompt, m message) error {
	last, repeats := "", 0
	for ; repeats < 3; m = (message{}) {
		var reply struct{ Info v1Message }
		verb, body := prompt.request(m)
		if err := w.client.call(w.ctx, http.MethodPost, "/session/"+w.id+"/"+verb, body, &reply); err != nil {
			return err
		}
		if w.answered(prompt.ID, reply.Info) {
			return nil
		}
		if repeats++; reply.Info.ID != last {
			last, repeats = reply.Info.ID, 0
		}
	}
	return errors.New("OpenCode stored the message but did not answer it. Send it again")
}

// answered takes the last reply after a message, and reports whether that is the end. OpenCode stops too soon when the
// message came just as a turn ended, and when a refusal took a parallel call with it.
func (w *v1) answered(id string, last v1Message) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	ours := last.Role == "assistant" && last.ParentID >= w.first
	if ours && last.Error != nil {
		w.erredLocked(*last.Error)
	}
	return w.run == nil || w.run.stopping || w.run.problem != nil || ours && last.ParentID >= id && last.Finish != "tool-calls"
}

func (w *v1) erredLocked(e v1Error) {
	if e.Name == "MessageAbortedError" && w.run != nil {
		w.run.stopping = true
	}
	w.failLocked(e.problem())
}

// mark notes how the call for a message went, and sends the mark after its events.
func (w *v1) mark(id string, outcome error) {
	w.mu.Lock()
	w.posts[id].err = outcome
	w.mu.Unlock()
	err := w.client.call(w.ctx, http.MethodPatch, "/session/"+w.id, map[string]mark{"metadata": {id}}, nil)
	if _, refused := errors.AsType[refusal](err); refused {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.markedLocked(id)
		w.settleLocked()
	} else if err != nil && w.ctx.Err() == nil {
		w.server.stop() // it has gone, or cannot be talked to
	}
}

func (w *v1) markedLocked(id string) {
	p := w.posts[id]
	if p == nil {
		return
	}
	delete(w.posts, id)
	cause := w.reported
	if p.err != nil && cause == nil {
		cause = &problem{message: p.err.Error()}
	}
	switch {
	case cause == nil || p.err == nil && !p.blind:
		p.tell(nil)
	case p.stored != nil:
		p.tell(errors.New(cause.message))
	default:
		w.failLocked(*cause)
	}
}

func (w *v1) idleLocked() bool { return len(w.posts) == 0 && !w.woken }
