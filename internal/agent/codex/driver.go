// Package codex is the adapter for Codex, which it drives as `codex app-server`.
//
// The threads of one configured agent share a process. That is safe because Codex keeps folders, policies, MCP servers
// and their tokens apart for each of its own threads.
package codex

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

const (
	// oldestVersion is the first that is known to ask before every command.
	oldestVersion = "0.177.0"
	updateAdvice  = "Run `npm install -g @openai/codex@latest`."
	signInAdvice  = "Run `codex login`."
	ungated       = "Codex's hooks are switched off, so plan mode is refused and the other modes are partly unenforced: " +
		"what Codex's own rules allow runs even where a deny rule forbids it. Set features.hooks = true in its config.toml."
)

// The options that act.
const (
	optionEffort = "effort"
	optionFast   = "fastMode"
)

// plain describes a model that Codex does not list.
var plain = []api.OptionDescriptor{agent.Select(optionEffort, "Effort", "", "none", "minimal", "low", "medium", "high", "xhigh", "max")}

type driver struct {
	mu      sync.Mutex // covers servers, and the users of each
	servers []*server  // those that take new threads
}

// New returns the driver, which is also an agent.Importer.
func New() agent.Driver { return &driver{} }

func (*driver) Compile(catalog agent.Catalog, selection api.Selection) api.Applied {
	return catalog.Compile(selection, plain, optionEffort, optionFast)
}

// Probe has a process of its own, since one that is running does not notice a new sign-in.
func (*driver) Probe(ctx context.Context, program agent.Program) (agent.Info, error) {
	srv, err := startServer(program)
	if err != nil {
		return agent.Info{}, err
	}
	defer srv.close()
	err = srv.await(ctx)
	if old := srv.tooOld(); old != nil {
		return agent.Info{Version: srv.version(), Problem: old.Error()}, nil
	}
	if err != nil {
		return agent.Info{}, err
	}
	info := agent.Info{Version: srv.version()}
	if srv.hook.key == "" {
		info.Notes = []string{ungated}
	}
	account, err := srv.conn.Call(ctx, "account/read", struct{}{})
	if err != nil {
		return info, err
	}
	if account.Get("requiresOpenaiAuth").Bool() && !account.Get("account").IsObject() {
		info.Problem = "Codex is not signed in. " + signInAdvice
	}
	config, err := srv.config(ctx, "")
	if err != nil {
		return info, err
	}
	if info.Models, err = srv.models(ctx); err != nil {
		return info, err
	}
	if chosen := config.Get("model").Str; chosen != "" {
		if !slices.ContainsFunc(info.Models, func(m api.Model) bool { return m.Slug == chosen }) {
			info.Models = append(info.Models, api.Model{Slug: chosen})
		}
		for i := range info.Models {
			info.Models[i].Default = info.Models[i].Slug == chosen
		}
	}
	return info, nil
}

func (srv *server) models(ctx context.Context) ([]api.Model, error) {
	var models []api.Model
	var page struct {
		Cursor string `json:"cursor,omitempty"`
	}
	for {
		list, err := srv.conn.Call(ctx, "model/list", page)
		if err != nil {
			return nil, err
		}
		for _, m := range list.Get("data").Array() {
			model := api.Model{Slug: m.Get("model").Str, Name: m.Get("displayName").Str, Default: m.Get("isDefault").Bool()}
			if efforts := texts(m.Get("supportedReasoningEfforts.#.reasoningEffort")); len(efforts) > 0 {
				model.Options = append(model.Options, agent.Select(optionEffort, "Effort", m.Get("defaultReasoningEffort").Str, efforts...))
			}
			if slices.Contains(texts(m.Get("serviceTiers.#.id")), tierFast) {
				model.Options = append(model.Options, api.OptionDescriptor{ID: optionFast, Label: "Fast", Type: agent.OptionBoolean})
			}
			models = append(models, model)
		}
		if page.Cursor = list.Get("nextCursor").Str; page.Cursor == "" {
			return models, nil
		}
	}
}

// config returns the user's settings as they apply in a folder.
func (srv *server) config(ctx context.Context, cwd string) (gjson.Result, error) {
	reply, err := srv.conn.Call(ctx, "config/read", struct {
		Cwd string `json:"cwd,omitempty"`
	}{cwd})
	return reply.Get("config"), err
}

// acquire returns the program's process, which it starts for the first user.
func (d *driver) acquire(program agent.Program) (*server, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.servers, func(srv *server) bool { return !srv.retired.Load() && srv.program.CanShare(program) })
	if i < 0 {
		srv, err := startServer(program.Shared())
		if err != nil {
			return nil, err
		}
		i, d.servers = len(d.servers), append(d.servers, srv)
	}
	d.servers[i].users++
	return d.servers[i], nil
}

// release ends the process with its last user.
func (d *driver) release(srv *server) {
	d.mu.Lock()
	srv.users--
	last := srv.users == 0
	if last {
		d.servers = slices.DeleteFunc(d.servers, func(other *server) bool { return other == srv })
	}
	d.mu.Unlock()
	if last {
		srv.close()
	}
}

func texts(list gjson.Result) []string {
	var all []string
	for _, value := range list.Array() {
		all = append(all, strings.Clone(value.Str))
	}
	return all
}
