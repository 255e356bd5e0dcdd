package proof

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"path/filepath"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/bundle"
	"github.com/drover-dev/drover/internal/proof/execute"
	"github.com/drover-dev/drover/internal/proof/judge"
	"github.com/drover-dev/drover/internal/proof/report"
)

// with calls use with the draft of a call's proof.
func with[T any](ctx context.Context, o Options, use func(*draft) (T, error)) (result T, err error) {
	s, err := open(ctx, o.Machine, o.Dir)
	if err != nil {
		return result, err
	}
	defer s.close()
	d, err := s.begin(ctx, o)
	if err != nil {
		return result, cmp.Or(context.Cause(ctx), err)
	}
	return use(d)
}

// Commands says what Prove would run, and runs none of it.
func Commands(ctx context.Context, o Options) (Preview, error) {
	return with(ctx, o, func(d *draft) (Preview, error) { return d.preview(), nil })
}

// BaseProject returns the project file that a proof would go by.
func BaseProject(ctx context.Context, o Options) (project.File, error) {
	return with(ctx, o, func(d *draft) (project.File, error) { return d.project, nil })
}

// Prove gathers the evidence, writes the bundle and returns its summary. A verdict other than sufficient is no error.
// When it returns, also because ctx ended, no process or worktree of its own is left.
func Prove(ctx context.Context, o Options) (api.Proof, error) {
	if o.Out != "" {
		var err error
		if o.Out, err = filepath.Abs(absolute(o.Dir, o.Out)); err == nil {
			err = bundle.CheckTarget(o.Out)
		}
		if err != nil {
			return api.Proof{}, CallError{err}
		}
	}
	return with(ctx, o, func(d *draft) (api.Proof, error) {
		if err := d.allowed(o); err != nil {
			return api.Proof{}, err
		}
		series := d.history(cmp.Or(o.Series, d.Record.Sides.Branch, o.Head))
		d.Record.Earlier = series.earlier(d.Record)
		if err := d.attach(ctx); err != nil {
			return api.Proof{}, err
		}
		if err := execute.Gather(ctx, d.job(o.Lend)); err != nil {
			return api.Proof{}, err
		}
		d.Record.Ended = time.Now().UTC()
		files, judgment, err := d.seal()
		if err != nil {
			return api.Proof{}, err
		}
		proof := judgment.Proof
		proof.Digest = bundle.Digest(files[bundle.Manifest])
		proof.Bundle = cmp.Or(o.Out, filepath.Join(d.dir, "bundles", d.Record.Ended.Format("20060102-150405-")+proof.Digest[:8]))
		if err := files.Write(proof.Bundle); err != nil {
			return api.Proof{}, err
		}
		return proof, series.add(d.Record, proof.Digest, judgment)
	})
}

// attach stores what an auditor will not have: the issue as it is today, and the commits that are not pushed.
func (d *draft) attach(ctx context.Context) error {
	record := d.Record
	if d.Plan != nil && d.Plan.Issue != "" {
		content, ending, err := fetchIssue(ctx, d.Plan.Issue)
		if record.Issue = d.Add(content, ending); err != nil {
			record.Notes = append(record.Notes, "The issue could not be stored: "+err.Error()+".")
		}
	}
	commits, secret, err := d.store.Unpushed(ctx, record.Sides)
	if secret != "" {
		record.Notes = append(record.Notes, "Head's commits are left out of the bundle, since "+secret+" may hold a secret. An audit needs them from elsewhere.")
	}
	record.Commits = d.Add(commits, ".bundle")
	return err
}

// seal makes the bundle. It judges what an audit will read, and not what is in memory, so the two cannot differ.
func (d *draft) seal() (bundle.Files, judge.Judgment, error) {
	files := bundle.Files{}
	for name, content := range d.Artifacts {
		files[string(name)] = content
	}
	if d.Record.Plan != nil {
		for name, content := range d.Record.Plan.Files {
			files[planFolder+name] = content
		}
	}
	var err error
	if files[bundle.Evidence], err = json.MarshalIndent(d.Record, "", " "); err != nil {
		return nil, judge.Judgment{}, err
	}
	e, err := evidenceIn(files)
	if err != nil {
		return nil, judge.Judgment{}, err
	}
	judgment := judge.Judge(e)
	reports, err := report.Render(e, judgment)
	if err != nil {
		return nil, judgment, err
	}
	maps.Copy(files, reports)
	key, err := bundle.Key(d.dir)
	if err != nil {
		return nil, judgment, err
	}
	return files, judgment, files.Seal(judgment.Proof, key)
}

// Pack writes the bundle in a folder as one zip archive.
func Pack(folder string, w io.Writer) error {
	files, _, err := bundle.Load(context.Background(), folder)
	if err != nil {
		return err
	}
	return files.Pack(w)
}

// Unpack writes the bundle at a path or URL into a new folder, as a reviewer needs it.
func Unpack(ctx context.Context, location, folder string) error {
	files, _, err := bundle.Load(ctx, location)
	if err != nil {
		return err
	}
	return files.Write(folder)
}

// Cross runs the tests that another change of the same base added or edited against the change in the options. The
// other change is a ref, a commit or a tree.
func Cross(ctx context.Context, o Options, other string) (api.CrossCheck, error) {
	o.Plan, o.Previewed = "", ""
	return with(ctx, o, func(ours *draft) (check api.CrossCheck, err error) {
		o.Head = other
		theirs, err := ours.begin(ctx, o)
		if err != nil {
			return check, err
		}
		if err := theirs.allowed(o); err != nil {
			return check, err
		}
		tree, err := theirs.change.TestsOn(ctx, ours.change)
		if err != nil {
			return check, err
		}
		if err := execute.Tests(ctx, theirs.job(false), tree); err != nil {
			return check, err
		}
		return judge.NewResults(theirs.Evidence).Cross(tree), nil
	})
}
