package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// The categories of setting that are not model options.
const (
	categoryModel = "model"
	categoryMode  = "mode"
	// askingMode is the id that agents commonly give the mode in which they ask.
	askingMode = "default"
)

// setting is one of a session's choices.
type setting struct {
	api.OptionDescriptor
	category, current string
	// method changes it. An older agent has one for the model and one for the mode.
	method string
}

type settings struct {
	list []setting
	// before holds what each setting was until it was first chosen, by id.
	before map[string]string
}

const setOption = "session/set_config_option"

func (st *settings) open(reply gjson.Result) {
	st.before = map[string]string{}
	st.update(reply.Get("configOptions"))
	older := func(category, list, key, current string) {
		if st.find(category) == nil && reply.Get(list).IsArray() {
			d := api.OptionDescriptor{ID: category, Type: agent.OptionSelect}
			for _, value := range reply.Get(list).Array() {
				d.Options = append(d.Options, api.OptionValue{ID: value.Get(key).Str, Label: value.Get("name").Str})
			}
			st.list = append(st.list, setting{d, category, reply.Get(current).Str, "session/set_" + category})
		}
	}
	older(categoryModel, "models.availableModels", "modelId", "models.currentModelId")
	older(categoryMode, "modes.availableModes", "id", "modes.currentModeId")
}

// update takes the whole list of config options, which can change with the model.
func (st *settings) update(options gjson.Result) {
	if !options.IsArray() {
		return
	}
	st.list = slices.DeleteFunc(st.list, func(s setting) bool { return s.method == setOption })
	for _, option := range options.Array() {
		d := api.OptionDescriptor{ID: option.Get("id").Str, Label: option.Get("name").Str, Type: option.Get("type").Str}
		for _, entry := range option.Get("options").Array() {
			values := []gjson.Result{entry}
			if group := entry.Get("options"); group.IsArray() {
				values = group.Array()
			}
			for _, value := range values {
				d.Options = append(d.Options, api.OptionValue{ID: value.Get("value").Str, Label: value.Get("name").Str})
			}
		}
		if d.Type == agent.OptionSelect {
			st.list = append(st.list, setting{d, cmp.Or(option.Get("category").Str, d.ID), option.Get("currentValue").Str, setOption})
		}
	}
}

func (st *settings) find(category string) *setting {
	if i := slices.IndexFunc(st.list, func(s setting) bool { return s.category == category }); i >= 0 {
		return &st.list[i]
	}
	return nil
}

// options leaves out the mode, which is the thread's to set.
func (st *settings) options() []setting {
	return slices.DeleteFunc(slices.Clone(st.list), func(s setting) bool { return s.category == categoryModel || s.category == categoryMode })
}

// models gives each model the options of the current one, which are all that the agent tells.
func (st *settings) models() []api.Model {
	var options []api.OptionDescriptor
	for _, s := range st.options() {
		options = append(options, s.OptionDescriptor)
	}
	var models []api.Model
	if model := st.find(categoryModel); model != nil {
		for _, value := range model.Options {
			models = append(models, api.Model{Slug: value.ID, Name: value.Label, Default: value.ID == model.current, Options: options})
		}
	}
	return models
}

// wanted is the value that a setting must have: the chosen one, or else the one it had before any was.
func (st *settings) wanted(s setting, chosen string) string {
	if _, ok := st.before[s.ID]; !ok && chosen != "" {
		st.before[s.ID] = s.current
	}
	return cmp.Or(chosen, st.before[s.ID], s.current)
}

func (s *session) Apply(ctx context.Context, mode api.Mode, applied api.Applied) error {
	if err := s.enforces(mode); err != nil {
		return err
	}
	s.applying.Lock()
	defer s.applying.Unlock()
	if err := s.choose(ctx, categoryModel, applied.Model); err != nil {
		return err
	}
	s.mu.Lock()
	options := s.settings.options()
	s.mu.Unlock()
	for _, option := range options {
		if err := s.set(ctx, option, applied.Options[option.ID]); err != nil {
			return err
		}
	}
	if err := s.choose(ctx, categoryMode, askingMode); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mode, s.prefix = mode, applied.Prefix
	return nil
}

// choose sets the model or the mode.
func (s *session) choose(ctx context.Context, category, value string) error {
	s.mu.Lock()
	found := *cmp.Or(s.settings.find(category), &setting{})
	s.mu.Unlock()
	switch {
	case category == categoryMode && !slices.Contains(agent.Values(found.OptionDescriptor), value):
		return nil
	case found.method == "" && value != "":
		return fmt.Errorf("%s offers no choice of model over ACP; choose none, and set it in the agent's own settings", s.spec.Name)
	}
	return s.set(ctx, found, value)
}

func (s *session) set(ctx context.Context, target setting, chosen string) error {
	s.mu.Lock()
	value := s.settings.wanted(target, chosen)
	s.mu.Unlock()
	if value == target.current || chosen == "" && target.category != categoryModel && !slices.Contains(agent.Values(target.OptionDescriptor), value) {
		return nil
	}
	params := struct {
		sessionRef
		Option string `json:"configId,omitempty"`
		Value  string `json:"value,omitempty"`
		Model  string `json:"modelId,omitempty"`
		Mode   string `json:"modeId,omitempty"`
	}{sessionRef: sessionRef{s.id}}
	switch {
	case target.method == setOption:
		params.Option, params.Value = target.ID, value
	case target.category == categoryModel:
		params.Model = value
	default:
		params.Mode = value
	}
	_, err := s.conn.CallThen(ctx, target.method, params, func(reply gjson.Result) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.settings.changed(target.ID, value)
		s.settings.update(reply.Get("configOptions"))
	})
	if err != nil {
		return fmt.Errorf("%s did not take %s %q: %w; `drover agents` lists what it offers", s.spec.Name, target.ID, value, err)
	}
	return nil
}

func (st *settings) changed(id, value string) {
	for i := range st.list {
		if st.list[i].ID == id {
			st.list[i].current = value
		}
	}
}
