// Package config reads config.yaml, and changes it without disturbing what people wrote.
package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/rules"
	"github.com/drover-dev/drover/internal/yamlfile"
)

// Config is config.yaml with its defaults filled in. It is shared, so do not change it.
type Config struct {
	Settings
	// Agents holds the agents that the file lists, in its order. See Candidates.
	Agents []Agent
	// Warnings name what was ignored, each with its file and line.
	Warnings []string
	// ListenChosen means that the file sets Listen.
	ListenChosen bool

	listsAgents bool
}

// Settings holds the keys that mean just what the file says.
type Settings struct {
	Listen        string             `json:"listen,omitempty" doc:"The hub's host and port. Port 0 picks a free one"`
	Hosts         []string           `json:"hosts,omitempty" doc:"More names that the hub accepts in Host and Origin"`
	DefaultAgent  string             `json:"defaultAgent,omitempty" doc:"The agent of a new thread; by default the first that is installed"`
	DefaultMode   api.Mode           `json:"defaultMode,omitempty" enum:"plan,ask,edits,full" doc:"The mode of a new thread"`
	Allow         []string           `json:"allow,omitempty" doc:"Rules for what passes without asking"`
	Deny          []string           `json:"deny,omitempty" doc:"Rules for what is refused in every mode"`
	Projects      map[string]Project `json:"projects,omitempty" doc:"More rules, by the path of a project"`
	OnLimit       []string           `json:"onLimit,omitempty" doc:"The agents to continue with when one meets a usage limit"`
	MaxAgents     int                `json:"maxAgents,omitempty" doc:"How many agents work at once; 0 sets it from the machine's memory"`
	IdleTimeout   time.Duration      `json:"idleTimeout,omitempty" doc:"How long an agent with nothing to do stays open"`
	StopGrace     time.Duration      `json:"stopGrace,omitempty" doc:"How long an agent has to stop before it is ended"`
	ProofRounds   int                `json:"proofRounds,omitempty" doc:"How often an agent that must prove its work is sent what its proof lacks"`
	WatchInterval time.Duration      `json:"watchInterval,omitempty" doc:"How often a watched pull request is looked at"`
	KeepRemoved   time.Duration      `json:"keepRemoved,omitempty" doc:"How long a removed thread can be brought back"`
	Keybindings   map[string]string  `json:"keybindings,omitempty" doc:"The app's keys, by action. An empty one switches it off"`

	URL            string `json:"url,omitempty" doc:"Where other machines reach the hub, through your own proxy or tls"`
	Tunnel         string `json:"tunnel,omitempty" doc:"tailscale, cloudflare, ssh:HOST or ssh:HOST:PORT"`
	TLS            *TLS   `json:"tls,omitempty" doc:"A second port that speaks https"`
	AllowPlainHTTP bool   `json:"allowPlainHTTP,omitempty" doc:"Lets sign-ins cross a network unencrypted"`
	Webhook        string `json:"webhook,omitempty" doc:"An address that notices are posted to, such as one of ntfy or Slack"`
}

// Project holds the rules that count for one project, beside the general ones.
type Project struct {
	Allow []string `json:"allow,omitempty" doc:"Rules for what passes without asking"`
	Deny  []string `json:"deny,omitempty" doc:"Rules for what is refused in every mode"`
}

// document is the file as it is written.
type document struct {
	Schema string `json:"$schema,omitempty" doc:"For editors"`
	Settings
	Agents map[string]agentEntry `json:"agents,omitempty" doc:"By name. With this key, only the agents listed exist"`
}

func defaults() *Config {
	return &Config{Settings: Settings{
		Listen:        "127.0.0.1:7733",
		DefaultMode:   api.ModeEdits,
		IdleTimeout:   10 * time.Minute,
		StopGrace:     5 * time.Second,
		ProofRounds:   api.ProofRounds,
		WatchInterval: time.Minute,
		KeepRemoved:   7 * 24 * time.Hour,
	}}
}

// Rules returns the general rules together with those of a project, which is given by its absolute path.
func (c *Config) Rules(project string) (allow, deny []string) {
	allow, deny = slices.Clone(c.Allow), slices.Clone(c.Deny)
	for _, key := range c.projectKeys(project) {
		allow, deny = append(allow, c.Projects[key].Allow...), append(deny, c.Projects[key].Deny...)
	}
	return allow, deny
}

// projectKeys returns the keys of Projects that lead to a folder, however they spell it.
func (c *Config) projectKeys(project string) (keys []string) {
	folder, _ := os.Stat(project)
	for key := range c.Projects {
		path := filepath.Clean(expandHome(key))
		if other, _ := os.Stat(path); path == filepath.Clean(project) || os.SameFile(folder, other) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func expandHome(path string) string {
	if user, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return user + path[1:]
	}
	return path
}

func parse(name string, data []byte) (*Config, error) {
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	doc := document{Settings: defaults().Settings}
	warnings, err := root.Decode(&doc)
	if err != nil {
		return nil, err
	}
	c := &Config{Settings: doc.Settings, Warnings: warnings, listsAgents: slices.Contains(root.Keys(), "agents")}
	c.ListenChosen = slices.Contains(root.Keys(), "listen")
	for _, name := range root.At("agents").Keys() {
		agent, err := doc.Agents[name].agent(name, root.At("agents", name))
		if err != nil {
			return nil, err
		}
		c.Agents = append(c.Agents, c.inherit(agent))
	}
	for _, check := range []func(*yamlfile.Node) error{c.checkRemote, c.checkSettings, c.checkRules, c.checkAgentNames} {
		if err := check(root); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Config) checkSettings(root *yamlfile.Node) error {
	for i, host := range c.Hosts {
		if host == "" || strings.ContainsAny(host, "/*@ ") {
			return root.At("hosts", i).Errorf("a host must be a name such as drover.example.com, with no scheme, path or *, not %.60q", host)
		}
	}
	switch {
	case c.MaxAgents < 0:
		return root.At("maxAgents").Errorf("maxAgents must be 1 or more, or 0 to set it from the machine's memory")
	case c.IdleTimeout == 0:
		return root.At("idleTimeout").Errorf("idleTimeout must be more than 0, such as 10m")
	case c.ProofRounds < 0:
		return root.At("proofRounds").Errorf("proofRounds must be 0 or more")
	case c.WatchInterval == 0:
		return root.At("watchInterval").Errorf("watchInterval must be more than 0, such as 1m")
	case c.StopGrace == 0:
		return root.At("stopGrace").Errorf("stopGrace must be more than 0, such as 5s")
	}
	return nil
}

func (c *Config) checkRules(root *yamlfile.Node) error {
	if err := (Project{Allow: c.Allow, Deny: c.Deny}).check(root); err != nil {
		return err
	}
	for _, key := range root.At("projects").Keys() {
		at, path, project := root.At("projects", key), expandHome(key), c.Projects[key]
		if !filepath.IsAbs(path) {
			return at.Errorf("a project's path must start with / or ~/, unlike %.200q", key)
		}
		if err := project.check(at); err != nil {
			return err
		}
		if _, err := os.Stat(path); err != nil && len(project.Deny) > 0 {
			c.Warnings = append(c.Warnings, at.Errorf("there is no folder %.200q, so its deny rules cover nothing", key).Error())
		}
	}
	return nil
}

func (p Project) check(at *yamlfile.Node) error {
	for i, rule := range slices.Concat(p.Allow, p.Deny) {
		if err := rules.Check(rule); err != nil && i < len(p.Allow) {
			return at.At("allow", i).Errorf("%w", err)
		} else if err != nil {
			return at.At("deny", i-len(p.Allow)).Errorf("%w", err)
		}
	}
	return nil
}

func (c *Config) checkAgentNames(root *yamlfile.Node) (err error) {
	var names []string
	for _, agent := range c.Candidates() {
		names = append(names, agent.Name)
	}
	check := func(name string, at *yamlfile.Node) {
		if err == nil && !slices.Contains(names, name) {
			err = at.Errorf("there is no agent %.60q; add it under agents, or choose from %v", name, names)
		}
	}
	if c.DefaultAgent != "" {
		check(c.DefaultAgent, root.At("defaultAgent"))
	}
	for i, name := range c.OnLimit {
		check(name, root.At("onLimit", i))
	}
	for _, agent := range c.Agents {
		for i, name := range agent.OnLimit {
			check(name, root.At("agents", agent.Name, "onLimit", i))
		}
	}
	return err
}
