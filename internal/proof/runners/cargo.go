package runners

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/drover-dev/drover/internal/proof/evidence"
)

func cargoArguments(_ evidence.Suite, call Call) (args, env []string) {
	return []string{"--workspace", "--no-fail-fast", "--color=never"}, []string{"CARGO_TARGET_DIR=" + filepath.Join(call.Cache, "cargo")}
}

var (
	cargoTarget  = regexp.MustCompile(`(?m)^\s+(?:Running .*[/(]([\w-]+)-[0-9a-f]{16}\)?|Doc-tests (\S+))$`)
	cargoStart   = regexp.MustCompile(`(?m)^running \d+ tests?$`)
	cargoResult  = regexp.MustCompile(`(?m)^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)`)
	cargoLine    = regexp.MustCompile(` \(line \d+\)`)
	cargoError   = regexp.MustCompile(`(?m)^error.*`)
	cargoPanic   = regexp.MustCompile(`(?s)panicked at [^\n]*\n(.*?)(?:\nnote: |\nstack backtrace|$)`)
	runtimePanic = regexp.MustCompile("^(called `|index out of|attempt to |not (yet )?implemented|internal error|explicit panic|(range|slice|byte) .*index|already (mutably )?borrowed|RefCell |no entry found|capacity overflow)")
)

// parseCargo reads libtest's text. Cargo names each target on stderr, in the order in which their results come.
func parseCargo(suite evidence.Suite, out Output, report *Report) {
	targets, parts := cargoTarget.FindAllStringSubmatch(out.Stderr, -1), cargoStart.Split(out.Stdout, -1)[1:]
	if len(parts) == 0 {
		report.breakAll(out, cmp.Or(cargoError.FindString(out.Stderr), "cargo ran no test: "+Tail(out.Stderr)))
	}
	for i, part := range parts {
		target := ""
		if len(targets) > 0 { // doc tests can come in two parts
			named := targets[min(i, len(targets)-1)]
			target = cmp.Or(named[1], named[2]) + "::"
		}
		if !strings.Contains(part, "\ntest result: ") {
			report.breakAll(out, "the tests of "+strings.TrimSuffix(target, "::")+" did not finish")
		}
		listing, failures, _ := strings.Cut(part, "\nfailures:\n")
		for _, match := range cargoResult.FindAllStringSubmatch(listing, -1) {
			result := Result{Unit: suite.Dir, Name: target + cargoLine.ReplaceAllString(match[1], ""), Status: Passed}
			switch match[2] {
			case "ignored":
				result.Status = Skipped
			case "FAILED":
				_, said, _ := strings.Cut(failures, "---- "+match[1]+" stdout ----\n")
				said, _, _ = strings.Cut(said, "\n---- ")
				said, _, _ = strings.Cut(said, "\nfailures:\n")
				result.Status, result.Message = Crashed, said
				if panicked := cargoPanic.FindStringSubmatch(said); panicked != nil {
					result.Message = panicked[1]
					// With a message of its own, assert! looks like any other panic, so we know crashes instead.
					if !runtimePanic.MatchString(panicked[1]) {
						result.Status = Failed
					}
				} else if strings.Contains(said, "did not panic as expected") {
					result.Status = Failed
				}
			}
			report.add(result)
		}
	}
}
