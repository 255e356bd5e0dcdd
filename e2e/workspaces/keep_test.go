package workspaces_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
)

func TestSearchExportAndTheInbox(t *testing.T) {
	u := newUser(t)
	id := u.Run("$ seq 30000; "+u.pass("busy"), "")
	u.Model.AwaitGate("busy")
	for _, text := range words("first", "second", "third") {
		u.Send(id, text)
	}
	hub, inbox := u.API(), u.Thread(id).Inbox
	_, err := hub.EditInbox(u.Ctx(), id, inbox[2].ID, api.InboxEdit{Place: new(0), Text: new("Crème \"brûlée\" AND \x1b[2J more")})
	u.Must(err)
	_, err = hub.DropMessage(u.Ctx(), id, inbox[0].ID)
	u.Must(err)
	u.Crash()
	u.Model.Open("busy")
	rig.Equal(t, "unread", u.Settled(id).Unread, true)
	rig.Equal(t, "prompts", u.Texts(id, api.ItemMessage, api.OriginUser)[1:], words("Crème \"brûlée\" AND \x1b[2J more", "second"))
	_, err = hub.DropMessage(u.Ctx(), id, inbox[1].ID)
	rig.Contains(t, err.Error(), "already gone")
	u.converse(words("show", id))
	rig.Equal(t, "unread once shown", u.Thread(id).Unread, false)

	u.Do("rename", id, "A dessert")
	rig.Contains(t, u.Do("search", `"creme`, "AND", "brul"), id, "A dessert", `\x1b[2J`)
	rig.Contains(t, u.Do("search", "dessert"), id)
	rig.Equal(t, "no match", u.Do("search", "--json", "creme", "(*", "NEAR"), "[]\n")

	rig.Contains(t, u.Do("export", id), "# A dessert", "## Run 3 (completed)", "\n29999\n30000\n")
	export := rig.Decode[struct {
		Thread api.Thread
		Items  []api.Item
	}](t, u.Do("export", id, "--json"))
	rig.Equal(t, "runs and items", []int{len(export.Thread.Runs), len(export.Items)}, []int{3, len(u.Items(id))})

	u.Env[home.ThreadVariable] = id
	for _, command := range words("merge", "pr", "revert --undo", "rm", "archive", "unarchive", "backup") {
		u.Fails(1, append(strings.Fields(command), id), "an agent inside Drover may not")
	}
	u.Env[home.ThreadVariable] = "shared"
	u.Fails(1, words("fork", id), "wider than its own")
	u.Fails(1, words("review", id, "-c", "a:1:b"), "wider than its own")
}

func TestABackupIsRestored(t *testing.T) {
	u := newUser(t)
	idle, archived := u.work("echo idle > notes.txt"), u.work("echo archived > notes.txt")
	u.Do("archive", archived.ID)
	busy := u.Run("$ "+u.pass("busy"), "")
	u.Model.AwaitGate("busy")
	u.Send(busy, "queued")
	token, err := u.Drover.Token()
	u.Must(err)

	file := filepath.Join(u.Home, "backup.tar.gz")
	u.Do("backup", file)
	info, err := os.Stat(file)
	u.Must(err)
	rig.Equal(t, "its mode", info.Mode(), 0o600)
	u.Fails(2, words("backup", file), "overwrites nothing")
	u.Fails(1, words("backup", "--restore", file), "not empty")
	u.Do("down")
	u.Must(os.RemoveAll(string(u.Drover)))

	whole, err := os.ReadFile(file)
	u.Must(err)
	u.write(u.Home, map[string]string{"cut.tar.gz": string(whole[:len(whole)-4])})
	u.Fails(1, words("backup", "--restore", filepath.Join(u.Home, "cut.tar.gz")), "nothing was restored")
	left, _ := filepath.Glob(filepath.Join(u.Home, ".drover*"))
	rig.Equal(t, "left by a failed restore", left, nil)

	calls := len(u.Model.Journal())
	u.Do("backup", "--restore", file)
	if again := strings.TrimSpace(u.Do("token")); again == token {
		t.Error("the backup holds the token")
	}
	u.Do("up")
	held := u.Settled(busy)
	rig.Equal(t, "the busy thread", []any{rig.Runs(held), held.Held, len(held.Inbox), len(u.Model.Journal())}, []any{words("user:interrupted"), true, 1, calls})
	u.holds(u.then(idle.ID, "echo more >> notes.txt").Cwd, map[string]string{"notes.txt": "idle\nmore\n"})
	u.Do("revert", idle.ID, "--to", "0", "--yes")
	u.Do("unarchive", archived.ID)
	u.holds(archived.Cwd, map[string]string{"notes.txt": "archived\n"})
	rig.Contains(t, u.Do("search", "archived"), archived.ID)
}
