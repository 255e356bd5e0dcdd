package config

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/drover-dev/drover/internal/tunnel"
	"github.com/drover-dev/drover/internal/yamlfile"
)

// TLS is a second port of the hub, for other machines.
type TLS struct {
	Listen string `json:"listen" doc:"A host and port, such as 0.0.0.0:7734"`
	Cert   string `json:"cert" doc:"The PEM file of the certificate and its chain"`
	Key    string `json:"key" doc:"The PEM file of its private key"`
}

// Loopback reports whether a host's name or address always means this machine.
func Loopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// ParseURL checks an address at which devices are to reach the hub.
func (c *Config) ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || !strings.EqualFold(strings.TrimSuffix(address, "/"), u.Scheme+"://"+u.Host) || u.Scheme != "https" && u.Scheme != "http":
		return nil, fmt.Errorf("url must be an address such as https://drover.example.com, with no path, not %.100q", address)
	case u.Scheme == "http" && !Loopback(u.Hostname()) && !c.AllowPlainHTTP:
		return nil, fmt.Errorf("at %s sign-ins would cross the network unencrypted; use https, or set `allowPlainHTTP: true`", address)
	}
	return u, nil
}

func listenHost(address string, at *yamlfile.Node) (string, error) {
	host, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", at.Errorf("listen must be a host and a port such as 127.0.0.1:7733, not %.60q", address)
	}
	return host, nil
}

func (c *Config) checkRemote(root *yamlfile.Node) error {
	host, err := listenHost(c.Listen, root.At("listen"))
	if err != nil {
		return err
	}
	if !Loopback(host) && !c.AllowPlainHTTP {
		return root.At("listen").Errorf("at %.60s sign-ins would cross the network unencrypted; use `tunnel` or `tls`, or set `allowPlainHTTP: true`", c.Listen)
	}
	if _, err := c.ParseURL(c.URL); err != nil && c.URL != "" {
		return root.At("url").Errorf("%w", err)
	}
	if _, err := tunnel.Parse(c.Tunnel); err != nil && c.Tunnel != "" {
		return root.At("tunnel").Errorf("%w", err)
	}
	// The address is a secret, so it is not repeated.
	if u, err := url.Parse(c.Webhook); c.Webhook != "" && (err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
		return root.At("webhook").Errorf("webhook must be an address such as https://ntfy.sh/my-topic")
	}
	if c.TLS == nil {
		return nil
	}
	c.TLS.Cert, c.TLS.Key = expandHome(c.TLS.Cert), expandHome(c.TLS.Key)
	if !filepath.IsAbs(c.TLS.Cert) || !filepath.IsAbs(c.TLS.Key) {
		return root.At("tls").Errorf("tls needs cert and key: paths that start with / or ~/")
	}
	if !strings.HasPrefix(c.URL, "https://") {
		return root.At("tls").Errorf("tls needs `url` too: the https address at which devices reach it")
	}
	_, err = listenHost(c.TLS.Listen, root.At("tls", "listen"))
	return err
}
