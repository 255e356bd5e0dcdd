package roster_test

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/access"
	"github.com/drover-dev/drover/internal/hub/roster"
)

func TestInvites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "runners.json")
		r, _ := roster.Open(path)
		invite := func(maker context.Context) string {
			made, err := r.Invite(maker, "https://hub", api.NewRunner{Labels: []string{"gpu"}})
			if err != nil {
				t.Fatal(err)
			}
			_, code, _ := strings.Cut(made.URL, "#")
			return code
		}
		joins := func(code, digit, host, want string) {
			t.Helper()
			m, err := r.Join(api.Join{Code: code, Digest: strings.Repeat(digit, 64), Host: host})
			if m.Name != want || errors.Is(err, access.ErrUnknown) != (want == "") {
				t.Fatalf("got %q and %v, want %q", m.Name, err, want)
			}
		}
		code := invite(t.Context())
		joins("guess", "1", "box", "")
		joins(code, "1", "My Box.lan", "my-box")
		joins(code, "1", "My Box.lan", "my-box") // a retry
		joins(code, "2", "other", "")
		joins(invite(t.Context()), "2", "my-box", "my-box-2")
		joins(invite(t.Context()), "3", "local", "local-2")
		joins(invite(t.Context()), "4", "gpu", "gpu-2")

		device, signOut := context.WithCancel(t.Context())
		code = invite(device)
		signOut()
		joins(code, "5", "box", "")
		code = invite(t.Context())
		time.Sleep(time.Hour + time.Second)
		joins(code, "5", "box", "")

		if err := errors.Join(r.Dismiss("my-box"), r.Forget("my-box")); err != nil {
			t.Fatal(err)
		}
		r, _ = roster.Open(path)
		joins(invite(t.Context()), "1", "box", "")
		if members := r.Members(); len(members) != 4 || members[0].Name != "" || len(r.Dismissed()) != 1 {
			t.Fatalf("the file has %+v", members)
		}
		for name, status := range map[string]int{"any": http.StatusBadRequest, "a b": http.StatusBadRequest, "gpu-2": http.StatusConflict} {
			if _, err := r.Invite(t.Context(), "", api.NewRunner{Name: name}); !api.HasStatus(err, status) {
				t.Errorf("the name %q got %v", name, err)
			}
		}
	})
}
