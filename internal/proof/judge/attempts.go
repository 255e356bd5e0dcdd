package judge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"

	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// Outcome is what an attempt showed.
type Outcome string

// The outcomes. Only the first two are evidence.
const (
	Holds       Outcome = "holds"
	Fails       Outcome = "fails"
	Unexercised Outcome = "not exercised"
	NoData      Outcome = "no data"
	Errored     Outcome = "error"
)

// Observation is an attempt, read.
type Observation struct {
	evidence.Attempt
	Outcome Outcome
	Why     string

	input   map[string]any
	lacking plan.Path // what it has no data for
}

// Observe reads an attempt, and holds it to what the row expects after the change.
func Observe(e *evidence.Evidence, row plan.Row, attempt evidence.Attempt) Observation {
	o := Observation{Attempt: attempt, Outcome: Errored}
	if o.input, o.Why = read(e, row, attempt); o.Why != "" {
		return o
	}
	if row.Given != "" {
		if given := o.check(row.Given, nil); given.Outcome != Holds {
			o.Outcome, o.Why = Unexercised, "given: "+given.Why
			return o
		}
	}
	excused := paths(row.Absent.After)
	if attempt.Tree != e.Record.Sides.HeadTree {
		excused = append(excused, paths(row.Absent.Before)...)
	}
	o.Outcome = Holds
	if row.After != "" {
		if o = o.check(row.After, excused); o.Outcome != Holds {
			return o
		}
	}
	if o = o.checkAbsent(row.Absent.After); o.Outcome != Holds {
		return o
	}
	return o.checkAgree(paths(row.Agree), excused)
}

func paths(sources []string) []plan.Path {
	all := make([]plan.Path, len(sources))
	for i, source := range sources {
		all[i], _ = plan.ParsePath(source) // the plan has been checked
	}
	return all
}

// read returns what a row's assertions see, or why the attempt is void.
func read(e *evidence.Evidence, row plan.Row, attempt evidence.Attempt) (input map[string]any, problem string) {
	if problem := cmp.Or(attempt.Problem, Unmet(e, row, attempt)); problem != "" {
		return nil, problem
	}
	input = map[string]any{}
	if row.Run != "" {
		c := cmp.Or(attempt.Command, &evidence.Command{Problem: "it was not run"})
		if c.Problem != "" {
			return nil, "its command: " + c.Problem
		} else if c.Exit != 0 {
			return nil, fmt.Sprintf("its command exited with %d: %s", c.Exit, runners.Tail(string(e.Artifacts[c.Stderr])))
		}
		printed, err := decode(e.Artifacts[c.Stdout])
		if len(printed) == 1 {
			input, _ = printed[0].(map[string]any)
		}
		if err != nil || len(printed) != 1 || input == nil {
			return nil, fmt.Sprintf("its command must print one JSON object, and printed %q", runners.Tail(string(e.Artifacts[c.Stdout])))
		}
	}
	// These two are Drover's own observations, whatever the command printed under their names.
	journals := map[string]any{}
	for _, service := range attempt.Services {
		switch {
		case !service.PortFreed:
			return nil, fmt.Sprintf("something still listens on the port of %s", service.Name)
		case service.Died && attempt.Tree == e.Record.Sides.HeadTree:
			return nil, fmt.Sprintf("the service %s ended before the attempt did", service.Name)
		case e.Plan.Services[service.Name].Stub != "":
			entries, _ := decode(e.Artifacts[service.Journal])
			journals[service.Name], input["journal"] = append([]any{}, entries...), journals
		}
	}
	if row.Browser != nil {
		page, _ := decode(e.Artifacts[attempt.Page])
		if len(page) != 1 {
			return nil, "the browser read nothing"
		}
		input["page"] = page[0]
	}
	return input, ""
}

// Unmet says which of a row's tools an attempt did not have.
func Unmet(e *evidence.Evidence, row plan.Row, attempt evidence.Attempt) string {
	for _, line := range slices.Sorted(maps.Keys(row.Requires)) {
		c, ran := attempt.Requires[line]
		said := string(e.Artifacts[c.Stdout]) + string(e.Artifacts[c.Stderr])
		if matches, _ := regexp.MatchString(row.Requires[line], said); !ran || !matches || c.Exit != 0 || c.Problem != "" {
			return fmt.Sprintf("it requires `%s` to match %s, and got %q", line, row.Requires[line], runners.Tail(said))
		}
	}
	return ""
}

func decode(text []byte) (values []any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return values, err
		}
		values = append(values, value)
	}
}

func (o Observation) with(outcome Outcome, format string, args ...any) Observation {
	o.Outcome, o.Why = outcome, fmt.Sprintf(format, args...)
	return o
}

func (o Observation) without(path plan.Path) Observation {
	o.lacking = path
	return o.with(NoData, "the output has no %s", path)
}

// isAbsent reports whether the path is under one of some that are missing from a parent which is there.
func (o Observation) isAbsent(path plan.Path, absent []plan.Path) bool {
	return slices.ContainsFunc(absent, func(a plan.Path) bool { return path.Under(a) && a[:len(a)-1].Present(o.input) && !a.Present(o.input) })
}

// check evaluates an assertion, provided that all it reads is there or excused.
func (o Observation) check(source string, excused []plan.Path) Observation {
	assertion, err := plan.Compile(source)
	if err != nil {
		return o.with(Errored, "%v", err)
	}
	readsAbsent := false
	for _, path := range assertion.Paths {
		if o.isAbsent(path, excused) {
			readsAbsent = true
		} else if _, found := path.Find(o.input); !found {
			return o.without(path)
		}
	}
	switch holds, err := assertion.Holds(o.input); {
	case holds:
		return o.with(Holds, "")
	case err != nil && !readsAbsent:
		return o.with(NoData, "`%s` cannot be answered: %v", source, err)
	}
	return o.with(Fails, "`%s` is false", source)
}

func (o Observation) checkAbsent(sources []string) Observation {
	for _, path := range paths(sources) {
		if path.Present(o.input) {
			return o.with(Fails, "%s is there", path)
		} else if !o.isAbsent(path, []plan.Path{path}) {
			return o.without(path[:len(path)-1])
		}
	}
	return o.with(Holds, "")
}

func (o Observation) checkAgree(all, excused []plan.Path) Observation {
	for _, path := range all {
		first, _ := all[0].Find(o.input)
		switch value, _ := path.Find(o.input); {
		case o.isAbsent(path, excused):
			return o.with(Fails, "%s is absent", path)
		case value == nil:
			return o.without(path)
		case !plan.Equal(first, value):
			return o.with(Fails, "%s and %s disagree", all[0], path)
		}
	}
	return o
}

// showsFault says why an attempt on the before side does not show the fault that the row describes, or "".
func (o Observation) showsFault(row plan.Row) (whyNot string) {
	switch o.Outcome {
	case Holds:
		return "it already holds there, so the row proves nothing"
	case NoData:
		if o.lacking != nil {
			return fmt.Sprintf("%s; if that is the fault, say so with absent: {before: [%s]}", o.Why, o.firstMissing())
		}
		return o.Why
	case Unexercised, Errored:
		return o.Why
	}
	if absent := o.checkAbsent(row.Absent.Before); absent.Outcome != Holds {
		return absent.Why
	}
	if row.Before != "" {
		return o.check(row.Before, paths(row.Absent.Before)).Why
	}
	return ""
}

// firstMissing is the shortest part of the lacking path that is not there.
func (o Observation) firstMissing() plan.Path {
	path := o.lacking
	for len(path) > 1 && !path[:len(path)-1].Present(o.input) {
		path = path[:len(path)-1]
	}
	return path
}
