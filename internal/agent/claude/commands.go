package claude

import (
	"context"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// Commands lists the commands and skills that Claude Code has in a folder. It starts no hook and no MCP server there.
func (driver) Commands(ctx context.Context, program agent.Program, cwd string) (commands []api.Command, err error) {
	spec := agent.Spec{
		Program: program, Cwd: cwd,
		Judge: func(agent.Call) agent.Ruling { return agent.Ruling{Verdict: agent.Deny} },
		Emit:  func(link.Fact) {},
	}
	s, hello, err := open(ctx, spec, "--strict-mcp-config", "--no-session-persistence", "--settings", `{"disableAllHooks":true,"apiKeyHelper":""}`)
	if err != nil {
		return nil, err
	}
	s.Close()
	for _, c := range hello.Get("commands").Array() {
		name := c.Get("name").Str
		commands = append(commands, api.Command{Name: name, Insert: "/" + name, Description: c.Get("description").Str, Hint: c.Get("argumentHint").Str})
	}
	return commands, nil
}
