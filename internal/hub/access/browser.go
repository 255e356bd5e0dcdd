package access

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
)

// A browser signs in by a link, and gets a cookie. It sends a host's cookies to every port of it, so over plain http any
// other server on that host can collect ours. There a request also needs a key, which the page keeps in storage that
// belongs to its own port.

const (
	// LinkPath is where a link leads.
	LinkPath = "/signin"
	// KeyHeader carries the key. Where a page cannot set headers, the query parameter "key" does.
	KeyHeader = "Drover-Key"

	linkLife   = 10 * time.Minute
	cookieLife = 400 * 24 * time.Hour // the most that browsers grant
	maxLinks   = 1000
)

// ErrNoSecret means that a request does not even try to sign in.
var ErrNoSecret = errors.New("no secret")

type link struct {
	device       api.NewDevice
	origin, path string
	maker        string
	expires      time.Time
}

func secure(origin string) bool { return strings.HasPrefix(origin, "https:") }

// NewLink returns a link that signs one browser in at an origin, and then leads to a path of the app.
func (g *Gate) NewLink(maker Caller, wanted api.NewDevice, origin, path string) (made api.Link, err error) {
	err = g.locked(func() error {
		if maker.Valid.Err() != nil {
			return api.Errorf(http.StatusUnauthorized, "this sign-in has just ended")
		}
		maps.DeleteFunc(g.links, func(_ string, l link) bool { return time.Now().After(l.expires) })
		if len(g.links) >= maxLinks {
			return api.Errorf(http.StatusTooManyRequests, "the limit is %d unused links; they expire after %v", maxLinks, linkLife)
		}
		code := rand.Text()
		// Without its monotonic reading, the time also passes while the machine sleeps.
		made = api.Link{URL: origin + LinkPath + "?code=" + code, ExpiresAt: time.Now().Add(linkLife).Round(0)}
		wanted.Access = cmp.Or(wanted.Access, api.AccessFull)
		g.links[g.hashLocked("link", code)] = link{wanted, origin, path, maker.DeviceID(), made.ExpiresAt}
		return nil
	})
	return made, err
}

// cookieNameLocked differs between homes, so that two hubs on one host keep a cookie each.
func (g *Gate) cookieNameLocked(secure bool) string {
	name := "drover-" + g.hashLocked("name", string(g.home))[:8]
	if secure {
		return "__Host-" + name
	}
	return name
}

func (g *Gate) setCookieLocked(w http.ResponseWriter, origin, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: g.cookieNameLocked(secure(origin)), Value: value, Path: "/", MaxAge: maxAge,
		Secure: secure(origin), HttpOnly: true, SameSite: http.SameSiteStrictMode,
	})
}

// Redeem uses up the link that a request follows, sets the cookie, and says where the browser goes next. It fails with
// ErrUnknown if the link is used, expired or made up.
func (g *Gate) Redeem(w http.ResponseWriter, r *http.Request) (location string, err error) {
	err = g.locked(func() error {
		hash := g.hashLocked("link", r.URL.Query().Get("code"))
		l, ok := g.links[hash]
		if delete(g.links, hash); !ok || time.Now().After(l.expires) {
			return ErrUnknown
		}
		// A browser that is signed in stays the device that it is, so its other windows go on working.
		d, secret := g.byCookieLocked(r, secure(l.origin))
		if d == nil || d.Access != l.device.Access || l.device.Name != "" && l.device.Name != d.Name || secure(l.origin) && d.Origin != l.origin {
			secret, l.device.Name = rand.Text(), cmp.Or(l.device.Name, describe(r.UserAgent()))
			if _, err := g.addLocked(l.maker, l.device, g.hashLocked("cookie", secret), l.origin); err != nil {
				return err
			}
		}
		g.setCookieLocked(w, l.origin, secret, int(cookieLife.Seconds()))
		if location = l.path; !secure(l.origin) {
			location += "#key=" + g.hashLocked("key", secret)
		}
		return nil
	})
	return location, err
}

func (g *Gate) byCookieLocked(r *http.Request, overTLS bool) (*device, string) {
	for _, cookie := range r.CookiesNamed(g.cookieNameLocked(overTLS)) {
		if d := g.bySecretLocked("cookie", cookie.Value); d != nil && secure(d.Origin) == overTLS {
			return d, cookie.Value
		}
	}
	return nil, ""
}

// Identify says who sent a request. It fails with ErrNoSecret or ErrUnknown if that is nobody.
func (g *Gate) Identify(r *http.Request) (caller Caller, err error) {
	// Another scheme is for a proxy in front of the hub.
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return g.Bearer(token)
	}
	err = g.locked(func() error {
		key := cmp.Or(r.Header.Get(KeyHeader), r.URL.Query().Get("key"))
		if d, secret := g.byCookieLocked(r, false); d != nil && hmac.Equal([]byte(key), []byte(g.hashLocked("key", secret))) {
			caller = g.admitLocked(d)
			return nil
		}
		d, _ := g.byCookieLocked(r, true)
		switch {
		case d != nil && !fromOwnPage(r, d.Origin):
			return api.Errorf(http.StatusForbidden, "this browser is signed in only for pages of %s", d.Origin)
		case d != nil:
			caller = g.admitLocked(d)
			return nil
		case key == "" && len(r.CookiesNamed(g.cookieNameLocked(true))) == 0:
			return ErrNoSecret
		}
		return ErrUnknown
	})
	return caller, err
}

// fromOwnPage refuses other ports and subdomains, which SameSite takes for the same site.
func fromOwnPage(r *http.Request, origin string) bool {
	from, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	return (from == "" || from == origin) && (site == "" || site == "none" || site == "same-origin")
}

// Origin writes an address as a browser does in the Origin header.
func Origin(address *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), usual)
}

// describe names a browser well enough to tell it from a person's others.
func describe(userAgent string) string {
	first := func(fallback string, marksAndNames ...string) string {
		for i := 0; i < len(marksAndNames); i += 2 {
			if strings.Contains(userAgent, marksAndNames[i]) {
				return marksAndNames[i+1]
			}
		}
		return fallback
	}
	return first("A browser", "Edg", "Edge", "Firefox", "Firefox", "FxiOS", "Firefox", "Chrome", "Chrome", "CriOS", "Chrome", "Safari", "Safari") +
		first("", "iPhone", " on iPhone", "iPad", " on iPad", "Android", " on Android", "Mac", " on macOS", "Windows", " on Windows", "Linux", " on Linux")
}
