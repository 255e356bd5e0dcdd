package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/process"
)

const (
	// restartGrace is how long a command that lost its hub leaves others to start the next one.
	restartGrace = 2 * time.Second
	// startLimit leaves room for a migration of the store.
	startLimit = time.Minute
	// stopLimit is how long a hub has to stop before it is killed, which loses nothing.
	stopLimit = 10 * time.Second
)

// stopping is held for as long as `drover down` works, so that nobody starts a hub under its feet.
const stopping home.Role = "down"

var errDown = errors.New("the hub was stopped; the next command that needs it starts it again")

// connect returns a client of the hub, starting the hub if need be.
func (a *app) connect(ctx context.Context) (*api.Client, error) {
	if a.remote.URL != "" {
		return a.client(a.remote.URL)
	}
	address, err := a.ensureHub(ctx)
	if err != nil {
		return nil, err
	}
	client, err := a.client(address)
	if err == nil {
		client.Relocate = a.relocate
	}
	return client, err
}

// running returns a client that starts nothing and tries only once, or nil if no hub is running.
func (a *app) running() (*api.Client, error) {
	address := cmp.Or(a.remote.URL, a.home.Holder(home.Hub).URL)
	if address == "" {
		return nil, nil
	}
	client, err := a.client(address)
	if err == nil {
		client.Patience = 0
	}
	return client, err
}

func (a *app) client(address string) (*api.Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, usagef("DROVER_URL is %q; it must look like http://127.0.0.1:7733", address)
	}
	if err := refusePlain(u); err != nil && a.remote.URL != "" {
		return nil, err
	}
	// The home's token is for the home's hub, and is shown to no other.
	if a.remote.URL != "" && a.remote.Token == "" && strings.TrimRight(address, "/") != a.home.Holder(home.Hub).URL {
		return nil, usagef("DROVER_URL needs DROVER_TOKEN too; `drover token` prints it where that hub runs")
	}
	endpoint, err := a.endpoint(address)
	return api.NewClient(endpoint), err
}

// refusePlain keeps a token from crossing a network in the clear, unless that was asked for.
func refusePlain(u *url.URL) error {
	if u.Scheme == "http" && !config.Loopback(u.Hostname()) && os.Getenv("DROVER_ALLOW_PLAIN_HTTP") != "1" {
		return usagef("the token would cross the network to %s unencrypted; use https or an ssh tunnel, or set DROVER_ALLOW_PLAIN_HTTP=1", u.Host)
	}
	return nil
}

func (a *app) endpoint(address string) (endpoint api.Endpoint, err error) {
	endpoint = api.Endpoint{URL: address, Token: strings.TrimSpace(a.remote.Token)}
	if endpoint.Token == "" {
		endpoint.Token, err = a.home.Token()
	}
	return endpoint, err
}

// local refuses a command that acts on this machine's processes or files while another hub is meant.
func (a *app) local(command string) error {
	if a.remote.URL != "" {
		return usagef("%s acts on this machine's home, but DROVER_URL is set; unset it, or run this where that hub is", command)
	}
	return nil
}

// relocate finds the hub again after a lost connection. It starts one only if there may be work to go on with.
func (a *app) relocate(ctx context.Context) (api.Endpoint, error) {
	var hub home.Holder
	if _, err := poll(ctx, restartGrace, func() bool { hub = a.home.Holder(home.Hub); return hub.URL != "" }); err != nil {
		return api.Endpoint{}, err
	}
	if hub.URL == "" {
		alive := hub.PID != 0 || hub.Crashed || a.home.Holder(home.Runner).PID != 0
		if !alive || a.home.Holder(stopping).PID != 0 {
			return api.Endpoint{}, errDown
		}
		var err error
		if hub.URL, err = a.ensureHub(ctx); err != nil {
			return api.Endpoint{}, err
		}
	}
	return a.endpoint(hub.URL)
}

// ensureHub returns the address of the home's hub, starting one if there is none. Of several commands that do so at
// once, one's hub takes the lock, and the others' leave quietly.
func (a *app) ensureHub(ctx context.Context) (address string, err error) {
	if err := a.ownHub(); err != nil {
		return "", err
	}
	var started *hubStart
	defer func() { started.close() }()
	done, interrupted := poll(ctx, startLimit, func() bool {
		hub := a.home.Holder(home.Hub)
		switch address = hub.URL; {
		case address != "":
		case started != nil && started.over():
			err = started.failure()
			started.close()
			started = nil
		case started == nil && hub.PID == 0 && a.home.Holder(stopping).PID == 0:
			started, err = a.startHub()
		}
		return address != "" || err != nil
	})
	if !done {
		err = cmp.Or(interrupted, fmt.Errorf("the hub is not ready after %v; see %s", startLimit, a.home.Log(home.Hub)))
	}
	return address, err
}

// hubStart is a hub that this process has started. Until it is ready its stderr is a pipe, which works on a full disk.
type hubStart struct {
	cmd    *exec.Cmd
	exited <-chan struct{}
	stderr *os.File
}

func (a *app) startHub() (*hubStart, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer write.Close()
	cmd := exec.Command(self, "serve", "--detached")
	cmd.Dir, cmd.Stderr = "/", write
	cmd.Env = append(slices.DeleteFunc(slices.Clone(a.environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == home.ThreadVariable || name == "DROVER_URL" || name == "DROVER_TOKEN"
	}), "DROVER_HOME="+string(a.home))
	exited, err := process.Detach(cmd)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the hub: %w", err), read.Close())
	}
	return &hubStart{cmd, exited, read}, nil
}

func (h *hubStart) over() bool {
	select {
	case <-h.exited:
		return true
	default:
		return false
	}
}

// failure is what a hub that has exited said, or nil if it only found another one there.
func (h *hubStart) failure() error {
	if h.cmd.ProcessState.Success() {
		return nil
	}
	_ = h.stderr.SetReadDeadline(time.Now().Add(time.Second))
	said, _ := io.ReadAll(h.stderr)
	message := strings.TrimPrefix(strings.TrimSpace(string(said)), "drover: ")
	return fmt.Errorf("the hub cannot start: %s", cmp.Or(message, h.cmd.ProcessState.String()))
}

func (h *hubStart) close() {
	if h != nil {
		h.stderr.Close()
	}
}

// stopHub ends the hub, if there is one, and waits for it.
func (a *app) stopHub(ctx context.Context) error {
	pid := a.home.Holder(home.Hub).PID
	if pid <= 0 {
		return nil
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("cannot stop the hub (pid %d): %w", pid, err)
		}
		if gone, err := poll(ctx, stopLimit, func() bool { return a.home.Holder(home.Hub).PID != pid }); gone || err != nil {
			return err
		}
	}
	return fmt.Errorf("the hub (pid %d) does not stop, even when killed", pid)
}

// poll waits up to limit for done. Locks announce nothing, so there is no event to wait on.
func poll(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	for start := time.Now(); !done(); {
		waited := time.Since(start)
		if waited > limit {
			return false, nil
		}
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-time.After(time.Millisecond + min(waited/50, 50*time.Millisecond)):
		}
	}
	return true, nil
}
