package config

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
)

func version(data []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(data)) }

// Describe returns the file as the API shows it, secrets included.
func (f *File) Describe() (api.ConfigFile, error) {
	_, data, err := f.load()
	if err != nil {
		return api.ConfigFile{}, err
	}
	file := api.ConfigFile{Path: f.path, Text: string(data), Version: version(data)}
	c, err := parse(f.path, data)
	if err != nil {
		file.Error = err.Error()
		c, _ = f.Get()
	}
	file.Values, file.Warnings = c.values(), list(c.Warnings)
	return file, nil
}

func (c *Config) values() api.ConfigValues {
	values := api.ConfigValues{
		Listen: c.Listen, Hosts: list(c.Hosts), URL: c.URL, Tunnel: c.Tunnel, Webhook: c.Webhook,
		DefaultAgent: c.DefaultAgent, DefaultMode: c.DefaultMode, Allow: list(c.Allow), Deny: list(c.Deny), OnLimit: list(c.OnLimit),
		MaxAgents: c.MaxAgents, IdleTimeout: short(c.IdleTimeout), StopGrace: short(c.StopGrace),
		ProofRounds: c.ProofRounds, KeepRemoved: short(c.KeepRemoved),
		Projects: map[string]api.ConfigProject{}, Keybindings: map[string]string{}, Agents: map[string]api.ConfigAgent{},
	}
	maps.Copy(values.Keybindings, c.Keybindings)
	for path, project := range c.Projects {
		values.Projects[path] = api.ConfigProject(project)
	}
	for _, agent := range c.Candidates() {
		models := []api.CustomModel{}
		for _, m := range agent.CustomModels {
			models = append(models, api.CustomModel{Slug: m.Slug, Name: m.Name, Capabilities: api.ModelCapabilities{OptionDescriptors: m.Options}})
		}
		values.Agents[agent.Name] = api.ConfigAgent{Driver: agent.Driver, Command: agent.Command, Env: agent.Env, CustomModels: models}
	}
	return values
}

// list keeps JSON from saying null.
func list(entries []string) []string { return append([]string{}, entries...) }

// short writes 10m for 10m0s.
func short(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
