package git

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// seed starts the private index as a copy of the user's, which knows what is tracked and what a sparse checkout leaves
// out, and spares us from reading every file.
func (s *Snapshots) seed(ctx context.Context) error {
	theirs, err := at(s.top).path(ctx, "index")
	if err != nil {
		return err
	}
	s.admin = filepath.Dir(theirs)
	common, _ := os.ReadFile(filepath.Join(s.admin, "commondir")) // the main checkout has none
	if s.common = string(bytes.TrimSpace(common)); !filepath.IsAbs(s.common) {
		s.common = filepath.Join(s.admin, s.common)
	}
	s.theirIndex, s.stamps, s.exact, s.exactTree = stamp{}, nil, nil, ""
	s.included = includedIn(s.admin)
	s.patterns = filepath.Join(filepath.Dir(theirs), "info", "sparse-checkout")
	sparse, _ := os.ReadFile(s.patterns)
	s.sparse, s.checked = string(sparse), time.Time{}
	if err := os.MkdirAll(filepath.Dir(s.index), 0o700); err != nil {
		return err
	}
	if err := copyIndex(theirs, s.index); errors.Is(err, fs.ErrNotExist) {
		_ = os.Remove(s.index)
	} else if err != nil {
		return err
	}
	if _, err := s.git.run(ctx, "update-index", "--index-version=2", "--force-write-index"); err != nil {
		return err
	}
	format, err := s.git.run(ctx, "rev-parse", "--show-object-format")
	if s.idSize = sha1.Size; format == "sha256" {
		s.idSize = sha256.Size
	}
	return err
}

// copyIndex keeps the time of the original, by which git tells which entries are too recent to trust.
func copyIndex(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// doubtful returns the files that may have changed although git status would not say so. These are the files that the
// user told git not to look at, and those edited twice in one second with their mtime put back: git compares whole
// seconds, and takes extra care only where the mtime is recent.
func (s *Snapshots) doubtful() ([]string, error) {
	data, err := os.ReadFile(s.index)
	if err != nil {
		return nil, err
	}
	var paths []string
	recent := s.checked.Unix() - 1 // a file's clock runs a little behind ours
	err = readIndex(data, s.idSize, func(e indexEntry) {
		unwatched := e.unwatched && s.checked.IsZero()
		if e.submodule || !unwatched && (e.mtime >= e.ctime || e.ctime < recent) {
			return
		}
		var now unix.Stat_t
		if unix.Lstat(filepath.Join(s.top, string(e.path)), &now) != nil {
			return
		}
		if sec, nsec := now.Ctim.Unix(); unwatched || sec == e.ctime && nsec != e.ctimeNanos {
			paths = append(paths, string(e.path))
		}
	})
	return paths, err
}

// indexEntry is what we need of an entry of the index.
type indexEntry struct {
	path, id                 []byte
	mode                     int64
	mtime, ctime, ctimeNanos int64
	submodule                bool
	unwatched                bool // assume-unchanged or skip-worktree
}

func (e indexEntry) version() version {
	return version{strconv.FormatInt(e.mode, 8), hex.EncodeToString(e.id)}
}

// versionsIn returns what a private index holds at the wanted paths.
func versionsIn(index string, idSize int, wanted map[string]bool) (map[string]version, error) {
	data, err := os.ReadFile(index)
	if err != nil {
		return nil, err
	}
	versions := map[string]version{}
	err = readIndex(data, idSize, func(e indexEntry) {
		if wanted[string(e.path)] {
			versions[string(e.path)] = e.version()
		}
	})
	return versions, err
}

var errIndex = errors.New("the index of this workspace's checkpoints is damaged")

// readIndex reads versions 2 and 3 of gitformat-index(5). Asking git ls-files would double the processes of a Take.
func readIndex(data []byte, idSize int, visit func(indexEntry)) error {
	const (
		header, stat                        = 12, 40
		assumeValid, extended, skipWorktree = 0x8000, 0x4000, 0x4000
		typeMask, gitlink                   = 0o170000, 0o160000
	)
	word := func(offset int) int64 { return int64(binary.BigEndian.Uint32(data[offset:])) }
	if len(data) < header || word(4) != 2 && word(4) != 3 {
		return errIndex
	}
	count := word(8)
	data = data[header:]
	for range count {
		name := stat + idSize + 2
		if len(data) < name+2 {
			return errIndex
		}
		flags := binary.BigEndian.Uint16(data[name-2:])
		e := indexEntry{
			id: data[stat : stat+idSize], mode: word(24), ctime: word(0), ctimeNanos: word(4), mtime: word(8),
			submodule: word(24)&typeMask == gitlink, unwatched: flags&assumeValid != 0,
		}
		if flags&extended != 0 {
			e.unwatched = e.unwatched || binary.BigEndian.Uint16(data[name:])&skipWorktree != 0
			name += 2
		}
		length := bytes.IndexByte(data[name:], 0)
		size := (name + length + 8) &^ 7
		if length < 0 || size > len(data) {
			return errIndex
		}
		e.path = data[name : name+length]
		visit(e)
		data = data[size:]
	}
	return nil
}
