package cli

import (
	"fmt"
	"strings"

	"golang.org/x/term"
)

// progress is stderr while a thread is watched. Lines and streamed text scroll; on a terminal a footer stays below
// them, and is redrawn. Output waits in a buffer until flush, so a burst of events costs one write.
type progress struct {
	*screen
	pending strings.Builder
	midLine bool   // streamed text has left a line unfinished
	footer  string // as it is on the screen
	paused  bool   // a person is being asked, so output waits
	lines   int    // how many linef has printed
}

func newProgress(s *screen) *progress { return &progress{screen: s} }

// text prints streamed text.
func (p *progress) text(text string) {
	if text != "" {
		p.pending.WriteString(p.sprintf("%s", paragraph(text)))
		p.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (p *progress) endLine() {
	if p.midLine {
		p.text("\n")
	}
}

// linef prints whole lines.
func (p *progress) linef(format string, args ...any) {
	p.endLine()
	p.pending.WriteString(p.sprintf(format, args...))
	p.lines++
}

// flush writes what is pending, and then the footer, which has no room while a line is unfinished.
func (p *progress) flush(footer []string) {
	if p.paused {
		return
	}
	next := ""
	if p.ansi && !p.midLine && len(footer) > 0 {
		if _, height, err := term.GetSize(int(p.tty.Fd())); err == nil && height > 3 && len(footer) > height-2 {
			footer = append(footer[:height-3:height-3], fmt.Sprintf("and %d more", len(footer)-height+3))
		}
		// With wrapping off each line takes one row, whatever its width, so we know how far to go back up.
		next = "\x1b[?7l" + strings.Join(footer, "\n") + "\n\x1b[?7h"
	}
	if p.pending.Len() == 0 && next == p.footer {
		return
	}
	erase := ""
	if p.footer != "" {
		erase = fmt.Sprintf("\r\x1b[%dA\x1b[J", strings.Count(p.footer, "\n"))
	}
	p.write(erase + p.pending.String() + next)
	p.pending.Reset()
	p.footer = next
}

// close leaves the cursor at the start of an empty line.
func (p *progress) close() {
	p.endLine()
	p.flush(nil)
}
