package runners

import (
	"cmp"
	"encoding/xml"
	"regexp"
	"strings"
	"time"

	"github.com/drover-dev/drover/internal/proof/evidence"
)

func junitArguments(suite evidence.Suite, call Call) (args, env []string) {
	env = []string{"JUNIT=" + call.Report}
	if len(call.Cover) > 0 {
		env = append(env, "COVERAGE="+call.Coverage, "NODE_V8_COVERAGE="+call.Coverage)
	}
	return []string{suite.Run}, env
}

type junitSuite struct {
	Name      string       `xml:"name,attr"`
	Timestamp string       `xml:"timestamp,attr"`
	Suites    []junitSuite `xml:"testsuite"`
	Cases     []struct {
		Class   string      `xml:"classname,attr"`
		Name    string      `xml:"name,attr"`
		Status  string      `xml:"status,attr"`
		Failure *junitFault `xml:"failure"`
		Error   *junitFault `xml:"error"`
		Flaky   *junitFault `xml:"flakyFailure"`
		Skipped *junitFault `xml:"skipped"`
	} `xml:"testcase"`
}

type junitFault struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

var (
	// Many runners call every fault a failure.
	junitCrash     = regexp.MustCompile(`\b(Type|Reference|Range|Name|Attribute|Import|ModuleNotFound|Syntax|NoMethod|Load|Key|Index|Value|ZeroDivision)Error\b|\w+Exception\b|\bpanic: |build failed|[Tt]imed out|[Tt]imeout`)
	junitAssertion = regexp.MustCompile(`Assert|Expectation|ComparisonFailure`)
)

func parseJUnit(suite evidence.Suite, out Output, report *Report) {
	text := out.Report
	if text == "" {
		text = out.Stdout[max(0, strings.Index(out.Stdout, "<testsuite")):]
	}
	var root junitSuite
	if err := xml.Unmarshal([]byte(text), &root); err != nil {
		report.breakAll(out, "it wrote no JUnit XML to $JUNIT or stdout: "+cmp.Or(Tail(out.Stderr), err.Error()))
	} else if strings.Contains(out.Stdout+out.Stderr, "(cached)") || !root.collect(suite.Dir, "", out.Started, report) {
		report.Results = nil
		report.breakAll(out, "its result came from a cache, or from an earlier run")
	} else if len(report.Results) == 0 {
		report.breakAll(out, "its report has no test in it")
	}
}

// collect adds a suite's tests, and reports whether they ran after the command started.
func (s junitSuite) collect(unit, within string, started time.Time, report *Report) bool {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} { // commands run with TZ=UTC
		if at, err := time.Parse(layout, s.Timestamp); err == nil && at.Before(started.Add(-time.Minute)) {
			return false
		}
	}
	for _, test := range s.Cases {
		result := Result{Unit: unit, Name: strings.TrimPrefix(cmp.Or(test.Class, s.Name, within)+"::"+test.Name, "::"), Status: Passed}
		fault := cmp.Or(test.Error, test.Flaky, test.Failure, test.Skipped, &junitFault{})
		said := fault.Type + " " + fault.Message + " " + fault.Text
		result.Message = cmp.Or(fault.Message, fault.Text)
		switch {
		case fault == test.Failure && (junitAssertion.MatchString(said) || !junitCrash.MatchString(said)):
			result.Status = Failed
		case fault == test.Skipped, test.Status == "notrun", test.Status == "skipped", test.Status == "disabled":
			result.Status = Skipped
		case fault == test.Error, fault == test.Flaky, fault == test.Failure:
			result.Status = Crashed
		}
		report.add(result)
	}
	for _, inner := range s.Suites {
		if !inner.collect(unit, s.Name, started, report) {
			return false
		}
	}
	return true
}
