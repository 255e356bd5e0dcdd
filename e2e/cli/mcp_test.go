package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAnOutsideAgentDelegates(t *testing.T) {
	t.Parallel()
	u := newUser(t, `rules: [{replies: [{gate: restarted, text: REVIEWED}]}]`)
	client := mcp.NewClient(&mcp.Implementation{Name: "outside"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: u.Cmd(u.Repo, "mcp")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	call := func(tool string, args map[string]string) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
		if err != nil {
			return err.Error()
		}
		raw, _ := json.Marshal(result)
		return string(raw)
	}
	waited := make(chan string, 1)
	go func() { waited <- call("delegate_task", map[string]string{"task": "review this", "mode": "wait"}) }()
	u.Model.AwaitGate("restarted")
	if got := call("list_agents", map[string]string{}); !strings.Contains(got, "scripted") {
		t.Errorf("list_agents during a wait: %s", got)
	}
	u.Do("restart")
	u.Model.Open("restarted")
	if got := <-waited; !strings.Contains(got, "REVIEWED") {
		t.Errorf("delegate_task: %s", got)
	}
	if listed := u.Do("ls", "--all"); strings.Count(listed, "↳") != 1 {
		t.Errorf("want one child:\n%s", listed)
	}
}
