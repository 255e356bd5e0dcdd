package git

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Objects go between two repositories as a pack, which is a bundle without its list of refs. Checkpoints are bare
// trees, and no ref has to be made to send one.

// Wanted asks a repository for objects with all that they lead to, less what the asker has.
type Wanted struct {
	Want []string `json:"want"`
	Have []string `json:"have,omitempty"`
}

// maxHaves is how many of its newest tips a repository names. One that is left out only makes the pack larger.
const maxHaves = "200"

// ReceiveOptions says what to receive, and how.
type ReceiveOptions struct {
	Want []string
	// Strict refuses objects that git would not have written itself. Old history often has some.
	Strict bool
	// Pack fills the file from the other repository's WritePack. It is not called if nothing is missing.
	Pack func(Wanted, *os.File) error
}

// Receive makes a repository hold some objects, and all that they lead to. It moves no ref.
func Receive(ctx context.Context, top string, o ReceiveOptions) error {
	g := at(top)
	want := slices.DeleteFunc(slices.Clone(o.Want), func(id string) bool { return id == "" })
	if err := checkIDs(want); err != nil {
		return err
	}
	whole := func() error {
		_, err := g.feed(ctx, strings.Join(want, "\n")+"\n", "rev-list", "--quiet", "--objects", "--stdin", "--not", "--branches")
		return err
	}
	if len(want) == 0 || whole() == nil {
		return nil
	}
	haves, err := g.run(ctx, "for-each-ref", "--sort=-committerdate", "--count="+maxHaves, "--format=%(objectname)", headRefs, hiddenRefs)
	if err != nil {
		return err
	}
	return WithTempFile(func(pack *os.File) error {
		if err := o.Pack(Wanted{want, strings.Fields(haves)}, pack); err != nil {
			return err
		}
		if _, err := pack.Seek(0, io.SeekStart); err != nil {
			return err
		}
		args := []string{"index-pack", "--stdin", "--fix-thin"}
		if o.Strict {
			args = append(args, "--strict")
		}
		reading := g
		reading.stdin = pack
		if _, err := reading.run(ctx, args...); err != nil {
			return err
		}
		return whole()
	})
}

// WithTempFile calls use with a file that has no name, and so is gone even after a crash.
func WithTempFile(use func(*os.File) error) error {
	file, err := os.CreateTemp("", "drover-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	return use(file)
}

func checkIDs(ids []string) (err error) {
	for _, id := range ids {
		err = cmp.Or(err, checkID(id))
	}
	return err
}

// WritePack answers another repository's Receive.
func WritePack(ctx context.Context, top string, wanted Wanted, w io.Writer) error {
	if err := checkIDs(slices.Concat(wanted.Want, wanted.Have)); err != nil {
		return err
	}
	g := at(top)
	// In a partial clone, asking about an object must not fetch it.
	known, err := g.withEnv("GIT_NO_LAZY_FETCH=1").feed(ctx, strings.Join(append(wanted.Have, ""), "\n"), "cat-file", "--batch-check=^%(objectname)")
	if err != nil {
		return err
	}
	lines := append(slices.DeleteFunc(strings.Split(known, "\n"), func(line string) bool { return !strings.HasPrefix(line, "^") }), wanted.Want...)
	// With --shallow, the trees of all the asker's commits count as had, and not only those that a wanted commit follows.
	return g.stream(ctx, strings.Join(lines, "\n")+"\n", w, "pack-objects", "--quiet", "--revs", "--thin", "--shallow", "--delta-base-offset", "--stdout")
}

// WriteIncluded writes a zip archive of the plain files that a checkout ignores and its .worktreeinclude lists.
func WriteIncluded(ctx context.Context, top string, w io.Writer) error {
	names, err := includedNames(ctx, top)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, name := range names {
		if err := addToZip(archive, top, name); err != nil {
			return err
		}
	}
	return archive.Close()
}

func addToZip(archive *zip.Writer, top, name string) error {
	info, err := os.Lstat(filepath.Join(top, name))
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(filepath.Join(top, name))
	if err != nil {
		return err
	}
	defer file.Close()
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(info.Mode())
	entry, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(entry, file)
	}
	return err
}

// TakeIncluded puts what WriteIncluded wrote in a new worktree, which keeps those files out of its checkpoints and
// commits. It replaces no file.
func TakeIncluded(ctx context.Context, top string, file *os.File) error {
	admin, adminErr := adminDir(ctx, top)
	size, err := file.Seek(0, io.SeekEnd)
	if err := cmp.Or(adminErr, err); err != nil {
		return err
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	entries := slices.DeleteFunc(archive.File, func(entry *zip.File) bool {
		return exists(filepath.Join(top, entry.Name)) || underFile(top, entry.Name)
	})
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	// The list comes first, so that a crash leaves no file that is not on it.
	list, err := os.OpenFile(filepath.Join(admin, includedList), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = list.WriteString(joinRecords(names))
	err = errors.Join(err, list.Close())
	for _, entry := range entries {
		var content io.ReadCloser
		if err == nil {
			content, err = entry.Open()
		}
		if err == nil {
			err = errors.Join(root.MkdirAll(filepath.Dir(entry.Name), 0o777), writeFile(root, entry.Name, entry.Mode().Perm(), content), content.Close())
		}
	}
	return err
}
