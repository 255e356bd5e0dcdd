package bus

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/drover-dev/drover/internal/link"
)

// logLines returns a logger and the lines that it has room to keep.
func logLines() (*slog.Logger, <-chan string) {
	lines := make(chan string, 1000)
	return slog.New(slog.NewTextHandler(writerFunc(func(b []byte) (int, error) {
		select {
		case lines <- string(b):
		default:
		}
		return len(b), nil
	}), nil)), lines
}

func awaitLine(t *testing.T, lines <-chan string, part string) {
	t.Helper()
	for {
		if strings.Contains(receive(t, lines), part) {
			return
		}
	}
}

func TestWrongTokenIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	hub := r.hub(link.Position{})
	o := r.options()
	log, lines := logLines()
	o.Token, o.Log = "wrong", log
	runner, err := NewRunner(o)
	r.must(err)
	defer runner.Close()
	awaitLine(t, lines, "401 Unauthorized")
	if runner.Connected() {
		t.Error("the runner is connected")
	}

	for name, dial := range map[string]func() (net.Conn, error){
		"the hub's leaf port": func() (net.Conn, error) { return net.Dial("tcp", hub.leafAddr) },
		"the hub's server":    hub.node.server.InProcessConn,
		"the runner's server": runner.store.node.server.InProcessConn,
	} {
		conn, err := dial()
		r.must(err)
		in := bufio.NewReader(conn)
		in.ReadString('\n')
		fmt.Fprintf(conn, `CONNECT {"name":"other","user":%q,"pass":"wrong"}`+"\r\n", leafUser)
		if answer, _ := io.ReadAll(in); !strings.Contains(string(answer), "Authorization Violation") {
			t.Errorf("%s answered a wrong token with %q", name, answer)
		}
		conn.Close()
	}
}

func TestEmptyTokenIsRefused(t *testing.T) {
	t.Parallel()
	_, hubErr := NewHub(HubOptions{})
	_, runnerErr := NewRunner(RunnerOptions{Dir: t.TempDir()})
	if !errors.Is(hubErr, errNoToken) || !errors.Is(runnerErr, errNoToken) {
		t.Errorf("got %v and %v", hubErr, runnerErr)
	}
}

const hubProcessVar = "BUS_TEST_HUB"

// hubProcess is a hub that prints its URL, then a line for each read, which it never answers. It ends with its stdin.
func hubProcess() {
	hub, err := NewHub(HubOptions{Token: token, Serve: func(ctx context.Context, _ link.Read, _ io.Writer) error {
		fmt.Println("serving")
		<-ctx.Done()
		return nil
	}})
	if err != nil {
		panic(err)
	}
	fmt.Println(httptest.NewServer(hub).URL)
	io.Copy(io.Discard, os.Stdin)
}

func TestHubIsKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	runner := r.runner()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = []string{hubProcessVar + "=1"}
	cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	r.must(cmd.Start())
	t.Cleanup(func() { cmd.Wait() })
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	r.url.Store(lines.Text())
	r.must(runner.AwaitHub(t.Context()))

	result := make(chan error, 1)
	go func() { result <- runner.Read(t.Context(), link.Read{}, io.Discard) }()
	lines.Scan()
	r.url.Store("")
	r.must(cmd.Process.Kill())
	if err := receive(t, result); !errors.Is(err, ErrAway) || runner.Connected() {
		t.Fatalf("the waiting read got %v; connected: %t", err, runner.Connected())
	}

	runner.Emit(numbered(0, ""))
	r.hub(link.Position{}).count(0, 1)
	r.must(runner.AwaitHub(t.Context()))
}
