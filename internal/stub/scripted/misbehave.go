package scripted

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
)

// misbehaveLocked does what a cue asks for ahead of its reply.
func (s *session) misbehaveLocked(c Cue) error {
	for _, line := range c.Emit {
		s.writeLocked([]byte(line))
	}
	if c.StderrBytes > 0 {
		_, _ = s.stderr.Write([]byte(filler(c.StderrBytes)))
	}
	if c.Stubborn {
		s.failLocked(s.startStubborn())
	}
	if c.CompactTo > 0 {
		s.compactLocked("auto", c.CompactTo)
	}
	s.gapGate = cmp.Or(c.GapGate, s.gapGate)
	if c.Limit == nil {
		return nil
	}
	if c.Limit.ErrorOnly {
		return &apiError{status: 429, text: fmt.Sprintf("Claude AI usage limit reached|%d", c.Limit.ResetsAt), final: true}
	}
	s.emitLocked(object{"type": "rate_limit_event", "rate_limit_info": object{"status": "rejected",
		"resetsAt": c.Limit.ResetsAt, "rateLimitType": "five_hour", "utilization": 1}})
	return &apiError{status: 429, text: "You've hit your limit", final: true}
}

// startStubborn leaves a child that outlives the agent, though not by more than ten minutes.
func (s *session) startStubborn() error {
	cmd := exec.Command("/bin/sh", "-c", `trap "" TERM HUP; echo; exec sleep 600`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil { // the trap is set
		return err
	}
	go func() { _ = cmd.Wait() }() // reaps it if it is killed first; the agent must not wait
	return s.note(Record{Child: cmd.Process.Pid})
}

// abandonRequest leaves an open question or approval behind, if the cue says so.
func (s *session) abandonRequest(ctx context.Context, t *turn, withdraw func()) {
	if t.cue.OnRequest == "" {
		return
	}
	if s.pass(ctx, t.cue.RequestGate); ctx.Err() != nil {
		return
	}
	switch t.cue.OnRequest {
	case "exit":
		s.exit(1)
	case "withdraw":
		withdraw()
	case "fail":
		t.cancel(errFailed)
	}
}

// inflate is a tool result's content, as large as the cue wants it.
func (c Cue) inflate(text string) any {
	text += filler(c.OutputBytes)
	if c.Images == 0 {
		return text
	}
	blocks := textBlocks(text)
	for i := range c.Images {
		// Each differs, so that storing them once saves nothing.
		image := append(fmt.Appendf(nil, "\x89PNG\r\n\x1a\n%d", i), bytes.Repeat([]byte{0}, 1<<20)...)
		blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": "image/png",
			"data": base64.StdEncoding.EncodeToString(image[:1<<20])}})
	}
	return blocks
}

func filler(size int) string {
	const line = "This line only takes up room, and so does each of the lines after it.\n"
	return strings.Repeat(line, size/len(line)+1)[:size]
}
