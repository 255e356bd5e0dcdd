// Package tunnel makes a local port reachable from elsewhere, through another tool's own program.
package tunnel

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/drover-dev/drover/internal/process"
)

// Kind is one way to make a tunnel.
type Kind struct {
	program string
	args    func(local string) []string
	// address finds the tunnel's address in a line of the program's output.
	address func(line string) string
}

var (
	sshTarget         = regexp.MustCompile(`^ssh:(\w[\w.@-]*)(?::(\d+))?$`)
	tailscaleAddress  = regexp.MustCompile(`^https://[\w.-]+(:\d+)?`)
	cloudflareAddress = regexp.MustCompile(`https://\w+(-\w+)+\.trycloudflare\.com`) // not api.trycloudflare.com, which errors name
)

// Parse reads the value of the config's tunnel.
func Parse(spec string) (Kind, error) {
	switch spec {
	case "tailscale":
		// In the foreground it serves only for as long as it runs, and only to the user's own tailnet.
		return Kind{program: "tailscale", address: tailscaleAddress.FindString, args: func(local string) []string {
			return []string{"serve", "http://" + local}
		}}, nil
	case "cloudflare":
		return Kind{program: "cloudflared", address: cloudflareAddress.FindString, args: func(local string) []string {
			return []string{"tunnel", "--no-autoupdate", "--url", "http://" + local}
		}}, nil
	}
	if match := sshTarget.FindStringSubmatch(spec); match != nil {
		if port, err := strconv.ParseUint(cmp.Or(match[2], "7733"), 10, 16); err == nil && port > 0 {
			return ssh(match[1], fmt.Sprint("127.0.0.1:", port)), nil
		}
	}
	return Kind{}, fmt.Errorf("tunnel must be tailscale, cloudflare, ssh:HOST or ssh:HOST:PORT, not %.60q", spec)
}

func ssh(host, remote string) Kind {
	return Kind{
		program: "ssh",
		args: func(local string) []string {
			// Only -v tells that the port is open. A shared connection would keep it open after this program has gone.
			return []string{
				"-v", "-N", "-o", "BatchMode=yes", "-o", "ExitOnForwardFailure=yes", "-o", "ControlPath=none",
				"-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=30", "-R", remote + ":" + local, "--", host,
			}
		},
		address: func(line string) string {
			if strings.Contains(line, "remote forward success for: listen "+remote+",") {
				return "http://" + remote
			}
			return ""
		},
	}
}

// State is how a tunnel stands. With neither field set, it is starting.
type State struct {
	URL string
	// Problem says why there is no URL. The program may still be running, as when it waits for a login.
	Problem string
}

// patience is how long a program may take over the address before what it has said counts as a problem.
const patience = 20 * time.Second

// Keep runs the tunnel to a local host and port, and again whenever it ends, until the context does. It finds the program
// on the given PATH, and reports each change.
func (k Kind) Keep(ctx context.Context, keeper *process.Keeper, path, local string, report func(State)) {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		began := time.Now()
		report(State{Problem: k.run(ctx, keeper, path, local, report).Error()})
		if time.Since(began) > time.Minute {
			pause = time.Second
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (k Kind) run(ctx context.Context, keeper *process.Keeper, path, local string, report func(State)) error {
	program, err := process.LookPath(k.program, path)
	if err != nil {
		return fmt.Errorf("the tunnel needs %s; install it: %w", k.program, err)
	}
	output, write, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command(program, k.args(local)...)
	cmd.Stdout, cmd.Stderr = write, write
	running, err := keeper.Start(cmd)
	write.Close()
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", k.program, err)
	}
	defer context.AfterFunc(ctx, func() { running.Stop(time.Second) })()

	var said []string
	up := false
	_ = output.SetReadDeadline(time.Now().Add(patience))
	for lines := bufio.NewReader(output); ; {
		raw, err := lines.ReadString('\n')
		line := strings.TrimSpace(raw)
		if address := k.address(line); address != "" && !up {
			up, said = true, nil
			_ = output.SetReadDeadline(time.Time{})
			report(State{URL: address})
		} else if line != "" && !strings.HasPrefix(line, "debug1:") && !strings.HasPrefix(line, "OpenSSH_") {
			said = append(said[max(0, len(said)-2):], fmt.Sprintf("%.300s", line))
		}
		if os.IsTimeout(err) {
			_ = output.SetReadDeadline(time.Time{})
			report(State{Problem: fmt.Sprintf("%s has given no address after %v: %s", k.program, patience, strings.Join(said, " "))})
		} else if err != nil {
			break
		}
	}
	<-running.Done()
	return fmt.Errorf("%s has ended (%s): %s", k.program, cmd.ProcessState, strings.Join(said, " "))
}
