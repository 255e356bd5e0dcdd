package git

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A tree holds a file's content as git would commit it, with no permissions. For uncommitted files that is not enough to
// give them back. So where it falls short, a second tree holds their very bytes, each at <permissions>/<path>. It is
// pinned as <tree>-exact, and enters no diff, commit or push.
const exactSuffix = "-exact"

// exactFile is a file as it was on disk.
type exactFile struct {
	perm fs.FileMode
	blob string
}

// stamp changes whenever a file does. It is zero for one that is missing.
type stamp struct {
	inode       uint64
	size, ctime int64
}

func stampOf(name string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(name, &stat) != nil {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Size, stat.Ctim.Nano()}
}

var quotePath = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// takeExact brings s.exact up to date. The index has just read the added files, and the others are uncommitted too.
func (s *Snapshots) takeExact(ctx context.Context, added, others []string) error {
	stamps, exact, reread := map[string]stamp{}, map[string]exactFile{}, setOf(added)
	perms := map[string]fs.FileMode{}
	var fresh []string
	var input strings.Builder
	for name := range setOf(slices.Concat(added, others, slices.Collect(maps.Keys(s.exact)))) {
		full := filepath.Join(s.top, name)
		if stamps[name] = stampOf(full); stamps[name] == s.stamps[name] && !reread[name] {
			if file, odd := s.exact[name]; odd {
				exact[name] = file
			}
		} else if info, err := os.Lstat(full); err == nil && info.Mode().IsRegular() && info.Size() <= MaxUntracked && unix.Access(full, unix.R_OK) == nil {
			fresh, perms[name] = append(fresh, name), info.Mode().Perm()
			input.WriteString(`"` + quotePath.Replace(name) + "\"\n")
		}
	}
	if len(fresh) > 0 {
		indexed, err := versionsIn(s.index, s.idSize, setOf(fresh))
		if err != nil {
			return err
		}
		out, err := s.git.feed(ctx, input.String(), "hash-object", "-w", "--no-filters", "--stdin-paths")
		if err != nil {
			return err
		}
		for i, blob := range strings.Fields(out) {
			name := fresh[i]
			plain := slices.Contains([]fs.FileMode{0o644, 0o664, 0o755, 0o775}, perms[name])
			if v := indexed[name]; v.regular() && (v.id != blob || !plain) {
				exact[name] = exactFile{perms[name], blob}
			}
		}
	}
	if !maps.Equal(exact, s.exact) {
		tree, err := at(s.top).writeExact(ctx, exact)
		if err != nil {
			return err
		}
		s.exactTree = tree
	}
	s.stamps, s.exact = stamps, exact
	return nil
}

// writeExact returns "" for no files.
func (g program) writeExact(ctx context.Context, files map[string]exactFile) (string, error) {
	if len(files) == 0 {
		return "", nil
	}
	var entries []change
	for name, file := range files {
		entries = append(entries, change{path: fmt.Sprintf("%o/%s", file.perm, name), new: version{"100644", file.blob}})
	}
	return withTempIndex(func(index string) (string, error) { return g.withIndex(index).treeWith(ctx, entries) })
}

// rememberExact notes which exact tree goes with a tree, until that is pinned.
func (s *Snapshots) rememberExact(tree, exact string) {
	if len(s.exactOf) > 4096 {
		clear(s.exactOf)
	}
	s.exactOf[tree] = exact
}

// exactIn returns the files that a tree does not hold exactly.
func (s *Snapshots) exactIn(ctx context.Context, tree string) (map[string]exactFile, error) {
	exact, known := s.exactOf[tree]
	if !known {
		refs, err := s.git.refs(ctx, hiddenRefs+"*/"+tree+exactSuffix)
		if err != nil {
			return nil, err
		}
		for _, id := range refs {
			exact = max(exact, id)
		}
		s.rememberExact(tree, exact)
	}
	files := map[string]exactFile{}
	if exact == "" {
		return files, nil
	}
	out, err := s.git.run(ctx, "ls-tree", "-r", "-z", exact)
	for _, record := range records(out) {
		entry, name, _ := strings.Cut(record, "\t")
		octal, name, _ := strings.Cut(name, "/")
		perm, _ := strconv.ParseUint(octal, 8, 32)
		files[name] = exactFile{fs.FileMode(perm), strings.Fields(entry)[2]}
	}
	return files, err
}

// planExact works out the exact tree of a plan's result. Origins has the tree that each restored path comes from.
func (s *Snapshots) planExact(ctx context.Context, after string, steps []change, origins map[string]string) (err error) {
	files, read := map[string]exactFile{}, map[string]map[string]exactFile{}
	maps.Copy(files, s.exact)
	for _, c := range steps {
		delete(files, c.path)
		origin := origins[c.path]
		if origin != "" && read[origin] == nil {
			if read[origin], err = s.exactIn(ctx, origin); err != nil {
				return err
			}
		}
		if file, odd := read[origin][c.path]; odd {
			files[c.path] = file
		}
	}
	exact, err := at(s.top).writeExact(ctx, files)
	if err == nil {
		s.rememberExact(after, exact)
	}
	return err
}

// overwrite gives a prepared file its exact bytes and permissions. It is never opened to more people than the file that
// it will replace.
func (g program) overwrite(ctx context.Context, prepared, replaced string, exact exactFile) error {
	if info, err := os.Lstat(replaced); err == nil && info.Mode().IsRegular() {
		exact.perm &= info.Mode().Perm() | 0o711
	}
	file, err := os.OpenFile(prepared, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return cmp.Or(g.stream(ctx, "", file, "cat-file", "blob", exact.blob), file.Chmod(exact.perm), file.Close())
}
