package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/yamlfile"
)

var update = flag.Bool("update", false, "rewrite the published schema")

const schemaPath = "../../docs/schemas/config.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mustParse(text string) *Config { return must(parse("c", []byte(text))) }

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestPublishedSchema(t *testing.T) {
	want := must(yamlfile.Schema[document]())
	if *update {
		os.WriteFile(schemaPath, want, 0o644)
	}
	if !bytes.Equal(must(os.ReadFile(schemaPath)), want) {
		t.Error("the published schema is stale; run go test ./internal/config -update")
	}
}

func TestF11DocumentedExamplesLoad(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	os.MkdirAll(expandHome("~/code/shop"), 0o700)
	var schema jsonschema.Schema
	json.Unmarshal(must(yamlfile.Schema[document]()), &schema)
	validate := func(text []byte) error {
		var value any
		json.Unmarshal(must(yaml.YAMLToJSON(text)), &value)
		return must(schema.Resolve(nil)).Validate(value)
	}
	for _, page := range []string{"config.md", "permissions.md"} {
		examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(must(os.ReadFile("../../docs/"+page)), -1)
		if len(examples) == 0 {
			t.Errorf("%s has no examples", page)
		}
		for _, example := range examples {
			if c, err := parse(page, example[1]); err != nil || c.Warnings != nil {
				t.Errorf("%s\ngot %+v, %v", example[1], c, err)
			}
			if err := validate(example[1]); err != nil {
				t.Errorf("%s\nfails the schema: %v", example[1], err)
			}
		}
	}
	for _, wrong := range []string{"denny: []", "defaultMode: all", "stopGrace: 5", "agents: {claude: {customModels: [{name: X}]}}"} {
		if validate([]byte(wrong)) == nil {
			t.Errorf("%q passes the schema", wrong)
		}
	}
}

func TestDefaults(t *testing.T) {
	c := mustParse("onLimit: [codex]\nidleTimeout: 1h")
	equal(t, c.Settings, Settings{Listen: "127.0.0.1:7733", DefaultMode: api.ModeEdits, OnLimit: []string{"codex"}, IdleTimeout: time.Hour, StopGrace: 5 * time.Second,
		ProofRounds: 3, WatchInterval: time.Minute, KeepRemoved: 7 * 24 * time.Hour})
	equal(t, c.Candidates(), []Agent{
		{Name: "claude", Driver: "claude", Command: []string{"claude"}, OnLimit: []string{"codex"}, Found: true},
		{Name: "codex", Driver: "codex", Command: []string{"codex"}, OnLimit: []string{}, Found: true},
		{Name: "opencode", Driver: "opencode", Command: []string{"opencode"}, OnLimit: []string{"codex"}, Found: true},
		{Name: "gemini", Driver: "acp", Command: []string{"gemini", "--acp"}, OnLimit: []string{"codex"}, Found: true},
	})
	equal(t, len(mustParse("agents: {}").Candidates()), 0)
}

func TestAgents(t *testing.T) {
	t.Setenv("HOME", "/me")
	equal(t, mustParse(`
agents:
  work: {driver: codex, env: {PORT: 080, EMPTY: }, onLimit: [gemini]}
  gemini:
  mine: {command: [~/bin/opencode, --port, 1]}
  claude-two:
    customModels:
      - opus
      - {slug: vendor/x.1:0, name: X}
      - slug: tuned
        capabilities: {optionDescriptors: [{id: effort, type: select, options: [{id: low, isDefault: true}]}]}
`).Candidates(), []Agent{
		{Name: "work", Driver: "codex", Command: []string{"codex"}, Env: map[string]string{"PORT": "080", "EMPTY": ""}, OnLimit: []string{"gemini"}},
		{Name: "gemini", Driver: "acp", Command: []string{"gemini", "--acp"}},
		{Name: "mine", Driver: "opencode", Command: []string{"/me/bin/opencode", "--port", "1"}},
		{Name: "claude-two", Driver: "claude", Command: []string{"claude"}, CustomModels: []api.Model{
			{Slug: "opus", Custom: true},
			{Slug: "vendor/x.1:0", Name: "X", Custom: true},
			{Slug: "tuned", Custom: true, Options: []api.OptionDescriptor{{ID: "effort", Type: "select", Options: []api.OptionValue{{ID: "low", IsDefault: true}}}}},
		}},
	})
}

func TestErrorsNameTheLine(t *testing.T) {
	const option = "agents:\n claude:\n  customModels:\n  - slug: a\n    capabilities:\n     optionDescriptors:\n     - "
	for text, want := range map[string]string{
		"\nlisten: 7733":                                "c:2: listen must be a host and a port",
		"listen: 0.0.0.0:7733":                          "c:1: at 0.0.0.0:7733 sign-ins would cross the network unencrypted",
		"listen: :7733":                                 "c:1: at :7733 sign-ins would cross",
		"url: http://drover.example.com":                "c:1: at http://drover.example.com sign-ins would cross",
		"url: https://example.com/drover":               "c:1: url must be an address",
		"tunnel: ssh:-oProxyCommand=x":                  "c:1: tunnel must be",
		"tunnel: ssh:host:0":                            "c:1: tunnel must be",
		"webhook: ntfy.sh/topic":                        "c:1: webhook must be",
		"tls: {listen: ':1', cert: /c, key: /k}":        "c:1: tls needs `url`",
		"listen: localhost:99999":                       "c:1: listen must be",
		"hosts:\n- a\n- https://b":                      "c:3: a host must be a name",
		"defaultMode: ''":                               "c:1: defaultMode must be one of plan, ask, edits, full",
		"maxAgents: -1":                                 "c:1: maxAgents must be",
		"idleTimeout: 0s":                               "c:1: idleTimeout must be",
		"stopGrace: 0s":                                 "c:1: stopGrace must be",
		"deny: rm *":                                    "c:1: deny must be a list",
		"allow: [ls]\ndeny:\n- rm *\n- Bash(rm:*)":      `c:4: the rule "Bash(rm:*)" is of no known kind`,
		"projects:\n /a:\n  allow: [a && b]":            `c:3: the rule "a && b" must be one command`,
		"projects:\n shop: {}":                          "c:2: a project's path must start with",
		"agents: {codex: }\ndefaultAgent: claude":       `c:2: there is no agent "claude"`,
		"onLimit: [nobody]":                             `c:1: there is no agent "nobody"`,
		"agents:\n claude:\n  onLimit: [codex]":         `c:3: there is no agent "codex"`,
		"agents:\n x: {command: [x]}":                   "c:2: the agent x needs a driver",
		"agents:\n claude: {driver: acp}":               "c:2: the agent claude needs a command",
		"agents:\n a/b: {driver: codex}":                "c:2: an agent's name must be",
		"agents:\n claude:\n  env: {A=b}":               "c:3: an entry of env must read",
		"agents:\n claude:\n  customModels: [{}]":       "c:3: a custom model needs a slug",
		option + "{id: a}":                              "c:7: an option needs",
		option + "{id: a, type: select}":                `c:7: the select "a" needs options`,
		option + "{id: a, type: slider}":                "c:7: type must be one of select, boolean",
		option + "{id: a, type: select, options: [{}]}": `c:7: each value of "a" needs an id`,
	} {
		if _, err := parse("c", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestF11LostDenyRulesWarn(t *testing.T) {
	equal(t, mustParse("denny: [rm]\nprojects:\n  /: {Deny: [rm]}\n  /no/such: {deny: [rm]}").Warnings, []string{
		`c:1: unknown key "denny" is ignored; did you mean "deny"?`,
		`c:3: unknown key "Deny" is ignored; did you mean "deny"?`,
		`c:4: there is no folder "/no/such", so its deny rules cover nothing`,
	})
}

func TestRulesFindAProjectByAnySpelling(t *testing.T) {
	user := t.TempDir()
	t.Setenv("HOME", user)
	os.Mkdir(filepath.Join(user, "shop"), 0o700)
	os.Symlink("shop", filepath.Join(user, "link"))
	c := mustParse("allow: [a]\ndeny: [z]\nprojects:\n  ~/shop/: {allow: [b]}\n  ~/link: {deny: [y]}\n  ~/shop2: {allow: [c]}")
	equal(t, slices.Concat(c.Rules(filepath.Join(user, "shop"))), []string{"a", "b", "z", "y"})
	equal(t, slices.Concat(c.Rules(filepath.Join(user, "gone"))), []string{"a", "z"})
}
