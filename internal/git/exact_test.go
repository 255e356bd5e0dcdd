package git

import "testing"

func TestARevertRestoresBytesAndPermissions(t *testing.T) {
	t.Parallel()
	c := newRepo(t, `echo '* text=auto' >.gitattributes; save; echo secret >key; printf 'a\r\n' >'cr"lf
'; printf 'b\r\n' >staged; git add staged`)
	c.take()
	const state = "ls -l key | cut -c1-10; cat cr* staged | od -c"
	before := c.sh("chmod 600 key; " + state)
	run := c.run(`rm key staged; for f in cr*; do printf 'c\r\nd\n' >"$f"; done`)
	must(0, c.snapshots.Keep(t.Context(), "t1", run.Before, run.After))
	after := c.sh("git gc -q --prune=now; echo later >other; cat cr* | od -c")

	c.snapshots = NewSnapshots(c.top, c.snapshots.index)
	plan := c.revert(RevertChoices{}, run)
	c.expect(state, before)
	c.snapshots = NewSnapshots(c.top, c.snapshots.index)
	c.sh("git gc -q --prune=now")
	c.revert(RevertChoices{}, RunSpan{Span: plan.Span})
	c.expect("cat cr* | od -c", after)
}

func TestAnIgnoredFileThatIsStagedIsCovered(t *testing.T) {
	t.Parallel()
	for _, early := range []bool{false, true} {
		c := newRepo(t, "echo '*.env' >.gitignore; save; echo 1 >a.env; echo secret >b.env")
		if early {
			c.take()
		}
		c.sh("git add -f a.env")
		// The second was there all along, so it is not the run's to delete.
		c.expectPlan(c.revert(RevertChoices{}, c.run("echo 2 >a.env; git add -f b.env")), "restore[a.env] left[b.env]")
		c.expect("cat a.env b.env", "1\nsecret")
	}
}
