package proof

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/bundle"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/judge"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/proof/report"
)

const planFolder = "plan/"

// evidenceIn reads a bundle's evidence.
func evidenceIn(files bundle.Files) (*evidence.Evidence, error) {
	e := &evidence.Evidence{Record: &evidence.Record{}, Artifacts: map[evidence.Artifact][]byte{}}
	if err := json.Unmarshal(files[bundle.Evidence], e.Record); err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", bundle.Evidence, err)
	}
	drivers := map[string][]byte{}
	for name, content := range files {
		if driver, ok := strings.CutPrefix(name, planFolder); ok {
			drivers[driver] = content
		} else if artifact := evidence.Artifact(name); path.Dir(name) == "artifacts" {
			if e.Artifacts[artifact] = content; evidence.Name(content, path.Ext(name)) != artifact {
				return nil, fmt.Errorf("%s does not have the content that its name stands for", name)
			}
		}
	}
	if err := e.Check(); err != nil {
		return nil, err
	}
	f, err := project.Parse(project.Path, e.Artifacts[e.Record.Project])
	if e.Policy = f.Proof; err == nil && e.Record.Plan != nil {
		e.Record.Plan.Files = drivers
		e.Plan, err = plan.Parse(*e.Record.Plan)
	}
	return e, err
}

type auditor struct {
	api.Audit
	asked    AuditOptions
	evidence *evidence.Evidence
	known    bool // who signed it
}

// Audit checks a bundle. Without Rerun it executes nothing from it.
func Audit(ctx context.Context, o AuditOptions) (api.Audit, error) {
	if o.Level != "" && o.Level.Rank() == 0 {
		return api.Audit{}, CallError{fmt.Errorf("the level must be unit, scripted, runtime or live, not %q", o.Level)}
	}
	location := o.Bundle
	if !strings.Contains(location, "://") {
		location = absolute(o.Dir, location)
	}
	files, archive, err := bundle.Load(ctx, location)
	if err != nil {
		return api.Audit{}, CallError{fmt.Errorf("cannot read the bundle: %w", err)}
	}
	a := &auditor{asked: o, Audit: api.Audit{Proof: api.Proof{Rows: []api.ProofRow{}, Sites: []api.ProofSite{}}}}
	if err = a.checkFiles(files, archive); err == nil && a.Verdict != api.Tampered {
		err = a.checkRepository(ctx)
	}
	a.Bundle, a.Digest = location, bundle.Digest(files[bundle.Manifest])
	return a.Audit, cmp.Or(context.Cause(ctx), err)
}

func (a *auditor) pass(name, format string, args ...any) {
	a.Checks = append(a.Checks, api.AuditCheck{Name: name, OK: true, Detail: fmt.Sprintf(format, args...)})
}

func (a *auditor) fail(verdict api.Verdict, name, remark, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	a.Checks = append(a.Checks, api.AuditCheck{Name: name, Detail: detail})
	a.Missing = slices.Insert(a.Missing, 0, detail)
	if verdict == api.Tampered { // nothing that the bundle says is worth repeating
		a.Proof = api.Proof{Verdict: verdict, Line: "TAMPERED: " + remark, Missing: []string{detail}, Rows: []api.ProofRow{}, Sites: []api.ProofSite{}}
	} else {
		lower(&a.Proof, verdict, remark)
	}
}

// differs is the failure of something that should follow from the rest. Another version of Drover may differ honestly.
func (a *auditor) differs(name, what, from string) {
	if made := a.evidence.Record.Drover; made != api.Version() {
		a.fail(api.Incomplete, name, "made by another version", "%s is not what Drover %s makes of %s. Audit it with version %s, or prove it again.", what, api.Version(), from, made)
	} else {
		a.fail(api.Tampered, name, "it is not what the evidence gives", "%s does not follow from %s.", what, from)
	}
}

// checkFiles checks all that needs no repository.
func (a *auditor) checkFiles(files bundle.Files, archive string) error {
	if want := strings.ToLower(strings.TrimPrefix(a.asked.SHA256, "sha256:")); want != "" {
		if got := bundle.Digest(files[bundle.Manifest]); want != got && want != archive {
			a.fail(api.Tampered, "digest", "it is not the bundle that was asked for", "The bundle's digest is %s, not %s.", got, want)
			return nil
		}
		a.pass("digest", "It is the one that was asked for.")
	}
	statement, err := files.Open()
	if err != nil {
		a.fail(api.Tampered, "signature", "the manifest is not as it was signed", "%s.", err)
		return nil
	}
	key, err := bundle.ReadPublicKey(cmp.Or(a.asked.Key, filepath.Join(proofsDir(a.asked.Machine), bundle.PublicKey)))
	if err != nil && a.asked.Key != "" {
		return CallError{err}
	}
	switch a.Signer, a.known = bundle.Fingerprint(statement.Predicate.Key), statement.Predicate.Key.Equal(key); {
	case a.known:
		a.pass("signature", "Signed by %s, %s.", a.Signer, map[bool]string{true: "this machine's own key", false: "the key that was given"}[a.asked.Key == ""])
	case a.asked.Key != "":
		a.fail(api.Tampered, "signature", "another key signed it", "It is signed by %s, and not by the key in %s.", a.Signer, a.asked.Key)
		return nil
	default:
		a.pass("signature", "Signed by %s, a key that is not known here.", a.Signer)
	}
	if problems := files.Differences(statement); len(problems) > 0 {
		a.fail(api.Tampered, "hashes", "files differ from the manifest", "%s.", strings.Join(problems[:min(len(problems), 10)], "; "))
		return nil
	}
	if a.evidence, err = evidenceIn(files); err != nil {
		a.fail(api.Tampered, "hashes", "the evidence cannot be read", "%s.", err)
		return nil
	}
	a.pass("hashes", "All %d files are as the manifest has them.", len(statement.Subject))
	return a.checkConclusions(files, statement.Predicate.Proof)
}

func (a *auditor) checkConclusions(files bundle.Files, stated api.Proof) error {
	judgment := judge.Judge(a.evidence)
	reports, err := report.Render(a.evidence, judgment)
	if err != nil {
		return err
	}
	settings := &a.evidence.Record.Settings
	if a.Proof = judgment.Proof; a.asked.Strict || a.asked.Level != "" {
		if settings.Strict = settings.Strict || a.asked.Strict; a.asked.Level.Rank() > settings.Level.Rank() {
			settings.Level = a.asked.Level
		}
		a.Proof = judge.Judge(a.evidence).Proof
	}
	if !same(judgment.Proof, stated) {
		a.differs("verdict", "The verdict", "the raw outputs")
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		if !bytes.Equal(reports[name], files[name]) {
			a.differs("verdict", name, "the raw outputs")
			return nil
		}
	}
	a.pass("verdict", "The verdict and both reports follow from the raw outputs.")
	return nil
}

// same compares values as a bundle would hold them.
func same(a, b any) bool {
	normal := func(value any) (plain any) {
		text, _ := json.Marshal(value)
		_ = json.Unmarshal(text, &plain)
		return plain
	}
	return plan.Equal(normal(a), normal(b))
}

// checkRepository checks that the evidence is for the right commits, and reruns it if asked.
func (a *auditor) checkRepository(ctx context.Context) error {
	defer func() {
		if !a.known && a.Verdict != api.Tampered && !slices.ContainsFunc(a.Checks, func(c api.AuditCheck) bool { return c.Name == "rerun" }) {
			lower(&a.Proof, a.Verdict, "origin unverified")
		}
	}()
	s, err := open(ctx, a.asked.Machine, a.asked.Dir)
	if wrong, ok := errors.AsType[CallError](err); ok {
		a.fail(api.Incomplete, "commits", "commits not checked", "The commits cannot be checked: %s. Audit it in the repository.", wrong)
		return nil
	} else if err != nil {
		return err
	}
	defer s.close()
	if !a.checkCommits(ctx, s) {
		return nil
	}
	was := a.evidence.Record
	d, err := s.compare(ctx, &evidence.Record{Sides: was.Sides, Settings: was.Settings, Plan: was.Plan})
	if err != nil {
		return err
	}
	now := d.Record
	// Which of Go's packages build depends on the system.
	if !same(now.Change, was.Change) || now.Project != was.Project || !same(now.Orphans, was.Orphans) || now.System == was.System && !same(now.Suites, was.Suites) {
		if a.differs("sites", "The list of sites, tests and rules", "the commits"); a.Verdict == api.Tampered {
			return nil
		}
	} else {
		a.pass("sites", "The sites, the choice of tests and the policy follow from the commits.")
	}
	if err := a.checkSides(ctx, s); err != nil || !a.asked.Rerun {
		return err
	}
	return a.rerun(ctx, d)
}

func (a *auditor) checkCommits(ctx context.Context, s *session) bool {
	sides := a.evidence.Record.Sides
	if commits := a.evidence.Artifacts[a.evidence.Record.Commits]; commits != nil {
		_ = s.store.Import(ctx, commits) // if it fails, a commit is missing below
	} else {
		_, _, _ = s.store.Head(ctx, a.asked.Head) // makes the same commit of the same files
	}
	for _, commit := range [][2]string{{sides.Before, sides.BeforeTree}, {sides.Base, ""}, {sides.Head, sides.HeadTree}} {
		switch tree := s.store.TreeOf(ctx, commit[0]); {
		case commit[0] == "":
		case tree == "":
			a.fail(api.Incomplete, "commits", "commits missing", "This repository does not have the commit %s. Fetch it, or audit the bundle where it was made.", commit[0])
			return false
		case commit[1] != "" && tree != commit[1]:
			a.fail(api.Tampered, "commits", "the trees are not those of the commits", "The commit %s does not have the tree %s.", commit[0], commit[1])
			return false
		}
	}
	switch {
	case sides.Base == "":
		a.pass("commits", "Both sides exist. Before was given as a tree, and is no merge-base.")
	case s.store.MergeBase(ctx, sides.Base, sides.Head) != sides.Before:
		a.fail(api.Tampered, "commits", "before is not the merge-base", "%.12s is not the merge-base of head and %.12s.", sides.Before, sides.Base)
		return false
	default:
		a.pass("commits", "Both sides exist, and before is the merge-base of head and %s.", sides.BaseName)
	}
	return true
}

// checkSides checks that the proof is about the change in question.
func (a *auditor) checkSides(ctx context.Context, s *session) error {
	sides := a.evidence.Record.Sides
	head, _, err := s.store.Head(ctx, a.asked.Head)
	if err != nil {
		return CallError{err}
	}
	if name := cmp.Or(a.asked.Head, "the working tree"); head.HeadTree != sides.HeadTree {
		a.fail(api.Incomplete, "head", "stale", "The evidence is stale: it is for the tree %.12s, and %s is %.12s. Prove it again, or name what was proven with --head.", sides.HeadTree, name, head.HeadTree)
	} else {
		a.pass("head", "The evidence is for %s.", name)
	}
	base := cmp.Or(a.asked.Base, s.store.DefaultBranch(ctx))
	commit, tree, err := s.store.Resolve(ctx, base)
	if commit != "" {
		tree = s.store.TreeOf(ctx, s.store.MergeBase(ctx, commit, sides.Head))
	}
	switch {
	case tree == sides.BeforeTree:
	case a.asked.Base != "" && err != nil:
		return CallError{err}
	case a.asked.Base != "":
		a.fail(api.Incomplete, "base", "made against another base", "The proof compares head with %s, which is not where it leaves %s. Prove it again with that --base.", sides.BaseName, base)
	case commit != "" && tree != sides.HeadTree: // whoever picks the base picks the old tests and the policy
		lower(&a.Proof, a.Verdict, "not against "+base)
	}
	return nil
}
