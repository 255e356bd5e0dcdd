package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestTheDemoOpensALivelyProject(t *testing.T) {
	t.Parallel()
	u := newUser(t, "rules: [{replies: [Unused.]}]")
	testkit.WriteFiles(t, u.Home, map[string]string{"browser.sh": `echo "$1" > "$HOME/opened"`})
	u.Env["BROWSER"] = "sh " + filepath.Join(u.Home, "browser.sh")
	term := u.onTerminal("demo")
	term.expect(`(?s)confirmed by a rerun.*Ctrl-C ends the demo`)
	homes, _ := filepath.Glob(filepath.Join(u.Env["TMPDIR"], "drover-demo-*", "home"))
	demo := home.Home(homes[0])
	token, err := demo.Token()
	u.Must(err)
	url := demo.Holder(home.Hub).URL
	u.Until("the link is opened", func() bool { link, _ := os.ReadFile(filepath.Join(u.Home, "opened")); return len(link) > len(url) })

	hub := api.NewClient(api.Endpoint{URL: url, Token: token})
	u.Until("the threads have reached their states", func() bool {
		page, err := hub.Threads(u.Ctx(), api.ThreadQuery{})
		u.Must(err)
		seen := map[string]bool{}
		for _, thread := range page.Threads {
			if seen[thread.Title+": "+string(thread.Status)] = true; thread.Proof != nil && thread.Status.Settled() {
				seen[string(thread.Proof.Verdict)] = true
			}
		}
		return seen["sufficient"] && seen["refuted"] && seen["Add a days_in command: blocked"] && seen["Tag the release: blocked"] && seen["Audit the date handling: waiting"]
	})
	term.press("\x03")
	term.exits(0)
	left, _ := filepath.Glob(filepath.Join(u.Env["TMPDIR"], "drover-demo-*"))
	rig.Equal(t, "what is left", len(left), 0)
}

func TestAContestAsksOnATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t, "rules: [{replies: [{tools: [{shell: touch made}]}, Done.]}]")
	u.Set("proofRounds: 0")
	term := u.onTerminal("run", "--prove", "--agent", "scripted,scripted", "go")
	for range 2 {
		term.expect(`(?s)touch made.*?Allow\?`)
		term.press("y\n")
	}
	term.expect(`(?s)RANK.*INCOMPLETE.*INCOMPLETE.*None of them is proven`)
	term.exits(1)
}
