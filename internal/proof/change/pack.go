package change

import (
	"bytes"
	"context"

	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/proof/evidence"
)

// PackSides returns a git pack of both sides with their files, and none of their history.
func (s *Store) PackSides(ctx context.Context, sides evidence.Sides) ([]byte, error) {
	objects, err := git.Command{Dir: s.dir, Stdin: sides.Before + "\n" + sides.Head + "\n"}.Run(ctx, "rev-list", "--objects", "--no-walk", "--stdin")
	if err != nil {
		return nil, err
	}
	var pack bytes.Buffer
	err = git.Command{Dir: s.dir, Stdin: objects + "\n"}.Stream(ctx, &pack, "pack-objects", "--quiet", "--delta-base-offset", "--stdout")
	return pack.Bytes(), err
}
