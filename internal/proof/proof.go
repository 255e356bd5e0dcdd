package proof

import (
	"context"
	"errors"
	"io"

	"github.com/drover-dev/drover/api"
)

// Prove gathers the evidence, writes the bundle and returns its summary. A verdict other than sufficient is no error.
func Prove(context.Context, Options) (api.Proof, error) { return api.Proof{}, errors.ErrUnsupported }

// Commands says what Prove would run, and runs none of it.
func Commands(context.Context, Options) (Preview, error) { return Preview{}, errors.ErrUnsupported }

// Audit checks a bundle.
func Audit(context.Context, AuditOptions) (api.Audit, error) {
	return api.Audit{}, errors.ErrUnsupported
}

// Pack writes the bundle in a folder as one zip archive.
func Pack(folder string, w io.Writer) error { return errors.ErrUnsupported }

// Cross runs the tests that another change of the same base added or edited against the change in the options. The
// other change is a ref, a commit or a tree.
func Cross(ctx context.Context, o Options, other string) (api.CrossCheck, error) {
	return api.CrossCheck{}, errors.ErrUnsupported
}
