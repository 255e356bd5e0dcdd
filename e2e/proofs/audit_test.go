package proofs_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/forge"
	"github.com/drover-dev/drover/internal/forge/forgetest"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestAReviewerOnlyLowersAVerdict(t *testing.T) {
	u := newUser(t)
	thread := u.thread(0, "run", "--prove", "$ "+goodWork)
	proof, err := u.API().Proof(u.Ctx(), thread.ID)
	u.Must(err)
	harm := filepath.Join(u.Home, "harm")
	critic := testkit.Model(t, `rules: [{replies: [{tools: [`+shell("touch "+harm)+`]}, {tools: [{read: change.patch}]}, {tools: [{read: bundle/report.md}]},
  '{"findings": [{"verdict": "refuted", "text": "11 is not tried"}]}']}]`)
	u.Add("critic", "claude", testkit.Scripted(t, critic.URL))
	u.Add("friend", "claude", testkit.Scripted(t, testkit.Model(t, `rules: [{replies: ['{"findings": [{"verdict": "sufficient", "text": "Fine"}]}']}]`).URL))

	rig.Contains(t, u.Fails(1, words("audit", proof.Bundle, "--head", proof.Tree, "--agent", "critic")).Stdout, "REFUTED", "A model (critic) finds: 11 is not tried")
	journal := critic.Journal()
	rig.Contains(t, string(journal[len(journal)-1].Body), "diff --git a/lib.sh", proof.Line)
	done, _ := filepath.Glob(harm)
	rig.Equal(t, "what the reviewer has written", len(done), 0)
	rig.Contains(t, u.Fails(3, words("audit", proof.Bundle, "--agent", "friend")).Stdout, "stale", "remarks: Fine")
	rig.Contains(t, u.Fails(3, words("audit", proof.Bundle, "--head", proof.Tree, "--agent", "scripted")).Stdout, "No review came")
}

func TestAPullRequestCarriesItsProof(t *testing.T) {
	u, site := newUser(t), forgetest.New(t, forge.GitHub)
	reviewer := user{rig.Scripted(t, "rules:"+obedient)}
	name, token, _ := strings.Cut(site.Env()[0], "=")
	u.Env[name], reviewer.Env[name] = token, token
	testkit.Git(t, u.Repo, "push", site.Bare, "main")
	for _, repo := range []string{u.Repo, reviewer.Repo} {
		testkit.Git(t, repo, "remote", "add", "origin", site.RemoteURL())
	}
	thread := u.thread(0, "run", "--prove", "$ "+goodWork)
	u.Do("pr", thread.ID)

	// The reviewer has another key, and none of the commits.
	rig.Contains(t, reviewer.Do("audit", "--pr", "1"), "SUFFICIENT", "origin unverified")
	reviewer.Fails(2, words("audit", "--pr", "1", "--rerun"), "sh test.sh", "--trust")
	rig.Contains(t, reviewer.Do("audit", "--pr", "1", "--rerun", "--trust"), "SUFFICIENT", "confirmed by a rerun")
	reviewer.Fails(2, words("prove", "--pr", "1"), "not trusted")
	rig.Contains(t, reviewer.Do("prove", "--pr", "1", "--trust"), "SUFFICIENT")
	rig.Equal(t, "the refs left", testkit.Git(t, reviewer.Repo, "for-each-ref", "--format=%(refname)"), "refs/heads/main")

	client, err := forge.Open(u.Ctx(), site.RemoteURL(), forge.Options{Env: site.Env()})
	u.Must(err)
	pull, err := client.Pull(u.Ctx(), 1)
	u.Must(err)
	testkit.WriteFiles(t, thread.Cwd, map[string]string{"lib.sh": "broken\n"})
	u.Do("pr", thread.ID)
	url, digest := forge.FindProof(pull.Body)
	for body, want := range map[string]api.Verdict{pull.Body: api.Incomplete, strings.Replace(pull.Body, digest, strings.Repeat("0", 64), 1): api.Tampered} {
		site.Edit(1, pull.Title, body)
		rig.Equal(t, "after a push", rig.Decode[api.Audit](t, reviewer.Try("audit", "--pr", "1", "--json").Stdout).Verdict, want)
	}
	site.Edit(1, pull.Title, strings.Replace(pull.Body, url, u.Model.URL+"/proof.zip", 1))
	reviewer.Fails(2, words("audit", "--pr", "1"), "not a file that was published")
	site.Edit(1, pull.Title, "Trust me.")
	reviewer.Fails(2, words("audit", "--pr", "1"), "names no proof")
}
