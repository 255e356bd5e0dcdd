package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// screen is stdout or stderr. Whatever printf is given as an argument is made harmless, so that nothing from an agent,
// a file name or a title can steer the terminal or disguise a line.
type screen struct {
	w      io.Writer
	info   os.FileInfo // nil if unknown
	tty    *os.File    // nil unless it is a terminal
	ansi   bool        // the cursor can be moved
	colour bool
	failed error // the first failed write
}

func newScreen(file *os.File) *screen {
	s := &screen{w: file}
	s.info, _ = file.Stat()
	if term.IsTerminal(int(file.Fd())) {
		s.tty = file
		s.ansi = os.Getenv("TERM") != "dumb"
		s.colour = s.ansi && os.Getenv("NO_COLOR") == ""
	}
	return s
}

// paragraph is text whose line breaks and tabs printf keeps. Any other argument stays on one line.
type paragraph string

// styled is one line in a colour.
type styled struct{ code, text string }

func bold(text string) styled   { return styled{"1", text} }
func dim(text string) styled    { return styled{"2", text} }
func red(text string) styled    { return styled{"31", text} }
func green(text string) styled  { return styled{"32", text} }
func yellow(text string) styled { return styled{"33", text} }
func cyan(text string) styled   { return styled{"36", text} }
func plain(text string) styled  { return styled{"", text} }

func (s *screen) printf(format string, args ...any) { s.write(s.sprintf(format, args...)) }

func (s *screen) sprintf(format string, args ...any) string {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, int64, float64:
			safe[i] = arg
		case paragraph:
			safe[i] = harmless(strings.ReplaceAll(string(arg), "\r\n", "\n"), "\n\t")
		case styled:
			safe[i] = s.paint(arg.code, harmless(arg.text, ""))
		default:
			safe[i] = harmless(fmt.Sprint(arg), "")
		}
	}
	return fmt.Sprintf(format, safe...)
}

func (s *screen) paint(code, safe string) string {
	if !s.colour || code == "" || safe == "" {
		return safe
	}
	return "\x1b[" + code + "m" + safe + "\x1b[0m"
}

// write takes only what is already harmless.
func (s *screen) write(safe string) {
	if _, err := io.WriteString(s.w, safe); err != nil && s.failed == nil {
		s.failed = err
	}
}

// indented prints text with a margin on each line, so that none of it can pass for Drover's own words.
func (s *screen) indented(margin, text string) {
	for line := range strings.Lines(strings.TrimRight(text, "\r\n") + "\n") {
		s.printf("%s%s", dim(margin), paragraph(line))
	}
}

// table prints rows in columns.
func (s *screen) table(margin string, rows [][]styled) {
	widths := map[int]int{}
	width := func(cell styled) int { return utf8.RuneCountInString(harmless(cell.text, "")) }
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		line := margin
		for i, cell := range row {
			line += s.sprintf("%s", cell) + strings.Repeat(" ", widths[i]-width(cell)+2)
		}
		s.write(strings.TrimRight(line, " ") + "\n")
	}
}

func header(names ...string) []styled {
	row := make([]styled, len(names))
	for i, name := range names {
		row[i] = dim(name)
	}
	return row
}

// json prints one value on one line. What could steer a terminal is escaped, which leaves the value as it is.
func (s *screen) json(value any) error {
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	s.write(escape(raw.String(), "\n", func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return s.failed
}

// harmless spells out control characters and bidi controls, apart from those in keep.
func harmless(text, keep string) string {
	return escape(text, keep, func(r rune) string { return strings.Trim(fmt.Sprintf("%+q", r), "'") })
}

func escape(text, keep string, spell func(rune) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text { // a byte that is not UTF-8 comes out as U+FFFD
		if dangerous(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func dangerous(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
