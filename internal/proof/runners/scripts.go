package runners

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/drover-dev/drover/internal/proof/evidence"
)

func nodeArguments(suite evidence.Suite, call Call) (args, env []string) {
	if len(call.Cover) > 0 {
		env = []string{"NODE_V8_COVERAGE=" + call.Coverage}
	}
	return append([]string{
		"--test-reporter=" + filepath.Join(call.Plugins, "reporter.mjs"), "--test-reporter-destination=" + call.Report,
		"--test-reporter=spec", "--test-reporter-destination=stdout",
	}, local(suite, call.Units)...), env
}

func pytestArguments(suite evidence.Suite, call Call) (args, env []string) {
	var cover []string
	for _, file := range call.Cover {
		cover = append(cover, filepath.Join(call.Top, file))
	}
	settings, _ := json.Marshal(struct {
		Report   string   `json:"report"`
		Top      string   `json:"top"`
		Foreign  []string `json:"foreign"`
		Cover    []string `json:"cover"`
		Coverage string   `json:"coverage"`
	}{call.Report, call.Top, call.Foreign, cover, call.Coverage})
	dir := filepath.Join(call.Top, suite.Dir)
	args = []string{"-p", "drover_proof", "-o", "cache_dir=" + call.Report + ".cache", "--continue-on-collection-errors", "--maxfail=0"}
	return append(args, local(suite, call.Units)...), []string{
		"DROVER_PYTEST=" + string(settings), "PYTHONPATH=" + strings.Join([]string{call.Plugins, filepath.Join(dir, "src"), dir}, ":"),
	}
}

// parseLines reads what our plugins write.
func parseLines(suite evidence.Suite, out Output, report *Report) {
	ended := false
	for text := range strings.Lines(out.Report) {
		var line struct{ File, Name, Status, Message string }
		_ = json.Unmarshal([]byte(text), &line) // a line that was cut off has no status
		switch status := Status(line.Status); {
		case status == "end":
			ended = true
		case status == "broken" && line.File == "":
			report.Results = nil
			report.breakAll(out, line.Message)
			return
		case status == "broken":
			report.Broken[unitOf(suite, out, line.File)] = brief(cmp.Or(line.Message, "it does not load"))
		case status == Passed, status == Failed, status == Crashed, status == Skipped:
			report.add(Result{Unit: unitOf(suite, out, line.File), Name: line.Name, Status: status, Message: line.Message})
		}
	}
	if !ended {
		report.breakAll(out, "the runner did not finish: "+Tail(cmp.Or(out.Stderr, out.Stdout)))
	}
}

func vitestArguments(suite evidence.Suite, call Call) (args, env []string) {
	args = []string{"--reporter=default", "--reporter=json", "--outputFile.json=" + call.Report, "--no-cache", "--passWithNoTests", "--retry=0", "--bail=0"}
	if len(call.Cover) > 0 {
		args = append(args, "--coverage.enabled", "--coverage.reporter=lcovonly", "--coverage.reportsDirectory="+call.Coverage)
	} else {
		args = append(args, "--coverage.enabled=false")
	}
	return append(args, local(suite, call.Units)...), nil
}

func jestArguments(suite evidence.Suite, call Call) (args, env []string) {
	args = []string{"--ci", "--json", "--outputFile=" + call.Report, "--passWithNoTests", "--bail=0", "--watchman=false", "--cacheDirectory=" + filepath.Join(call.Cache, "jest")}
	if len(call.Cover) > 0 {
		args = append(args, "--coverage", "--coverageReporters=lcovonly", "--coverageThreshold={}", "--coverageDirectory="+call.Coverage)
	} else {
		args = append(args, "--coverage=false")
	}
	return append(append(args, "--runTestsByPath"), local(suite, call.Units)...), nil
}

var (
	colours     = regexp.MustCompile("\x1b\\[[0-9;]*m")
	jsAssertion = regexp.MustCompile(`^(AssertionError|assert[.(]|(Error: )?(expect[.(]|Snapshot .* mismatched|promise (resolved|rejected) ))`)
)

// parseJest reads Jest's JSON, which Vitest writes too.
func parseJest(suite evidence.Suite, out Output, report *Report) {
	var results struct {
		TestResults []struct {
			Name, Status, Message string
			AssertionResults      []struct {
				AncestorTitles, FailureMessages []string
				Title, Status                   string
				Invocations                     int
			}
		}
	}
	if json.Unmarshal([]byte(out.Report), &results) != nil {
		report.breakAll(out, "the runner wrote no report: "+Tail(cmp.Or(out.Stderr, out.Stdout)))
		return
	}
	for _, file := range results.TestResults {
		unit, failures := unitOf(suite, out, file.Name), 0
		for _, test := range file.AssertionResults {
			result := Result{Unit: unit, Name: strings.Join(append(test.AncestorTitles, test.Title), " > "), Status: Skipped}
			if len(test.FailureMessages) > 0 {
				result.Message = colours.ReplaceAllString(test.FailureMessages[0], "")
			}
			switch {
			case test.Status == "passed" && (test.Invocations > 1 || len(test.FailureMessages) > 0):
				result.Status, result.Message = Crashed, "it passed only when the runner tried it again"
			case test.Status == "passed":
				result.Status = Passed
			case test.Status == "failed" && jsAssertion.MatchString(result.Message):
				result.Status = Failed
				failures++
			case test.Status == "failed":
				result.Status = Crashed
				failures++
			}
			report.add(result)
		}
		if file.Status == "failed" && failures == 0 {
			report.Broken[unit] = brief(cmp.Or(colours.ReplaceAllString(file.Message, ""), "it failed outside any test"))
		}
	}
}
