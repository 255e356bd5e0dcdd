package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

// messageFlags are the flags that run and send share.
type messageFlags struct {
	cmd                *cobra.Command
	agent, model, mode string
	options, attach    []string
	budget             budgetFlag
	unattended, detach bool
	prove              bool
	timeout            time.Duration
}

const waitingHelp = `Progress goes to stderr and the answer to stdout. Exit codes:
  0  the last run completed
  1  it failed, was interrupted or was refused; with --prove, also if it is not proven
  2  wrong call
  3  a request is open and there is no terminal to ask on; see "drover answer"`

func (a *app) messageFlags(cmd *cobra.Command) *messageFlags {
	m := &messageFlags{cmd: cmd}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&m.agent, "agent", "", "the agent, by its `NAME` in \"drover agents\"")
	flags.StringVar(&m.model, "model", "", "the `MODEL`; empty goes back to the agent's default")
	flags.StringArrayVar(&m.options, "option", nil, "a model option as `ID=VALUE`; ID= clears it (repeats)")
	flags.StringVar(&m.mode, "mode", "", "the `MODE`: plan (reads only), ask, edits (commands ask) or full")
	flags.StringArrayVar(&m.attach, "attach", nil, "send a `FILE` with the message (repeats)")
	flags.Var(&m.budget, "budget", budgetHelp)
	flags.BoolVar(&m.prove, "prove", false, "it is done only once a proof of its change is sufficient")
	flags.BoolVar(&m.unattended, "unattended", false, "deny what would ask, and go on")
	flags.BoolVar(&m.detach, "detach", false, "print the thread's id and return at once")
	flags.DurationVar(&m.timeout, "timeout", 0, "stop the thread after this `TIME`, such as 90s or 20m")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.Contains(err.Error(), "shorthand") {
			return fmt.Errorf("%w\nPut -- before a PROMPT that starts with a dash", err)
		}
		return err
	})
	completeFlag(cmd, "agent", a.completeAgents)
	completeFlag(cmd, "model", a.completeModels)
	completeFlag(cmd, "mode", completeWords("plan\treads only", "ask\tedits and commands ask", "edits\tcommands ask", "full\tnothing asks"))
	return m
}

// message checks the flags and reads the prompt, so that a wrong call is refused before anything starts.
func (m *messageFlags) message(ctx context.Context, prompt string, stdin *os.File) (message api.NewMessage, err error) {
	message.Choice = api.Choice{Agent: m.agent, Mode: api.Mode(m.mode), Options: map[string]string{}}
	message.Budget = m.budget.value
	if m.cmd.Flags().Changed("model") {
		message.Model = &m.model
	}
	if m.cmd.Flags().Changed("unattended") {
		message.Unattended = &m.unattended
	}
	if m.cmd.Flags().Changed("prove") {
		message.Prove = &m.prove
	}
	for _, option := range m.options {
		id, value, ok := strings.Cut(option, "=")
		if !ok || id == "" {
			return message, usagef("--option %s is not ID=VALUE; `drover agents` lists each model's options", option)
		}
		message.Options[id] = value
	}
	switch {
	case m.mode != "" && !slices.Contains(api.Modes, message.Mode):
		return message, usagef("there is no mode %q; choose plan, ask, edits or full", m.mode)
	case m.timeout < 0:
		return message, usagef("--timeout cannot be negative")
	case m.timeout > 0 && m.detach:
		return message, usagef("--timeout needs this command to keep waiting, so it cannot go with --detach; --budget can")
	case len(m.attach) > api.MaxAttachments:
		return message, usagef("a message takes at most %d attachments, and this has %d", api.MaxAttachments, len(m.attach))
	}
	if message.Text, err = readText(ctx, prompt, stdin); err != nil {
		return message, err
	}
	if strings.TrimSpace(message.Text) == "" && len(m.attach) == 0 {
		return message, usagef("the prompt is empty")
	}
	return message, nil
}

// readText returns an argument, or stdin if the argument is "-".
func readText(ctx context.Context, text string, stdin *os.File) (string, error) {
	if text == "-" {
		raw, err := io.ReadAll(io.LimitReader(input{ctx, stdin}, api.MaxPromptBytes+1))
		if err != nil {
			return "", err
		}
		text = string(raw)
	}
	switch {
	case len(text) > api.MaxPromptBytes:
		return "", usagef("the prompt is over the limit of %d MiB; send long text with --attach", api.MaxPromptBytes>>20)
	case !utf8.ValidString(text):
		return "", usagef("the prompt is not UTF-8 text; convert it, or send it with --attach")
	}
	return strings.TrimPrefix(text, "\ufeff"), nil
}

// upload stores the attachments, one at a time.
func (m *messageFlags) upload(ctx context.Context, hub *api.Client) (attachments []api.Attachment, err error) {
	for _, path := range m.attach {
		body, err := readAttachment(path)
		if err != nil {
			return nil, usagef("cannot attach %s: %w", path, err)
		}
		blob, err := hub.PutBlob(ctx, body)
		if err != nil {
			return nil, err
		}
		attachments = append(attachments, api.Attachment{Name: filepath.Base(path), Blob: blob.ID})
	}
	return attachments, nil
}

func readAttachment(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	body, err := io.ReadAll(io.LimitReader(file, api.MaxAttachmentBytes+1))
	if len(body) > api.MaxAttachmentBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", api.MaxAttachmentBytes>>20)
	}
	return body, errors.Unwrap(err)
}

// sending returns a context that outlives ctx by a moment. After Ctrl-C in mid-call we then still learn which thread
// to stop.
func sending(ctx context.Context) (context.Context, func()) {
	late, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, func() { cancel(context.Cause(ctx)) }) })
	return late, func() { stop(); cancel(nil) }
}

const budgetHelp = "pause the thread and its children at this `AMOUNT`: 500k (tokens), 5usd, or none"

// budgetFlag is --budget. Given twice, it sets both tokens and dollars.
type budgetFlag struct{ value *api.Budget }

func (*budgetFlag) Type() string   { return "budget" }
func (*budgetFlag) String() string { return "" }

func (b *budgetFlag) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	if b.value == nil || text == "none" {
		b.value = &api.Budget{}
	}
	if text == "none" {
		return nil
	}
	number, dollars := strings.CutSuffix(text, "usd")
	if !dollars {
		number, dollars = strings.CutPrefix(text, "$")
	}
	if !dollars {
		number = strings.NewReplacer("k", "e3", "m", "e6").Replace(number)
	}
	amount, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch {
	case err != nil || !(amount > 0 && amount < 1e15) || !dollars && amount != math.Trunc(amount):
		return errors.New("give tokens (200000, 500k, 2m), dollars (5usd, '$2.50') or none")
	case dollars:
		b.value.CostUSD = amount
	default:
		b.value.Tokens = int64(amount)
	}
	return nil
}
