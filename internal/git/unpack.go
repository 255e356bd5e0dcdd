package git

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// restore unpacks an archive beside path, and moves the worktree there once it is whole.
func restore(ctx context.Context, g program, path, file string) error {
	if hasFiles(path) {
		return fmt.Errorf("%q holds files again; move them away to restore the worktree", path)
	}
	packed, err := os.Open(file)
	if err != nil {
		return err
	}
	defer packed.Close()
	plain, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer plain.Close()
	r := tar.NewReader(plain)
	first, err := r.Next()
	if err != nil || checkID(first.PAXRecords[headRecord]) != nil {
		return fmt.Errorf("the archive %q is damaged", file)
	}
	admin, err := registerAside(ctx, g, path, first.PAXRecords[headRecord], strings.TrimPrefix(first.PAXRecords[branchRecord], headRefs))
	if err != nil {
		return err
	}
	err = unpack(ctx, g, r, path+asideSuffix, admin)
	if err == nil {
		_, err = io.Copy(io.Discard, plain) // the checksum comes last
	}
	if err != nil {
		_ = g.removePacked(context.WithoutCancel(ctx), path)
		return fmt.Errorf("cannot restore from %q: %w", file, err)
	}
	if err := os.Rename(path+asideSuffix, path); err != nil {
		return err
	}
	return finishRestore(ctx, path, file)
}

// registerAside makes an empty, locked worktree on the commit head, and sets it aside. Branch is the one that it was on
// when it was archived, which need not be the one that it started on.
func registerAside(ctx context.Context, g program, path, head, branch string) (admin string, err error) {
	if err := g.removePacked(ctx, path); err != nil {
		return "", err
	}
	lock, err := g.lock(ctx)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	m, err := g.ownMemo(ctx, path)
	if err != nil {
		return "", err
	}
	add := []string{"worktree", "add", "--quiet", "--no-checkout", path}
	if branch == "" {
		_, err = g.run(ctx, append(add, "--detach", head)...)
	} else {
		tip, _ := g.commitOf(ctx, headRefs+branch)
		if place, _ := g.checkedOut(ctx, branch, path); tip != head || place != "" {
			if m, err = g.branchAt(ctx, m, head, ""); err != nil {
				return "", err
			}
			branch = m.branch
		}
		_, err = g.run(ctx, append(add, branch)...)
	}
	if err != nil {
		return "", err
	}
	if admin, err = adminDir(ctx, path); err != nil {
		return "", err
	}
	// A new worktree inherits these from the main checkout. The archive has its own, if it had any.
	_ = os.Remove(filepath.Join(admin, "config.worktree"))
	_ = os.Remove(filepath.Join(admin, "info", "sparse-checkout"))
	return admin, setAside(ctx, path)
}

func unpack(ctx context.Context, g program, r *tar.Reader, dir, admin string) error {
	roots := map[string]*os.Root{}
	for prefix, name := range map[string]string{packedFiles: dir, packedGit: admin} {
		root, err := os.OpenRoot(name)
		if err != nil {
			return err
		}
		defer root.Close()
		roots[prefix] = root
	}
	var committed, folders []*tar.Header
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		prefix, name, _ := strings.Cut(header.Name, "/")
		prefix, header.Name = prefix+"/", name
		switch root := roots[prefix]; {
		case prefix == packedCommitted:
			committed = append(committed, header)
		case root == nil:
			err = fmt.Errorf("it has an unknown folder %q", prefix)
		case prefix == packedGit && name == "HEAD": // the branch may be another now
		case header.Typeflag == tar.TypeDir:
			if err = root.MkdirAll(name, 0o777); prefix == packedFiles {
				folders = append(folders, header)
			}
		case header.Typeflag == tar.TypeSymlink:
			err = root.Symlink(header.Linkname, name)
		default:
			err = cmp.Or(unpackFile(root, header, r), syncFile(root, name))
		}
		if err != nil {
			return err
		}
	}
	if err := unpackBlobs(ctx, g, roots[packedFiles], committed); err != nil {
		return err
	}
	for _, header := range slices.Backward(folders) { // last, as a folder may be read-only
		if err := roots[packedFiles].Chmod(header.Name, fs.FileMode(header.Mode).Perm()); err != nil {
			return err
		}
	}
	return nil
}

func unpackFile(root *os.Root, header *tar.Header, content io.Reader) error {
	if err := writeFile(root, header.Name, fs.FileMode(header.Mode).Perm(), content); err != nil {
		return err
	}
	return root.Chtimes(header.Name, header.ModTime, header.ModTime)
}

// syncFile puts a file on disk, as it must be before its only other copy is deleted.
func syncFile(root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// unpackBlobs writes the files whose content was left to the repository.
func unpackBlobs(ctx context.Context, g program, root *os.Root, headers []*tar.Header) error {
	var ids strings.Builder
	for _, header := range headers {
		ids.WriteString(header.PAXRecords[blobRecord] + "\n")
	}
	return g.read(ctx, ids.String(), []string{"cat-file", "--batch=%(objectsize)", "--buffer"}, func(out io.Reader) error {
		blobs := bufio.NewReader(out)
		for _, header := range headers {
			var size int64
			if _, err := fmt.Fscanln(blobs, &size); err != nil {
				return fmt.Errorf("the repository no longer has the content of %q: %w", header.Name, err)
			}
			if err := unpackFile(root, header, io.LimitReader(blobs, size)); err != nil {
				return err
			}
			if _, err := blobs.Discard(1); err != nil {
				return err
			}
		}
		return nil
	})
}
