package proof

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof/judge"
)

// rerun gathers the evidence again, and compares it row by row.
func (a *auditor) rerun(ctx context.Context, d *draft) error {
	only := a.asked.Rows
	for _, id := range only {
		if !slices.ContainsFunc(a.Rows, func(row api.ProofRow) bool { return row.ID == id }) {
			return CallError{fmt.Errorf("the proof has no row %q", id)}
		}
	}
	if p := d.preview(); (!a.known || p.Untrusted) && (a.asked.Confirm == nil || !a.asked.Confirm(p)) {
		return CallError{errors.New("a rerun would run commands that you have not trusted; read them, then give --trust")}
	}
	again, where, err := a.gatherAgain(ctx, d)
	if err != nil {
		return err
	}
	name, agreed := "rerun", true
	if len(only) > 0 {
		name = "partial rerun"
	}
	rows := slices.DeleteFunc(slices.Clone(a.Rows), func(row api.ProofRow) bool { return len(only) > 0 && !slices.Contains(only, row.ID) })
	for _, was := range rows {
		now := api.ProofRow{Status: api.RowIncomplete, Detail: "it is no longer evidence"}
		if i := slices.IndexFunc(again.Rows, func(row api.ProofRow) bool { return row.ID == was.ID }); i >= 0 {
			now = again.Rows[i]
		}
		if now.Status != was.Status && (was.Status == api.RowPassed || !was.Optional) {
			verdict := map[bool]api.Verdict{true: api.Refuted, false: api.Incomplete}[now.Status == api.RowFailed]
			a.fail(verdict, name, "a rerun disagrees", "%s was %s, and in the rerun is %s. %s", was.ID, was.Status, now.Status, now.Detail)
			agreed = false
		}
		for i, value := range was.Values[:min(len(was.Values), len(now.Values))] {
			if other := now.Values[i]; other != value && now.Status == was.Status {
				a.Notes = append(a.Notes, fmt.Sprintf("In the rerun of %s, %s went from %s to %s; it was recorded as going from %s to %s.",
					was.ID, value.Name, other.Before, other.After, value.Before, value.After))
			}
		}
	}
	if recorded := judge.Judge(a.evidence); len(only) == 0 && again.Verdict.Worse(recorded.Verdict) && agreed {
		a.fail(again.Verdict, name, "a rerun disagrees", "The rerun is %s: %s", again.Verdict, again.Missing[0])
	} else if agreed {
		if len(only) == 0 && again.Line != recorded.Line {
			a.Notes = append(a.Notes, "The rerun's own verdict is "+again.Line+".")
		}
		a.pass(name, "%s ran again from fresh worktrees%s, with the same result.", judge.Plural(len(rows), "row"), where)
		lower(&a.Proof, a.Verdict, "confirmed by a "+name+where)
	}
	return nil
}
