package api

// ConfigFile is config.yaml.
type ConfigFile struct {
	Path     string       `json:"path"`
	Text     string       `json:"text"`
	Version  string       `json:"version" doc:"Changes whenever the text does"`
	Values   ConfigValues `json:"values" doc:"With the defaults filled in. Beside an error, the last good ones"`
	Error    string       `json:"error,omitempty" doc:"What is wrong with the text, with its line"`
	Warnings []string     `json:"warnings"`
}

// ConfigValues are the keys of config.yaml, under the same names. A duration reads like 10m.
type ConfigValues struct {
	Listen       string                   `json:"listen"`
	Hosts        []string                 `json:"hosts"`
	URL          string                   `json:"url"`
	Tunnel       string                   `json:"tunnel"`
	Webhook      string                   `json:"webhook"`
	DefaultAgent string                   `json:"defaultAgent"`
	DefaultMode  Mode                     `json:"defaultMode" enum:"plan,ask,edits,full"`
	Allow        []string                 `json:"allow"`
	Deny         []string                 `json:"deny"`
	Projects     map[string]ConfigProject `json:"projects"`
	OnLimit      []string                 `json:"onLimit"`
	MaxAgents    int                      `json:"maxAgents"`
	IdleTimeout  string                   `json:"idleTimeout"`
	StopGrace    string                   `json:"stopGrace"`
	ProofRounds  int                      `json:"proofRounds"`
	KeepRemoved  string                   `json:"keepRemoved"`
	Keybindings  map[string]string        `json:"keybindings"`
	Agents       map[string]ConfigAgent   `json:"agents" doc:"Those listed, or without an agents key those that are looked for"`
}

// ConfigProject holds one project's rules.
type ConfigProject struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// ConfigAgent is an entry of agents.
type ConfigAgent struct {
	Driver       string            `json:"driver"`
	Command      []string          `json:"command"`
	Env          map[string]string `json:"env,omitempty"`
	CustomModels []CustomModel     `json:"customModels"`
}

// CustomModel is an entry of customModels, in the shape that the file takes.
type CustomModel struct {
	Slug         string            `json:"slug"`
	Name         string            `json:"name,omitempty"`
	Capabilities ModelCapabilities `json:"capabilities,omitzero" required:"false"`
}

// ModelCapabilities say what a custom model takes.
type ModelCapabilities struct {
	OptionDescriptors []OptionDescriptor `json:"optionDescriptors,omitempty"`
}

// ConfigEdit is the body of PATCH /config.
type ConfigEdit struct {
	Key   []string `json:"key" minItems:"1" maxItems:"8" doc:"The way to the key, such as [agents, claude, customModels]"`
	Value any      `json:"value,omitempty" doc:"Its new value. Null, or none, removes the key"`
}

// ConfigText is the body of PUT /config.
type ConfigText struct {
	Text    string `json:"text"`
	Version string `json:"version" doc:"Of the text that was edited. If the file has changed since, the status is 409"`
}
