package proof_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/proof"
	"github.com/drover-dev/drover/internal/testkit"
)

// files are texts by path. In a change, an empty one removes the file.
type files map[string]string

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

// example is a change whose right verdict is known.
type example struct {
	name       string
	base, head files
	plan       string
	drivers    files
	options    func(*proof.Options)

	want api.Verdict
	// says must each be in the verdict line, in what is missing, or in a row's detail.
	says []string
	// sites are the statuses of the sites that are not exempt, if they matter.
	sites string
}

// lab is a repository with a change in its working tree, and a home of its own.
type lab struct {
	t *testing.T
	proof.Options
}

func newLab(t *testing.T, e example) *lab {
	t.Helper()
	l := &lab{t: t, Options: proof.Options{Dir: testkit.Repo(t, e.base), Trust: true}}
	l.Home = home.Home(testkit.Dir(t))
	l.write(e.head)
	if e.plan != "" {
		folder := testkit.Dir(t)
		testkit.WriteFiles(t, folder, files{"plan.yaml": e.plan}.with(e.drivers))
		l.Plan = filepath.Join(folder, "plan.yaml")
	}
	if e.options != nil {
		e.options(&l.Options)
	}
	return l
}

func (l *lab) write(change files) {
	testkit.WriteFiles(l.t, l.Dir, change)
	for name, text := range change {
		if text == "" {
			os.Remove(filepath.Join(l.Dir, name))
		}
	}
}

func (l *lab) git(args ...string) string { return testkit.Git(l.t, l.Dir, args...) }

func (l *lab) prove() api.Proof {
	l.t.Helper()
	p, err := proof.Prove(l.t.Context(), l.Options)
	if err != nil {
		l.t.Fatal(err)
	}
	return p
}

func (l *lab) audit(bundle string, change ...func(*proof.AuditOptions)) api.Audit {
	l.t.Helper()
	o := proof.AuditOptions{Machine: l.Machine, Dir: l.Dir, Bundle: bundle}
	for _, change := range change {
		change(&o)
	}
	audit, err := proof.Audit(l.t.Context(), o)
	if err != nil {
		l.t.Fatal(err)
	}
	return audit
}

func expect(t *testing.T, p api.Proof, want api.Verdict, says ...string) {
	t.Helper()
	said := slices.Concat([]string{p.Line}, p.Missing, p.Notes)
	for _, row := range p.Rows {
		said = append(said, row.ID+" "+row.Status+": "+row.Detail)
	}
	for _, site := range p.Sites {
		said = append(said, site.File+" "+site.Function+" "+site.Status+": "+site.Detail)
	}
	all := strings.Join(said, "\n")
	if p.Verdict != want || slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(all, text) }) {
		t.Errorf("want %s, saying %q; got:\n%s", want, says, all)
	}
}

func statuses(p api.Proof) string {
	var all []string
	for _, site := range p.Sites {
		if site.Status != api.SiteExempt {
			all = append(all, site.Status)
		}
	}
	return strings.Join(all, " ")
}

// check proves each example, and audits those that pass, which must give the same verdict.
func check(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, e)
			p := l.prove()
			expect(t, p, e.want, e.says...)
			if got := statuses(p); e.sites != "" && got != e.sites {
				t.Errorf("the sites are %s, want %s: %+v", got, e.sites, p.Sites)
			}
			if p.Verdict != api.Sufficient {
				return
			}
			if audit := l.audit(p.Bundle); audit.Line != p.Line {
				t.Errorf("the proof says %q, and its audit %q: %q", p.Line, audit.Line, audit.Missing)
			}
		})
	}
}

func strict(o *proof.Options) { o.Strict = true }

func accept(ids ...string) func(*proof.Options) { return func(o *proof.Options) { o.Accept = ids } }

func replace(text string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			panic("the example has no " + pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}
