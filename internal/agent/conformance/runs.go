package conformance

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

func checkSteer(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeFull, `rules:
- {input: TURN, replies: [Turned.]}
- {input: BEGIN, replies: [{gate: working, tools: [{shell: "echo step"}]}, Straight on.]}`)
	run := th.Start(agent.Prompt{Text: "BEGIN"})
	th.Model.AwaitGate("working")
	th.Must(th.Session.Steer(th.Context(), run, "message-1", agent.Prompt{Text: "TURN"}))
	th.Model.Open("working")
	facts := th.End()
	th.Expect(facts.Completed("Turned."), "the run ended as %+v", facts.Ended())
	th.Expect(facts.Has(func(f link.Fact) bool { return f.Steered == "message-1" }), "Steered did not come before the end")
	th.Finish()

	th.Must(th.Session.Steer(th.Context(), run, "message-2", agent.Prompt{Text: "TOO LATE"}))
	facts = th.Say("TURN AGAIN", "Turned.")
	th.Expect(!facts.Has(func(f link.Fact) bool { return f.Steered != "" }), "a run that was over was steered")
	th.Expect(!strings.Contains(string(th.Model.AwaitInput("TURN AGAIN").Body), "TOO LATE"), "the late message reached the model")
}

// Pipe makes a named pipe in the workspace. Opened waits until a command has it open for writing, and closed until
// no process has any more.
func (l *Lab) Pipe(name string) (opened, closed func()) {
	path := filepath.Join(l.Cwd, name)
	l.Must(syscall.Mkfifo(path, 0o600))
	isOpen, isClosed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(isClosed)
		if pipe, err := os.Open(path); err == nil {
			defer pipe.Close()
			close(isOpen)
			_, _ = io.Copy(io.Discard, pipe)
		}
	}()
	l.T.Cleanup(func() { // releases the reader if no command came
		if pipe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			pipe.Close()
		}
	})
	waitFor := func(event chan struct{}, what string) func() {
		return func() {
			l.T.Helper()
			select {
			case <-event:
			case <-l.Context().Done():
				l.T.Fatalf("the command that writes to %s never %s", name, what)
			}
		}
	}
	return waitFor(isOpen, "started"), waitFor(isClosed, "ended")
}

func checkStop(t *testing.T, s Subject) {
	// An agent may send a stopped prompt again together with the next, so the later prompts come first.
	th := Borrow(t, s, api.ModeFull, `rules:
- {input: NEXT, replies: [Fine.]}
- {input: REQUEST, replies: [{tools: [{shell: "touch stopped.txt"}]}]}
- {input: COMMAND, replies: [{tools: [{shell: "tail -f /dev/null > first"}]}]}
- {input: STREAM, replies: [{chunks: ["Half ", {gate: never, text: "a reply."}]}]}`)
	stop := func(during string) {
		t.Helper()
		th.Must(th.Session.Interrupt())
		end := th.End().Ended()
		th.Expect(end.Status == api.RunInterrupted, "stopped during %s, the run ended as %+v", during, end)
		th.Finish()
	}

	th.Start(agent.Prompt{Text: "STREAM"})
	th.Model.AwaitGate("never")
	stop("a reply")

	started, ended := th.Pipe("first")
	th.Start(agent.Prompt{Text: "COMMAND"})
	started()
	stop("a command")
	ended()

	if s.Features[Approvals].Instead == "" {
		th.Policy.Mode, th.Decide = api.ModeAsk, nil
		th.Start(agent.Prompt{Text: "REQUEST"})
		asked := th.Await("a request", func(f link.Fact) bool { return f.Asked != nil }).Requests()[0]
		stop("a request")
		th.Must(th.Session.Answer(asked.ID, api.Answer{Decision: api.Allow}))
		th.Policy.Mode = api.ModeFull
	}
	th.Say("NEXT", "Fine.")
	th.Expect(!th.Exists("stopped.txt"), "an answer after the stop ran the command")
}

func checkClose(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeFull, `rules: [{replies: [{tools: [{shell: "tail -f /dev/null > pipe"}]}]}]`)
	started, ended := th.Pipe("pipe")
	th.Start(agent.Prompt{Text: "LEAVE"})
	started()
	th.Close()
	ended()
}

func checkErrors(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules:
- {input: NEXT, replies: [Fine.]}
- {input: MISSING, replies: [{error: 404}]}
- {input: BAD, replies: [{error: {status: 400, message: the request is odd}}]}`)
	facts := th.Send("BAD")
	end := facts.Ended()
	th.Expect(end.Status == api.RunFailed && strings.Contains(end.Error, "the request is odd") && end.Limit == nil, "a 400 ended as %+v", end)
	th.Expect(facts.Spent().Calls == 0 && facts.Spent().Own.Total() == 0, "U3: no call finished, yet it spent %+v", facts.Spent())
	end = th.Send("MISSING").Ended()
	th.Expect(end.Status == api.RunFailed && end.Limit == nil, "a 404 ended as %+v", end)
	th.Say("NEXT", "Fine.")
}

func checkRetries(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules:
- {input: CUT, replies: [{chunks: ["Whole ", {cut: 1, gate: cut, text: answer.}]}]}
- {input: BUSY, replies: [{error: {status: 500, times: 1}, text: Recovered.}]}`)
	th.Say("BUSY", "Recovered.")

	th.Start(agent.Prompt{Text: "CUT"})
	facts := th.Await("text that will be abandoned", func(f link.Fact) bool { return f.Delta != nil })
	th.Model.Open("cut")
	facts = append(facts, th.End()...)
	th.Expect(facts.Ended().Result == "Whole answer.", "the run ended as %+v", facts.Ended())
	th.Expect(slices.Equal(facts.Texts(api.ItemMessage), []string{"Whole answer."}), "the messages are %q", facts.Texts(api.ItemMessage))
	th.Expect(len(facts.Items(api.ItemNotice)) > 0, "no notice tells of the retry")
}

const twoPrompts = `rules:
- {input: SECOND, replies: [I remember.]}
- {input: FIRST, replies: [Noted.]}`

func checkResume(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, twoPrompts)
	first := th.Say("FIRST", "Noted.")
	id := th.Resume.ID
	th.Expect(id != "", "no Session came")
	th.Close()

	second := th.Say("SECOND", "I remember.")
	th.Expect(th.Resume.ID == id && th.Recalls("SECOND", "FIRST"), "the conversation %s became %s, or lost its history", id, th.Resume.ID)
	th.Expect(slices.Equal(second.Texts(api.ItemMessage), []string{"I remember."}), "it replayed %q", second.Texts(api.ItemMessage))
	th.Expect(second.Spent().Like(first.Spent()), "two like calls spent %+v and %+v", first.Spent(), second.Spent())

	// An id of the right shape that the agent never gave out.
	lost := th.Thread(api.ModeEdits)
	lost.Resume = link.Session{ID: id[:len(id)-6] + "000000"}
	err := lost.Apply()
	th.Expect(errors.Is(err, agent.ErrSessionLost), "resuming an unknown conversation: %v", err)
}

func checkImport(t *testing.T, s Subject) {
	importer, ok := s.Driver.(agent.Importer)
	if !ok {
		t.Fatal("the driver is no Importer")
	}
	l := NewLab(t, s, twoPrompts)
	original := l.Thread(api.ModeEdits)
	original.Say("FIRST", "Noted.")
	original.Close()
	id := original.Resume.ID

	copied := l.Thread(api.ModeEdits)
	copied.Resume = link.Session{ID: id, Fork: true}
	list, err := importer.Conversations(l.Program)
	l.Must(err)
	l.Expect(len(list) == 1 && list[0].ID == id && list[0].Cwd == l.Cwd && list[0].Title != "", "the conversations are %+v", list)
	copied.Say("SECOND", "I remember.")
	copied.Close()
	l.Expect(copied.Resume.ID != id && !copied.Resume.Fork && l.Recalls("SECOND", "FIRST"), "the copy is %+v", copied.Resume)

	transcript, err := importer.Transcript(l.Program, id)
	l.Must(err)
	items := transcript.Items
	l.Expect(len(items) == 2 && items[0].From == api.OriginUser && items[0].Text == "FIRST" && items[1].From == "" &&
		items[1].Text == "Noted.", "the original holds %+v", items)
	_, err = importer.Transcript(l.Program, "unknown")
	l.Expect(err != nil, "an unknown conversation has a transcript")
}

func checkModelOptions(t *testing.T, s Subject) {
	if len(s.Choices) < 2 {
		t.Fatal("the subject needs two Choices")
	}
	th := Borrow(t, s, api.ModeEdits, `rules: [{replies: [Done.]}]`)
	info, err := s.Driver.Probe(th.Context(), th.Program)
	th.Must(err)
	th.Expect(info.Problem == "" && info.Version != "" && len(info.Models) > 0, "Probe says %+v", info)
	if _, alone := s.Driver.(agent.SelfCompiler); !alone {
		th.known = info.Models
	}

	for i, choice := range s.Choices {
		prompt := "CHOICE-" + string(rune('A'+i))
		th.Selection = choice.Selection
		th.Say(prompt, "Done.")
		th.Expect(th.Recalls(prompt, "CHOICE-A"), "%+v lost the conversation", choice.Selection)
		sent := th.Model.AwaitInput(prompt)
		th.Expect(sent.Model == choice.Model, "%+v asked for the model %s", choice.Selection, sent.Model)
		for path, want := range choice.Body {
			got := gjson.GetBytes(sent.Body, path).String()
			th.Expect(got == want, "%+v sent %s = %q, not %q", choice.Selection, path, got, want)
		}
	}
}
