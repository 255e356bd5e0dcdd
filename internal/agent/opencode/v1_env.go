package opencode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// askAll is the action of the rule that makes 1.x ask. It matches all that "*" does, but merges after the user's
// rules and replaces none of them. It has to be in the server's settings: a subagent inherits no conversation's.
const askAll = "***"

// looseProfiles names the profiles that have rules of their own, which come after askAll and allow calls unasked.
// They need a server that was started with askAll in each of them.
type looseProfiles []string

func (l looseProfiles) Error() string {
	return fmt.Sprintf("OpenCode's agents %s may call tools without asking, so Drover cannot enforce the thread's mode. "+
		"Remove their allow rules from OpenCode's settings", strings.Join(l, ", "))
}

// v1Env returns the environment of a 1.x server. Of two values for a name, the later counts.
func v1Env(l launch, password string) ([]string, error) {
	env := append(slices.Clone(l.Env),
		"OPENCODE_SERVER_USERNAME=opencode", "OPENCODE_SERVER_PASSWORD="+password,
		// No event tells when such a subagent has been dealt with, so a thread could not settle.
		"OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=false",
	)
	paths := map[string][][]string{"OPENCODE_PERMISSION": {nil}}
	for _, name := range l.loose {
		paths["OPENCODE_CONFIG_CONTENT"] = append(paths["OPENCODE_CONFIG_CONTENT"], []string{"agent", name, "permission"})
	}
	for name, paths := range paths {
		settings := []byte(l.Getenv(name))
		for _, path := range paths {
			var err error
			if settings, err = appendAskAll(settings, path); err != nil {
				return nil, fmt.Errorf("%s must hold plain JSON objects, so that Drover can add a rule: %w", name, err)
			}
		}
		env = append(env, name+"="+string(settings))
	}
	return env, nil
}

// appendAskAll adds askAll to the rules at path. It adds as text, because the order of rules matters.
func appendAskAll(settings []byte, path []string) ([]byte, error) {
	if settings = bytes.TrimSpace(settings); len(settings) == 0 || string(settings) == "null" {
		settings = []byte("{}")
	}
	var fields map[string]json.RawMessage
	err := json.Unmarshal(settings, &fields)
	if err != nil {
		return nil, err
	}
	if len(path) > 0 {
		if fields[path[0]], err = appendAskAll(fields[path[0]], path[1:]); err != nil {
			return nil, err
		}
		return json.Marshal(fields)
	}
	last := `"` + askAll + `":"ask"}`
	if len(fields) > 0 {
		last = "," + last
	}
	return slices.Concat(settings[:len(settings)-1], []byte(last)), nil
}
