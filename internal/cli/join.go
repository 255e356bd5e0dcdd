package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/link/bus"
)

// connectLimit is how long join waits to see the runner connected.
const connectLimit = 30 * time.Second

func (a *app) joinCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "join [LINK]",
		Short: "Have this machine work for the hub that made a link",
		Long: `Starts a runner in the background. The hub can then run any command here, as you.
A LINK of "-" is read from stdin. With no LINK it starts the runner again, as after
a reboot; "drover service" does that by itself. "drover down" stops it.
If the hub's address has changed, a new LINK tells this runner where it is now.`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			joined, err := a.home.Membership()
			switch err := cmp.Or(a.personOnly("join a hub"), a.local("join"), err); {
			case err != nil:
				return err
			case joined == nil && len(args) == 0:
				return usagef("join needs the LINK that `drover runner invite` prints on the hub's machine")
			}
			if _, err := config.Open(a.home.Config()).Get(); err != nil {
				return err
			}
			if len(args) > 0 {
				if joined, err = a.join(ctx, args[0], joined); err != nil {
					return err
				}
			}
			if err := a.ensureJoinedRunner(ctx, len(args) > 0); err != nil {
				return err
			}
			return a.print(struct {
				Name string `json:"name"`
				Hub  string `json:"hub"`
			}{joined.Name, joined.Hub}, func() { a.out.printf("This machine works for %s, as the runner %s\n", joined.Hub, joined.Name) })
		}),
	}
}

// join uses an invite. The token that it makes stays here, and only its digest is sent.
func (a *app) join(ctx context.Context, link string, old *home.Membership) (*home.Membership, error) {
	link, err := readText(ctx, link, a.in)
	if err != nil {
		return nil, err
	}
	address, code, _ := strings.Cut(strings.TrimSpace(link), api.JoinPath+"#")
	u, err := url.Parse(address)
	if err != nil || code == "" || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, usagef("that is not a link from `drover runner invite`; give all of it, in quotes")
	}
	if err := refusePlain(u); err != nil {
		return nil, err
	}
	if old != nil {
		return a.rejoin(ctx, *old, address)
	}
	if a.home.Holder(home.Hub).PID != 0 || a.home.Holder(home.Runner).PID != 0 {
		return nil, fmt.Errorf("%s has a hub of its own running, and cannot have one while it is joined. Run `drover down` first, "+
			"or keep both: `DROVER_HOME=~/.drover-runner drover runner join LINK`", a.home)
	}
	joined := home.Membership{Hub: address, Token: rand.Text()}
	host, _ := os.Hostname() // without one the hub makes a name up
	body, _ := json.Marshal(api.Join{Code: code, Digest: bus.Digest(joined.Token), Host: host})
	for tries := 3; tries > 0; tries-- { // the invite may be used up by a call whose answer was lost
		if joined.Name, err = postJoin(ctx, address, body); !errors.As(err, new(*url.Error)) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot join the hub at %s: %w", address, err)
	}
	return &joined, a.home.Join(joined)
}

// rejoin follows the hub to a new address. It sends no invite, so only a hub that knows the token's digest agrees.
func (a *app) rejoin(ctx context.Context, joined home.Membership, address string) (*home.Membership, error) {
	body, _ := json.Marshal(api.Join{Digest: bus.Digest(joined.Token)})
	if name, err := postJoin(ctx, address, body); errors.As(err, new(*url.Error)) {
		return nil, fmt.Errorf("cannot reach the hub at %s: %w", address, err)
	} else if name != joined.Name {
		return nil, fmt.Errorf("this home has joined %s already, and the hub at %s does not know it. Run `drover runner rm %s` on the first, "+
			"or else `drover down` here and delete %s", joined.Hub, address, joined.Name, a.home.MembershipFile())
	}
	joined.Hub = address
	return &joined, a.home.Rejoin(joined)
}

func postJoin(ctx context.Context, address string, body []byte) (name string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address+api.JoinPath, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := bus.Client().Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var answer struct {
		api.Runner
		api.Error
	}
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&answer) != nil || answer.Name == "" {
		return "", errors.New(cmp.Or(answer.Message, "it answers "+response.Status+", and not like a Drover hub"))
	}
	return answer.Name, nil
}

// ensureJoinedRunner starts the process that keeps the runner going, and waits until that runner has reached its hub.
// One that is running already is waited for only if it has a new address.
func (a *app) ensureJoinedRunner(ctx context.Context, newAddress bool) error {
	asItWas := !newAddress && a.home.Holder(home.Runner).PID != 0
	if a.home.Holder(home.Hub).PID == 0 {
		started, err := a.startHub()
		if err != nil {
			return err
		}
		defer started.close()
	}
	var joined *home.Membership
	done, err := poll(ctx, connectLimit, func() bool {
		joined, _ = a.home.Membership()
		return joined == nil || asItWas || a.home.Holder(home.Runner).URL != ""
	})
	switch {
	case joined == nil:
		return errors.New("the hub has removed this runner; join again with a new link")
	case !done:
		return cmp.Or(err, fmt.Errorf("the runner has not reached %s after %v, and goes on trying; see %s", joined.Hub, connectLimit, a.home.Log(home.Runner)))
	}
	return nil
}

// ownHub refuses to start a hub in a home that works for another.
func (a *app) ownHub() error {
	joined, err := a.home.Membership()
	if joined != nil {
		return fmt.Errorf("this home works for the hub at %s, and has none of its own. `drover runner join` starts its runner, "+
			"and with DROVER_URL and DROVER_TOKEN commands go to that hub", joined.Hub)
	}
	return err
}
