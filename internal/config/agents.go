package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/yamlfile"
)

// Agent is a configured instance of a driver.
type Agent struct {
	Name    string
	Driver  string
	Command []string
	// Env is added to the user's environment.
	Env          map[string]string
	CustomModels []api.Model
	// OnLimit is the agent's own list, or else the general one. It never holds the agent itself.
	OnLimit []string
	// Found marks an agent that the file does not list: it exists only if its command is on PATH.
	Found bool
}

var wellKnown = []Agent{
	{Name: "claude", Driver: "claude", Command: []string{"claude"}},
	{Name: "codex", Driver: "codex", Command: []string{"codex"}},
	{Name: "opencode", Driver: "opencode", Command: []string{"opencode"}},
	{Name: "gemini", Driver: "acp", Command: []string{"gemini", "--acp"}},
}

// Candidates returns the listed agents or, if the file has no agents key, the well-known ones.
func (c *Config) Candidates() []Agent {
	if c.listsAgents || len(c.Agents) > 0 {
		return slices.Clone(c.Agents)
	}
	agents := make([]Agent, len(wellKnown))
	for i, agent := range wellKnown {
		agent.Found, agent.Command = true, slices.Clone(agent.Command)
		agents[i] = c.inherit(agent)
	}
	return agents
}

func (c *Config) inherit(agent Agent) Agent {
	if agent.OnLimit == nil {
		agent.OnLimit = c.OnLimit
	}
	agent.OnLimit = slices.DeleteFunc(slices.Clone(agent.OnLimit), func(name string) bool { return name == agent.Name })
	return agent
}

type agentEntry struct {
	Driver       string            `json:"driver,omitempty" enum:"claude,codex,opencode,acp" doc:"By default, what the name or the command suggests"`
	Command      []string          `json:"command,omitempty" secret:"true" doc:"The program and its arguments. Drover adds the driver's own (none for acp)"`
	Env          map[string]string `json:"env,omitempty" secret:"true" doc:"Added to the agent's environment"`
	CustomModels []modelEntry      `json:"customModels,omitempty" doc:"Models that the agent does not report by itself"`
	OnLimit      []string          `json:"onLimit,omitempty" doc:"Replaces the general onLimit for this agent"`
}

type modelEntry struct {
	Slug         string `json:"slug" short:"true" doc:"The model's name, as the agent takes it"`
	Name         string `json:"name,omitempty" doc:"What people see"`
	Capabilities struct {
		OptionDescriptors []api.OptionDescriptor `json:"optionDescriptors,omitempty" doc:"The options that the model takes"`
	} `json:"capabilities,omitzero"`
}

var agentName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

func (e agentEntry) agent(name string, at *yamlfile.Node) (Agent, error) {
	agent := Agent{Name: name, Driver: e.Driver, Command: e.Command, Env: e.Env, OnLimit: e.OnLimit}
	if !agentName.MatchString(name) {
		return agent, at.Errorf("an agent's name must be up to 64 letters, digits, dots, dashes or underscores, not %.70q", name)
	}
	if known, ok := e.resembles(name); ok {
		agent.Driver = known.Driver
		if len(agent.Command) == 0 {
			agent.Command = slices.Clone(known.Command)
		}
	}
	switch {
	case agent.Driver == "":
		return agent, at.Errorf("the agent %s needs a driver: claude, codex, opencode or acp", name)
	case len(agent.Command) == 0 || agent.Command[0] == "":
		return agent, at.At("command").Errorf("the agent %s needs a command, such as [my-agent, --acp]", name)
	}
	agent.Command[0] = expandHome(agent.Command[0])
	for _, key := range at.At("env").Keys() {
		if key == "" || strings.Contains(key, "=") || strings.ContainsRune(key+e.Env[key], 0) {
			return agent, at.At("env", key).Errorf("an entry of env must read NAME: value, with no = in the name and no NUL")
		}
	}
	for i, entry := range e.CustomModels {
		model := api.Model{Slug: strings.TrimSpace(entry.Slug), Name: entry.Name, Custom: true, Options: entry.Capabilities.OptionDescriptors}
		if err := checkModel(model, at.At("customModels", i)); err != nil {
			return agent, err
		}
		agent.CustomModels = append(agent.CustomModels, model)
	}
	return agent, nil
}

// resembles finds the well-known agent that an entry stands for: by its driver, its program, or a name like claude-work.
func (e agentEntry) resembles(name string) (Agent, bool) {
	hints := []string{e.Driver, "", name}
	if len(e.Command) > 0 {
		hints[1] = filepath.Base(e.Command[0])
	}
	for _, hint := range hints {
		stem, _, _ := strings.Cut(hint, "-")
		for _, known := range wellKnown {
			if stem == known.Name && (e.Driver == "" || e.Driver == known.Driver) {
				return known, true
			}
		}
	}
	return Agent{}, false
}

func checkModel(model api.Model, at *yamlfile.Node) error {
	if model.Slug == "" {
		return at.Errorf("a custom model needs a slug")
	}
	for i, option := range model.Options {
		at := at.At("capabilities", "optionDescriptors", i)
		switch {
		case option.ID == "" || option.Type == "":
			return at.Errorf("an option needs an id and a type (select or boolean)")
		case option.Type == "select" && len(option.Options) == 0:
			return at.Errorf("the select %.60q needs options, such as [{id: low}, {id: high, isDefault: true}]", option.ID)
		}
		if k := slices.IndexFunc(option.Options, func(value api.OptionValue) bool { return value.ID == "" }); k >= 0 {
			return at.At("options", k).Errorf("each value of %.60q needs an id", option.ID)
		}
	}
	return nil
}
