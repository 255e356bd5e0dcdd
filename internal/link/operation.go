package link

import "github.com/drover-dev/drover/api"

// Operation is work on a thread's workspace that is not a run. It is answered by exactly one Operated. If the runner
// dies first, the next one is sent it again, so each kind is safe to repeat. Only the field of its kind is set.
type Operation struct {
	ID        string            `json:"id"`
	Kind      api.OperationKind `json:"kind"`
	Workspace api.Workspace     `json:"workspace"`
	// Tree is the thread's newest checkpoint, from which a lost worktree is made again.
	Tree string `json:"tree,omitempty"`

	Prepare *Prepare        `json:"prepare,omitempty"`
	Revert  *api.RevertPlan `json:"revert,omitempty"`
	Merge   *api.Merge      `json:"merge,omitempty"`
	Publish *Publish        `json:"publish,omitempty"`
	Prove   *Prove          `json:"prove,omitempty"`
	// InUse keeps an archive or a deletion off the worktree, because another thread has it too.
	InUse bool `json:"inUse,omitempty"`
}

// Publish pushes a thread's branch, and opens or updates its pull request.
type Publish struct {
	api.NewPullRequest
	Proof *api.Proof `json:"proof,omitempty"`
}

// Prove proves a thread's change. Stop ends it.
type Prove struct {
	api.Prove
	// Approved means that a person has asked for it. Otherwise its commands are judged in Mode, as an agent's are.
	Approved bool     `json:"approved,omitempty"`
	Mode     api.Mode `json:"mode"`
	// Inherited means that the plan is that of an earlier proof, and may be gone.
	Inherited bool   `json:"inherited,omitempty"`
	Outset    Outset `json:"outset,omitzero"`
}

// Outset says where a thread's change begins. In a worktree of its own, that is the worktree's base.
type Outset struct {
	// Shared means that the folder held others' work when the thread came to it.
	Shared bool `json:"shared,omitempty"`
	// Tree is the files from before its first run, once that has ended.
	Tree string `json:"tree,omitempty"`
}

// Span is the trees from before and after some change.
type Span struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

// PlanRevert asks what taking some runs out of a workspace would do.
type PlanRevert struct {
	Workspace api.Workspace `json:"workspace"`
	Runs      []RunChange   `json:"runs"` // oldest first
	api.Revert
}

// RunChange is what one run did to the files.
type RunChange struct {
	api.Checkpoint
	// Named holds the paths that its edit tools named, if it was shared.
	Named []string `json:"named,omitempty"`
}

// Bundle asks for a file of a proof's bundle, or with no path for all of it as a zip archive.
type Bundle struct {
	Folder string `json:"folder"`
	Path   string `json:"path,omitempty"`
}

// Cross asks how the change in one tree does on the tests of another.
type Cross struct {
	Workspace api.Workspace `json:"workspace"`
	Tree      string        `json:"tree"`
	Other     string        `json:"other"`
	Outset    Outset        `json:"outset,omitzero"`
}

// Watch asks what has happened on a pull request since a cursor.
type Watch struct {
	Workspace   api.Workspace   `json:"workspace"`
	PullRequest api.PullRequest `json:"pullRequest"`
	Cursor      string          `json:"cursor,omitempty"`
}

// News answers Watch.
type News struct {
	Cursor string `json:"cursor"`
	Closed bool   `json:"closed,omitempty"`
	// Reports has a text for each failed check and review comment. Anyone may have written them.
	Reports []string `json:"reports,omitempty"`
}
