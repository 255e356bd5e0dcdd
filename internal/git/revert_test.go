package git

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

// show prints each file as path=content, with commas for line ends.
const show = `find . -name .git -prune -o ! -type d -print | LC_ALL=C sort | while IFS= read -r f; do
	if [ -L "$f" ]; then printf '%s>%s ' "${f#./}" "$(readlink "$f")"; else printf '%s=%s ' "${f#./}" "$(head -c 40 "$f" | tr -d '\000' | paste -sd, -)"; fi; done`

var makeHuge = fmt.Sprintf("dd if=/dev/null bs=1 seek=%d 2>/dev/null of=", MaxUntracked+1)

// run is turn for a revert.
func (c *checkout) run(script string) RunSpan {
	c.t.Helper()
	before := c.take()
	c.sh(script)
	after := c.take()
	return RunSpan{Span: Span{before.Tree, after.Tree}, Skipped: append(before.Skipped, after.Skipped...)}
}

// plan passes the plan through JSON, as a caller that stores it does.
func (c *checkout) plan(choices RevertChoices, runs ...RunSpan) (plan RevertPlan) {
	c.t.Helper()
	json.Unmarshal(must(json.Marshal(must(c.snapshots.PlanRevert(c.t.Context(), runs, choices)))), &plan)
	return plan
}

func (c *checkout) apply(plan RevertPlan) error {
	return c.snapshots.ApplyRevert(c.t.Context(), "t1", plan)
}

func (c *checkout) revert(choices RevertChoices, runs ...RunSpan) RevertPlan {
	c.t.Helper()
	plan := c.plan(choices, runs...)
	if err := c.apply(plan); err != nil {
		c.t.Fatal(err)
	}
	return plan
}

func (c *checkout) expectPlan(p RevertPlan, want string) {
	c.t.Helper()
	var got []string
	for i, list := range [][]string{p.Restore, p.Delete, p.Merge, p.Conflicts, p.Ambiguous, p.Left} {
		if len(list) > 0 {
			got = append(got, fmt.Sprint([]string{"restore", "delete", "merge", "conflict", "ambiguous", "left"}[i], list))
		}
	}
	if strings.Join(got, " ") != want {
		c.t.Errorf("the plan is %q, want %q", got, want)
	}
}

func TestRevertAndUndo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, setup, agent, user, plan, want string }{
		{"nothing", "echo 1 >a", "", "echo 2 >a", "", "a=2"},
		{"edit, add, delete", "echo 1 >a; echo 1 >b", "echo 2 >a; rm b; mkdir -p d/e; echo 1 >d/e/f", "", "restore[a b] delete[d/e/f]", "a=1 b=1"},
		{"committed by the agent", "echo 1 >a; save", "mv a b; save", "", "restore[a] delete[b]", "a=1"},
		{"later edit", "seq 5 >a", "seq 0 5 >a", "echo user >>a", "merge[a]", "a=1,2,3,4,5,user"},
		{"same line", "echo 1 >a", "echo 2 >a", "echo 3 >a", "conflict[a]", ""},
		{"new file edited", "", "echo 1 >a", "echo 2 >>a", "conflict[a]", ""},
		{"deleted since", "echo 1 >a", "echo 2 >a", "rm a", "conflict[a]", ""},
		{"binary", `printf '\0'>a; seq 5 >>a`, "echo 6 >>a", `printf '\0x'>a; seq 6 >>a`, "conflict[a]", ""},
		{"undone by hand", "echo 1 >a", "echo 2 >a", "echo 1 >a", "", "a=1"},
		{"file to folder", "echo 1 >a", "rm a; mkdir -p a/empty; echo 2 >a/b", "", "restore[a] delete[a/b]", "a=1"},
		{"folder to symlink", "mkdir d e; echo 1 >d/f; echo 2 >e/f", "rm -r d; ln -s e d", "", "restore[d/f] delete[d]", "d/f=1 e/f=2"},
		{"ignored file in the way", "echo 1 >a; echo x >.gitignore", "rm a; mkdir a", "echo user >a/x", "conflict[a]", ""},
		{"symlink in the way", "mkdir d e; echo 1 >d/f", "rm -r d", "ln -s e d", "conflict[d/f]", ""},
		{"run unignores", "echo .env >.gitignore; echo secret >.env", "rm .gitignore; echo 1 >a", "", "restore[.gitignore] delete[a] left[.env]", ".env=secret .gitignore=.env"},
		{"run ignores", "echo 1 >.env", "echo .env >.gitignore", "echo 2 >.env", "delete[.gitignore] left[.env]", ".env=2"},
		{"ignored since", "", "echo 1 >a", "echo a >.gitignore", "left[a]", ".gitignore=a a=1"},
		{"F27 huge", makeHuge + "big", "echo 1 >a; " + makeHuge + "new", "", "delete[a]", "big= new="},
		{"F27 was huge", makeHuge + "big", "echo 1 >big", "", "left[big]", "big=1"},
		{"F27 grown huge", "", "echo 1 >log", makeHuge + "log", "left[log]", "log=1"},
		{"F22b index.lock", "echo 1 >a; save", "echo 2 >a", "touch .git/index.lock", "restore[a]", "a=1"},
		{"submodule", "git init -q s; (cd s; echo 1 >a; save); save", "cd s; echo 2 >a; save", "", "left[s]", "s/a=2"},
		{"sparse", "mkdir i o; echo 1 >i/a; echo 1 >o/a; save", "echo 2 >i/a; echo 2 >o/a; save", "git sparse-checkout set i", "restore[i/a] left[o/a]", "i/a=1"},
		{"filter", "echo 'a filter=r' >.gitattributes; git config filter.r.clean 'tr a-z A-Z'; git config filter.r.smudge 'tr A-Z a-z'; echo x >a",
			"echo y >a", "", "restore[a]", ".gitattributes=a filter=r a=x"},
		{"names", "echo 1 >':(top)*'; echo 1 >-f", "echo 2 >':(top)*'; rm ./-f", "echo 1 >b", "restore[-f :(top)*]", "-f=1 :(top)*=1 b=1"},
		{"sha256", "rm -rf .git; git init -q --object-format=sha256; echo 1 >a", "echo 2 >a; echo 2 >b", "", "restore[a] delete[b]", "a=1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, c.setup)
			run := r.run(c.agent)
			before := r.sh(c.user + "\n" + show)
			const state = "cksum .git/index .git/index.lock 2>/dev/null || true"
			index := r.sh(state)
			plan := r.plan(RevertChoices{}, run)
			r.expectPlan(plan, c.plan)
			if err := r.apply(plan); !plan.Ready() {
				wantError(t, err, "needs a choice")
			} else if err != nil {
				t.Fatal(err)
			} else {
				r.expect(show, c.want)
				r.revert(RevertChoices{}, RunSpan{Span: plan.Span})
			}
			r.expect(show, before)
			r.expect(state, index)
		})
	}
}

func TestF21RevertSparesOthers(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; echo 1 >b; echo 1 >gen; echo 1 >staged; save; ln -s . .git/link")
	run := c.run("echo A >a; echo B >b; echo A >gen")
	run.Shared, run.Named = true, []string{c.top + "/../" + c.sh(`basename "$PWD"`) + "/a"}
	c.sh("echo notes >notes; echo 2 >staged; git add staged; echo 3 >staged; mkdir data; echo d >data/x; echo data/ >.gitignore")
	index := c.sh("cksum .git/index")

	c.expectPlan(c.plan(RevertChoices{}, run), "restore[a] ambiguous[b gen]")
	plan := c.revert(RevertChoices{Also: []string{"gen"}, Leave: []string{"b"}}, run)
	c.expect(show, ".gitignore=data/ a=1 b=B data/x=d gen=1 notes=notes staged=3")
	c.sh("git gc -q --prune=now")
	c.revert(RevertChoices{}, RunSpan{Span: plan.Span})
	if err := c.apply(plan); err != nil { // a late retry does not revert again
		t.Error(err)
	}
	c.expect(show, ".gitignore=data/ a=A b=B data/x=d gen=A notes=notes staged=3")
	c.expect("git fsck --no-dangling; cksum .git/index", index)
}

func TestRevertSeveralRunsKeepsEditsBetweenThem(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "seq 7 >a; echo 1 >b; echo 1 >key; chmod 600 key")
	first := c.run("echo first >>a; echo 2 >b; echo 2 >key; chmod u+x key")
	c.sh("{ echo user; cat a; } >x; mv x a")
	second := c.run("echo second >>a; echo 3 >b")
	c.sh("echo user >b")
	c.expectPlan(c.plan(RevertChoices{}, first, second), "restore[key] merge[a] conflict[b]")
	plan := c.revert(RevertChoices{Force: []string{"b"}}, first, second)
	c.expect("ls -l key | cut -c1-10; "+show, "-rw-------\na=user,1,2,3,4,5,6,7 b=1 key=1")
	c.revert(RevertChoices{}, RunSpan{Span: plan.Span})
	c.expect("ls -l key | cut -c1-10; cat b", "-rwx------\nuser")

	_, err := c.snapshots.PlanRevert(t.Context(), []RunSpan{{Span: Span{Before: first.Before}}}, RevertChoices{})
	wantError(t, err, "no checkpoint")
}

func TestRevertRefusesFilesThatMoved(t *testing.T) {
	t.Parallel()
	for _, edit := range []string{"echo 3 >a", "echo 3 >new", "echo 3 >gone", "mkdir gone; echo 3 >gone/x", "rm a", "chmod +x a"} {
		c := newRepo(t, "echo 1 >a; echo 1 >gone")
		plan := c.plan(RevertChoices{}, c.run("echo 2 >a; echo 2 >new; rm gone"))
		before := c.sh(edit + "; " + show)
		if err := c.apply(plan); !errors.Is(err, ErrMoved) {
			t.Errorf("%s: got %v", edit, err)
		}
		c.expect(show, before)
	}
}

func TestRevertChangesNothingIfAFilterFails(t *testing.T) {
	t.Parallel()
	c := newRepo(t, `echo 1 >a; echo 1 >z; mkdir .git/info; echo 'z filter=f' >.git/info/attributes
		git config filter.f.clean cat; git config filter.f.smudge false; git config filter.f.required true`)
	plan := c.plan(RevertChoices{}, c.run("echo 2 >a; echo 2 >new; echo 2 >z"))
	wantError(t, c.apply(plan), "filter")
	c.expect(show, "a=2 new=2 z=2")
}

// crashRevert leaves what a kill after the plan's first n steps would.
func (c *checkout) crashRevert(plan RevertPlan, n int) {
	ctx, s := c.t.Context(), c.snapshots
	steps := must(s.stepsOf(ctx, plan))
	var ordered []change
	for _, deletions := range []bool{true, false} {
		for _, step := range steps {
			if (step.new == absent) == deletions {
				ordered = append(ordered, step)
			}
		}
	}
	must(0, s.git.setRefs(ctx, map[string]string{"refs/drover/t1/revert-" + plan.ID + "-begun": plan.Span.Before, "refs/drover/t1/" + plan.Span.After: plan.Span.After}))
	n = min(n, len(ordered))
	must(s.write(ctx, plan.Span.After, ordered[:n]))
	must(0, s.prepare(ctx, ordered[max(n, len(plan.Delete)):]))
	c.snapshots = NewSnapshots(s.top, s.index)
}

func TestF22cRevertAfterACrash(t *testing.T) {
	t.Parallel()
	for n := range 5 {
		for edit, want := range map[string]string{"": "a=1 d=1 z=1", "echo user >z": "a=2 d/x=2 z=user"} {
			c := newRepo(t, "echo 1 >a; echo 1 >d; echo 1 >z")
			plan := c.plan(RevertChoices{}, c.run("echo 2 >a; rm d; mkdir d; echo 2 >d/x; echo 2 >z"))
			c.crashRevert(plan, n)
			c.sh(edit)
			if err := c.apply(plan); (err != nil) != (edit != "") {
				t.Errorf("after %d steps and %q: %v", n, edit, err)
			}
			c.expect(show, want)
		}
	}
}

func TestARollbackDoesNotFollowANewSymlink(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; mkdir e; echo user >e/x")
	plan := c.plan(RevertChoices{}, c.run("echo 2 >a; mkdir d; echo 2 >d/x"))
	c.crashRevert(plan, 1)
	c.sh("ln -s e d; echo user >a")
	wantError(t, c.apply(plan), `in the way of "d/x"`)
	c.expect(show, "a=user d>e e/x=user")
}

func TestRevertANameThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "")
	name := c.top + "/\xff\n"
	if err := os.WriteFile(name, []byte("1"), 0o644); err != nil {
		name = c.top + "/\n" // macOS allows no such name
		os.WriteFile(name, []byte("1"), 0o644)
	}
	run := c.run("for f in *; do echo 2 >\"$f\"; done")
	run.Shared = true
	ambiguous := c.plan(RevertChoices{}, run).Ambiguous
	if page := must(FileDiff(t.Context(), c.top, []Span{run.Span}, ambiguous[0], 0, 0)); len(page.Files) != 1 {
		t.Errorf("got %+v", page)
	}
	c.revert(RevertChoices{Also: ambiguous}, run)
	c.expect("cat *", "1")
}
