package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
)

// workspaceRoot opens the top of a workspace, out of which neither .. nor a symlink leads.
func workspaceRoot(ctx context.Context, w api.Workspace) (*os.Root, error) {
	top := cmp.Or(w.Worktree, w.Cwd)
	if w.Git && w.Worktree == "" {
		if repo, err := git.Inspect(ctx, w.Cwd); err == nil {
			top = repo.Top
		}
	}
	root, err := os.OpenRoot(top)
	return root, pathError(top, err)
}

// pathError gives a status to the failure to open what a person named.
func pathError(name string, err error) error {
	failure, isPath := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return api.Errorf(http.StatusNotFound, "there is no %.300q", name)
	case isPath:
		return api.Errorf(http.StatusBadRequest, "cannot read %.300q: %v", name, failure.Err)
	}
	return err
}

// openFlags keep a named pipe from blocking the open.
const openFlags = os.O_RDONLY | syscall.O_NONBLOCK

// readFolder lists the entries that describe keeps.
func readFolder(dir *os.File, describe func(fs.DirEntry) (api.FolderEntry, bool)) (folder api.Folder, err error) {
	folder.Entries = []api.FolderEntry{}
	for err == nil && len(folder.Entries) <= api.MaxFolderEntries {
		var entries []fs.DirEntry
		entries, err = dir.ReadDir(1000)
		for _, entry := range entries {
			if described, keep := describe(entry); keep {
				folder.Entries = append(folder.Entries, described)
			}
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return folder, err
	}
	order := func(entry api.FolderEntry) string {
		return map[bool]string{true: "0", false: "1"}[entry.Folder] + strings.ToLower(entry.Name) + "\x00" + entry.Name
	}
	slices.SortFunc(folder.Entries, func(a, b api.FolderEntry) int { return strings.Compare(order(a), order(b)) })
	if folder.Truncated = len(folder.Entries) > api.MaxFolderEntries; folder.Truncated {
		folder.Entries = folder.Entries[:api.MaxFolderEntries]
	}
	return folder, nil
}

func listFiles(ctx context.Context, w api.Workspace, name string) (api.Folder, error) {
	root, err := workspaceRoot(ctx, w)
	if err != nil {
		return api.Folder{}, err
	}
	defer root.Close()
	dir, err := root.OpenFile(path.Clean(name), openFlags, 0)
	if err != nil {
		return api.Folder{}, pathError(name, err)
	}
	defer dir.Close()
	folder, err := readFolder(dir, func(entry fs.DirEntry) (api.FolderEntry, bool) {
		described := api.FolderEntry{Name: entry.Name(), Link: entry.Type() == fs.ModeSymlink}
		if info, err := root.Stat(path.Join(name, entry.Name())); err == nil {
			if described.Folder = info.IsDir(); !info.IsDir() {
				described.Size = info.Size()
			}
		}
		return described, entry.Name() != ".git"
	})
	folder.Path = name
	return folder, pathError(name, err)
}

func openFile(ctx context.Context, w api.Workspace, name string) (file *os.File, size int64, err error) {
	root, err := workspaceRoot(ctx, w)
	if err != nil {
		return nil, 0, err
	}
	defer root.Close()
	if file, err = root.OpenFile(path.Clean(name), openFlags, 0); err != nil {
		return nil, 0, pathError(name, err)
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, 0, api.Errorf(http.StatusBadRequest, "%.300q is not a regular file", name)
	}
	return file, info.Size(), nil
}

func fileText(ctx context.Context, w api.Workspace, name string) (api.FileText, error) {
	file, size, err := openFile(ctx, w, name)
	if err != nil {
		return api.FileText{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, api.MaxFileTextBytes))
	if bytes.IndexByte(data, 0) >= 0 {
		return api.FileText{Path: name, Size: size, Binary: true}, err
	}
	return api.FileText{Path: name, Size: size, Text: string(data), Truncated: size > api.MaxFileTextBytes}, err
}

func copyFile(ctx context.Context, w api.Workspace, name string, to io.Writer) error {
	file, size, err := openFile(ctx, w, name)
	if err != nil {
		return err
	}
	defer file.Close()
	if size > api.MaxAttachmentBytes {
		return api.Errorf(http.StatusRequestEntityTooLarge, "%.300q is over the limit of 50 MiB; use a terminal", name)
	}
	_, err = io.Copy(to, io.LimitReader(file, size))
	return err
}
