package claude

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
)

func TestImportReadsToolsAndSurvivesResaving(t *testing.T) {
	l := realLab(t, `rules: [{replies: [{reasoning: Hm., tools: [{shell: echo hi}, {write: {path: a.txt, content: "a\n"}}]}, Done.]}]`)
	th := l.Thread(api.ModeFull)
	th.Say("Make a file\nplease", "Done.")
	th.Send("/usage")
	th.Close()
	path := saved(l.Program, th.Resume.ID)[0]
	data, err := os.ReadFile(path)
	l.Must(err)

	clean := string(data)
	for name, content := range map[string]string{
		"clean":       clean,
		"CRLF, a BOM": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"a cut line":  clean + `{"type":"user","message":{"content":"cut`,
	} {
		l.Must(os.WriteFile(path, []byte(content), 0o600))
		transcript, err := driver{}.Transcript(l.Program, th.Resume.ID)
		l.Must(err)
		got := []string{transcript.Title}
		for _, item := range transcript.Items[:min(5, len(transcript.Items))] {
			got = append(got, fmt.Sprintf("%s %s %q", item.Kind, item.Status, item.Text))
		}
		equal(t, name, got, []string{
			"Make a file", `message completed "Make a file\nplease"`, `reasoning completed "Hm."`, `tool completed "hi"`,
			`tool completed "--- a.txt\n+++ a.txt\n@@ -0,0 +1 @@\n+a\n"`, `message completed "Done."`,
		})
		equal(t, name+": items", len(transcript.Items), 5)
	}
	l.Must(os.WriteFile(path, []byte("[\n"), 0o600))
	for _, id := range []string{th.Resume.ID, "*", "../" + th.Resume.ID, ""} {
		_, err := driver{}.Transcript(l.Program, id)
		l.Expect(err != nil, "%q has a transcript", id)
	}
}
