package machines_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/link/bus"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestARunnerReachesOnlyItsOwnThreads(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, edits)
	m := r.Machine("far")
	invite := r.Do("runner", "invite", "--name", "far", "--url", m.Wire.URL)
	m.Do("runner", "join", invite)
	m.Fails(1, []string{"ls"}, "works for the hub at")
	r.Fails(1, []string{"runner", "join", "http://127.0.0.1:1" + api.JoinPath + "#code"}, "has a hub of its own")
	late := r.Machine("late")
	late.Fails(1, []string{"runner", "join", strings.Replace(invite, m.Wire.URL, late.Wire.URL, 1)}, "has been used")

	blob, err := r.API().PutBlob(r.Ctx(), []byte("private"))
	r.Must(err)
	foreign := r.Create(api.NewThread{NewMessage: api.NewMessage{Text: "hello", Attachments: []api.Attachment{{Name: "a", Blob: blob.ID}}}})
	own := r.RunOn("far", "hello", api.ModeEdits)
	before, lent := r.Settled(foreign), r.Settled(own)

	// The test takes the runner's place, with its credential.
	m.Do("down")
	joined, err := m.Drover.Membership()
	r.Must(err)
	status, _ := fetch(r, "/threads", joined.Token)
	rig.Equal(t, "the API, for a runner's token", status, http.StatusUnauthorized)
	wire, err := bus.NewRunner(bus.RunnerOptions{
		Dir: testkit.Dir(t), Token: joined.Token, Remote: true, HubURL: func() string { return r.API().Endpoint().URL }, Take: func(link.Order) {},
	})
	r.Must(err)
	defer wire.Close()
	r.Must(wire.AwaitHub(r.Ctx()))
	for name, read := range map[string]link.Read{
		"a blob":           {Blob: blob.ID},
		"history":          {History: &link.History{Thread: foreign, Until: 100, MaxBytes: 1000}},
		"a tool":           {Tool: &link.ToolCall{Thread: foreign, Body: json.RawMessage(`{}`)}},
		"other code":       {Carry: &link.Carry{Thread: foreign, Pack: &link.Wanted{Want: []string{before.Base}}}},
		"a project file":   {Carry: &link.Carry{Thread: foreign, Trusted: true}},
		"ignored files":    {Carry: &link.Carry{Thread: own, Included: true}},
		"an unasked merge": {Carry: &link.Carry{Thread: own, Return: &link.Return{Commit: lent.Base, Merged: &api.Merged{Into: lent.BaseBranch, Commit: lent.Base}}}},
	} {
		if err := wire.Read(r.Ctx(), read, io.Discard); !api.HasStatus(err, http.StatusForbidden) {
			t.Errorf("asking for %s gave %v", name, err)
		}
	}
	r.Must(wire.Read(r.Ctx(), link.Read{History: &link.History{Thread: own, Until: 100, MaxBytes: 1000}}, io.Discard))

	says := &api.Item{ID: "item", Kind: api.ItemNotice, Text: "from afar"}
	wire.Emit(link.Fact{Thread: foreign, Item: says})
	wire.Emit(link.Fact{Thread: own, Workspace: &api.Workspace{Cwd: "/", Project: "/"}})
	wire.Emit(link.Fact{Thread: own, Item: says})
	r.Said(own, says.Text)
	rig.Equal(t, "the other thread's notices", r.Texts(foreign, api.ItemNotice, ""), nil)
	rig.Equal(t, "its own thread's runner", r.Thread(own).Runner, "far")
}

func TestNoTokenGoesInTheClearUnasked(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, edits)
	// Both are refused before anything is dialled.
	r.Fails(2, []string{"runner", "join", "http://hub.invalid" + api.JoinPath + "#code"}, "unencrypted")
	r.Fails(2, []string{"runner", "invite", "--url", "http://hub.invalid"}, "unencrypted")
}
