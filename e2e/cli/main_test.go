// Package cli_test runs the real binary as a person or a script would, with the scripted agent.
package cli_test

import (
	"testing"

	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

// user is someone whose only agent is `drover stub agent`.
type user struct{ *rig.Rig }

func newUser(t testing.TB, script string) *user {
	r := rig.New(t, script)
	r.Add("scripted", "claude", testkit.Agent{
		Command: []string{rig.Binary(t), "stub", "agent"}, Env: map[string]string{"ANTHROPIC_BASE_URL": r.Model.URL},
	})
	return &user{r}
}
