package proof

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/execute"
	"github.com/drover-dev/drover/internal/proof/judge"
)

// gather runs a draft's evidence, all of it or some rows, and judges it.
func (d *draft) gather(ctx context.Context, rows []string, lend bool) (api.Proof, error) {
	job := d.job(lend)
	if len(rows) > 0 {
		job.Rows = rows
	}
	if err := execute.Gather(ctx, job); err != nil {
		return api.Proof{}, err
	}
	return judge.Judge(d.Evidence).Proof, nil
}

// gatherAgain does that for an audit. Another machine is given the plan and the two sides, and none of the recorded outputs.
func (a *auditor) gatherAgain(ctx context.Context, d *draft) (again api.Proof, where string, err error) {
	if a.asked.Elsewhere == nil {
		again, err = d.gather(ctx, a.asked.Rows, a.asked.Lend)
		return again, "", err
	}
	was := a.evidence.Record
	record, err := json.Marshal(evidence.Record{Sides: was.Sides, Settings: was.Settings, Plan: was.Plan})
	if err != nil {
		return again, "", err
	}
	rerun := api.Rerun{Record: record, Rows: a.asked.Rows}
	if was.Plan != nil {
		rerun.Drivers = was.Plan.Files
	}
	if rerun.Pack, err = d.store.PackSides(ctx, was.Sides); err != nil {
		return again, "", err
	}
	reran, err := a.asked.Elsewhere(ctx, rerun)
	return reran.Proof, " on " + reran.Runner, err
}

// Rerun is the other machine's part of an audit with Elsewhere. Whoever sent it has allowed its commands.
func Rerun(ctx context.Context, m Machine, rerun api.Rerun) (api.Proof, error) {
	record := &evidence.Record{}
	if err := json.Unmarshal(rerun.Record, record); err != nil {
		return api.Proof{}, fmt.Errorf("cannot read what is to be run again: %w", err)
	}
	if record.Plan != nil {
		record.Plan.Files = rerun.Drivers
	}
	dir, err := os.MkdirTemp("", "drover-rerun-")
	if err != nil {
		return api.Proof{}, err
	}
	defer os.RemoveAll(dir)
	top := filepath.Join(dir, "project")
	sides := []string{record.Sides.Before, record.Sides.Head}
	err = git.OpenCopy(ctx, top, git.Loan{Tip: record.Sides.Head, Shallow: sides})
	if err == nil {
		err = git.Receive(ctx, top, git.ReceiveOptions{Want: sides, Pack: func(_ git.Wanted, pack *os.File) error {
			_, err := pack.Write(rerun.Pack)
			return err
		}})
	}
	if err == nil {
		_, err = git.Run(ctx, top, "update-ref", "HEAD", record.Sides.Head)
	}
	if err != nil {
		return api.Proof{}, err
	}
	s, err := open(ctx, m, top)
	if err != nil {
		return api.Proof{}, err
	}
	defer s.close()
	d, err := s.compare(ctx, record)
	if err != nil {
		return api.Proof{}, err
	}
	return d.gather(ctx, rerun.Rows, false)
}
