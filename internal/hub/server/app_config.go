package server

import (
	"context"

	"github.com/drover-dev/drover/api"
)

func (s *server) readConfig(context.Context, *struct{}) (api.ConfigFile, error) {
	return s.config.Describe()
}

func (s *server) editConfig(ctx context.Context, in *struct{ Body api.ConfigEdit }) (api.ConfigFile, error) {
	var installed []string
	if settings, _ := s.config.Get(); in.Body.Key[0] == "agents" && len(settings.Agents) == 0 {
		list, err := s.agents(ctx, &agentsInput{})
		if err != nil {
			return api.ConfigFile{}, err
		}
		for _, agent := range list.Agents {
			installed = append(installed, agent.Name)
		}
	}
	return s.changeConfig(ctx, func() error { return s.config.Set(in.Body.Key, in.Body.Value, installed...) })
}

func (s *server) saveConfig(ctx context.Context, in *struct{ Body api.ConfigText }) (api.ConfigFile, error) {
	return s.changeConfig(ctx, func() error { return s.config.Save(in.Body) })
}

func (s *server) changeConfig(ctx context.Context, change func() error) (api.ConfigFile, error) {
	if err := change(); err != nil {
		return api.ConfigFile{}, err
	}
	if err := s.syncTunnel(ctx); err != nil {
		return api.ConfigFile{}, err
	}
	return s.config.Describe()
}
