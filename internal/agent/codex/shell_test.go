package codex

import (
	"strings"
	"testing"
)

func TestOnlyReads(t *testing.T) {
	for line, want := range map[string]string{
		`cat a.go "b c.go"`:               "a.go|b c.go|.",
		`sed -n '1,200p' a.go && ls -la`:  "a.go|.",
		`rg -n 'x|y' src | head -20; pwd`: "x|y|src|.",
		`rg --files -g '*.go'`:            "*.go|.",

		`cat a > b`: "", `cat $HOME/a`: "", `cat ~/a`: "", `cat *`: "", `cat "$(id)"`: "", `cat a &`: "", `cat <(id)`: "",
		`cat a; rm a`: "", `./cat a`: "", `X=1 cat a`: "", `cat {a,../b}`: "", `(cat a)`: "", `cat 'a`: "", ``: "", `cd .. && ls`: "",
		`sed -i s/a/b/ a`: "", `sed -n '1w b' a`: "", `sed -n 1p a -i`: "", `rg --pre sh x`: "", `rg -z x`: "", `rg -L x`: "",
		`grep -f/etc/x a`: "", `tail -f a`: "", `wc --files0-from=a`: "",
	} {
		if paths, ok := onlyReads(line); strings.Join(paths, "|") != want || ok != (want != "") {
			t.Errorf("%s reads %q, %t; want %q", line, paths, ok, want)
		}
	}
}

func TestUnwrap(t *testing.T) {
	for line, want := range map[string]string{
		`/bin/bash -lc 'touch a'`:                "touch a",
		`/bin/zsh -c ls`:                         "ls",
		`/bin/bash -lc "echo 'a' \"b\" "'$HOME'`: `echo 'a' "b" $HOME`,
		`./bash -lc 'cat a'`:                     `./bash -lc 'cat a'`,
		`/bin/bash -lc 'cat a'; rm a`:            `/bin/bash -lc 'cat a'; rm a`,
	} {
		if got := unwrap(line); got != want {
			t.Errorf("%s runs %s, want %s", line, got, want)
		}
	}
}

func TestOnlyPatches(t *testing.T) {
	const patch = "apply_patch <<'END'\n*** Begin Patch\n*** End Patch\nEND"
	for line, want := range map[string]bool{patch: true, patch + "\n": true, patch + "\nrm a\nEND": false, "rm a; " + patch: false} {
		if onlyPatches(line) != want {
			t.Errorf("%q: want %t", line, want)
		}
	}
}
