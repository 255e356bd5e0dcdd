package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/internal/backup"
	"github.com/drover-dev/drover/internal/home"
)

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Write Drover's home to one file, or restore it from one",
		Long: `Writes every thread, the config, and the files of worktrees and archives to a new
file that only you can read. Agents work on meanwhile. Commits and checkpoints live
in each project's repository, so back that up too.

--restore needs a home that is missing or empty. Threads that were at work are
stopped, and go on only when you resume them or send them a message.`,
		Example: "  drover backup\n  drover down && mv ~/.drover ~/.drover.old && drover backup --restore drover.tar.gz",
		Args:    cobra.MaximumNArgs(1),
	}
	from := cmd.Flags().String("restore", "", "make the home from this `FILE`")
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		switch err := a.personOnly("make or restore a backup"); {
		case err != nil:
			return err
		case !cmd.Flags().Changed("restore"):
			return a.backUp(ctx, cmp.Or(append(args, "")[0], time.Now().Format("drover-2006-01-02-150405.tar.gz")))
		case len(args) > 0 || *from == "":
			return usagef("--restore takes one FILE")
		}
		return a.restore(ctx, *from)
	})
	return cmd
}

// backUp gives the file its name only once it is whole.
func (a *app) backUp(ctx context.Context, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return usagef("%s exists, and a backup overwrites nothing; give another name", path)
	}
	hub, err := a.connect(ctx)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".drover-backup-")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(hub.Backup(ctx, file), file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("no backup was written: %w; the hub's log, logs/hub.log in its home, may say more", err)
	}
	// A rename would replace a file that has come meanwhile, and not every disk has hard links.
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(claim.Close(), os.Rename(file.Name(), path)); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return a.print(map[string]string{"path": path}, func() { a.out.printf("%s\n", path) })
}

func (a *app) restore(ctx context.Context, path string) error {
	if err := a.local("--restore"); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return usageError{err}
	}
	defer file.Close()
	if err := backup.Restore(file, a.home, func(h home.Home) error { return a.programs.Down(ctx, h) }); err != nil {
		return err
	}
	return a.print(map[string]string{"path": string(a.home)}, func() {
		a.out.printf("Restored %s. Threads that were at work are stopped; `drover ls` lists them.\n", a.home)
	})
}
