package judge

import (
	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// Cross says how the tests that the change added or edited did on another change's tree.
func (r *Results) Cross(tree string) api.CrossCheck {
	check := api.CrossCheck{Passed: []string{}, Failed: []string{}, NotRun: []string{}}
	for _, test := range innermost(sorted(r.trees[tree].tests)) {
		switch status := r.on(tree, test).status(); {
		case !r.edited(test) && r.e.Record.Suites[test.Suite].Runner != runners.JUnit: // JUnit does not say which file has a test
		case status == runners.Passed:
			check.Passed = append(check.Passed, test.String())
		case failing(status):
			check.Failed = append(check.Failed, test.String())
		default:
			check.NotRun = append(check.NotRun, test.String())
		}
	}
	for _, unit := range r.Affected() {
		if r.trees[tree].units[unit].broken != "" {
			check.NotRun = append(check.NotRun, unit.Name)
		}
	}
	return check
}
