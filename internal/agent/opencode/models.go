package opencode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// model is an entry of OpenCode's model list.
type model struct {
	modelRef
	name     string
	window   int64
	variants []string
}

type modelRef struct {
	Provider string `json:"providerID"`
	ID       string `json:"id"`
	Variant  string `json:"variant,omitempty"`
}

func parseModel(slug string) modelRef {
	provider, id, _ := strings.Cut(slug, "/")
	return modelRef{Provider: provider, ID: id}
}

func (m modelRef) slug() string {
	if m.ID == "" {
		return ""
	}
	return m.Provider + "/" + m.ID
}

// catalog names each model by provider and id. The id alone is an alias, where only one provider has it.
func catalog(models []model, byDefault modelRef) []api.Model {
	providers := map[string]int{}
	for _, m := range models {
		providers[m.ID]++
	}
	list := make([]api.Model, len(models))
	for i, m := range models {
		list[i] = api.Model{Slug: m.slug(), Name: m.name, Default: m.slug() == byDefault.slug()}
		if providers[m.ID] == 1 {
			list[i].Aliases = []string{m.ID}
		}
		if len(m.variants) > 0 {
			list[i].Options = []api.OptionDescriptor{agent.Select(optionEffort, "Effort", "", m.variants...)}
		}
	}
	slices.SortFunc(list, func(a, b api.Model) int { return strings.Compare(a.Slug, b.Slug) })
	return list
}

// modelLocked returns a model's entry in the list, which is zero if the list lacks it or has not come.
func (s *session) modelLocked(ref modelRef) model {
	if i := slices.IndexFunc(s.models, func(m model) bool { return m.slug() == ref.slug() }); i >= 0 {
		return s.models[i]
	}
	return model{}
}

// resolve names the model of a run. Own is that of its profile, if it has one.
func (s *session) resolve(ctx context.Context, applied api.Applied, own modelRef) (ref modelRef, err error) {
	switch ref = parseModel(applied.Model); {
	case ref.ID != "":
	case applied.Model != "":
		ref, err = s.byAlias(ctx, applied.Model)
	case own.ID != "":
		ref = own
	default: // a conversation keeps its last model, so going back to the default takes naming it
		ref, err = s.wire.defaultModel(ctx)
	}
	effort := applied.Options[optionEffort]
	if ref.Variant = cmp.Or(effort, ref.Variant); effort != "" {
		s.checkEffort(ref)
	}
	return ref, err
}

func (s *session) byAlias(ctx context.Context, name string) (modelRef, error) {
	select {
	case <-s.listed:
	case <-s.ctx.Done():
		return modelRef{}, errGone
	case <-ctx.Done():
		return modelRef{}, ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := agent.Catalog(catalog(s.models, modelRef{})).Lookup(name)
	if !ok {
		return modelRef{}, fmt.Errorf("OpenCode names a model as provider/model, and has none called %q. `drover agents` lists them", name)
	}
	return parseModel(found.Slug), nil
}

// checkEffort warns of an effort that the model lacks, once the list has come. OpenCode 1.x drops one without a word.
func (s *session) checkEffort(ref modelRef) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.goLocked(func() {
		<-s.listed
		s.mu.Lock()
		defer s.mu.Unlock()
		if m := s.modelLocked(ref); m.ID != "" && !slices.Contains(m.variants, ref.Variant) {
			s.warnLocked(fmt.Sprintf("%s has no effort %q", ref.slug(), ref.Variant), "It has: "+cmp.Or(strings.Join(m.variants, ", "), "none"))
		}
	})
}
