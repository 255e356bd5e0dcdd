package hub

import (
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

func TestAttentionSurvivesARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "drover.db")
	// start has a new hub decide inputs, each a quarter of an hour after the last, and returns what the thread then asks.
	start := func(now time.Time, inputs ...core.Input) string {
		h, err := Open(path, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		defer h.Close()
		if err := h.trees.loadLive(); err != nil {
			t.Fatal(err)
		}
		var commit store.Commit
		for _, in := range inputs {
			thread := "thread"
			if _, creates := in.(core.Create); creates {
				thread = ""
			}
			if err := h.trees.decide(core.Env{Now: now, Epoch: 1}, thread, in, &commit.Change); err != nil {
				t.Fatal(err)
			}
			now = now.Add(16 * time.Minute)
		}
		if _, err := h.writer.Commit(&commit); err != nil {
			t.Fatal(err)
		}
		return commit.Threads["thread"].Standing.Attention
	}
	create := core.Create{ID: "thread", MessageID: "prompt"}
	create.Cwd, create.Text, create.Agent, create.Mode = "/project", "Work", "claude", api.ModeEdits
	silent := start(time.Now().Add(-time.Hour), create, &core.Fact{Launched: &link.Launched{}}, core.Tick{})
	if got := start(time.Now(), core.RunnerUp{}); got != silent || got == "" {
		t.Errorf("it asks %q before a restart, and %q after", silent, got)
	}
	if got := start(time.Now(), &core.Fact{Item: &api.Item{ID: "a", Kind: api.ItemMessage}}); got != "" {
		t.Errorf("it asks %q after its agent has spoken", got)
	}
}
