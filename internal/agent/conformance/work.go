package conformance

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/link"
)

func checkSubagents(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeAsk, `rules:
- {input: ERRAND, replies: [{tools: [{shell: "touch escaped.txt"}]}, {text: REPORT, usage: {prompt: 50000, completion: 70}}]}
- {input: DELEGATE, replies: [{tools: [{subagent: {prompt: ERRAND, description: Run an errand}}]}, Done.]}`)
	th.Decide = func(r api.Request) api.Answer {
		if r.Action == api.ActionCommand {
			return api.Answer{Decision: api.Deny}
		}
		return api.Answer{Decision: api.Allow} // starting the subagent may ask too
	}
	facts := th.Say("DELEGATE", "Done.")

	asked := slices.ContainsFunc(facts.Requests(), func(r api.Request) bool { return strings.Contains(r.Title, "touch escaped.txt") })
	th.Expect(asked && !th.Exists("escaped.txt"), "the subagent escaped the mode; it asked %+v", facts.Requests())
	subagents := facts.Items(api.ItemSubagent)
	if len(subagents) != 1 || subagents[0].Status != api.ItemCompleted || !strings.Contains(subagents[0].Text, "REPORT") {
		t.Fatalf("the subagents are %+v", subagents)
	}
	command := facts.Tool(api.ActionCommand)
	th.Expect(command.ParentID == subagents[0].ID, "its command is %+v", command)
	if spent := facts.Spent(); s.Features[Usage].Instead == "" {
		th.Expect(spent.Calls == 2 && spent.Own == api.Tokens{InputTokens: 200, OutputTokens: 20} &&
			spent.Subagents == api.Tokens{InputTokens: 50100, OutputTokens: 80}, "it spent %+v", spent)
	}
}

func checkJobs(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeFull, `rules:
- {input: SERVE, replies: [{tools: [{shell: "tail -f /dev/null > server", background: true}]}, Serving.]}
- {input: BUILD, replies: [{tools: [{shell: "until [ -e go ]; do sleep 0.05; done", background: true}]}, INTERIM]}
- {replies: [FINAL]}`)
	th.Start(agent.Prompt{Text: "BUILD"})
	facts := th.End()
	th.Expect(facts.Ended().Result == "INTERIM" && len(facts.Jobs()) == 1, "it ended as %+v with the jobs %+v", facts.Ended(), facts.Jobs())
	th.Write("go", "")
	facts = th.Finish()
	th.Expect(facts.Has(func(f link.Fact) bool { return f.Woke != "" }) && facts.Ended().Result == "FINAL",
		"it finished before the run that the job woke: %+v", facts.Ended())

	started, ended := th.Pipe("server")
	th.Start(agent.Prompt{Text: "SERVE"})
	jobs := th.End().Jobs()
	if len(jobs) != 1 || jobs[0].Kind != "shell" || jobs[0].Title == "" {
		t.Fatalf("the jobs are %+v", jobs)
	}
	started()
	th.Must(th.Session.StopJob(jobs[0].ID))
	th.Finish()
	ended()
	th.Say("NEXT", "FINAL") // an agent may tell the model of the job's end only now
}

// ServeTools serves a stand-in for Drover's MCP tools, and returns a way in for each name. Its one tool, list_agents,
// answers "caller NAME".
func (l *Lab) ServeTools(names ...string) []agent.Tools {
	servers := map[string]*mcp.Server{} // by Authorization header
	server := httptest.NewUnstartedServer(mcp.NewStreamableHTTPHandler(
		func(r *http.Request) *mcp.Server { return servers[r.Header.Get("Authorization")] },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}))
	l.T.Cleanup(server.Close)
	var all []agent.Tools
	for _, name := range names {
		tools := agent.Tools{URL: "http://" + server.Listener.Addr().String() + "/mcp", Token: rand.Text()}
		if l.Subject.Bridge != nil {
			tools.Bridge = l.Subject.Bridge(l.T, tools.URL, tools.Token)
		}
		own := mcp.NewServer(&mcp.Implementation{Name: "drover", Version: "1"}, nil)
		mcp.AddTool(own, &mcp.Tool{Name: "list_agents", Description: "Lists the agents."},
			func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "caller " + name}}}, nil, nil
			})
		servers["Bearer "+tools.Token], all = own, append(all, tools)
	}
	server.Start()
	return all
}

func checkDroverTools(t *testing.T, s Subject) {
	one := Borrow(t, s, api.ModeAsk, `rules:
- {input: ENVIRONMENT, replies: [{tools: [{shell: "env; ps -ww -o args= -p $PPID"}]}, Done.]}
- {input: CALL, replies: [{tools: [{drover: list_agents}]}, Done.]}`)
	const port = agent.PortVariable + "=20010"
	other := *one.Lab
	other.Program.Env = append(slices.Clone(one.Program.Env), port)
	two := other.Thread(api.ModeFull)
	two.Tools = one.ServeTools("other")[0]
	call := func(th *Thread, name string) {
		t.Helper()
		facts := th.Say("CALL", "Done.")
		item := facts.Tool(api.ActionDrover)
		th.Expect(item.Status == api.ItemCompleted && item.Text == "caller "+name, "the call of thread %s is %+v", name, item)
		th.Expect(len(facts.Requests()) == 0, "Drover's own tool asked %+v", facts.Requests())
	}
	call(one, "shared")
	call(two, "other")
	call(one, "shared")

	// No fact may hold a thread's own token, so this shows that a command finds neither.
	output := two.Say("ENVIRONMENT", "Done.").Tool(api.ActionCommand).Text
	two.Expect(strings.Contains(output, home.ThreadVariable+"="+two.ID) && strings.Contains(output, port) &&
		!strings.Contains(output, one.Tools.Token), "the command printed %q", output)
}
