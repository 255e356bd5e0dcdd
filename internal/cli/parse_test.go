package cli

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
)

func asJSON(value any) string {
	raw, _ := json.Marshal(value)
	return string(raw)
}

func TestBudgetFlag(t *testing.T) {
	for text, want := range map[string]string{
		"200000": `{"tokens":200000}`, "1.5M": `{"tokens":1500000}`, "500k": `{"tokens":500000}`,
		"5usd": `{"costUsd":5}`, "$0.25": `{"costUsd":0.25}`, "none": `{}`,
		"": "", ".50": "", "2.50": "", "0": "", "-3": "", "nan": "", "inf": "", "1e30": "", "5eur": "",
	} {
		var flag budgetFlag
		got := ""
		if flag.Set(text) == nil {
			got = asJSON(flag.value)
		}
		if got != want {
			t.Errorf("--budget %q: got %q, want %q", text, got, want)
		}
	}
}

func TestParseDay(t *testing.T) {
	now := time.Date(2027, 1, 3, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{"1d": "2027-01-03", "7d": "2026-12-28", "2026-02-01": "2026-02-01", "0d": "", "2026-02-30": ""} {
		if got, err := parseDay(text, now); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

var (
	approval = api.Request{Kind: api.RequestApproval, Always: []string{"make *"}}
	colours  = api.Question{Text: "Which?", Options: []api.QuestionOption{{Label: "red"}, {Label: "blue"}}, Multiple: true}
	workers  = api.Question{Text: "How many?", Options: []api.QuestionOption{{Label: "2"}, {Label: "4"}}}
	one      = api.Request{Kind: api.RequestQuestion, Questions: []api.Question{colours}}
	two      = api.Request{Kind: api.RequestQuestion, Questions: []api.Question{colours, workers}}
)

func TestParseAnswer(t *testing.T) {
	for _, c := range []struct {
		request     api.Request
		words, want string
	}{
		{approval, "Allow", `{"decision":"allow"}`},
		{approval, "always", `{"decision":"always"}`},
		{approval, "deny too risky", `{"text":"too risky"}`},
		{approval, "use make", `{"text":"use make"}`},
		{approval, "yes", "refused"},
		{approval, "allow not", "refused"},
		{one, "2", `{"answers":["blue"]}`},
		{one, "deny", `{"decision":"deny"}`},
		{one, "dark green", `{"text":"dark green"}`},
		{two, "1,2 2", `{"answers":["red, blue","2"]}`},
		{two, "a b c", "refused"},
	} {
		got := "refused"
		if answer, err := parseAnswer(c.request, strings.Fields(c.words)); err == nil {
			got = asJSON(answer)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.words, got, c.want)
		}
	}
}

func TestAsk(t *testing.T) {
	for _, c := range []struct {
		request     api.Request
		typed, want string
	}{
		{approval, "\n\nY\n", `{"decision":"allow"}`},
		{approval, "t\na\n", `{"decision":"always"}`},
		{approval, "not that file\n", `{"text":"not that file"}`},
		{approval, "y", "null"},
		{api.Request{Kind: api.RequestPlan}, "a\nn\n", `{"decision":"deny"}`},
		{two, "3\n1\n", `{"answers":["3","2"]}`},
		{two, "1\n", "null"},
	} {
		s, _ := capture()
		if got := asJSON(ask(s, bufio.NewReader(strings.NewReader(c.typed)), c.request)); got != c.want {
			t.Errorf("%q: got %s, want %s", c.typed, got, c.want)
		}
	}
}

func TestShellLine(t *testing.T) {
	if got, want := shellLine("cd", "/a b/it's $(x)", ""), `cd '/a b/it'\''s $(x)' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
