package api

import (
	"slices"
	"time"
)

// Verdict is what a proof's evidence amounts to.
type Verdict string

// The verdicts, from best to worst.
const (
	Sufficient Verdict = "sufficient"
	Incomplete Verdict = "incomplete"
	Refuted    Verdict = "refuted"
	Tampered   Verdict = "tampered" // only from an audit
)

// Worse reports whether v is a lower verdict than other.
func (v Verdict) Worse(other Verdict) bool {
	order := []Verdict{Sufficient, Incomplete, Refuted, Tampered}
	return slices.Index(order, v) > slices.Index(order, other)
}

// Level says how close evidence is to real use. It is empty where there is no evidence.
type Level string

// The levels, from lowest to highest.
const (
	LevelUnit     Level = "unit"
	LevelScripted Level = "scripted"
	LevelRuntime  Level = "runtime"
	LevelLive     Level = "live"
)

// Rank orders levels, from 1. It is 0 for anything that is not a level.
func (l Level) Rank() int {
	return 1 + slices.Index([]Level{LevelUnit, LevelScripted, LevelRuntime, LevelLive}, l)
}

// Proof is the summary of a proof. Its bundle holds the evidence.
type Proof struct {
	Verdict Verdict `json:"verdict" enum:"sufficient,incomplete,refuted,tampered"`
	Level   Level   `json:"level"`
	// Line is the verdict for people, as in "SUFFICIENT (unit): 1 of 3 sites guarded".
	Line  string `json:"line"`
	Claim string `json:"claim,omitempty"`
	// Bundle is a path on the machine that ran the proof, and Digest is the SHA-256 of its manifest.json.
	Bundle string `json:"bundle"`
	Digest string `json:"digest"`
	// Base and Head are the commits of the before and after sides. Files that were not committed get a commit that
	// only the bundle has.
	Base string `json:"base"`
	Head string `json:"head"`
	// Tree is head's tree. The proof is stale once the workspace has another.
	Tree  string      `json:"tree"`
	At    time.Time   `json:"at"`
	Rows  []ProofRow  `json:"rows"`
	Sites []ProofSite `json:"sites"`
	// Missing has a sentence for each thing that stands between the proof and sufficient, refutations first.
	Missing []string `json:"missing"`
	// Acceptable lists the ids, among Missing, that a person can accept.
	Acceptable []string `json:"acceptable,omitempty"`
	// Notes are worth reading, and do not bear on the verdict.
	Notes []string `json:"notes,omitempty"`
}

// The statuses of a row.
const (
	RowPassed     = "passed"
	RowFailed     = "failed"
	RowIncomplete = "incomplete"
)

// ProofRow is one case, run on both sides: a row of the plan, or a test.
type ProofRow struct {
	ID       string `json:"id"`
	Title    string `json:"title,omitempty"`
	Status   string `json:"status" enum:"passed,failed,incomplete"`
	Level    Level  `json:"level"`
	Expect   string `json:"expect" enum:"fixed,kept"`
	Optional bool   `json:"optional,omitempty"`
	// Detail says why the row has its status, where the values do not.
	Detail   string         `json:"detail,omitempty"`
	Values   []ProofValue   `json:"values,omitempty"`
	Pictures []ProofPicture `json:"pictures,omitempty"`
}

// ProofValue is something that a row looked at, as text. A side that did not show it is empty.
type ProofValue struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// ProofPicture is a pair of screenshots and their difference, as paths of PNG files in the bundle.
type ProofPicture struct {
	Name       string `json:"name"`
	Before     string `json:"before"`
	After      string `json:"after"`
	Difference string `json:"difference"`
	// Changed is the share of pixels that differ, from 0 to 1.
	Changed float64 `json:"changed"`
}

// The statuses of a site.
const (
	SiteGuarded   = "guarded"   // undoing it fails a test or a row
	SiteUnguarded = "unguarded" // undoing it fails nothing
	SiteExercised = "exercised" // coverage shows that it ran, and no more
	SiteUnknown   = "unknown"
	SiteExempt    = "exempt" // tests, docs, comments and generated files
)

// ProofSite is one changed place.
type ProofSite struct {
	ID       string `json:"id"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function,omitempty"`
	Status   string `json:"status" enum:"guarded,unguarded,exercised,unknown,exempt"`
	// By names the rows, tests or gap that account for the site.
	By     []string `json:"by,omitempty"`
	Detail string   `json:"detail,omitempty"`
}

// Guarded counts the sites that are guarded, and those that are not exempt.
func (p Proof) Guarded() (guarded, of int) {
	for _, site := range p.Sites {
		if site.Status != SiteExempt {
			of++
		}
		if site.Status == SiteGuarded {
			guarded++
		}
	}
	return guarded, of
}

// Audit is a proof as its bundle bears it out. The verdict is the audit's own.
type Audit struct {
	Proof
	Checks []AuditCheck `json:"checks"`
	// Signer is the fingerprint of the key that signed the bundle.
	Signer   string    `json:"signer,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
}

// AuditCheck is one thing that an audit looked at.
type AuditCheck struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// Finding is a model's opinion of a proof. It is not evidence.
type Finding struct {
	// Reviewer is the agent that gave it.
	Reviewer string `json:"reviewer"`
	// Verdict is the most that the reviewer would grant. A mere remark says sufficient.
	Verdict Verdict `json:"verdict" enum:"sufficient,incomplete,refuted"`
	Text    string  `json:"text"`
}

// CrossCheck is how one change does against the tests that another change added or edited.
type CrossCheck struct {
	Passed []string `json:"passed"`
	Failed []string `json:"failed"`
	// NotRun holds the tests, or files of tests, that were skipped or did not build.
	NotRun []string `json:"notRun"`
}
