package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/drover-dev/drover/api"
)

// These checks keep one of Drover's own agents from making a mistake. They are no sandbox: it runs as the user.

// personOnly refuses an agent what only a person may do.
func (a *app) personOnly(what string) error {
	if a.caller != "" {
		return fmt.Errorf("an agent inside Drover may not %s; ask the person to do it in their own terminal", what)
	}
	return nil
}

// permittedMode returns the mode that a message goes with, given the one asked for and the one that its thread is in.
// Either may be empty. An agent's new thread inherits the agent's mode, since the default may be wider.
func (a *app) permittedMode(ctx context.Context, hub *api.Client, asked, current api.Mode) (api.Mode, error) {
	if a.caller == "" {
		return asked, nil
	}
	caller, err := hub.Thread(ctx, a.caller)
	if api.HasStatus(err, http.StatusNotFound) {
		// The agent's process serves several threads, or another hub. This is the narrowest mode that runs commands.
		caller.Mode = api.ModeAsk
	} else if err != nil {
		return "", err
	}
	switch mode := cmp.Or(asked, current, caller.Mode); {
	case current != "" && mode.Wider(current):
		return "", a.personOnly(fmt.Sprintf("widen a thread's mode from %s to %s", current, mode))
	case mode.Wider(caller.Mode):
		return "", a.personOnly(fmt.Sprintf("start work in mode %s, which is wider than its own (%s)", mode, caller.Mode))
	case current == "":
		return mode, nil
	}
	return asked, nil
}
