// Package proof gathers the evidence for a change, judges it, and checks such evidence again. It knows neither hub nor
// runner.
//
// The work is split by job: plan reads what is to be shown, change finds the sites and makes trees without them,
// runners knows the test runners, execute runs everything and fills in an evidence record, judge turns that record into
// a verdict with no I/O, and report and bundle write it down.
package proof

import (
	"context"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/process"
	"github.com/drover-dev/drover/internal/proof/execute"
)

// Machine is what a proof needs from where it runs.
type Machine struct {
	// Home holds the signing key, trust, worktrees while they are in use, and by default the bundles.
	Home home.Home
	// Keeper starts every command. If it is nil, the proof has one of its own.
	Keeper *process.Keeper
	// Environ is the user's environment; nil stands for this process's. Commands get only the few variables of it that
	// find tools and their caches.
	Environ []string
	// Jobs is how many commands run at once. The default is the number of processors, up to 4.
	Jobs int
	// Progress, if set, hears of each step. Calls do not overlap.
	Progress func(Progress)
}

// Progress is a step that has begun.
type Progress = execute.Progress

// Options say what to prove.
type Options struct {
	Machine
	// Dir is any folder in the repository.
	Dir string
	// Base is a ref or a commit, whose merge-base with head is the before side; by default the default branch. A tree,
	// such as a checkpoint, is the before side as it stands.
	Base string
	// Head is a ref, a commit or a tree; by default the working tree, uncommitted files included.
	Head string
	// Plan is the path of a plan, absolute or from Dir. It may be empty.
	Plan string
	// Out is the bundle's folder, or its archive if it ends in .zip; by default a new folder in Home.
	Out    string
	Strict bool
	// Level is the least level that suffices.
	Level api.Level
	// Budget limits the time for undoing sites; by default 10 minutes. Sites that it does not reach are unknown.
	Budget time.Duration
	// Series groups the proofs whose plans are compared, such as by a thread's id; by default the branch.
	Series string
	// Previewed, if set, is the Digest of a Preview. The proof fails if it would now run anything else.
	Previewed string

	// Only a person may give these three, which is for the caller to check.

	// Accept lists the ids of the gaps and lost tests that are accepted.
	Accept []string
	// Trust runs the commands in base's project file even though its content is not trusted.
	Trust bool
	// Lend lets live rows borrow what they name.
	Lend bool
}

// Preview is what a proof would do, for whoever has to allow it.
type Preview struct {
	// Commands are shell lines. A test runner's is shown without the arguments that pick tests and reporters.
	Commands []string `json:"commands"`
	// Borrows names the variables and sign-ins that live rows ask for.
	Borrows []string `json:"borrows,omitempty"`
	// Issue is the address that would be fetched.
	Issue string `json:"issue,omitempty"`
	// Untrusted says that base's project file has commands which nobody has trusted, so the proof needs Options.Trust.
	Untrusted bool `json:"untrusted,omitempty"`
	// Digest stands for all of this, and for the plan and its drivers.
	Digest string `json:"digest"`
}

// AuditOptions say what to audit.
type AuditOptions struct {
	Machine
	// Dir is any folder in the repository.
	Dir string
	// Bundle is the path of a folder or an archive, or the URL of an archive.
	Bundle string
	// Head is the tree in question, as in Options.
	Head string
	// Base, if set, is what the proof must have been made against.
	Base string
	// SHA256, if set, must be the digest of the bundle's manifest, or of its archive.
	SHA256 string
	// Key, if set, is the file of the public key that must have signed the bundle.
	Key string
	// Strict and Level ask for more than the proof itself did.
	Strict bool
	Level  api.Level
	// Rerun runs the proof again: all of it, or only Rows.
	Rerun bool
	Rows  []string
	// Confirm is asked before a rerun of a bundle that no known key signed, or one with an untrusted project file. If it
	// is nil, the answer is no.
	Confirm func(Preview) bool
	// Elsewhere, if set, has the rerun made by another machine, which calls Rerun.
	Elsewhere func(context.Context, api.Rerun) (api.Reran, error)
	// Lend is as in Options.
	Lend bool
}

// CallError is a wrong call or an invalid plan. No command of the project or the plan has run.
type CallError struct{ error }

func (e CallError) Unwrap() error { return e.error }
