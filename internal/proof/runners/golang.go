package runners

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/internal/proof/evidence"
)

func goArguments(suite evidence.Suite, call Call) (args, env []string) {
	args = []string{"-json", "-count=1", "-vet=off", "-failfast=false", "-timeout=0", "-run=" + goPattern(call.Only)}
	if len(call.Skip) > 0 {
		args = append(args, "-skip="+goPattern(call.Skip))
	}
	var covered []string
	for _, file := range call.Cover {
		if path.Ext(file) == ".go" && within(suite.Dir, file) {
			covered = append(covered, path.Dir(file))
		}
	}
	if len(covered) > 0 {
		args = append(args, "-coverprofile="+filepath.Join(call.Coverage, "go.out"), "-coverpkg="+strings.Join(local(suite, slices.Compact(covered)), ","))
	}
	return append(args, local(suite, call.Units)...), nil
}

// goPattern matches the tests that these names, or subtests, belong to.
func goPattern(names []string) string {
	if len(names) == 0 {
		return "."
	}
	tops := make([]string, len(names))
	for i, name := range names {
		top, _, _ := strings.Cut(name, "/")
		tops[i] = regexp.QuoteMeta(top)
	}
	return "^(" + strings.Join(slices.Compact(slices.Sorted(slices.Values(tops))), "|") + ")$"
}

var goCrash = regexp.MustCompile(`(?m)^(panic: |fatal error: ).*`)

// goPackage is what go test said of one package.
type goPackage struct {
	names   []string
	actions map[string]string // by test; "" is the package itself
	output  map[string]*strings.Builder
	build   string // the import path of what failed to build
}

func (p *goPackage) said(test string) string {
	if p.output[test] == nil {
		return ""
	}
	return p.output[test].String()
}

func parseGo(suite evidence.Suite, out Output, report *Report) {
	packages, builds := map[string]*goPackage{}, map[string]string{}
	for line := range strings.Lines(out.Stdout) {
		var event struct{ Action, Package, Test, Output, ImportPath, FailedBuild string }
		if json.Unmarshal([]byte(line), &event) != nil {
			continue
		}
		if event.Package == "" {
			if !strings.HasPrefix(event.Output, "#") {
				builds[event.ImportPath] += event.Output
			}
			continue
		}
		unit := path.Join(suite.Dir, strings.TrimPrefix(event.Package, suite.Module))
		p := packages[unit]
		if p == nil {
			p = &goPackage{actions: map[string]string{}, output: map[string]*strings.Builder{}}
			packages[unit] = p
		}
		if p.output[event.Test] == nil {
			p.output[event.Test], p.names = &strings.Builder{}, append(p.names, event.Test)
		}
		switch text := strings.TrimSpace(event.Output); event.Action {
		case "output":
			if !strings.HasPrefix(text, "=== ") && !strings.HasPrefix(text, "--- ") {
				p.output[event.Test].WriteString(event.Output)
			}
		case "pass", "fail", "skip":
			if p.actions[event.Test] != "fail" { // whatever the test itself prints afterwards
				p.actions[event.Test] = event.Action
			}
			p.build = event.FailedBuild
		}
	}
	for _, unit := range out.Units {
		switch p := packages[unit]; {
		case p == nil:
			report.Broken[unit] = cmp.Or(Tail(out.Stderr), "go test said nothing of it")
		case p.build != "":
			report.Broken[unit] = brief(cmp.Or(builds[p.build], "it does not build"))
		case strings.Contains(p.said(""), "\t(cached)"):
			report.Broken[unit] = "its result came from a cache"
		default:
			p.report(unit, report)
		}
	}
}

func (p *goPackage) report(unit string, report *Report) {
	// A panic is printed under the topmost test, or under none, and ends every test that is running.
	crashes := map[string]string{}
	for _, name := range p.names {
		if top, _, _ := strings.Cut(name, "/"); p.actions[name] != "pass" {
			crashes[top] = cmp.Or(crashes[top], goCrash.FindString(p.said(name)))
		}
	}
	failures := 0
	for _, name := range p.names {
		top, _, _ := strings.Cut(name, "/")
		result := Result{Unit: unit, Name: name, Message: p.said(name)}
		switch action := p.actions[name]; {
		case name == "":
			continue
		case action == "pass":
			result.Status, result.Message = Passed, ""
		case action == "skip":
			result.Status = Skipped
		case action == "fail" && crashes[top] == "":
			result.Status = Failed
			failures++
		default:
			result.Status, result.Message = Crashed, cmp.Or(crashes[top], crashes[""], "it did not finish")
			failures++
		}
		report.add(result)
	}
	if failures == 0 && p.actions[""] != "pass" && p.actions[""] != "skip" {
		report.Broken[unit] = cmp.Or(brief(crashes[""]), Tail(p.said("")), "it did not finish")
	}
}

// Unfinished returns the tests to skip in another call of the units in which a crash may have kept others from running.
func Unfinished(suite evidence.Suite, report Report) map[string][]string {
	skip := map[string][]string{}
	for _, result := range report.Results {
		if suite.Runner == Go && result.Status == Crashed {
			skip[result.Unit] = nil
		}
	}
	for _, result := range report.Results {
		if _, crashed := skip[result.Unit]; crashed {
			skip[result.Unit] = append(skip[result.Unit], result.Name)
		}
	}
	return skip
}
