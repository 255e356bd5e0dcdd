package stub_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/internal/stub"
	"github.com/drover-dev/drover/internal/testkit"
	"github.com/drover-dev/drover/internal/yamlfile"
)

func fetch(t *testing.T, method, url, body string) (*http.Response, gjson.Result) {
	req, _ := http.NewRequest(method, url, strings.NewReader(body))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Error(err)
		return &http.Response{}, gjson.Result{}
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp, gjson.ParseBytes(data)
}

// converse posts a conversation. A line is a prompt, "A" a reply, and "T:text" a tool result.
func converse(t *testing.T, url string, lines ...string) (*http.Response, gjson.Result) {
	var messages []string
	for _, line := range lines {
		text, isResult := strings.CutPrefix(line, "T:")
		quoted, _ := json.Marshal(text)
		switch {
		case isResult:
			messages = append(messages, `{"role":"user","content":[{"type":"tool_result","content":`+string(quoted)+`}]}`)
		case line == "A":
			messages = append(messages, `{"role":"assistant","content":[]}`)
		default:
			messages = append(messages, `{"role":"user","content":`+string(quoted)+`}`)
		}
	}
	return fetch(t, "POST", url+"/v1/messages", `{"model":"m","messages":[`+strings.Join(messages, ",")+`]}`)
}

func TestChoiceOfReply(t *testing.T) {
	model := testkit.Model(t, `
rules:
  - {input: work, result: boom, replies: [recover, recovered]}
  - {name: job, input: work, replies: [start, "{{result.id}} {{result.size}}"]}
  - {regexp: true, first: '^I am (?P<who>\w+)', input: 'say (.*)', replies: ["{{who}}: {{2}} {{typo}}"]}
`)
	for reply, lines := range map[string][]string{
		"start":                    {"work", "A", "T:boom", "A", "work", "<system-reminder>x</system-reminder>"},
		`a"b 3`:                    {"x", "A", `T:{"size": 3, "id":"old"}`, "A", "work", "A", "A", `T:Output: {"id":"a\"b"}`},
		"recover":                  {"work", "A", "T:fine", "A", "T:boom"},
		"recovered":                {"work", "A", "T:boom", "A", "T:boom"},
		`Ann: "\{{cwd}}" {{typo}}`: {"I am Ann", "A", `say "\{{cwd}}"`},
		"stub: job has no reply 3": {"work", "A", "T:", "A", "T:"},
		`stub: no rule matches the input "say x" (first prompt "hm")`: {"hm", "A", "say x"},
	} {
		_, body := converse(t, model.URL, lines...)
		want(t, body, "content.0.text", reply)
	}
}

func TestErrorsCountForEachConversation(t *testing.T) {
	model := testkit.Model(t, "rules: [{replies: [{text: ok, error: {status: 429, times: 1, headers: {retry-after: 3}}}]}]")
	for _, prompt := range []string{"a", "b"} {
		resp, body := converse(t, model.URL, prompt)
		want(t, body, "error.type", "rate_limit_error")
		if resp.StatusCode != http.StatusTooManyRequests || resp.Header.Get("Retry-After") != "3" {
			t.Errorf("got %s with %v", resp.Status, resp.Header)
		}
		_, body = converse(t, model.URL, prompt)
		want(t, body, "content.0.text", "ok")
	}
	_, body := fetch(t, "POST", model.URL+"/v1/messages", "{")
	want(t, body, "error.type", "invalid_request_error")
}

func TestServeModel(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"s.yaml": "\ufeffrules:\r\n  - replies: [{gate: '{{input}}', text: through}]\r\n"})
	t.Setenv(stub.JournalEnv, dir+"/journal")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- stub.ServeModel(ctx, dir+"/s.yaml", "", out); out.Close() }()
	line, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatal(<-served)
	}
	url := strings.TrimSpace(line)

	replies := make(chan gjson.Result, 1)
	go func() { _, body := converse(t, url, "door"); replies <- body }()
	_, entry := fetch(t, "GET", url+"/stub/journal/wait?input=door", "")
	want(t, entry, "rule", "rule 1", "body.model", "m")
	fetch(t, "GET", url+"/stub/gates/door/reached", "")
	if len(replies) > 0 {
		t.Fatal("the reply passed a closed gate")
	}
	fetch(t, "POST", url+"/stub/gates/door/open", "")
	want(t, <-replies, "content.0.text", "through")
	_, count := fetch(t, "POST", url+"/v1/messages/count_tokens", "12345678")
	want(t, count, "input_tokens", "3")
	_, journal := fetch(t, "GET", url+"/stub/journal", "")
	want(t, journal, "#", "1")

	stop()
	if err := <-served; err != nil {
		t.Fatal(err)
	}
	written, _ := os.ReadFile(dir + "/journal")
	want(t, gjson.ParseBytes(written), "messages.0.text", "door")
}

func TestBadScripts(t *testing.T) {
	for script, cause := range map[string]string{
		"":                                              "no rules",
		"rules:\n- {inptu: a, replies: [b]}":            "s.yaml:2",
		"rules: [{input: a}]":                           "rule 1: it has no replies",
		"rules: [{regexp: true, input: '('}]":           "missing closing )",
		"rules: [{replies: [{error: 200}]}]":            "400 to 599",
		"rules: [{replies: [{tools: [{}]}]}]":           "reply 1: tool 1 needs exactly one",
		"rules: [{replies: [{agent: {onRequest: x}}]}]": "use exit, withdraw or fail",
	} {
		if _, err := stub.Parse("s.yaml", []byte(script)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", script, err, cause)
		}
	}
}

var update = flag.Bool("update", false, "rewrite docs/schemas/script.json")

func TestDocs(t *testing.T) {
	const path = "../../docs/schemas/script.json"
	schema, err := yamlfile.Schema[stub.Script]()
	if err != nil {
		t.Fatal(err)
	}
	if *update {
		os.WriteFile(path, schema, 0o644)
	}
	if published, _ := os.ReadFile(path); string(published) != string(schema) {
		t.Error("the schema is stale; run go test ./internal/stub -run TestDocs -update")
	}
	page, _ := os.ReadFile("../../docs/stub.md")
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Error("docs/stub.md has no examples")
	}
	for _, example := range examples {
		if _, err := stub.Parse("docs/stub.md", example[1]); err != nil {
			t.Error(err)
		}
	}
}
