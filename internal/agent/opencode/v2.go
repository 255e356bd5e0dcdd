package opencode

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
)

// v2 is the API of OpenCode 2.x.
type v2 struct {
	*session
	project string

	// toolsAt is when the model can be offered Drover's tools. Only the start and a prompt touch it.
	toolsAt time.Time
	// set is what the conversation was last configured with. Only configure touches it.
	set struct {
		profile string
		model   modelRef
		rules   []rule
	}

	// busy holds the actors that are at work.
	busy map[string]bool
	// inbox holds the messages that will make the main agent work. A value says whether OpenCode has announced it.
	inbox map[string]bool
	// early holds the jobs that ended before the call that started them returned.
	early map[string]bool
	// sweeping counts the calls of sweep that are due.
	sweeping int
	// said is the main agent's text in its current model call. If that call is cut, the next goes on from there, and
	// begun holds the start of the answer.
	said, begun string
}

func newV2(s *session) wire {
	return &v2{session: s, busy: map[string]bool{}, inbox: map[string]bool{}, early: map[string]bool{}}
}

// data is the wrapper of every answer.
type data[T any] struct{ Data T }

func (w *v2) here(path string) string {
	return "/api/" + path + "?location%5Bdirectory%5D=" + url.QueryEscape(w.client.dir)
}

func sessionPath(id string, rest ...string) string {
	return strings.Join(append([]string{"/api/session", url.PathEscape(id)}, rest...), "/")
}

func (w *v2) models(ctx context.Context) ([]model, error) {
	var list data[[]struct {
		modelRef
		Name, Type string
		Limit      struct{ Context int64 }
		Variants   []struct{ ID string }
	}]
	err := w.client.get(ctx, w.here("model"), &list)
	var models []model
	for _, m := range list.Data {
		entry := model{modelRef: m.modelRef, name: m.Name, window: m.Limit.Context}
		for _, variant := range m.Variants {
			entry.variants = append(entry.variants, variant.ID)
		}
		if m.Type == "" || m.Type == "chat" {
			models = append(models, entry)
		}
	}
	return models, err
}

func (w *v2) defaultModel(ctx context.Context) (modelRef, error) {
	var found data[modelRef]
	err := w.client.get(ctx, w.here("model/default"), &found)
	return found.Data, err
}

func (w *v2) profiles(ctx context.Context) ([]profile, error) {
	var list data[[]struct {
		ID, Mode    string
		Hidden      bool
		Model       modelRef
		Permissions []rule
	}]
	err := w.client.get(ctx, w.here("agent"), &list)
	var profiles []profile
	for _, a := range list.Data {
		profiles = append(profiles, profile{name: a.ID, model: a.Model, internal: a.Hidden && a.Mode == "primary", rules: a.Permissions})
	}
	return profiles, err
}

func (w *v2) commands(ctx context.Context) ([]struct{ Name string }, error) {
	var list data[[]struct{ Name string }]
	err := w.client.get(ctx, w.here("command"), &list)
	return list.Data, err
}

type v2Location struct {
	Directory string `json:"directory"`
}

type v2Session struct {
	ID, ProjectID string
	Location      v2Location
}

func (w *v2) create(ctx context.Context, title string) (string, error) {
	var created data[v2Session]
	err := w.client.call(ctx, http.MethodPost, "/api/session", struct {
		Title    string     `json:"title"`
		Location v2Location `json:"location"`
	}{title, v2Location{w.client.dir}}, &created)
	w.project = created.Data.ProjectID
	return created.Data.ID, err
}

func (w *v2) find(ctx context.Context, id string) (string, error) {
	var found data[v2Session]
	err := w.client.get(ctx, sessionPath(id), &found)
	w.project = found.Data.ProjectID
	return found.Data.Location.Directory, err
}

// toolsDelay covers the 100 ms that OpenCode lets pass before it takes up a new MCP server's tools. No event tells.
const toolsDelay = 300 * time.Millisecond

func (w *v2) connect(ctx context.Context, force bool) (mcpStatus, error) {
	if !force {
		if status, err := w.mcpStatus(ctx); err != nil || status.Status == mcpConnected {
			return status, err
		}
	}
	type config struct {
		mcpServer
		CodeMode bool           `json:"codemode"` // false offers each tool by itself, not inside a script
		Timeout  map[string]int `json:"timeout"`
	}
	body := map[string]config{"config": {mcpServer: w.mcpServer(), Timeout: map[string]int{"execution": mcpTimeoutMs}}}
	if err := w.client.call(ctx, http.MethodPut, w.here("experimental/mcp/"+mcpName), body, nil); err != nil {
		return mcpStatus{}, err
	}
	status, err := w.mcpStatus(ctx)
	w.toolsAt = time.Now().Add(toolsDelay)
	return status, err
}

func (w *v2) mcpStatus(ctx context.Context) (mcpStatus, error) {
	var list data[[]struct {
		Name   string
		Status mcpStatus
	}]
	err := w.client.get(ctx, w.here("mcp"), &list)
	for _, server := range list.Data {
		if server.Name == mcpName {
			return server.Status, nil
		}
	}
	return mcpStatus{}, err
}

func (w *v2) configure(ctx context.Context, c choice) error {
	time.Sleep(time.Until(w.toolsAt))
	rules, err := w.rules(ctx, c)
	if err == nil && !reflect.DeepEqual(rules, w.set.rules) {
		err = w.setRules(ctx, rules)
	}
	if err == nil && w.set.rules == nil {
		err = w.setEnv(ctx, w.id)
	}
	if err == nil && c.profile.name != w.set.profile {
		err = w.client.post(ctx, sessionPath(w.id, "agent"), map[string]string{"agent": c.profile.name})
	}
	if err == nil && c.model.ID != "" && c.model != w.set.model {
		err = w.client.post(ctx, sessionPath(w.id, "model"), map[string]modelRef{"model": c.model})
	}
	if w.set.profile, w.set.model, w.set.rules = c.profile.name, c.model, rules; err != nil {
		w.set.profile, w.set.model, w.set.rules = "", modelRef{}, nil
	}
	return err
}

// rules returns the conversation's rules, which make it ask. They beat the user's, and subagents inherit them.
func (w *v2) rules(ctx context.Context, c choice) ([]rule, error) {
	rules := []rule{{"*", "*", effectAsk}}
	// These two never ask, and would take the thread out of its workspace.
	for _, action := range slices.Concat(c.hidden, []string{"opencode_session_move", "opencode_worktree_create"}) {
		rules = append(rules, rule{action, "*", effectDeny})
	}
	// What the user has told OpenCode itself to always allow beats any ask, and only a deny beats that.
	var saved data[[]rule]
	if err := w.client.get(ctx, "/api/permission/saved?projectID="+url.QueryEscape(w.project), &saved); err != nil {
		return nil, err
	}
	var unasked []string
	for _, r := range saved.Data {
		if action := actionOf(r.Action); c.plan && (action == api.ActionEdit || action == api.ActionCommand) {
			rules = append(rules, rule{r.Action, r.Resource, effectDeny})
		} else if r.Action != actionOutside {
			unasked = append(unasked, fmt.Sprintf("%s %s", r.Action, r.Resource))
		}
	}
	if unasked != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.warnLocked("Approvals saved in OpenCode pass without Drover's mode and deny rules", strings.Join(unasked, "\n"))
	}
	return rules, nil
}

func (w *v2) setRules(ctx context.Context, rules []rule) error {
	return w.client.call(ctx, http.MethodPatch, sessionPath(w.id), map[string][]rule{"permissions": rules}, nil)
}

// setEnv gives an actor's commands the thread's own environment.
func (w *v2) setEnv(ctx context.Context, id string) error {
	variables := map[string]string{}
	for _, pair := range slices.Concat(w.spec.Env, w.server.kept) {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	return w.client.call(ctx, http.MethodPut, sessionPath(id, "environment"), map[string]map[string]string{"variables": variables}, nil)
}

func (w *v2) send(ctx context.Context, m message) error {
	type file struct {
		URI  string `json:"uri"`
		Name string `json:"name"`
	}
	body := struct {
		ID       string `json:"id,omitempty"`
		Command  string `json:"name,omitempty"`
		Text     string `json:"text"`
		Files    []file `json:"files,omitempty"`
		Delivery string `json:"delivery"`
	}{Command: m.command, Text: m.text, Delivery: "steer"}
	for _, f := range m.files {
		body.Files = append(body.Files, file{fileURL(f), f.Name})
	}
	w.mu.Lock()
	w.inbox[m.id] = false
	w.mu.Unlock()
	var err error
	switch {
	case m.compact:
		err = w.client.post(ctx, sessionPath(w.id, "compact"), map[string]string{"id": m.id})
	case m.command == "":
		body.ID = m.id
		err = w.client.post(ctx, sessionPath(w.id, "prompt"), body)
	default:
		// A command takes no id, and may send no message. The event of the mark comes after all that it did send.
		if err = w.client.post(ctx, sessionPath(w.id, "command"), body); err == nil {
			err = w.client.call(ctx, http.MethodPatch, sessionPath(w.id), map[string]mark{"metadata": {m.id}}, nil)
		}
	}
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.inbox, m.id)
	}
	return err
}

func (w *v2) permit(ctx context.Context, r *request, refusal string) error {
	reply := map[string]string{"decision": "once"}
	if refusal != "" {
		reply = map[string]string{"decision": "reject", "message": refusal}
	}
	return w.client.post(ctx, sessionPath(r.from, "permission", r.id, "reply"), reply)
}

func (w *v2) answer(ctx context.Context, r *request, answers [][]string) error {
	if answers == nil {
		why := "?message=" + url.QueryEscape("Drover cannot show this form.")
		return w.client.call(ctx, http.MethodDelete, sessionPath(r.from, "form", r.id)+why, nil, nil)
	}
	fields := map[string]any{} // a string, or a list of them
	for i, key := range r.keys {
		if fields[key] = answers[i]; !r.questions[i].Multiple {
			fields[key] = answers[i][0]
		}
	}
	return w.client.post(ctx, sessionPath(r.from, "form", r.id, "reply"), map[string]any{"answer": fields})
}

func (w *v2) interrupt(ctx context.Context, id string) error {
	return w.client.post(ctx, sessionPath(id, "interrupt"), nil)
}

func (w *v2) stopJob(ctx context.Context, job api.Job) error {
	if job.Kind == jobSubagent {
		return w.interrupt(ctx, job.ID)
	}
	return w.client.call(ctx, http.MethodDelete, w.here("shell/"+job.ID), nil, nil)
}

// sweep ends the commands of an interrupted actor, but for its jobs. OpenCode misses one that had only just started.
func (w *v2) sweep(ctx context.Context, actor string) error {
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.sweeping--
		w.settleLocked()
	}()
	var list data[[]struct {
		ID       string
		Metadata struct{ SessionID string }
	}]
	err := w.client.get(ctx, w.here("shell"), &list)
	for _, shell := range list.Data {
		w.mu.Lock()
		stray := shell.Metadata.SessionID == actor && !w.busy[actor] && !w.hasJobLocked(shell.ID)
		w.mu.Unlock()
		if stray {
			err = errors.Join(err, w.stopJob(ctx, api.Job{ID: shell.ID, Kind: jobShell}))
		}
	}
	return err
}

func (w *v2) leave(ctx context.Context, shared bool) error {
	if w.id != "" {
		// Whoever continues it in OpenCode's own CLI gets their own settings back.
		if err := w.setRules(ctx, []rule{}); err != nil && !notFound(err) {
			return err
		}
	}
	if !shared {
		return nil
	}
	return w.client.call(ctx, http.MethodDelete, w.here("debug/location"), nil, nil)
}
