package api

import "time"

// OperationKind names work on a thread's workspace that is not a run.
type OperationKind string

// The kinds of operation.
const (
	OperationPrepare   OperationKind = "prepare"
	OperationRevert    OperationKind = "revert"
	OperationMerge     OperationKind = "merge"
	OperationPublish   OperationKind = "publish" // a pull request
	OperationArchive   OperationKind = "archive"
	OperationUnarchive OperationKind = "unarchive"
	OperationDelete    OperationKind = "delete"
	OperationProve     OperationKind = "prove"
)

// Operation is the data of operation.ended. A thread has one under way at most, and starts no run meanwhile.
type Operation struct {
	ID    string        `json:"id"`
	Kind  OperationKind `json:"kind"`
	Error string        `json:"error,omitempty" doc:"Why it failed, and the next step"`

	Reverted    *RevertPlan  `json:"reverted,omitempty"`
	Merged      *Merged      `json:"merged,omitempty"`
	PullRequest *PullRequest `json:"pullRequest,omitempty"`
	Proof       *Proof       `json:"proof,omitempty"`
}

// Revert is the body of POST /threads/{id}/revert, and of its preview.
type Revert struct {
	To   *int `json:"to,omitempty" minimum:"0" doc:"Files and conversation go back to how they were after this run; 0 is before the first"`
	Undo bool `json:"undo,omitempty" doc:"Take back the last revert instead"`

	Also  []string `json:"also,omitempty" doc:"Ambiguous paths to revert; a dot stands for all"`
	Force []string `json:"force,omitempty" doc:"Conflicts to put back whole, without the edits that others made since"`
	Leave []string `json:"leave,omitempty" doc:"Paths to leave as they are"`
	Seen  string   `json:"seen,omitempty" doc:"The before of a preview. If the files have changed since, the revert is refused"`

	Uncommit bool `json:"uncommit,omitempty" doc:"Take the branch back even past commits that others made, whose changes stay as uncommitted work"`
}

// RevertPlan says what a revert does. It can go ahead only if it has no conflicts and nothing ambiguous.
type RevertPlan struct {
	ID     string `json:"id"`
	Runs   []int  `json:"runs" doc:"The runs that are reverted, or that an undo brings back"`
	Before string `json:"before,omitempty" doc:"A git tree: the files when this was planned"`
	After  string `json:"after,omitempty" doc:"A git tree: the files as it leaves them"`

	Restore   []string `json:"restore,omitempty" doc:"Get an earlier content back"`
	Delete    []string `json:"delete,omitempty"`
	Merge     []string `json:"merge,omitempty" doc:"Lose the runs' edits, and keep those that others made since"`
	Conflicts []string `json:"conflicts,omitempty" doc:"Were changed by others in a way that cannot be merged; answer with force or leave"`
	Ambiguous []string `json:"ambiguous,omitempty" doc:"Changed during the runs, perhaps by you or another thread; answer with also or leave"`
	Left      []string `json:"left,omitempty" doc:"Stay as they are. Ignored files are in no checkpoint, and most are in no list"`

	Branch *BranchMove `json:"branch,omitempty" doc:"Absent if the branch and the index stay"`
}

// BranchMove takes a worktree's branch, index and any merge or rebase under way to where they once were.
type BranchMove struct {
	Branch string `json:"branch,omitempty" doc:"Absent for a detached HEAD"`
	From   string `json:"from" doc:"A commit"`
	To     string `json:"to" doc:"A commit"`
	State  string `json:"state" doc:"A git blob with the details"`
}

// Ready reports whether the plan has no question left.
func (p RevertPlan) Ready() bool { return len(p.Conflicts)+len(p.Ambiguous) == 0 }

// Fork is the body of POST /threads/{id}/fork. With no text and no attachment, nothing runs yet.
type Fork struct {
	Run   *int   `json:"run,omitempty" minimum:"0" doc:"Start from the files and conversation after this run; by default the last"`
	Title string `json:"title,omitempty" maxLength:"200"`
	NewMessage
}

// Merge is the body of POST /threads/{id}/merge.
type Merge struct {
	Method   string `json:"method,omitempty" enum:"merge,squash,rebase"`
	Into     string `json:"into,omitempty" doc:"A local branch; by default the thread's base branch"`
	Message  string `json:"message,omitempty" doc:"For the commit; by default the thread's title"`
	HandOver bool   `json:"handOver,omitempty" doc:"On a conflict, ask the agent to resolve it in its own worktree"`
	Carried  bool   `json:"carried,omitempty" doc:"Include the user's uncommitted changes that the thread began with"`
}

// Merged is the outcome of a merge. With conflicts, nothing was merged.
type Merged struct {
	Into      string   `json:"into"`
	Commit    string   `json:"commit,omitempty" doc:"Where that branch is now"`
	Already   bool     `json:"already,omitempty" doc:"It had all the work before"`
	Conflicts []string `json:"conflicts,omitempty"`
	Skipped   []string `json:"skipped,omitempty" doc:"Left uncommitted, because checkpoints skip them"`
}

// NewPullRequest is the body of POST /threads/{id}/pr.
type NewPullRequest struct {
	Title  string `json:"title,omitempty" doc:"By default the thread's"`
	Body   string `json:"body,omitempty" doc:"By default the thread's last answer. The proof is added to it"`
	Into   string `json:"into,omitempty" doc:"By default the thread's base branch"`
	Remote string `json:"remote,omitempty" doc:"A git remote; by default the one that the branch would be pushed to"`
	Watch  *bool  `json:"watch,omitempty" doc:"Wake the thread on a failed check or a review comment"`

	Carried bool `json:"carried,omitempty" doc:"Include the user's uncommitted changes that the thread began with"`
}

// PullRequest is the one that a thread has opened or works on.
type PullRequest struct {
	Number  int    `json:"number"`
	URL     string `json:"url"`
	Remote  string `json:"remote"`
	Watched bool   `json:"watched,omitempty"`

	Skipped []string `json:"skipped,omitempty" doc:"Left out of the last push, because checkpoints skip them"`
}

// Review is the body of POST /threads/{id}/review. It reaches the agent as one message.
type Review struct {
	Text     string    `json:"text,omitempty" doc:"About the change as a whole"`
	Comments []Comment `json:"comments" minItems:"1" maxItems:"500"`
}

// Comment is a remark on some lines of a diff.
type Comment struct {
	Path    string `json:"path" minLength:"1"`
	Line    int    `json:"line" minimum:"1"`
	EndLine int    `json:"endLine,omitempty"`
	Old     bool   `json:"old,omitempty" doc:"The lines are counted in the file as it was before"`
	Quote   string `json:"quote,omitempty" doc:"The lines themselves"`
	Text    string `json:"text" minLength:"1"`
}

// PatchPage is a part of a diff, to show. A binary file's patch only says that it differs.
type PatchPage struct {
	Files []FilePatch    `json:"files"`
	Next  *PatchPosition `json:"next,omitempty" doc:"Pass as file and offset to get the next page"`
}

// FilePatch is one file's patch, or a piece of it.
type FilePatch struct {
	PatchPosition
	Path  string `json:"path"`
	Patch string `json:"patch"`
}

// PatchPosition is a place in a diff.
type PatchPosition struct {
	File   int `json:"file" doc:"An index into the list of changes"`
	Offset int `json:"offset" doc:"Bytes into that file's patch"`
}

// Sweep is the body of POST /archive. It takes the settled threads that meet every condition given.
type Sweep struct {
	Merged      bool   `json:"merged,omitempty" doc:"All their work is in their base branch"`
	IdleSeconds int64  `json:"idleSeconds,omitempty" minimum:"0" doc:"They have done nothing for so long"`
	Project     string `json:"project,omitempty"`
	DryRun      bool   `json:"dryRun,omitempty" doc:"Only list them"`
}

// Swept lists the threads that a sweep has archived, and says why it could not archive others.
type Swept struct {
	Threads  []ThreadSummary `json:"threads"`
	Problems []string        `json:"problems,omitempty"`
}

// SearchResults holds matches, newest first.
type SearchResults struct {
	Matches []Match `json:"matches"`
	Next    int64   `json:"next,omitempty" doc:"Pass as before to get older ones"`
}

// Match is an item or a title that has all the words of a search.
type Match struct {
	ThreadID string    `json:"threadId"`
	Title    string    `json:"title" doc:"The thread's"`
	Item     int       `json:"item,omitempty" doc:"The n of the item; absent if the title matched"`
	Kind     ItemKind  `json:"kind,omitempty"`
	Excerpt  string    `json:"excerpt"`
	At       time.Time `json:"at"`
}
