package opencode

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/drover-dev/drover/api"
)

// v1 is the API of OpenCode 1.x.
type v1 struct {
	*session

	// settings is read once, as 1.x itself does. Only the start and a prompt touch it.
	settings struct {
		profiles []profile
		model    *modelRef
	}

	choice choice
	// posts holds the messages in progress by id, and first is the id of the run's first.
	posts map[string]*post
	first string
	// replies holds the profile of each assistant message since the last prompt, and ended the items that are complete.
	replies map[string]string
	ended   map[string]bool
	// woken means that OpenCode works on a message that Drover did not send, as a plugin's.
	woken bool
	// reported is the run's first error event.
	reported *problem
}

func newV1(s *session) wire {
	return &v1{session: s, posts: map[string]*post{}, replies: map[string]string{}, ended: map[string]bool{}}
}

type v1Model struct {
	Provider string `json:"providerID"`
	ID       string `json:"modelID"`
}

func (w *v1) models(ctx context.Context) ([]model, error) {
	var list struct {
		Providers []struct {
			ID     string
			Models map[string]struct {
				Name     string
				Limit    struct{ Context int64 }
				Variants map[string]struct{}
			}
		}
	}
	err := w.client.get(ctx, "/config/providers", &list)
	var models []model
	for _, p := range list.Providers {
		for id, m := range p.Models {
			models = append(models, model{modelRef{Provider: p.ID, ID: id}, m.Name, m.Limit.Context, slices.Sorted(maps.Keys(m.Variants))})
		}
	}
	return models, err
}

func (w *v1) defaultModel(ctx context.Context) (modelRef, error) {
	if w.settings.model == nil {
		var config struct{ Model string }
		if err := w.client.get(ctx, "/config", &config); err != nil {
			return modelRef{}, err
		}
		w.settings.model = new(parseModel(config.Model))
	}
	return *w.settings.model, nil
}

func (w *v1) profiles(ctx context.Context) ([]profile, error) {
	if w.settings.profiles != nil {
		return w.settings.profiles, nil
	}
	var list []struct {
		Name, Variant  string
		Native, Hidden bool
		Model          v1Model
		Permission     []struct{ Permission, Pattern, Action string }
	}
	if err := w.client.get(ctx, "/agent", &list); err != nil {
		return nil, err
	}
	var profiles []profile
	var loose looseProfiles
	for _, a := range list {
		p := profile{name: a.Name, model: modelRef{a.Model.Provider, a.Model.ID, a.Variant}, internal: a.Native && a.Hidden}
		asks := false
		for _, r := range a.Permission {
			if r.Permission == askAll {
				asks = true
				continue
			}
			asks = asks && (r.Action != effectAllow || r.Permission == actionOutside)
			p.rules = append(p.rules, rule{r.Permission, r.Pattern, r.Action})
		}
		if profiles = append(profiles, p); !asks {
			loose = append(loose, a.Name)
		}
	}
	if loose != nil {
		return nil, loose
	}
	w.settings.profiles = profiles
	return profiles, nil
}

func (w *v1) commands(ctx context.Context) (list []struct{ Name string }, err error) {
	err = w.client.get(ctx, "/command", &list)
	return list, err
}

func (w *v1) create(ctx context.Context, title string) (string, error) {
	var created struct{ ID string }
	err := w.client.call(ctx, http.MethodPost, "/session", map[string]string{"title": title}, &created)
	return created.ID, err
}

func (w *v1) find(ctx context.Context, id string) (string, error) {
	var found struct{ Directory string }
	err := w.client.get(ctx, "/session/"+url.PathEscape(id), &found)
	return found.Directory, err
}

func (w *v1) connect(ctx context.Context, force bool) (mcpStatus, error) {
	var servers map[string]mcpStatus
	if !force {
		if err := w.client.get(ctx, "/mcp", &servers); err != nil || servers[mcpName].Status == mcpConnected {
			return servers[mcpName], err
		}
	}
	type config struct {
		mcpServer
		Timeout int `json:"timeout"`
	}
	err := w.client.call(ctx, http.MethodPost, "/mcp", struct {
		Name   string `json:"name"`
		Config config `json:"config"`
	}{mcpName, config{w.mcpServer(), mcpTimeoutMs}}, &servers)
	return servers[mcpName], err
}

func (w *v1) configure(_ context.Context, c choice) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.choice, w.first, w.reported = c, "", nil
	if w.idleLocked() {
		clear(w.replies)
		clear(w.ended)
	}
	return nil
}

func (w *v1) permit(ctx context.Context, r *request, refusal string) error {
	reply := map[string]string{"reply": "once"}
	if refusal != "" {
		reply = map[string]string{"reply": "reject", "message": refusal}
	}
	return w.client.post(ctx, "/permission/"+r.id+"/reply", reply)
}

func (w *v1) answer(ctx context.Context, r *request, answers [][]string) error {
	if answers == nil {
		return w.client.post(ctx, "/question/"+r.id+"/reject", nil)
	}
	return w.client.post(ctx, "/question/"+r.id+"/reply", map[string][][]string{"answers": answers})
}

func (w *v1) interrupt(ctx context.Context, id string) error {
	return w.client.post(ctx, "/session/"+id+"/abort", nil)
}

func (w *v1) stopJob(context.Context, api.Job) error { return errors.ErrUnsupported }

// leave has nothing to do: the server is this thread's own, and ends with it.
func (w *v1) leave(context.Context, bool) error { return nil }
