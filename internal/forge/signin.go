package forge

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// helperTimeout bounds a credential helper that waits for a person after all.
const helperTimeout = 20 * time.Second

// credential is a token, or a user's name and password. Both forges take a token as the password.
type credential struct{ user, secret string }

func (c credential) header() string {
	if c.user == "" {
		return "token " + c.secret
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.user+":"+c.secret))
}

// environment is a list of NAME=value, in which the last of a name counts.
type environment []string

// first returns the first of the variables that is not empty.
func (e environment) first(names ...string) string {
	for _, name := range names {
		for _, variable := range slices.Backward(e) {
			if value, ok := strings.CutPrefix(variable, name+"="); ok {
				if value = strings.TrimSpace(value); value != "" {
					return value
				}
				break
			}
		}
	}
	return ""
}

// tokenVariables returns the variables that may hold a token for this site, and those that say which site it is for.
func (c *Client) tokenVariables() (tokens, hosts []string) {
	switch {
	case c.Kind == Gitea:
		return []string{"FORGEJO_TOKEN", "GITEA_TOKEN"}, []string{"FORGEJO_URL", "GITEA_SERVER_URL"}
	case c.api.Host != c.site.Host:
		return []string{"GH_TOKEN", "GITHUB_TOKEN"}, []string{"GITHUB_SERVER_URL"} // a CI job's token is for its own server
	}
	return []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}, []string{"GH_HOST"}
}

func (c *Client) findCredential(ctx context.Context, user *url.Userinfo, options Options) credential {
	if password, _ := user.Password(); password != "" {
		return credential{user.Username(), password}
	}
	env := environment(options.Env)
	tokens, hosts := c.tokenVariables()
	token, meantFor := env.first(tokens...), env.first(hosts...)
	if token != "" && (c.isAt(meantFor) || meantFor == "" && (c.api.Host != c.site.Host || isLoopback(c.site.Hostname()))) {
		return credential{secret: token}
	}
	if c.Kind == GitHub {
		// Without the variables, gh gives only what it has stored for this host.
		stored := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return strings.HasSuffix(name, "_TOKEN")
		})
		if token := strings.TrimSpace(stored.run(ctx, options.Dir, "", "gh", "auth", "token", "--hostname", c.site.Host)); token != "" {
			return credential{secret: token}
		}
	}
	address := c.page()
	address.Path, address.RawPath, address.User = address.Path+".git", "", user
	silent := slices.Concat(env, environment{"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=", "GCM_INTERACTIVE=never"})
	answer := environment(strings.Split(silent.run(ctx, options.Dir, fmt.Sprintf("url=%s\n\n", address), "git", "credential", "fill"), "\n"))
	return credential{answer.first("username"), answer.first("password")}
}

// isAt reports whether a host or a URL is this site's.
func (c *Client) isAt(address string) bool {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	host, _, _ := strings.Cut(address, "/")
	return strings.EqualFold(host, c.site.Host)
}

// run returns the output of a program on this environment's PATH, or "" if it is missing or fails.
func (e environment) run(ctx context.Context, dir, input, name string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	for _, folder := range filepath.SplitList(e.first("PATH")) {
		program, err := exec.LookPath(filepath.Join(folder, name))
		if err != nil || !filepath.IsAbs(folder) {
			continue
		}
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.WaitDelay = dir, e, strings.NewReader(input), time.Second
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // no terminal to prompt on
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		if out, err := cmd.Output(); err == nil {
			return string(out)
		}
		break
	}
	return ""
}

// GitEnv returns variables for git.Remote.Env, with which git signs in to this site as the Client does. For this site
// alone they take the place of the user's credential helpers, so that none stores the token. An ssh remote ignores them.
// They hold the secret: never log them or pass them to an agent.
func (c *Client) GitEnv() []string {
	signIn := c.signIn()
	if signIn.secret == "" {
		return nil
	}
	return []string{
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=credential." + c.site.Scheme + "://" + c.site.Host + ".helper", "GIT_CONFIG_VALUE_0=",
		"GIT_CONFIG_KEY_1=credential." + c.site.Scheme + "://" + c.site.Host + ".helper",
		`GIT_CONFIG_VALUE_1=!f() { test "$1" = get && printf 'username=%s\npassword=%s\n' "$DROVER_FORGE_USER" "$DROVER_FORGE_SECRET"; }; f`,
		"DROVER_FORGE_USER=" + cmp.Or(signIn.user, "x-access-token"), "DROVER_FORGE_SECRET=" + signIn.secret,
	}
}
