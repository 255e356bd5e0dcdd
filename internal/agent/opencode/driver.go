// Package opencode drives OpenCode 1.x and 2.x, through the HTTP server that each has.
//
// A server takes hundreds of megabytes, so threads share one wherever none can then use another's token:
//   - Not on 1.x. Its commands inherit the server's environment, so they would hold the password to the other
//     threads' conversations, and could not tell Drover's CLI which thread they belong to.
//   - Not in the same folder. OpenCode keeps MCP servers by folder, so one token would serve both.
//
// The files that start with v1 and v2 translate one version's API. All the rest serves both.
package opencode

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// optionEffort chooses what OpenCode calls a model's variant.
const optionEffort = "effort"

type driver struct{ pool *pool }

// New returns the driver for both versions of OpenCode.
func New() agent.Driver { return driver{newPool(&http.Transport{MaxIdleConnsPerHost: 16})} }

func (d driver) Probe(ctx context.Context, program agent.Program) (agent.Info, error) {
	// An empty folder, so that no project's settings or plugins take part.
	dir, err := os.MkdirTemp("", "drover-opencode-")
	if err != nil {
		return agent.Info{}, err
	}
	defer os.RemoveAll(dir)
	s, err := d.lease(ctx, agent.Spec{Program: program, Cwd: dir}, nil)
	if old, ok := errors.AsType[tooOld](err); ok {
		return agent.Info{Version: string(old), Problem: old.Error()}, nil
	}
	if err != nil {
		return agent.Info{}, err
	}
	defer s.Close()
	models, err := s.wire.models(ctx)
	if err != nil {
		return agent.Info{}, fmt.Errorf("list OpenCode's models: %w", err)
	}
	byDefault, err := s.wire.defaultModel(ctx)
	if err != nil {
		return agent.Info{}, err
	}
	info := agent.Info{Version: s.server.version, Models: catalog(models, byDefault)}
	if len(models) == 0 {
		info.Problem = "OpenCode has no model to use. " + signIn
	}
	if s.server.major > 2 {
		info.Notes = []string{"This version is newer than any that Drover knows, and is driven as 2.x."}
	}
	return info, nil
}

func (driver) CompilesAlone() {}

// Compile passes on any effort for a model that the catalog lacks. The session checks it against OpenCode's list.
func (driver) Compile(catalog agent.Catalog, selection api.Selection) api.Applied {
	asTyped := agent.Select(optionEffort, "Effort", "", selection.Options[optionEffort])
	return catalog.Compile(selection, []api.OptionDescriptor{asTyped}, optionEffort)
}

func (d driver) Start(ctx context.Context, spec agent.Spec) (agent.Session, error) {
	s, err := d.start(ctx, spec, nil)
	if loose, ok := errors.AsType[looseProfiles](err); ok {
		s, err = d.start(ctx, spec, loose)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d driver) start(ctx context.Context, spec agent.Spec, loose looseProfiles) (*session, error) {
	s, err := d.lease(ctx, spec, loose)
	if err != nil {
		return nil, err
	}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// lease returns a session that has its folder on a server to itself, and no conversation yet.
func (d driver) lease(ctx context.Context, spec agent.Spec, loose looseProfiles) (*session, error) {
	dir, err := filepath.EvalSymlinks(spec.Cwd)
	if err != nil {
		return nil, fmt.Errorf("OpenCode cannot work in this folder: %w", err)
	}
	server, err := d.pool.acquire(ctx, launch{spec.Program, loose}, dir)
	if err != nil {
		return nil, err
	}
	return newSession(spec, d.pool, server, dir), nil
}
