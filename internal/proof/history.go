package proof

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof/bundle"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/judge"
)

// keptProofs is how many proofs of a series are remembered.
const keptProofs = 20

// remembered is what later proofs need to know of one.
type remembered struct {
	At      time.Time
	Verdict api.Verdict
	Digest  string
	Trees   [2]string
	Flaky   []string
	Failed  bool
	Plan    map[string]string
}

// history is the folder of the proofs of one thread or branch.
type history string

func (s *session) history(series string) history {
	return history(filepath.Join(s.dir, "history", bundle.Digest([]byte(s.store.Repo.Project+"\x00"+series))))
}

func remember(record *evidence.Record) remembered {
	r := remembered{At: record.Ended, Trees: [2]string{record.Sides.BeforeTree, record.Sides.HeadTree}, Plan: map[string]string{}}
	if record.Plan != nil {
		for name, content := range record.Plan.Files {
			if r.Plan[name] = string(content); len(content) > 256<<10 || !utf8.Valid(content) {
				r.Plan[name] = bundle.Digest(content) + "\n"
			}
		}
	}
	return r
}

// earlier lists the proofs that came before this one, oldest first.
func (h history) earlier(record *evidence.Record) (all []evidence.Earlier) {
	entries, _ := os.ReadDir(string(h))
	now := remember(record)
	next := now
	for _, entry := range slices.Backward(entries) {
		var then remembered
		if content, _ := os.ReadFile(filepath.Join(string(h), entry.Name())); json.Unmarshal(content, &then) != nil {
			continue
		}
		var diff strings.Builder
		both := maps.Clone(next.Plan)
		maps.Copy(both, then.Plan)
		for _, name := range slices.Sorted(maps.Keys(both)) {
			diff.WriteString(udiff.Unified(name, name, then.Plan[name], next.Plan[name]))
		}
		all = slices.Insert(all, 0, evidence.Earlier{
			At: then.At, Verdict: then.Verdict, Digest: then.Digest, Flaky: then.Flaky, Failed: then.Failed, PlanDiff: diff.String(),
			SameTrees: then.Trees == now.Trees, SamePlan: maps.Equal(then.Plan, now.Plan),
		})
		next = then
	}
	return all
}

func (h history) add(record *evidence.Record, digest string, judgment judge.Judgment) error {
	r := remember(record)
	r.Verdict, r.Digest, r.Flaky, r.Failed = judgment.Verdict, digest, judgment.Flaky, judgment.Failed
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(string(h))
	for _, entry := range entries[:max(0, len(entries)-keptProofs+1)] {
		_ = os.Remove(filepath.Join(string(h), entry.Name())) // another proof may have got there first
	}
	return os.WriteFile(filepath.Join(string(h), record.Ended.Format("20060102-150405.000000000")), content, 0o600)
}
