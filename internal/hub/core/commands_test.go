package core_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// accept applies an input that must not be refused, and returns its orders.
func (s *scene) accept(thread string, in core.Input) []link.Order {
	_, orders, err := s.decide(thread, in)
	check(err)
	s.commit()
	return orders
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if text(got) != text(want) {
		t.Errorf("%s:\n got %s\nwant %s", what, text(got), text(want))
	}
}

func TestARefusalNamesItsCauseAndChangesNothing(t *testing.T) {
	s := newScene(inMemory)
	s.lines("create a Work; a launches; a asks approval")
	s.accept("a", &core.Fact{Asked: &api.Request{ID: "question", Kind: api.RequestQuestion, Questions: make([]api.Question, 2)}})
	long := strings.Repeat("x", api.MaxPromptBytes+1)
	for _, c := range []struct {
		input  core.Input
		status int
		cause  string
	}{
		{core.Send{NewMessage: api.NewMessage{Text: " \n"}}, http.StatusBadRequest, "is empty"},
		{core.Send{NewMessage: api.NewMessage{Text: long, Budget: &api.Budget{Tokens: 1}}}, http.StatusRequestEntityTooLarge, "1 MiB"},
		{core.Send{NewMessage: api.NewMessage{Attachments: make([]api.Attachment, 101)}}, http.StatusRequestEntityTooLarge, "limit is 100"},
		{core.Create{ID: "b", NewThread: api.NewThread{Here: true, Base: "main"}}, http.StatusBadRequest, "cannot go with here"},
		{core.Delegate{ChildID: "b"}, http.StatusBadRequest, "task is empty"},
		{core.Delegate{ChildID: "b", Text: long}, http.StatusRequestEntityTooLarge, "1 MiB"},
		{core.Answer{Request: "approval"}, http.StatusBadRequest, "answer is empty"},
		{core.Answer{Request: "approval", Answer: api.Answer{Text: long}}, http.StatusRequestEntityTooLarge, "1 MiB"},
		{core.Answer{Request: "question", Answer: api.Answer{Decision: api.Allow}}, http.StatusBadRequest, "asks 2 question(s)"},
		{core.StopJob{Job: "none"}, http.StatusNotFound, "has no job"},
	} {
		before := text(mapped(s.loaded(), whole))
		if _, _, err := s.decide("a", c.input); !api.HasStatus(err, c.status) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%T: got %v, want status %d and %q", c.input, err, c.status, c.cause)
		}
		expect(t, "the threads after "+c.cause, text(mapped(s.loaded(), whole)), before)
	}

	// Words alone answer every question, and deny anything else.
	words := api.Answer{Text: "the left one"}
	expect(t, "the answer to a question", s.accept("a", core.Answer{Request: "question", Answer: words})[0].Answer.Answer,
		api.Answer{Decision: api.Allow, Answers: []string{words.Text, words.Text}})
	expect(t, "the answer to an approval", s.accept("a", core.Answer{Request: "approval", Answer: words})[0].Answer.Answer,
		api.Answer{Decision: api.Deny, Text: words.Text})
}

func TestAChoiceLastsOnceItsRunHasLaunched(t *testing.T) {
	s := newScene(inMemory)
	s.lines("create a Work; a launches; a answers Done")
	run := func(choice api.Choice, then string) api.Selection {
		orders := s.accept("a", core.Send{ID: s.messageID(), NewMessage: api.NewMessage{Text: "More", Choice: choice}})
		s.lines("%s", then)
		return orders[0].Start.Selection
	}
	const well = "a launches; a answers Done"
	chosen := api.Selection{Model: "large", Options: map[string]string{"effort": "high"}}
	expect(t, "a choice", run(api.Choice{Model: &chosen.Model, Options: chosen.Options}, well), chosen)
	run(api.Choice{Model: new("refused")}, "a fails Refused")
	expect(t, "after a refused one", run(api.Choice{}, well), chosen)
	expect(t, "on another agent", run(api.Choice{Agent: "codex"}, well), api.Selection{})
	expect(t, "back on the first", run(api.Choice{Agent: "claude"}, well), chosen)
	expect(t, "with the option cleared", run(api.Choice{Options: map[string]string{"effort": ""}}, well), api.Selection{Model: "large"})
}

func TestAnImportedConversationContinuesInACopy(t *testing.T) {
	s := newScene(inMemory)
	conversation := core.Import{ID: "a", Mode: api.ModeEdits}
	conversation.Agent, conversation.Conversation.ID = "claude", "theirs"
	conversation.Items = []api.Item{{ID: "1", Kind: api.ItemMessage, From: api.OriginUser, Text: "Hello"}, {ID: "2", Kind: api.ItemMessage, Text: "Hi"}}
	expect(t, "orders", len(s.accept("", conversation)), 0)
	expect(t, "its answer", s.disk.load("a").Answer.Text, "Hi")
	start := s.accept("a", core.Send{ID: "3", NewMessage: api.NewMessage{Text: "More"}})[0].Start
	expect(t, "session", start.Session, link.Session{ID: "theirs", Fork: true})
	expect(t, "items to tell as history", start.Until-start.Seen-1, 0)
}

func TestAnOutsideAgentHasTasksAndNeverARun(t *testing.T) {
	s := newScene(inMemory)
	outside := core.Create{ID: "a", Outside: true}
	outside.Agent, outside.Mode = "claude", api.ModeEdits
	s.accept("", outside)
	expect(t, "the end of its task", s.lines("delegate a child t1 Work; child launches; child answers Done; child finishes"),
		"=> child is idle\n=> a task t1 completed: \"Done\"\n=> a is idle")
	if got := s.lines("send a Hello"); !strings.Contains(got, "takes no messages") {
		t.Errorf("a message: %s", got)
	}
	if got := s.lines("stop a; task_send child t2 More"); !strings.Contains(got, "order for child: start") {
		t.Errorf("a task after a stop: %s", got)
	}
}

func TestAThreadWhoseFactIsSetAsideIsNotStuck(t *testing.T) {
	s := newScene(inMemory)
	s.lines("create a Work; a launches; a asks approval")
	orders := s.accept("a", core.SetAside{Cause: "a fault"})
	expect(t, "it stops the agent", orders[0].Stop, &link.Stop{})
	expect(t, "the next message starts", s.accept("a", core.Send{ID: "m", NewMessage: api.NewMessage{Text: "again"}})[0].Start.Text, "again")
}
