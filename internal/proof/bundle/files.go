package bundle

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Limits on a bundle that is read.
const (
	maxBytes = 2 << 30
	maxFiles = 200_000
)

// ignore keeps a bundle that lies in a checkout out of the very tree that it is about. It is no part of the bundle.
const ignore = ".gitignore"

// CheckTarget refuses a place where writing a bundle would destroy anything but an earlier bundle.
func CheckTarget(out string) error {
	if entries, err := os.ReadDir(out); os.IsNotExist(err) || err == nil && len(entries) == 0 && !strings.HasSuffix(out, ".zip") {
		return nil
	}
	if files, _, err := Load(context.Background(), out); err == nil {
		if s, err := files.Open(); err == nil && len(files.Differences(s)) == 0 {
			return nil
		}
	}
	return fmt.Errorf("%s is in the way, and is not an earlier bundle; give --out a new folder", out)
}

// Write puts the files in a folder, or in an archive if out ends in .zip, in place of an earlier bundle.
func (f Files) Write(out string) error {
	if err := CheckTarget(out); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return err
	}
	if strings.HasSuffix(out, ".zip") {
		var archive bytes.Buffer
		if err := f.Pack(&archive); err != nil {
			return err
		}
		return os.WriteFile(out, archive.Bytes(), 0o644)
	}
	earlier, _ := os.ReadDir(out)
	for _, entry := range earlier {
		if err := os.RemoveAll(filepath.Join(out, entry.Name())); err != nil {
			return err
		}
	}
	all := maps.Clone(f)
	all[ignore] = []byte("*\n")
	for name, content := range all {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q is not a name for a file in a bundle", name)
		}
		target := filepath.Join(out, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(target, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Pack writes the files as a zip archive. The same files give the same archive.
func (f Files) Pack(w io.Writer) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			return err
		}
		if _, err := entry.Write(f[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Load reads a bundle from a folder, an archive or an archive's URL. It also returns the digest of an archive.
func Load(ctx context.Context, location string) (files Files, digest string, err error) {
	var source io.ReadCloser
	if strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://") {
		source, err = Fetch(ctx, location)
	} else if info, statErr := os.Stat(location); statErr == nil && info.IsDir() {
		files, err = read(os.DirFS(location))
		return files, "", err
	} else {
		source, err = os.Open(location)
	}
	if err != nil {
		return nil, "", err
	}
	defer source.Close()
	content, err := io.ReadAll(io.LimitReader(source, maxBytes))
	if err != nil {
		return nil, "", err
	}
	files, err = Unpack(content)
	return files, Digest(content), err
}

// Unpack reads an archive, whose files may be inside one folder.
func Unpack(content []byte) (Files, error) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, fmt.Errorf("a bundle is a folder or a zip archive: %w", err)
	}
	var root fs.FS = archive
	if found, _ := fs.Glob(archive, "*/"+Manifest); len(found) == 1 && !exists(archive, Manifest) {
		if root, err = fs.Sub(archive, path.Dir(found[0])); err != nil {
			return nil, err
		}
	}
	return read(root)
}

func exists(root fs.FS, name string) bool {
	_, err := fs.Stat(root, name)
	return err == nil
}

func read(root fs.FS) (Files, error) {
	if !exists(root, Manifest) && !exists(root, Evidence) {
		return nil, fmt.Errorf("there is no %s, so this is not a bundle", Manifest)
	}
	files, size := Files{}, int64(0)
	return files, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == ignore || entry.Name() == ".DS_Store" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); size > maxBytes || info.Size() < 0 || len(files) >= maxFiles {
			return fmt.Errorf("a bundle may have %d files and %d GiB", maxFiles, maxBytes>>30)
		}
		if files[name] = nil; info.Mode().IsRegular() { // a link is not followed, and so does not match
			files[name], err = fs.ReadFile(root, name)
		}
		return err
	})
}

// Fetch gets an address.
func Fetch(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: 10 * time.Minute}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	return response.Body, nil
}
