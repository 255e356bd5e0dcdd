// Package scripted stands in for the Claude Code CLI on stream-json. Like the
// real one it asks a model what to do and really runs the tools, but it starts
// in milliseconds and misbehaves on cue.
package scripted

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
)

// Version is that of the CLI whose behaviour this one follows.
const Version = "2.1.358"

// Serve starts a stub model for a script file.
type Serve func(path string) (url string, stop func() error, err error)

type options struct {
	// The real CLI's.
	model, effort, mode, settings, mcpConfig string
	sessionID, resume, resumeAt              string
	allowedTools                             []string
	version, fork, ephemeral                 bool
	partial, replay                          bool

	// The scripted agent's own.
	script, record, stateDir, startGate string
	startDelay                          time.Duration
	signedOut, forget, ignoreTerm       bool

	url     string
	retries int
}

func parseOptions(args []string, stderr io.Writer) (options, error) {
	o := options{url: os.Getenv("ANTHROPIC_BASE_URL"), retries: 2}
	if n, err := strconv.Atoi(os.Getenv("CLAUDE_CODE_MAX_RETRIES")); err == nil {
		o.retries = n
	}
	f := pflag.NewFlagSet("stub agent", pflag.ContinueOnError)
	f.SetOutput(stderr)
	f.ParseErrorsAllowlist.UnknownFlags = true
	f.StringVar(&o.model, "model", os.Getenv("ANTHROPIC_MODEL"), "")
	f.StringVar(&o.effort, "effort", "", "")
	f.StringVar(&o.mode, "permission-mode", "default", "")
	f.StringVar(&o.settings, "settings", "", "")
	f.StringVar(&o.mcpConfig, "mcp-config", "", "")
	f.StringVar(&o.sessionID, "session-id", "", "")
	f.StringVar(&o.resume, "resume", "", "")
	f.StringVar(&o.resumeAt, "resume-session-at", "", "")
	f.StringSliceVar(&o.allowedTools, "allowedTools", nil, "")
	f.BoolVarP(&o.version, "version", "v", false, "")
	f.BoolVar(&o.fork, "fork-session", false, "")
	f.BoolVar(&o.ephemeral, "no-session-persistence", false, "")
	f.BoolVar(&o.partial, "include-partial-messages", false, "")
	f.BoolVar(&o.replay, "replay-user-messages", false, "")
	f.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	f.StringVar(&o.script, "script", "", "play this script, instead of asking the stub model at ANTHROPIC_BASE_URL")
	f.StringVar(&o.record, "record", "", "append this process's arguments, input and children to a file")
	f.StringVar(&o.stateDir, "state-dir", "", "keep conversations here (default: drover-stub in the user's cache folder)")
	f.StringVar(&o.startGate, "start-gate", "", "read nothing until this gate is open")
	f.DurationVar(&o.startDelay, "start-delay", 0, "read nothing for this long")
	f.BoolVar(&o.signedOut, "signed-out", false, "have no account, and fail every turn")
	f.BoolVar(&o.forget, "forget", false, "find no conversation to resume")
	f.BoolVar(&o.ignoreTerm, "ignore-stop", false, "ignore SIGTERM, end_session and the end of input")
	err := f.Parse(args)
	return o, err
}

// Run is the agent's main function.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer, serve Serve) int {
	o, err := parseOptions(args, stderr)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return 0
	case err != nil:
	case o.version:
		fmt.Fprintln(stdout, Version, "(Claude Code)")
		return 0
	case o.script != "":
		var stop func() error
		if o.url, stop, err = serve(o.script); err == nil {
			defer func() { _ = stop() }()
		}
	case o.url == "":
		err = errors.New("the scripted agent has no script; pass --script FILE, or set ANTHROPIC_BASE_URL to a stub model")
	}
	code := 1
	if err == nil {
		code, err = run(o, args, stdin, stdout, stderr)
	}
	if err != nil {
		fmt.Fprintln(stderr, "Error:", err)
	}
	return code
}

func run(o options, args []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return 1, err
	}
	s := &session{options: o, cwd: cwd, stdout: stdout, stderr: stderr, state: "idle",
		kicks: make(chan struct{}, 1), asked: map[string]chan gjson.Result{}, servers: map[string]mcpServer{},
		spent: spending{}, unreported: spending{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	defer s.cancel()
	s.id = cmp.Or(o.sessionID, uuid.NewString())
	if o.resume != "" && !o.fork {
		s.id = o.resume
	}
	s.model = resolveModel(o.model)
	s.applySettings(gjson.Parse(o.settings))
	if err := errors.Join(s.note(Record{Args: args, Cwd: cwd}), s.readMCPConfig()); err != nil {
		return 1, err
	}

	terms := make(chan os.Signal, 1)
	signal.Notify(terms, syscall.SIGTERM)
	defer signal.Stop(terms)
	if err := s.openHistory(); err != nil {
		return 1, err
	}
	s.work.Go(func() {
		select {
		case <-terms:
			if !o.ignoreTerm {
				s.exit(143)
			}
		case <-s.ctx.Done():
		}
	})
	s.pass(s.ctx, o.startGate)
	sleep(s.ctx, o.startDelay)
	go s.read(stdin) // a read cannot be cancelled, so this one ends with the process
	s.loop()
	s.work.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.history) > 0 {
		s.saveLocked(entry{Spent: s.spent})
	}
	return s.exitCode, s.failure
}

func (s *session) read(stdin io.Reader) {
	lines := bufio.NewReader(stdin)
	for {
		line, err := lines.ReadBytes('\n')
		s.mu.Lock()
		switch line = bytes.TrimSpace(line); {
		case len(line) == 0 || s.ctx.Err() != nil:
		case !json.Valid(line):
			s.failLocked(fmt.Errorf("a line of input is not JSON: %.100q", line))
		default:
			s.failLocked(s.note(Record{Frame: line}))
			s.receiveLocked(gjson.ParseBytes(line))
		}
		s.inputEnded = err != nil && !s.ignoreTerm
		s.mu.Unlock()
		if err != nil {
			s.kick()
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Record is a line of the --record file: a start, a frame received or a child started.
type Record struct {
	PID   int             `json:"pid"`
	Args  []string        `json:"args,omitempty"`
	Cwd   string          `json:"cwd,omitempty"` // set at a start, and only then
	Frame json.RawMessage `json:"frame,omitempty"`
	Child int             `json:"child,omitempty"`
}

func (s *session) note(r Record) error {
	if s.record == "" {
		return nil
	}
	r.PID = os.Getpid()
	return writeLines(s.record, os.O_APPEND, r)
}

// writeLines writes JSON lines in one call, so that several processes can append to a file.
func writeLines[T any](path string, mode int, values ...T) error {
	var lines bytes.Buffer
	for _, v := range values {
		if err := json.NewEncoder(&lines).Encode(v); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(lines.Bytes())
	return errors.Join(err, f.Close())
}
