package link

import "github.com/drover-dev/drover/api"

// Carry moves a thread's code between two runners: the lender, which has the project or the thread's parent, and the
// borrower, which has the thread. Either asks the hub, which checks that it may and passes the read on to the other.
// Exactly one of the fields after Thread is set by the asker.
type Carry struct {
	Thread string `json:"thread"`

	Lend     bool    `json:"lend,omitempty"`     // the loan
	Tip      string  `json:"tip,omitempty"`      // the commit of this branch
	Pack     *Wanted `json:"pack,omitempty"`     // the bytes
	Included bool    `json:"included,omitempty"` // a zip archive of what .worktreeinclude lists
	Trusted  bool    `json:"trusted,omitempty"`  // the project file, if a person has trusted it on the hub's machine
	Return   *Return `json:"return,omitempty"`   // a notice, or ""
	Release  bool    `json:"release,omitempty"`  // nothing; the thread is being deleted
	// Back is the one that the lender asks, while it is answering a Return.
	Back *Wanted `json:"back,omitempty"` // the bytes

	// The hub fills in the rest.

	Lender string `json:"lender,omitempty"`
	// Folders are where the lender's repository is. The first that is still there counts.
	Folders []string `json:"folders,omitempty"`
	Prepare *Prepare `json:"prepare,omitempty"`
}

// Wanted asks for git objects, less those that the asker has.
type Wanted struct {
	Want []string `json:"want"`
	Have []string `json:"have,omitempty"`
}

// Return brings a thread's work to the lender.
type Return struct {
	Commit string   `json:"commit"`
	Trees  []string `json:"trees,omitempty"`
	Branch string   `json:"branch"`
	// Merged is a merge that the borrower has made, to which the lender's branch is to move.
	Merged *api.Merged `json:"merged,omitempty"`
}
