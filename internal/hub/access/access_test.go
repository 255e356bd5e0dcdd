package access_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/hub/access"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type hub struct {
	*access.Gate
	home home.Home
}

func open(h home.Home) hub { return hub{access.New(h, slog.New(slog.DiscardHandler)), h} }

func (h hub) owner() access.Caller { return must(h.Bearer(must(h.home.Token()))) }

func (h hub) link(maker access.Caller, level api.Access) string {
	return must(h.NewLink(maker, api.NewDevice{Access: level}, "http://localhost:1", "/")).URL
}

// jar is a browser's cookies for one host.
type jar map[string]*http.Cookie

func (j jar) request(target string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, target, nil)
	for _, cookie := range j {
		r.AddCookie(cookie)
	}
	return r
}

func (j jar) follow(h hub, link string) (key string, err error) {
	w := httptest.NewRecorder()
	location, err := h.Redeem(w, j.request(link))
	for _, cookie := range w.Result().Cookies() {
		j[cookie.Name] = cookie
	}
	return strings.TrimPrefix(location, "/#key="), err
}

func TestTwoHomesKeepACookieEach(t *testing.T) {
	hubs, browser := []hub{open(home.Home(t.TempDir())), open(home.Home(t.TempDir()))}, jar{}
	var keys []string
	for _, h := range hubs {
		keys = append(keys, must(browser.follow(h, h.link(h.owner(), ""))))
	}
	for i, h := range hubs {
		must(h.Identify(browser.request("/?key=" + keys[i])))
		if _, err := h.Identify(browser.request("/?key=" + keys[1-i])); !errors.Is(err, access.ErrUnknown) {
			t.Errorf("with the other's key: %v", err)
		}
		for _, cookie := range browser {
			saved := string(must(os.ReadFile(h.home.Path("devices.json"))))
			if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(saved, cookie.Value) || strings.Contains(saved, keys[i]) {
				t.Errorf("the cookie is %v, and the file\n%s", cookie, saved)
			}
		}
	}
}

func TestAReadOnlyLinkDoesNotUnlockACollectedCookie(t *testing.T) {
	h, browser := open(home.Home(t.TempDir())), jar{}
	full := must(browser.follow(h, h.link(h.owner(), api.AccessFull)))
	key := must(browser.follow(h, h.link(h.owner(), api.AccessRead)))
	if got := must(h.Identify(browser.request("/?key=" + key))).Access; key == full || got != api.AccessRead {
		t.Errorf("it has access %s", got)
	}
}

func TestALinkEndsWithTimeItsMakerAndTheToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := open(home.Home(t.TempDir()))
		maker := must(h.AddProgram("", api.NewDevice{}))
		for _, c := range []struct {
			name string
			end  func()
		}{
			{"time", func() { time.Sleep(10*time.Minute + time.Second) }},
			{"revoking", func() { must(h.Revoke(maker.ID)); maker = must(h.AddProgram("", api.NewDevice{})) }},
			{"rotating", func() { must(h.home.RotateToken()) }},
		} {
			link := h.link(must(h.Bearer(maker.Token)), "")
			c.end()
			if _, err := (jar{}).follow(h, link); !errors.Is(err, access.ErrUnknown) {
				t.Errorf("after %s: %v", c.name, err)
			}
		}
	})
}

func TestTheNextHubKnowsOnlyGoodSignIns(t *testing.T) {
	dir := home.Home(t.TempDir())
	h := open(dir)
	kept, revoked := must(h.AddProgram("", api.NewDevice{})), must(h.AddProgram("", api.NewDevice{}))
	must(h.Revoke(revoked.ID))
	known := func(d api.DeviceToken) bool { _, err := open(dir).Bearer(d.Token); return err == nil }
	if !known(kept) || known(revoked) {
		t.Errorf("known: the kept one %t, the revoked one %t", known(kept), known(revoked))
	}
	must(dir.RotateToken())
	if known(kept) {
		t.Error("a device has outlived the token")
	}
	os.WriteFile(dir.Path("devices.json"), []byte("{"), 0o600)
	if !known(must(open(dir).AddProgram("", api.NewDevice{}))) {
		t.Error("a damaged file keeps new devices out")
	}
}

func TestOnlyNewGuessesAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failures access.Failures
		allowed := func(from string, code func(int) int) (n int) {
			for i := range 100 {
				r := httptest.NewRequest(http.MethodGet, fmt.Sprint("/?code=", code(i)), nil)
				if r.RemoteAddr = fmt.Sprint(from, ":", 1000+i); !failures.TooMany(r) {
					n++
				}
			}
			return n
		}
		got := []int{allowed("192.0.2.1", func(i int) int { return i }), allowed("192.0.2.2", func(int) int { return 0 })}
		time.Sleep(3 * time.Second)
		if got := fmt.Sprint(got, allowed("192.0.2.1", func(i int) int { return 100 + i })); got != "[10 100] 3" {
			t.Errorf("allowed: %s", got)
		}
	})
}
