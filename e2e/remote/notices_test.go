package remote_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
)

// inbox is a server that notices are posted to.
type inbox struct {
	*rig.Rig
	url    string
	status atomic.Int32
	posts  chan post
}

type post struct {
	header http.Header
	body   []byte
}

func newInbox(r *rig.Rig) *inbox {
	in := &inbox{Rig: r, posts: make(chan post, 100)}
	in.status.Store(http.StatusCreated)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		w.WriteHeader(int(in.status.Load()))
		in.posts <- post{request.Header, body}
	}))
	r.T.Cleanup(server.Close)
	in.url = server.URL
	return in
}

func (in *inbox) next() post {
	in.T.Helper()
	select {
	case p := <-in.posts:
		return p
	case <-in.Ctx().Done():
		in.T.Fatal("no notice has come")
		return post{}
	}
}

var base64url = base64.RawURLEncoding

// decrypt does what a browser does with a push message (RFC 8291).
func decrypt(r *rig.Rig, own *ecdh.PrivateKey, auth, message []byte) api.Notice {
	salt, theirs, sealed := message[:16], message[21:86], message[86:]
	sender, err := ecdh.P256().NewPublicKey(theirs)
	r.Must(err)
	shared, _ := own.ECDH(sender)
	secret, _ := hkdf.Key(sha256.New, shared, auth, "WebPush: info\x00"+string(own.PublicKey().Bytes())+string(theirs), 32)
	key, _ := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: aes128gcm\x00", 16)
	nonce, _ := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: nonce\x00", 12)
	block, _ := aes.NewCipher(key)
	gcm, _ := cipher.NewGCM(block)
	plain, err := gcm.Open(nil, nonce, sealed, nil)
	r.Must(err)
	return rig.Decode[api.Notice](r.T, bytes.TrimRight(plain, "\x00\x02"))
}

// checkVAPID does what a push service does with its header (RFC 8292).
func checkVAPID(r *rig.Rig, header, publicKey, audience string) {
	token, named, _ := strings.Cut(strings.TrimPrefix(header, "vapid t="), ", k=")
	parts := strings.Split(token, ".")
	raw, _ := base64url.DecodeString(publicKey)
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), raw)
	r.Must(err)
	claims, _ := base64url.DecodeString(parts[1])
	signature, _ := base64url.DecodeString(parts[2])
	sum := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	signed := ecdsa.Verify(key, sum[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:]))
	rig.Equal(r.T, "VAPID", []any{signed, named, rig.Decode[struct{ Aud string }](r.T, claims).Aud}, []any{true, publicKey, audience})
}

func TestNoticesComeWhenAThreadAsksAndWhenItsChildrenHaveEnded(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - first: the child
    replies: [{tools: [{shell: touch made}]}, Child is done.]
  - input: Child is done
    replies: ["All done <!channel>."]
  - replies: [{tools: [{drover: delegate_task, args: {task: be the child}}]}, Started.]`)
	webhook, push := newInbox(r), newInbox(r)
	r.Set("webhook: " + webhook.url + "/secret-topic")
	b := signedIn(r, api.AccessFull)
	own, _ := ecdh.P256().GenerateKey(rand.Reader)
	auth := []byte("sixteen bytes...")
	keys := api.PushKeys{P256dh: base64url.EncodeToString(own.PublicKey().Bytes()), Auth: base64url.EncodeToString(auth)}
	publicKey := get[api.PushKey](b, "/push").PublicKey
	b.expect(400, "PUT", "/push", api.PushSubscription{Endpoint: push.url})
	b.expect(200, "PUT", "/push", map[string]any{"endpoint": push.url + "/device", "expirationTime": nil, "keys": keys})

	id := r.Run("delegate", api.ModeEdits)
	expect := func(thread, kind, body string) post {
		t.Helper()
		posted, pushed := webhook.next(), push.next()
		notice := decrypt(r, own, auth, pushed.body)
		checkVAPID(r, pushed.header.Get("Authorization"), publicKey, push.url)
		rig.Equal(t, "the notice", []string{notice.Path, notice.Kind, notice.Body}, []string{"/t/" + thread, kind, body})
		rig.Equal(t, "the webhook's", rig.Decode[api.Notice](t, posted.body), notice)
		return posted
	}
	request := r.Asked(id)
	expect(request.ThreadID, "request", "Needs approval: touch made")
	r.Await(id, "its own run has ended", func(t api.Thread) bool { return t.LastRun == api.RunCompleted })
	r.Do("restart")
	r.Answer(request.ID, api.Allow)
	posted := expect(id, "finished", "Finished: All done <!channel>.")
	rig.Contains(t, rig.Decode[struct{ Text string }](t, posted.body).Text, "&lt;!channel&gt;", "/t/"+id)
	rig.Contains(t, posted.header.Get("X-Click"), "/t/"+id)

	b.origin = r.API().Endpoint().URL
	webhook.status.Store(http.StatusForbidden)
	push.status.Store(http.StatusGone)
	report := b.expect(200, "POST", "/notices/test", nil)
	rig.Contains(t, report, `"sent":0`, "status 403", "subscription has ended")
	rig.Equal(t, "afterwards", []any{get[api.Me](b, "/me").Device.Push, len(webhook.posts), strings.Contains(report, "secret-topic")}, []any{false, 1, false})
}
