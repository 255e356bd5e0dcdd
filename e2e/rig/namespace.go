package rig

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drover-dev/drover/internal/testkit"
)

const (
	// NamespacesVariable asks for machines in network namespaces. That takes Linux, root, iproute2 and nftables.
	NamespacesVariable = "DROVER_TEST_NAMESPACES"
	inside             = "inside"
)

func inNamespaces() bool { return os.Getenv(NamespacesVariable) == inside }

// Namespaces is a TestMain. If they are asked for, it runs the tests in a network namespace of their own, which the hub
// shares, so that nothing of the real network is changed or can be reached.
func Namespaces(m *testing.M) {
	if os.Getenv(NamespacesVariable) == "" || inNamespaces() {
		os.Exit(m.Run())
	}
	cmd := exec.Command("unshare", append([]string{"--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}, os.Args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), NamespacesVariable+"="+inside), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "the tests in namespaces:", err)
		os.Exit(1)
	}
}

// namespace is a machine's network, with one cable to the test's. It has no name, so it goes with its last process.
type namespace struct {
	t       testing.TB
	pid     string
	gateway string // the test's end of the cable
}

var namespaces atomic.Int32

func newNamespace(t testing.TB) *namespace {
	holder := exec.Command("unshare", "--net", "sh", "-c", "echo; read never")
	in, _ := holder.StdinPipe()
	out, _ := holder.StdoutPipe()
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close(); _ = holder.Wait() })
	if _, err := io.ReadFull(out, make([]byte, 1)); err != nil {
		t.Fatal("cannot make a network namespace: ", err)
	}
	n := namespaces.Add(1)
	space := &namespace{t: t, pid: fmt.Sprint(holder.Process.Pid), gateway: fmt.Sprintf("10.77.%d.1", n)}
	space.shell(fmt.Sprintf(`
		ip link add cable%[1]d type veth peer name eth0 netns %[2]s
		ip address add 10.77.%[1]d.1/24 dev cable%[1]d
		ip link set cable%[1]d up
		nsenter --target %[2]s --net sh -ec 'ip link set lo up; ip address add 10.77.%[1]d.2/24 dev eth0; ip link set eth0 up'`, n, space.pid))
	return space
}

func (n *namespace) shell(script string) {
	n.t.Helper()
	if said, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		n.t.Fatalf("%s\n%v: %s", script, err, said)
	}
}

// wrap returns a program that runs another in the namespace.
func (n *namespace) wrap(program string) string {
	path := filepath.Join(testkit.Dir(n.t), "drover")
	// A child writes it, since a file that this process has open for writing cannot be run by a parallel test's fork.
	n.shell(fmt.Sprintf(`printf '#!/bin/sh\nexec %%s --target %s --net %q "$@"\n' "$(command -v nsenter)" > %[3]q; chmod +x %[3]q`, n.pid, program, path))
	return path
}

// drop has the packets to and from the port of a URL lost on the cable, or no longer.
func (n *namespace) drop(url string, on bool) {
	port := url[strings.LastIndexByte(url, ':')+1:]
	if !on {
		n.shell("nft delete table ip cut" + port + "; nsenter --target " + n.pid + " --net nft flush ruleset")
		return
	}
	n.shell(fmt.Sprintf(`nft 'table ip cut%[1]s { chain in { type filter hook input priority 0; ip daddr %[2]s tcp dport %[1]s drop; }; }'
		nsenter --target %[3]s --net nft 'table ip cut { chain in { type filter hook input priority 0; tcp sport %[1]s drop; }; }'`, port, n.gateway, n.pid))
}
