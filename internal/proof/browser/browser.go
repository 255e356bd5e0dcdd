// Package browser drives a headless Chromium for a proof's screenshots. It needs only a few calls of the DevTools protocol,
// and makes them over a pipe, so the browser opens no port.
package browser

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/drover-dev/drover/internal/process"
)

// Variable can name the browser's program.
const Variable = "DROVER_BROWSER"

// Find returns the browser that was chosen, or else the first on the path.
func Find(chosen, path string) (string, error) {
	names := []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"}
	if chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if program, err := process.LookPath(name, path); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("found no %s; install Chromium or Chrome, or name it in %s", cmp.Or(chosen, "browser"), Variable)
}

// Browser is a running browser, for one caller at a time.
type Browser struct {
	process *process.Process
	profile string
	in, out *os.File
	replies *bufio.Reader
	calls   int
}

// Start starts a browser with an empty profile, which can reach only the loopback address.
func Start(keeper *process.Keeper, program, path string) (_ *Browser, err error) {
	b := &Browser{}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	// Not in the proof's own folder: the path of a socket in the profile must be short.
	if b.profile, err = os.MkdirTemp("", "drover-"); err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+b.profile, "--no-first-run",
		"--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-extensions", "--disable-dev-shm-usage", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--hide-scrollbars", "--force-color-profile=srgb", "--use-mock-keychain", "--password-store=basic", "--no-startup-window")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it refuses to start as root otherwise
	}
	cmd.Env = []string{"PATH=" + path, "HOME=" + b.profile, "TMPDIR=" + b.profile, "TZ=UTC"}
	cmd.ExtraFiles = make([]*os.File, 2)
	if cmd.ExtraFiles[0], b.in, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer cmd.ExtraFiles[0].Close()
	if b.out, cmd.ExtraFiles[1], err = os.Pipe(); err != nil {
		return nil, err
	}
	defer cmd.ExtraFiles[1].Close()
	b.replies = bufio.NewReader(b.out)
	b.process, err = keeper.Start(cmd)
	return b, err
}

// Close ends the browser.
func (b *Browser) Close() {
	if b.process != nil {
		b.process.Stop(0)
	}
	b.in.Close()
	b.out.Close()
	os.RemoveAll(b.profile)
}

// params are a call's, whose shape the protocol gives for each method.
type params map[string]any

// refusal is an error that the browser answered with, and so survived.
type refusal struct{ Message string }

func (r *refusal) Error() string { return r.Message }

func (b *Browser) call(ctx context.Context, session, method string, p params, result any) error {
	b.calls++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.calls, session, method, p})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = b.out.SetReadDeadline(time.Now()) })()
	_, err = b.in.Write(append(request, 0))
	for err == nil {
		var message []byte
		if message, err = b.replies.ReadBytes(0); err != nil {
			break
		}
		var reply struct {
			ID     int
			Result json.RawMessage
			Error  *refusal
		}
		switch err = json.Unmarshal(message[:len(message)-1], &reply); {
		case reply.ID != b.calls: // an event
		case reply.Error != nil:
			return reply.Error
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
	return cmp.Or(context.Cause(ctx), errors.New("the browser ended"))
}
