package execute

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/drover-dev/drover/internal/proof/plan"
)

// environment is a command's variables, as NAME=value. Of two with one name the later counts.
type environment struct {
	own []string
	// passed come from the user, and only their names are recorded.
	passed []string
}

func (e environment) with(variables ...string) environment {
	e.own = slices.Concat(e.own, variables)
	return e
}

func (e environment) all() []string { return slices.Concat(e.passed, e.own) }

func (e environment) get(name string) string { return lookup(e.all(), name) }

func (e environment) recorded() []string {
	names := slices.Clone(e.own)
	for _, variable := range e.passed {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	return names
}

func lookup(variables []string, name string) string {
	for _, variable := range slices.Backward(variables) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// forTools are the variables that say where tools and packages come from.
var forTools = strings.Fields(`GOROOT GOPROXY GOSUMDB GONOSUMDB GONOPROXY GOPRIVATE GOTOOLCHAIN GOEXPERIMENT GOMODCACHE CGO_ENABLED CC CXX
	RUSTUP_TOOLCHAIN RUSTUP_AUTO_INSTALL PYENV_VERSION JAVA_HOME SDKROOT DEVELOPER_DIR PKG_CONFIG_PATH LD_LIBRARY_PATH
	npm_config_registry NPM_CONFIG_REGISTRY PIP_INDEX_URL UV_INDEX_URL SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
	HTTP_PROXY HTTPS_PROXY http_proxy https_proxy`)

// scrubbed returns what every command starts from. With HOME empty, tools need telling where they and their caches are.
func scrubbed(user []string) (env environment, secrets []string) {
	home := lookup(user, "HOME")
	cache := cmp.Or(lookup(user, "XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	config := cmp.Or(lookup(user, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	if runtime.GOOS == "darwin" {
		cache, config = filepath.Join(home, "Library", "Caches"), filepath.Join(home, "Library", "Application Support")
	}
	for _, place := range [][2]string{
		{"GOCACHE", filepath.Join(cache, "go-build")}, {"GOPATH", filepath.Join(home, "go")}, {"GOENV", filepath.Join(config, "go", "env")},
		{"CARGO_HOME", filepath.Join(home, ".cargo")}, {"RUSTUP_HOME", filepath.Join(home, ".rustup")},
		{"npm_config_cache", filepath.Join(home, ".npm")}, {"VOLTA_HOME", filepath.Join(home, ".volta")},
		{"PYENV_ROOT", filepath.Join(home, ".pyenv")}, {"PYTHONUSERBASE", filepath.Join(home, ".local")}, {"UV_CACHE_DIR", filepath.Join(cache, "uv")},
		{"ASDF_DATA_DIR", filepath.Join(home, ".asdf")}, {"MISE_DATA_DIR", filepath.Join(home, ".local", "share", "mise")},
	} {
		name, usual := place[0], place[1]
		if _, err := os.Stat(usual); home == "" || err != nil && !strings.HasPrefix(name, "GO") {
			usual = ""
		}
		if value := cmp.Or(lookup(user, name), usual); value != "" {
			env.passed = append(env.passed, name+"="+value)
		}
	}
	for _, name := range forTools {
		if value := lookup(user, name); value != "" {
			env.passed = append(env.passed, name+"="+value)
			for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '|' }) {
				if address, err := url.Parse(part); err == nil && address.User != nil {
					password, _ := address.User.Password()
					secrets = append(secrets, address.User.String()+"@", password)
				}
			}
		}
	}
	direct := strings.Trim("127.0.0.1,localhost,"+cmp.Or(lookup(user, "NO_PROXY"), lookup(user, "no_proxy")), ",")
	env.passed = append(env.passed, "NO_PROXY="+direct, "no_proxy="+direct)
	return env.with("PATH="+lookup(user, "PATH"), "LANG=C.UTF-8", "TZ=UTC", "CI=true", "NO_COLOR=1", "PYTHONDONTWRITEBYTECODE=1",
		"GOFLAGS=-count=1 -buildvcs=false",
		"GO_TELEMETRY_CHILD=2", // in each empty HOME, go would start its telemetry afresh
	), secrets
}

// signIns says where, below HOME, each agent keeps its sign-in.
var signIns = map[string]string{
	"claude": ".claude/.credentials.json", "codex": ".codex/auth.json",
	"opencode": ".local/share/opencode/auth.json", "gemini": ".gemini/oauth_creds.json",
}

// borrow gives a live row what it names, and keeps all of it out of the record.
func (x *executor) borrow(env environment, b plan.Borrow) (environment, error) {
	for _, name := range b.Env {
		value := lookup(x.Environ, name)
		if value == "" {
			return env, fmt.Errorf("$%s is not set, so it cannot be borrowed", name)
		}
		env.passed = append(slices.Clone(env.passed), name+"="+value)
		x.hide(value)
	}
	if b.SignIn == "" {
		return env, nil
	}
	content, err := os.ReadFile(filepath.Join(lookup(x.Environ, "HOME"), signIns[b.SignIn]))
	if err != nil {
		return env, fmt.Errorf("%s has no sign-in in ~/%s to borrow", b.SignIn, signIns[b.SignIn])
	}
	x.hideStrings(content)
	target := filepath.Join(env.get("HOME"), signIns[b.SignIn])
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return env, err
	}
	return env, os.WriteFile(target, content, 0o600)
}

// hideStrings hides whatever in a JSON file is long enough to be a token.
func (x *executor) hideStrings(content []byte) {
	for tokens := json.NewDecoder(bytes.NewReader(content)); ; {
		token, err := tokens.Token()
		if err != nil {
			return
		}
		if text, ok := token.(string); ok && len(text) >= 20 {
			x.hide(text)
		}
	}
}

// hide keeps a secret out of every artifact from now on, also as JSON, a URL or base64 would spell it.
func (x *executor) hide(secret string) {
	quoted, _ := json.Marshal(secret)
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, form := range []string{secret, string(quoted[1 : len(quoted)-1]), url.QueryEscape(secret), base64.RawStdEncoding.EncodeToString([]byte(secret))} {
		if len(secret) >= minSecret && !slices.Contains(x.secrets, form) {
			x.secrets = append(x.secrets, form)
		}
	}
}

// minSecret is the length below which a value, such as a flag's 1, is no secret, and hiding it would wreck the output.
const minSecret = 6

func (x *executor) redactLocked(content []byte) []byte {
	for _, secret := range x.secrets {
		content = bytes.ReplaceAll(content, []byte(secret), []byte("[redacted]"))
	}
	return content
}
