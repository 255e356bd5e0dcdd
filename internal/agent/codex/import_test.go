package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestReadsAnOlderRollout(t *testing.T) {
	const id = "01a2d93d-9d9b-79c1-9697-4dac4a5c5e1b"
	sample, err := os.ReadFile("testdata/rollout.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"message  Fix the café\nplease", "reasoning  Looking.", "tool ls a.txt", "tool apply_patch *** Begin Patch", "message  Fixed."}
	for name, content := range map[string]string{
		"clean":        string(sample),
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(string(sample), "\n", "\r\n\r\n"),
		"cut short":    string(sample) + `{"type":"event_msg","payl`,
	} {
		home := t.TempDir()
		testkit.WriteFiles(t, home, map[string]string{
			"sessions/2027/01/03/rollout-1-" + id + ".jsonl": content,
			"sessions/2027/01/03/rollout-2-child.jsonl":      strings.Replace(content, `"cli"`, `{"subagent":{}}`, 1),
			"sessions/2027/01/03/rollout-3-empty.jsonl":      "",
		})
		d, program := &driver{}, agent.Program{Name: "codex", Env: []string{"CODEX_HOME=" + home}}
		list, _ := d.Conversations(program)
		if len(list) != 1 || list[0].ID != id || list[0].Title != "Fix the café" || list[0].Cwd != "/project" {
			t.Errorf("%s: the conversations are %+v", name, list)
		}
		transcript, err := d.Transcript(program, id)
		var got []string
		for _, item := range transcript.Items {
			got = append(got, fmt.Sprintf("%s %s %s", item.Kind, item.Title, item.Text))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: the items are %q, %v", name, got, err)
		}
	}
}

func TestForkLeavesTheOriginalAndKeepsItsHistory(t *testing.T) {
	l := newLab(t, commands)
	th := l.Thread(api.ModeFull)
	th.Say("RUN echo first", "Done.")
	th.Close()
	st := storeOf(l.Program)
	original := filepath.Join(string(st), st.find(th.Resume.ID)[0])
	before, err := os.ReadFile(original)
	l.Must(err)

	th.Resume.Fork = true
	th.Say("RUN echo second", "Done.")
	th.Close()
	after, err := os.ReadFile(original)
	l.Expect(err == nil && slices.Equal(before, after), "the original has changed: %v", err)
	transcript, err := (&driver{}).Transcript(l.Program, th.Resume.ID)
	l.Must(err)
	items := transcript.Items
	l.Expect(len(items) == 6 && items[1].Title == "echo first" && items[4].Title == "echo second", "the fork holds %+v", items)
}
