package core

import (
	"maps"
	"reflect"

	"github.com/drover-dev/drover/api"
)

// chosen returns the thread's settings with some choices made.
func (t *Thread) chosen(choices ...api.Choice) api.Settings {
	settings := t.Settings
	for _, choice := range choices {
		if choice.Agent != "" && choice.Agent != settings.Agent {
			// A selection means nothing to another agent, so each keeps its own.
			settings.Agent, settings.Selection = choice.Agent, t.Sessions[choice.Agent].Selection
		}
		if choice.Model != nil {
			settings.Model = *choice.Model
		}
		if choice.Mode != "" {
			settings.Mode = choice.Mode
		}
		if len(choice.Options) > 0 {
			options := map[string]string{}
			maps.Copy(options, settings.Options)
			maps.Copy(options, choice.Options)
			maps.DeleteFunc(options, func(_, value string) bool { return value == "" })
			settings.Options = options
		}
	}
	return settings
}

func (s *step) update(t *Thread, settings api.Settings) {
	if reflect.DeepEqual(t.Settings, settings) {
		return
	}
	if settings.Agent != t.Settings.Agent {
		t.changeSession(t.Settings.Agent, func(session *Session) { session.Selection = t.Settings.Selection })
		t.Context = nil
	}
	t.Settings = settings
	s.emit(t, api.EventThreadUpdated, settings)
	s.touch(t)
}

func (t *Thread) changeSession(agent string, change func(*Session)) {
	if t.Sessions == nil {
		t.Sessions = map[string]Session{}
	}
	session := t.Sessions[agent]
	change(&session)
	t.Sessions[agent] = session
}

// within narrows a mode to those of the thread's ancestors. A parent's own narrows only with its next run.
func (s *step) within(t *Thread, mode api.Mode) api.Mode {
	for above := s.tree.parent(t); above != nil; above = s.tree.parent(above) {
		if mode.Wider(above.Settings.Mode) {
			mode = above.Settings.Mode
		}
	}
	return mode
}
