package conformance

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/stub"
)

func checkText(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules:
- {input: GREET, replies: [{chunks: ["Héllo, ", "dear ", {gate: streaming, text: "world."}]}]}
- {input: AGAIN, replies: [Again.]}`)
	th.Start(agent.Prompt{Text: "GREET", History: "MISSED HISTORY"})
	facts := th.Await("a delta, while the reply is held", func(f link.Fact) bool { return f.Delta != nil })
	th.Model.Open("streaming")
	facts = slices.Concat(facts, th.End(), th.Finish())

	const want = "Héllo, dear world."
	messages := facts.Items(api.ItemMessage)
	th.Expect(len(messages) == 1 && messages[0].Text == want && messages[0].Status == api.ItemCompleted, "the messages are %+v", messages)
	th.Expect(facts.Completed(want), "the run ended as %+v", facts.Ended())
	asked := th.Model.AwaitInput("GREET")
	before, _, _ := strings.Cut(asked.Input(), "GREET")
	th.Expect(strings.Contains(before, "MISSED HISTORY"), "the history does not lead the prompt: %q", asked.Input())

	starts := th.Starts
	th.Say("AGAIN", "Again.")
	th.Expect(th.Starts == starts && th.Recalls("AGAIN", "GREET"), "the second prompt took a new process or conversation")
}

func checkReasoning(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules: [{replies: [{reasoning: Let me think., text: Done.}]}]`)
	thoughts := th.Say("THINK", "Done.").Texts(api.ItemReasoning)
	th.Expect(slices.Equal(thoughts, []string{"Let me think."}), "the reasoning is %q", thoughts)
}

func checkCommands(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeFull, `rules: [{replies: [{text: Looking., tools: [{shell: "cat note.txt"}]}, Done.]}]`)
	th.Write("note.txt", "THE NOTE\n")
	facts := th.Say("RUN", "Done.")
	tools := facts.Items(api.ItemTool)
	if len(tools) != 1 {
		t.Fatalf("one command gave the items %+v", tools)
	}
	tool := tools[0]
	th.Expect(tool.Action == api.ActionCommand && tool.Status == api.ItemCompleted && strings.Contains(tool.Title, "cat note.txt") &&
		strings.Contains(tool.Text, "THE NOTE"), "the command is %+v", tool)
	th.Expect(slices.Equal(facts.Texts(api.ItemMessage), []string{"Looking.", "Done."}), "the messages are %q", facts.Texts(api.ItemMessage))
}

func checkEdits(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeFull, `rules:
- {input: CREATE, replies: [{tools: [{write: {path: new.txt, content: "fresh\n"}}]}, Done.]}
- {input: CHANGE, replies: [{tools: [{read: old.txt}]}, {tools: [{edit: {path: old.txt, old: before, new: after}}]}, Done.]}`)
	th.Write("old.txt", "top\nbefore\nbottom\n")
	for _, c := range []struct{ prompt, path, diff string }{{"CREATE", "new.txt", "\n+fresh"}, {"CHANGE", "old.txt", "\n-before\n+after"}} {
		edit := th.Say(c.prompt, "Done.").Tool(api.ActionEdit)
		th.Expect(edit.Status == api.ItemCompleted && len(edit.Paths) == 1 && strings.HasSuffix(edit.Paths[0], c.path) &&
			strings.Contains(edit.Text, "@@") && strings.Contains(edit.Text, c.diff), "%s: the edit is %+v", c.prompt, edit)
	}
	th.Expect(th.Exists("new.txt"), "the file was not written")
}

func checkChecklists(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules: [{replies: [
  {tools: [{todos: [Read, Write]}]},
  {tools: [{todos: [{text: Read, status: completed}, {text: Write, status: in_progress}]}]},
  Done.]}]`)
	lists := th.Say("LIST", "Done.").Items(api.ItemPlan)
	want := []api.Step{{Text: "Read", Status: "completed"}, {Text: "Write", Status: "in_progress"}}
	th.Expect(len(lists) > 0 && slices.Equal(lists[len(lists)-1].Steps, want), "the checklists are %+v", lists)
}

func checkAttachments(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules: [{replies: [Seen.]}]`)
	file := agent.File{Name: "notes.txt", Path: th.Write("attached/notes.txt", "notes\n"), MediaType: "text/plain"}
	th.Say("LOOK", "Seen.", file)
	th.Expect(bytes.Contains(th.Model.AwaitInput("LOOK").Body, []byte(file.Path)), "the model was not told the file's path")
}

func checkImages(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules: [{replies: [Seen.]}]`)
	var picture bytes.Buffer
	th.Must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))))
	file := agent.File{Name: "shot.png", Path: th.Write("attached/shot.png", picture.String()), MediaType: "image/png"}
	th.Say("LOOK", "Seen.", file)
	// An agent may encode the picture anew, so only the signature is sure to stay.
	signature := base64.StdEncoding.EncodeToString(picture.Bytes()[:9])
	shown := slices.ContainsFunc(th.Model.Journal(), func(e stub.Entry) bool { return bytes.Contains(e.Body, []byte(signature)) })
	th.Expect(shown, "the model was not shown the image")
}
