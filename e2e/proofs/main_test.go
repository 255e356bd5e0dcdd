// Package proofs_test proves threads' changes through the real binary.
package proofs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

// obedient is the end of a script. Its agent runs the command that ends a prompt, and otherwise only answers.
const obedient = `
  - {input: '\$ ([^\n]*)\s*$', regexp: true, replies: [{tools: [{shell: "{{1}}"}]}, "{{result}}"]}
  - replies: [Heard.]
`

// The project has a function that should clamp a number to 0..10. Each file in tests/ is a test.
const (
	clamp = "clamp() {\n\t[ $1 -lt 0 ] && echo 0 && return\n\techo $1\n}\n"
	suite = `. ./lib.sh
[ ! -f tests/hold.txt ] || . tests/hold.txt
echo '<testsuite>'
for t in tests/*.sh; do
	echo "<testcase name='$t'>$(. $t || echo '<failure message="wrong"/>')</testcase>"
done
echo '</testsuite>'
`
	fix      = `printf 'clamp() {\n\t[ $1 -lt 0 ] && echo 0 && return\n\techo $(($1 > 10 ? 10 : $1))\n}\n' > lib.sh`
	halfFix  = `printf 'clamp() {\n\t[ $1 -lt 0 ] && echo 0 && return\n\techo $(($1 > 50 ? 10 : $1))\n}\n' > lib.sh`
	badFix   = `printf 'clamp() {\n\techo $(($1 > 10 ? 10 : $1))\n}\n' > lib.sh`
	addTest  = `echo '[ $(clamp 99) = 10 ]' > tests/large.sh`
	edgeTest = `echo '[ $(clamp 11) = 10 ]' > tests/edge.sh`
	goodWork = fix + "; " + addTest
)

type user struct{ *rig.Rig }

func newUser(t *testing.T, rules ...string) user {
	t.Parallel()
	u := user{rig.Scripted(t, "rules:\n"+strings.Join(rules, "\n")+obedient)}
	u.Set("defaultMode: full")
	u.commit(map[string]string{
		"lib.sh": clamp, "test.sh": suite, "tests/negative.sh": "[ $(clamp -1) = 0 ]\n",
		".drover/project.yaml": "test: [{run: sh test.sh}]\n",
	})
	u.Do("trust")
	return u
}

func (u user) commit(files map[string]string) {
	testkit.WriteFiles(u.T, u.Repo, files)
	testkit.Git(u.T, u.Repo, "add", ".")
	testkit.Git(u.T, u.Repo, "commit", "-m", "More")
}

// thread runs a command that must exit with the code and print a thread.
func (u user) thread(code int, args ...string) api.Thread {
	u.T.Helper()
	return rig.Decode[api.Thread](u.T, u.Fails(code, append(args, "--json")).Stdout)
}

func (u user) detach(args ...string) string {
	u.T.Helper()
	return u.thread(0, append([]string{"run", "--prove", "--detach"}, args...)...).ID
}

func (u user) verdict(thread api.Thread, want string) {
	u.T.Helper()
	got := "none"
	if p := thread.Proof; p != nil {
		if got = p.Line; p.Stale {
			got = "stale " + got
		}
	}
	if !strings.HasPrefix(got, want) {
		proof, _ := u.API().Proof(u.Ctx(), thread.ID)
		u.T.Fatalf("the proof is %q, want %q; it lacks %q", got, want, proof.Missing)
	}
}

// hold is a command that makes the tests wait at the gate "proof", and note their pid in the file "pid" of HOME.
func (u user) hold() string {
	return "echo 'echo $$ > " + filepath.Join(u.Home, "pid") + "; curl -s " + u.Model.URL + "/stub/gates/proof/pass > /dev/null' > tests/hold.txt"
}

func (u user) read(path ...string) string {
	u.T.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	u.Must(err)
	return strings.TrimSpace(string(content))
}

// shell is a tool call in a script.
func shell(command string) string { return "{shell: '" + strings.ReplaceAll(command, "'", "''") + "'}" }

func words(args ...string) []string { return args }
