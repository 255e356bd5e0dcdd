package remote_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/process"
	"github.com/drover-dev/drover/internal/testkit"
)

func installed(r *rig.Rig, name string) string {
	path, err := process.LookPath(name, os.Getenv("PATH")+":/usr/sbin")
	if err != nil {
		r.T.Fatalf("%v; tools/install-test-tools installs it", err)
	}
	return path
}

// sshd serves each connection to a loopback port with the real sshd, which lets only a throwaway key forward a port.
// The user's ssh then knows it as the host "far".
func sshd(r *rig.Rig) {
	dir, server := r.T.TempDir(), installed(r, "sshd")
	for _, name := range []string{"host", "user"} {
		r.Must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, name)).Run())
	}
	if os.Getuid() == 0 {
		_ = os.MkdirAll("/run/sshd", 0o755) // Debian's sshd needs it then, and only its service makes it
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	r.Must(err)
	hostKey, err := os.ReadFile(filepath.Join(dir, "host.pub"))
	r.Must(err)
	testkit.WriteFiles(r.T, dir, map[string]string{
		"known": "far " + string(hostKey),
		"sshd_config": fmt.Sprintf("HostKey %s/host\nAuthorizedKeysFile %[1]s/user.pub\nAuthenticationMethods publickey\nStrictModes no\nUsePAM no\n"+
			"MaxSessions 0\nAllowTcpForwarding remote\nKexAlgorithms curve25519-sha256\n", dir),
		"ssh_config": fmt.Sprintf("Host far\nHostName 127.0.0.1\nPort %d\nHostKeyAlias far\nIdentityFile %s/user\nIdentitiesOnly yes\nIdentityAgent none\n"+
			"UserKnownHostsFile %[2]s/known\nGlobalKnownHostsFile /dev/null\n", listener.Addr().(*net.TCPAddr).Port, dir),
	})
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			socket, _ := conn.File()
			conn.Close()
			cmd := exec.Command(server, "-i", "-e", "-f", filepath.Join(dir, "sshd_config"))
			cmd.Stdin, cmd.Stdout = socket, socket
			cmd.Start()
			socket.Close()
			serving.Go(func() { cmd.Wait() })
		}
	})
	r.T.Cleanup(func() {
		r.Try("down")
		listener.Close()
		serving.Wait()
	})
	// ssh looks for its config in the real home, whatever HOME says.
	fake(r, "ssh", fmt.Sprintf(`echo $$ >"$HOME/pid"; exec %s -F %s/ssh_config "$@"`, installed(r, "ssh"), dir))
}

func tunnelPID(r *rig.Rig) int {
	pid, _ := strconv.Atoi(noted(r, "pid"))
	if pid <= 1 {
		r.T.Fatal("no tunnel has started")
	}
	return pid
}

func TestThroughSSH(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fine)
	sshd(r)
	_, taken, _ := net.SplitHostPort(strings.TrimPrefix(r.Model.URL, "http://"))
	r.Fails(1, []string{"up", "--tunnel", "ssh:far:" + taken}, "forwarding failed")

	far := freeAddress(r)
	_, port, _ := net.SplitHostPort(far)
	b := newBrowser(r, &http.Transport{DisableKeepAlives: true}).follow(r.Do("pair", "--tunnel", "ssh:far:"+port))
	rig.Equal(t, "the link's address", b.origin, "http://"+far)
	b.works()

	// The next hub ends the tunnel of one that was killed, and makes its own.
	old := tunnelPID(r)
	r.Crash()
	r.Until("the tunnel is back", func() bool { me, _ := r.API().Me(r.Ctx()); return me.PublicURL != "" })
	rig.Equal(t, "the old ssh is alive", rig.Alive(old), false)
	b.works()

	r.Do("up", "--tunnel", "off")
	rig.Equal(t, "ssh is alive", rig.Alive(tunnelPID(r)), false)
}

// certificate writes cert.pem and key.pem for some names, and returns a transport that trusts only that, and takes
// every name for the given loopback address.
func certificate(r *rig.Rig, dir string, names ...string) func(address string) *http.Transport {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: names, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	r.Must(err)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	testkit.WriteFiles(r.T, dir, map[string]string{"cert.pem": string(cert), "key.pem": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	return func(address string) *http.Transport {
		dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", address) }
		return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DialContext: dial, DisableKeepAlives: true}
	}
}

// nginx runs the server block of the docs.
func nginx(r *rig.Rig, dir, listen string) {
	page, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "remote.md"))
	r.Must(err)
	block := strings.NewReplacer("443", listen, "/etc/ssl/drover", dir, "http://127.0.0.1:7733", r.Drover.Holder(home.Hub).URL).
		Replace(regexp.MustCompile("(?s)```nginx\n(.*?)```").FindStringSubmatch(string(page))[1])
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		block += kind + "_temp_path temp;\n"
	}
	testkit.WriteFiles(r.T, dir, map[string]string{"nginx.conf": "daemon off; master_process off; pid pid; events {} http { access_log off; " + block + "}"})
	cmd := exec.Command(installed(r, "nginx"), "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	cmd.Stderr = r.T.Output()
	r.Must(cmd.Start())
	r.T.Cleanup(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
	r.Until("nginx listens", func() bool { _, err := os.Stat(filepath.Join(dir, "pid")); return err == nil })
}

func TestOverHTTPSDirectlyAndThroughNginx(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fine)
	dir, direct := t.TempDir(), freeAddress(r)
	certificate(r, dir, "expired.test")
	r.Set("url: https://drover.example.com", fmt.Sprintf("tls: {listen: %q, cert: %s/cert.pem, key: %[2]s/key.pem}", direct, dir))
	r.API()
	to, proxied := certificate(r, dir, "drover.example.com", "other.test"), freeAddress(r) // a renewal
	nginx(r, dir, proxied)

	for _, address := range []string{direct, proxied} {
		paired := r.Try("pair")
		rig.Contains(t, paired.Stderr, "▀")
		b := newBrowser(r, to(address)).follow(paired.Stdout)
		cookies := b.client.Jar.Cookies(&url.URL{Scheme: "https", Host: "drover.example.com"})
		rig.Equal(t, "the sign-in", []any{b.origin, b.key, cookies[0].Name[:7]}, []any{"https://drover.example.com", "", "__Host-"})
		b.works()
		b.expect(403, "GET", "/me", nil, "Origin", "https://drover.example.com:8443")
		b.expect(403, "GET", "/me", nil, "Origin", "", "Sec-Fetch-Site", "same-site")
		b.origin = "https://other.test"
		rig.Contains(t, b.expect(403, "GET", "/me", nil), "`hosts`")
	}
}

func TestThroughFakesOfTailscaleAndCloudflared(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fine)
	// Both are faked from the start, so that the real ones are never found.
	const running = "; exec sleep 600"
	fake(r, "tailscale", `echo 'Access denied: serve config denied' >&2; exit 1`)
	fake(r, "cloudflared", `echo "$@" >"$HOME/args"; echo $$ >"$HOME/pid"; echo 'ERR Post "https://api.trycloudflare.com/tunnel": retrying' >&2
echo 'INF |  https://one-two-three.trycloudflare.com  |' >&2`+running)
	r.Fails(2, []string{"up", "--tunnel", "ngrok"}, "tailscale, cloudflare")
	r.Fails(1, []string{"pair", "--tunnel", "tailscale"}, "Access denied")
	fake(r, "tailscale", `echo "$@" >"$HOME/args"; echo $$ >"$HOME/pid"; printf 'Available within your tailnet:\n\nhttps://desk.tail1.ts.net/\n|-- proxy %s\n' "$2"`+running)

	// The far end of either ends TLS, and passes the Host on.
	hub, _ := url.Parse(r.Drover.Holder(home.Hub).URL)
	dir := t.TempDir()
	to := certificate(r, dir, "desk.tail1.ts.net", "one-two-three.trycloudflare.com")
	pair, err := tls.LoadX509KeyPair(dir+"/cert.pem", dir+"/key.pem")
	r.Must(err)
	edge := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(hub))
	edge.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	edge.StartTLS()
	t.Cleanup(edge.Close)

	var last *browser
	for _, c := range [][3]string{
		{"tailscale", "serve ", "https://desk.tail1.ts.net"},
		{"cloudflare", "tunnel --no-autoupdate --url ", "https://one-two-three.trycloudflare.com"},
	} {
		b := newBrowser(r, to(edge.Listener.Addr().String())).follow(r.Do("pair", "--tunnel", c[0]))
		rig.Equal(t, "the tunnel", []string{noted(r, "args"), get[api.Me](b, "/me").PublicURL}, []string{c[1] + hub.String(), c[2]})
		if b.works(); last != nil {
			last.expect(403, "GET", "/me", nil) // its name went with its tunnel
		}
		last = b
	}
	first := tunnelPID(r)
	r.Must(syscall.Kill(first, syscall.SIGKILL))
	r.Until("it runs again", func() bool {
		return noted(r, "pid") != fmt.Sprint(first) && last.fetch("GET", "/api/v1/me", nil).StatusCode == http.StatusOK
	})
	r.Set() // writes the config again, without the tunnel
	r.API().Me(r.Ctx())
	r.Until("it has ended", func() bool { return !rig.Alive(tunnelPID(r)) })
}
