package claude

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// The options that act.
const (
	optionEffort   = "effort"
	optionThinking = "thinking"
	optionFast     = "fastMode"
	optionWindow   = "contextWindow"
)

// longWindow, after a model's id, asks for a context of a million tokens.
const longWindow = "[1m]"

var (
	thinking = api.OptionDescriptor{ID: optionThinking, Label: "Thinking", Type: agent.OptionBoolean}
	fast     = api.OptionDescriptor{ID: optionFast, Label: "Fast", Type: agent.OptionBoolean}

	// plainOptions describes a model that has no descriptors.
	plainOptions = []api.OptionDescriptor{agent.Select(optionEffort, "Effort", "", "low", "medium", "high", "xhigh", "max")}

	// builtIn holds the models that the CLI runs but does not list.
	builtIn = []api.Model{
		{Slug: "claude-opus-4-6", Name: "Opus 4.6", Options: []api.OptionDescriptor{
			effort("high", "low", "medium", "high", "max"), fast, window("1m"),
		}},
		{Slug: "claude-sonnet-4-6", Name: "Sonnet 4.6", Options: []api.OptionDescriptor{
			effort("high", "low", "medium", "high"), window("200k"),
		}},
		{Slug: "claude-haiku-4-5", Name: "Haiku 4.5", Aliases: []string{"claude-haiku-4-5-20251001"},
			Options: []api.OptionDescriptor{thinking}},
	}
)

func effort(byDefault string, levels ...string) api.OptionDescriptor {
	d := agent.Select(optionEffort, "Effort", byDefault, append(levels, "ultrathink")...)
	d.PromptInjectedValues = []string{"ultrathink"}
	return d
}

func window(byDefault string) api.OptionDescriptor {
	return agent.Select(optionWindow, "Context window", byDefault, "200k", "1m")
}

// models merges the models in the reply to initialize with the built-in ones.
func models(hello gjson.Result) []api.Model {
	var list []api.Model
	for _, entry := range hello.Get("models").Array() {
		name := entry.Get("value").Str
		model := reportedModel(entry)
		i := slices.IndexFunc(list, func(m api.Model) bool { return m.Slug == model.Slug })
		if i < 0 {
			i, list = len(list), append(list, model)
		}
		if name != model.Slug {
			list[i].Aliases = append(slices.Clone(list[i].Aliases), name)
		}
		if name == "default" {
			list[i].Default = true
		} else if list[i].Name == "" {
			list[i].Name = entry.Get("displayName").Str
		}
	}
	return agent.NewCatalog(list, builtIn)
}

func reportedModel(entry gjson.Result) api.Model {
	model := api.Model{Slug: entry.Get("resolvedModel").Str}
	if model.Slug == "" {
		model.Slug = entry.Get("value").Str
	}
	if i := slices.IndexFunc(builtIn, func(m api.Model) bool { return m.Slug == model.Slug }); i >= 0 {
		return builtIn[i]
	}
	if levels := texts(entry.Get("supportedEffortLevels")); len(levels) > 0 {
		model.Options = append(model.Options, effort("", levels...))
	}
	if entry.Get("supportsThinkingOff").Bool() {
		model.Options = append(model.Options, thinking)
	}
	if entry.Get("supportsFastMode").Bool() {
		model.Options = append(model.Options, fast)
	}
	return model
}

func (driver) Compile(catalog agent.Catalog, selection api.Selection) api.Applied {
	applied := catalog.Compile(selection, plainOptions, optionEffort, optionThinking, optionFast, optionWindow)
	size := applied.Options[optionWindow]
	if applied.Model == "" {
		if size != "" {
			delete(applied.Options, optionWindow)
			applied.Ignored = append(applied.Ignored, api.Ignored{ID: optionWindow, Value: size, Reason: "it needs a chosen model"})
		}
		return applied
	}
	if _, ok := descriptor(catalog, applied.Model, optionFast); ok && applied.Options[optionFast] == "" {
		if applied.Options == nil {
			applied.Options = map[string]string{}
		}
		applied.Options[optionFast] = "false"
	}
	if size == "1m" && !strings.HasSuffix(applied.Model, longWindow) {
		applied.Model += longWindow
	}
	return applied
}

func descriptor(catalog agent.Catalog, model, id string) (api.OptionDescriptor, bool) {
	for _, d := range catalog.Descriptors(model, plainOptions) {
		if d.ID == id {
			return d, true
		}
	}
	return api.OptionDescriptor{}, false
}

// boolOption is nil for an option that is not set.
func boolOption(applied api.Applied, id string) *bool {
	if value := applied.Options[id]; value != "" {
		return new(value == "true")
	}
	return nil
}

// needsRestart reports whether only a new process can go from one selection to the other. A value cannot be unset
// live, because the CLI would then use its own default and not the user's.
func needsRestart(from, to api.Applied) bool {
	return from.Options[optionThinking] != to.Options[optionThinking] ||
		from.Model != "" && to.Model == "" ||
		from.Options[optionEffort] != "" && to.Options[optionEffort] == ""
}

// changedSettings returns the flags to send after any change of model.
func changedSettings(from, to api.Applied) (changed settings) {
	if level := to.Options[optionEffort]; level != from.Options[optionEffort] {
		changed.Effort = level
	}
	was, now := from.Options[optionFast], to.Options[optionFast]
	// Fast stays off if it was turned on under a model that lacks it, so a new model gets it again.
	if now == "true" && from.Model != to.Model || now != was && (now != "" || was == "true") {
		changed.Fast = new(now == "true")
	}
	return changed
}

func (s *session) Apply(ctx context.Context, mode api.Mode, applied api.Applied) error {
	s.applying.Lock()
	defer s.applying.Unlock()
	s.mu.Lock()
	from, wanted := s.applied, permissionMode(mode)
	// The agent may have begun to plan by its own choice, which stands until the thread's mode changes.
	changeMode := wanted != s.cliMode && (mode != s.mode || mode == api.ModePlan)
	s.mu.Unlock()
	if needsRestart(from, applied) {
		return agent.ErrNeedsRestart
	}

	if applied.Model != from.Model {
		if _, err := s.call(ctx, request{Subtype: "set_model", Model: applied.Model}); err != nil {
			return fmt.Errorf("cannot switch to the model %q (`drover agents` lists the known ones): %w", applied.Model, err)
		}
		s.mu.Lock()
		s.applied.Model = applied.Model
		s.mu.Unlock()
	}
	if changed := changedSettings(from, applied); changed != (settings{}) {
		if _, err := s.call(ctx, request{Subtype: "apply_flag_settings", Settings: &changed}); err != nil {
			return fmt.Errorf("cannot change the model's options: %w", err)
		}
	}
	if changeMode {
		if _, err := s.call(ctx, request{Subtype: "set_permission_mode", Mode: wanted}); err != nil {
			return fmt.Errorf("cannot change to the mode %s: %w", mode, err)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.applied, s.mode = applied, mode
	if changeMode {
		s.cliMode = wanted
	}
	return nil
}
