package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
)

// The types of option.
const (
	OptionSelect  = "select"
	OptionBoolean = "boolean"
)

// Catalog is all the models of one agent.
type Catalog []api.Model

// NewCatalog adds an agent's custom models to the ones that its driver knows. A custom model whose slug is taken is
// left out.
func NewCatalog(known, custom []api.Model) Catalog {
	catalog := append(Catalog{}, known...)
	for _, model := range custom {
		if !slices.ContainsFunc(catalog, func(m api.Model) bool { return m.Slug == model.Slug }) {
			catalog = append(catalog, model)
		}
	}
	return catalog
}

// Lookup finds a model by its exact slug, and then by an alias in any case. The empty name finds the default model.
func (c Catalog) Lookup(name string) (api.Model, bool) {
	i := slices.IndexFunc(c, func(m api.Model) bool { return m.Slug == name || name == "" && m.Default })
	if i < 0 {
		i = slices.IndexFunc(c, func(m api.Model) bool {
			return slices.ContainsFunc(m.Aliases, func(alias string) bool { return strings.EqualFold(alias, name) })
		})
	}
	if i < 0 {
		return api.Model{}, false
	}
	return c[i], true
}

// Descriptors returns the options of the named model, or plain if it is unknown or describes none.
func (c Catalog) Descriptors(name string, plain []api.OptionDescriptor) []api.OptionDescriptor {
	if model, _ := c.Lookup(name); len(model.Options) > 0 {
		return model.Options
	}
	return plain
}

// Compile is the part of Driver.Compile that descriptors decide. Plain describes a model that has none of its own,
// and acts lists the ids of the options that the driver passes on.
//
// A model that the catalog lacks goes on as typed. With no model chosen no default is filled in, since the agent's
// own settings then choose the model.
func (c Catalog) Compile(selection api.Selection, plain []api.OptionDescriptor, acts ...string) api.Applied {
	applied := api.Applied{Model: selection.Model}
	if model, ok := c.Lookup(selection.Model); ok && selection.Model != "" {
		applied.Model = model.Slug
	}
	descriptors := c.Descriptors(selection.Model, plain)
	options := map[string]string{}
	for _, d := range descriptors {
		if value := defaultValue(d); value != "" && selection.Model != "" && slices.Contains(acts, d.ID) {
			options[d.ID] = value
		}
	}
	for _, id := range slices.Sorted(maps.Keys(selection.Options)) {
		value, reason := selection.Options[id], ""
		i := slices.IndexFunc(descriptors, func(d api.OptionDescriptor) bool { return d.ID == id })
		switch {
		case value == "":
		case !slices.Contains(acts, id):
			reason = "this agent has no such option"
		case i < 0:
			reason = "this model has no such option"
		case slices.Contains(descriptors[i].PromptInjectedValues, value):
			applied.Prefix += strings.ToUpper(value[:1]) + value[1:] + ":\n"
		case !slices.Contains(Values(descriptors[i]), value):
			reason = fmt.Sprintf("this model takes %s", strings.Join(Values(descriptors[i]), ", "))
		default:
			options[id] = value
		}
		if reason != "" {
			applied.Ignored = append(applied.Ignored, api.Ignored{ID: id, Value: value, Reason: reason})
		}
	}
	if len(options) > 0 {
		applied.Options = options
	}
	return applied
}

// Select describes an option that takes one of the values. The one that equals byDefault, if any, is its default.
func Select(id, label, byDefault string, values ...string) api.OptionDescriptor {
	d := api.OptionDescriptor{ID: id, Label: label, Type: OptionSelect}
	for _, value := range values {
		d.Options = append(d.Options, api.OptionValue{ID: value, IsDefault: value == byDefault})
	}
	return d
}

// Values lists what an option takes.
func Values(d api.OptionDescriptor) []string {
	if d.Type == OptionBoolean {
		return []string{"true", "false"}
	}
	values := make([]string, len(d.Options))
	for i, option := range d.Options {
		values[i] = option.ID
	}
	return values
}

func defaultValue(d api.OptionDescriptor) string {
	for _, option := range d.Options {
		if option.IsDefault && !slices.Contains(d.PromptInjectedValues, option.ID) {
			return option.ID
		}
	}
	return ""
}
