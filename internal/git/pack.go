package git

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// An archive is a tar file with these folders. Its first entry has records that say where HEAD was.
const (
	packedFiles     = "files/"     // the worktree
	packedGit       = "git/"       // the folder in which git keeps its index and HEAD
	packedCommitted = "committed/" // an empty stand-in for each file that is, byte for byte, a blob of HEAD

	headRecord, branchRecord, blobRecord = "DROVER.head", "DROVER.branch", "DROVER.blob"

	draftSuffix = ".part"
)

// pack writes the archive of the worktree whose files are in dir. The file gets its name once it is whole and on disk.
func pack(ctx context.Context, dir, file string, options ArchiveOptions) error {
	g := at(dir)
	admin, adminErr := adminDir(ctx, dir)
	head, headErr := g.need(ctx, "HEAD")
	branch, branchErr := g.branch(ctx)
	dropped, droppedErr := disposable(ctx, g, options.Disposable)
	tree, treeErr := g.run(ctx, "ls-tree", "-r", "-z", "HEAD")
	if err := cmp.Or(adminErr, headErr, branchErr, droppedErr, treeErr); err != nil {
		return err
	}
	if err := cmp.Or(pinState(ctx, g, admin, options.Name, head), os.MkdirAll(options.Dir, 0o700)); err != nil {
		return err
	}
	committed := map[string]string{}
	for _, record := range records(tree) {
		entry, name, _ := strings.Cut(record, "\t")
		committed[name] = strings.Fields(entry)[2]
	}

	draft, err := os.OpenFile(file+draftSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	compressed, err := zstd.NewWriter(draft, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	if err != nil {
		return err
	}
	w := tar.NewWriter(compressed)
	where := map[string]string{headRecord: head, branchRecord: headRefs + branch}
	own := setOf([]string{"gitdir", "commondir", "locked", "index.lock", "HEAD.lock"})
	if err := cmp.Or(
		w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: packedFiles, Mode: 0o700, PAXRecords: where}),
		packFolder(ctx, w, admin, packedGit, own, nil),
		packFolder(ctx, w, dir, packedFiles, dropped, committed),
		w.Close(), compressed.Close(), draft.Sync(),
	); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), file); err != nil {
		return err
	}
	folder, err := os.Open(options.Dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func packFolder(ctx context.Context, w *tar.Writer, dir, prefix string, dropped map[string]bool, committed map[string]string) error {
	return filepath.WalkDir(dir, func(full string, entry fs.DirEntry, err error) error {
		if err := cmp.Or(err, ctx.Err()); err != nil || full == dir {
			return err
		}
		name := full[len(dir)+1:]
		if entry.IsDir() && dropped[name+"/"] {
			return fs.SkipDir
		}
		if dropped[name] || name == ".git" || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		header := &tar.Header{Name: prefix + name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
		switch {
		case entry.IsDir():
			header.Typeflag = tar.TypeDir
		case entry.Type().IsRegular():
			header.Size = info.Size()
			return packFile(w, header, full, name, committed[name])
		default:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = os.Readlink(full); err != nil {
				return err
			}
		}
		return w.WriteHeader(header)
	})
}

// packFile leaves the content out if it is the blob's. It hashes the bytes itself, because git status trusts times and
// flags, and sees a file only through its filters.
func packFile(w *tar.Writer, header *tar.Header, full, name, blob string) error {
	file, err := os.Open(full)
	if err != nil {
		return err
	}
	defer file.Close()
	if blob != "" {
		sum := sha1.New()
		if len(blob) == 2*sha256.Size {
			sum = sha256.New()
		}
		fmt.Fprintf(sum, "blob %d\x00", header.Size)
		if _, err := io.Copy(sum, file); err != nil {
			return err
		}
		if hex.EncodeToString(sum.Sum(nil)) == blob {
			header.Name, header.Size, header.PAXRecords = packedCommitted+name, 0, map[string]string{blobRecord: blob}
			return w.WriteHeader(header)
		}
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(w, file) // a file that grows or shrinks meanwhile fails the archive
	return err
}
