package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// minPage is the least limit of a page, and the piece in which a longer line is cut.
const minPage = 1 << 10

// Position is a place in a diff. Its zero value is the start.
type Position struct {
	File   int `json:"file"`   // an index into what Changes returns
	Offset int `json:"offset"` // bytes into that file's patch
}

// FilePatch is one file's patch, or a piece of it.
type FilePatch struct {
	Position
	Path  string `json:"path"`
	Patch string `json:"patch"`
}

// Page is a part of a diff to show. A binary file's patch only says that it differs.
type Page struct {
	Files []FilePatch `json:"files"`
	Next  *Position   `json:"next,omitempty"` // where the next page starts; nil on the last
}

// DiffPage returns the diff of the spans from a position on, with at most limit bytes of patches (1 KiB if limit is
// less). A page ends between files, unless its first file fills it: then it ends between lines, or between characters
// in a line over 1 KiB. Git is stopped when the page is full, so a huge diff costs this process no more memory.
func DiffPage(ctx context.Context, top string, spans []Span, from Position, limit int) (Page, error) {
	whole, files, err := at(top).filesOf(ctx, spans)
	if err != nil {
		return Page{}, err
	}
	return at(top).page(ctx, whole, files, from, limit)
}

// FileDiff is DiffPage for one file, named as Changes names it, from offset bytes into its patch.
func FileDiff(ctx context.Context, top string, spans []Span, path string, offset, limit int) (Page, error) {
	whole, files, err := at(top).filesOf(ctx, spans)
	if err != nil {
		return Page{}, err
	}
	i := slices.IndexFunc(files, func(c change) bool { return c.path == path })
	if i < 0 { // JSON cannot carry a name that is not UTF-8
		i = slices.IndexFunc(files, func(c change) bool { return string([]rune(c.path)) == path })
	}
	if i < 0 {
		return Page{}, fmt.Errorf("%q is not among the changed files", path)
	}
	return at(top).page(ctx, whole, files[:i+1], Position{i, offset}, limit)
}

func (g program) filesOf(ctx context.Context, spans []Span) (Span, []change, error) {
	whole, err := g.join(ctx, spans)
	if err != nil || whole.Before == whole.After {
		return whole, nil, err
	}
	var out strings.Builder
	if err := g.diff(ctx, whole, &out, "-z", "--raw"); err != nil {
		return whole, nil, err
	}
	files, _ := parseRaw(records(out.String()))
	return whole, files, nil
}

// page goes no further than the last of files.
func (g program) page(ctx context.Context, whole Span, files []change, from Position, limit int) (Page, error) {
	page := Page{Files: []FilePatch{}}
	if from.File < 0 || from.Offset < 0 {
		return page, errors.New("a position in a diff cannot be negative")
	}
	if from.File >= len(files) {
		return page, nil
	}
	err := g.withEnv(noIndex).read(ctx, "", diffArgs(whole, "--patch", "--skip-to="+files[from.File].path), func(patch io.Reader) error {
		room, now := max(limit, minPage), Position{File: from.File - 1}
		var text []byte
		flush := func() {
			if len(text) > 0 {
				page.Files = append(page.Files, FilePatch{Position{now.File, now.Offset - len(text)}, files[now.File].path, string(text)})
				text = nil
			}
		}
		err := splitPatch(patch, func(piece []byte, newFile bool) bool {
			if newFile {
				flush()
				if now = (Position{File: now.File + 1}); now.File == len(files) {
					return false
				}
			}
			if now.File > from.File || now.Offset >= from.Offset {
				if room -= len(piece); room < 0 {
					if len(page.Files) > 0 {
						now.Offset, text = 0, nil
					}
					page.Next = new(now)
					return false
				}
				text = append(text, piece...)
			}
			now.Offset += len(piece)
			return true
		})
		flush()
		return err
	})
	return page, err
}

// splitPatch visits a patch's lines, the long ones in pieces, until visit returns false.
func splitPatch(patch io.Reader, visit func(piece []byte, newFile bool) bool) error {
	const longestHeader = 64 << 10 // two paths, each byte quoted
	reader := bufio.NewReaderSize(patch, longestHeader)
	var header string
	for lineStart := true; ; {
		window, err := reader.Peek(minPage + 1)
		if len(window) == 0 {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		newFile := false
		if lineStart && bytes.HasPrefix(window, []byte("diff --git ")) {
			if bytes.IndexByte(window, '\n') < 0 {
				window, _ = reader.Peek(longestHeader)
			}
			// A file that becomes a symlink has the same header twice.
			line, _, _ := bytes.Cut(window, []byte("\n"))
			newFile, header = string(line) != header, string(line)
		}
		size := min(len(window), minPage)
		if end := bytes.IndexByte(window[:size], '\n'); end >= 0 {
			size = end + 1
		} else {
			for size < len(window) && size > minPage-utf8.UTFMax && !utf8.RuneStart(window[size]) {
				size--
			}
		}
		if lineStart = window[size-1] == '\n'; !visit(window[:size], newFile) {
			return nil
		}
		_, _ = reader.Discard(size)
	}
}

// read hands git's output to use, and stops git if use returns before the end. A failure of git is the reader's error.
func (g program) read(ctx context.Context, input string, args []string, use func(io.Reader) error) error {
	ctx, stop := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() { writer.CloseWithError(g.stream(ctx, input, writer, args...)) })
	err := use(reader)
	stop()
	reader.Close()
	running.Wait()
	return err
}
