// Package backup writes a home as one archive, and brings it back.
package backup

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/drover-dev/drover/internal/home"
)

const database = "drover.db"

// leftOut is what belongs to running processes, and what would let the holder of a backup in.
var leftOut = []string{
	database + "*", "*.lock", "logs", "backup-*", "*token", "devices*", "push-keys.json", "tunnel", "joined.json",
	"runner/*facts", "runner/processes", "runner/tokens", "runner/indexes",
}

// Write writes a home as a gzipped tar archive while it is in use. Copy must write its database to a new file.
func Write(w io.Writer, h home.Home, copyDatabase func(path string) error) error {
	dir, err := os.MkdirTemp(string(h), "backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := copyDatabase(filepath.Join(dir, database)); err != nil {
		return err
	}
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(zipped)
	err = cmp.Or(add(archive, database, filepath.Join(dir, database)), fs.WalkDir(os.DirFS(string(h)), ".", func(name string, entry fs.DirEntry, err error) error {
		skip := slices.ContainsFunc(leftOut, func(pattern string) bool { return matches(pattern, name) })
		switch {
		case skip && entry.IsDir():
			return fs.SkipDir
		case name == "config.yaml": // it may be a link into the user's own files
			var target string
			if target, err = filepath.EvalSymlinks(h.Config()); err == nil {
				err = add(archive, name, target)
			}
		case err == nil && !skip && name != ".":
			err = add(archive, name, h.Path(name))
		}
		if errors.Is(err, fs.ErrNotExist) { // an agent is at work there
			return nil
		}
		return err
	}))
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), zipped.Close())
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name) // the patterns are valid
	return ok
}

func add(archive *tar.Writer, name, source string) error {
	info, err := os.Lstat(source)
	if err != nil || info.Mode()&(fs.ModeType&^fs.ModeDir&^fs.ModeSymlink) != 0 { // sockets and pipes hold nothing
		return err
	}
	target, _ := os.Readlink(source)
	header, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	if header.Name = name; !info.Mode().IsRegular() {
		return archive.WriteHeader(header)
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	if err = archive.WriteHeader(header); err == nil {
		_, err = io.CopyN(archive, file, header.Size)
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was being read; try again", source)
	}
	return err
}

// Restore makes a home from an archive that Write wrote. The home must be missing or empty, and stays so on an error.
// Hold is given the files before they become the home, so that no hub ever sees them without what it does.
func Restore(r io.Reader, h home.Home, hold func(home.Home) error) error {
	if entries, _ := os.ReadDir(string(h)); len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and a restore overwrites nothing; run `drover down`, move it away, and try again", h)
	}
	if err := os.MkdirAll(filepath.Dir(string(h)), 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(string(h)), ".drover-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := unpack(r, dir); err != nil {
		return fmt.Errorf("this is not a whole backup of Drover's, so nothing was restored: %w", err)
	}
	if err := hold(home.Home(dir)); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	_ = os.Remove(string(h)) // it is empty, if it is there
	return os.Rename(dir, string(h))
}

func unpack(r io.Reader, dir string) error {
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(zipped); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, missing := root.Stat(database)
			_, err = io.Copy(io.Discard, zipped) // its checksum is at the end
			return cmp.Or(err, missing)
		case err != nil:
		case header.Typeflag == tar.TypeDir:
			err = root.MkdirAll(header.Name, header.FileInfo().Mode().Perm()|0o700)
		case header.Typeflag == tar.TypeSymlink:
			err = root.Symlink(header.Linkname, header.Name)
		default:
			var file *os.File
			if file, err = root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm()); err == nil {
				_, err = io.Copy(file, archive)
				err = cmp.Or(err, file.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
			}
		}
		if err != nil {
			return err
		}
	}
}
