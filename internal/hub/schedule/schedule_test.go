package schedule

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
)

var hourly = request(api.When{Cron: "0 * * * *", TimeZone: "UTC"})

func TestARunThatOutlastsSlotsAndEndsOnOne(t *testing.T) {
	w := newWorld(t)
	id := w.add(hourly).ID
	for range 4 {
		w.pass(time.Hour)
		w.restart()
		w.pass(0)
	}
	equal(t, "last", w.List("")[0].Last.Status, api.SlotRunning)
	w.finish("done")
	w.pass(time.Hour)
	w.pass(0)
	w.history(id, "13:00 completed, 14:00 skipped×3, 17:00 running")
	equal(t, "commands", len(w.far.commands), 2)
	equal(t, "next", *w.get(id).Next, at("2027-01-04 18:00Z"))
}

func TestAfterASleepOnlyTheNewestSlotRuns(t *testing.T) {
	w := newWorld(t)
	often, once, lately := w.add(hourly).ID, w.add(request(api.When{At: "1h"})).ID, w.add(request(api.When{At: "70h"})).ID
	w.pass(72*time.Hour + 10*time.Minute)
	w.history(often, "13:00 missed×71, 12:00 running")
	w.history(once, "13:00 missed")
	w.history(lately, "10:00 running")
	equal(t, "next", *w.get(often).Next, at("2027-01-07 13:00Z"))
	equal(t, "next of a single time", w.get(once).Next, nil)

	fast := w.add(request(api.When{Every: "1s"})).ID
	w.pass(3650 * day)
	equal(t, "after ten years", w.get(fast).History[0].At, w.clock)
}

func TestASlotRunsOnceThoughItsFileIsBehind(t *testing.T) {
	for away, want := range map[time.Duration]string{0: "13:00 completed", 3 * time.Hour: "13:00 completed, 14:00 missed×2, 16:00 running"} {
		w := newWorld(t)
		id := w.add(hourly).ID
		before, _ := os.ReadFile(filepath.Join(w.dir, id+".json"))
		w.pass(time.Hour)
		w.finish("done")
		must(t, os.WriteFile(filepath.Join(w.dir, id+".json"), before, 0o600))
		w.restart()
		w.pass(away)
		w.history(id, want)
		equal(t, "commands", len(w.far.commands), 1+strings.Count(want, "running"))
	}
}

func TestTheClockIsSetBack(t *testing.T) {
	w := newWorld(t)
	id := w.add(request(api.When{Every: "1h"})).ID
	w.pass(time.Hour)
	w.finish("done")
	for _, d := range []time.Duration{-10 * time.Minute, 10 * time.Minute} {
		w.pass(d)
	}
	w.history(id, "13:00 completed")

	w.pass(-5*time.Hour - time.Minute)
	equal(t, "next after a correction", *w.get(id).Next, at("2027-01-04 08:00Z"))
	for range 6 {
		w.pass(time.Hour)
		w.finish("done")
	}
	w.pass(time.Minute) // to 14:00, past the slot that has run
	w.history(id, "13:00 completed, 08:00 completed, 09:00 completed, 10:00 completed, 11:00 completed, 12:00 completed, 14:00 running")
}

func TestPauseMakesUpForNothing(t *testing.T) {
	w := newWorld(t)
	id := w.add(hourly).ID
	paused, err := w.SetPaused("", id[:6], true)
	must(t, err)
	equal(t, "next", paused.Next, nil)
	w.restart()
	w.pass(150 * time.Minute)
	for range 2 {
		_, err = w.RunNow(t.Context(), "one command", id)
		must(t, err)
	}
	_, err = w.RunNow(t.Context(), "another", id)
	refused(t, err, 409, "still running")
	w.finish("done")
	_, err = w.SetPaused("", id, false)
	must(t, err)
	w.pass(0)
	w.pass(30 * time.Minute)
	w.history(id, "14:30 completed, 14:30 skipped, 15:00 running")
}

func TestOutcomes(t *testing.T) {
	run := func(origin api.Origin, status api.RunStatus, result string) api.Run {
		return api.Run{Origin: origin, Status: status, Result: result}
	}
	const own, done, cut = api.OriginSchedule, api.RunCompleted, api.RunInterrupted
	for _, c := range []struct {
		thread api.ThreadStatus
		runs   []api.Run
		want   string
	}{
		{api.ThreadIdle, []api.Run{run(own, done, " \n")}, "empty:"},
		{api.ThreadIdle, []api.Run{run(own, api.RunFailed, "")}, "failed:"},
		{api.ThreadIdle, []api.Run{run(own, cut, "")}, "interrupted:"},
		{api.ThreadIdle, []api.Run{{Status: done, ResultBlob: "long"}}, "completed:body of long"},
		{api.ThreadIdle, []api.Run{run(own, cut, ""), run(api.OriginRecovery, done, "mended")}, "completed:mended"},
		{api.ThreadWaiting, []api.Run{run(own, done, "delegated")}, "waiting:"},
		{api.ThreadIdle, []api.Run{run(own, done, "delegated"), run(api.OriginTask, done, "final"), run(api.OriginAgent, done, "")}, "completed:final"},
		{api.ThreadRunning, []api.Run{run(own, done, ""), run(api.OriginUser, done, "another's")}, "empty:"},
		{api.ThreadBlocked, []api.Run{run(own, api.RunRunning, "")}, "blocked:"},
	} {
		w := newWorld(t)
		id := w.add(hourly).ID
		w.pass(time.Hour)
		w.far.change(w.get(id).History[0].ThreadID, func(t *api.Thread) {
			c.runs[0].MessageIDs = t.Runs[0].MessageIDs
			t.Status, t.Runs = c.thread, c.runs
		})
		w.pass(0)
		w.pass(0)
		slot := w.get(id).History[0]
		equal(t, "outcome", string(slot.Status)+":"+slot.Result, c.want)
		equal(t, "notices for "+c.want, len(w.told), strings.Count(c.want, "empty"))
	}
}

func TestAThreadThatOnlyWaitsTakesItsNextSlot(t *testing.T) {
	w := newWorld(t)
	r := hourly
	r.Cwd, r.ThreadID = "", "old"
	id := w.add(r).ID
	w.pass(time.Hour)
	w.finish("started a server")
	w.far.change("old", func(t *api.Thread) { t.Status = api.ThreadWaiting })
	w.pass(time.Hour)
	w.history(id, "13:00 completed, 14:00 running")

	w.finish("only begun")
	w.far.change("old", func(t *api.Thread) { t.Status = api.ThreadWaiting })
	w.pass(0)
	w.far.change("old", func(t *api.Thread) { t.Status, t.Held = api.ThreadIdle, true })
	w.history(id, "13:00 completed, 14:00 interrupted")
}

func TestRefusals(t *testing.T) {
	w := newWorld(t)
	id := w.add(hourly).ID
	w.far.refusal = api.Errorf(503, "shutting down")
	w.pass(time.Hour)
	w.history(id, "")
	w.far.refusal = api.Errorf(507, "the disk is full")
	w.pass(0)
	w.far.refusal = api.Errorf(409, "archived")
	w.pass(time.Hour)
	w.pass(time.Hour)
	w.history(id, "13:00 failed, 14:00 failed")
	equal(t, "paused by", w.get(id).PausedBy, api.PausedByDrover)
	equal(t, "notices", len(w.told), 2)
}

func TestHistoryIsBounded(t *testing.T) {
	w := newWorld(t)
	id := w.add(hourly).ID
	for range keptSlots + 3 {
		w.pass(time.Hour)
		w.finish(strings.Repeat("é", 2*keptText))
	}
	history := w.get(id).History
	equal(t, "slots", len(history), keptSlots)
	equal(t, "result", history[0].Result, strings.Repeat("é", keptText)+"…")
}

func TestAddIsDoneOnceAndKeepsAttachments(t *testing.T) {
	w := newWorld(t)
	r := request(api.When{Every: "1h"})
	r.Command, r.Asked, r.Attachments = "key", "this", []api.Attachment{{Name: "a.txt", Blob: "a"}}
	id := w.add(r).ID
	w.restart()
	equal(t, "id of a retry", w.add(r).ID, id)
	r.Asked = "that"
	_, err := w.Add(r)
	refused(t, err, 409, "different command")
	w.pass(time.Hour)
	equal(t, "blobs", w.far.commands[0].Blobs, []core.Blob{core.NewBlob([]byte("body of a"))})
	_, err = w.Remove("", id)
	must(t, err)
	left, _ := os.ReadDir(w.dir)
	equal(t, "files left", len(left), 0)
}

func TestDamagedFilesAreNamedAndHarmNoOther(t *testing.T) {
	w := newWorld(t)
	var files []string
	for range 10 {
		files = append(files, filepath.Join(w.dir, w.add(hourly).ID+".json"))
	}
	read := func(i int) string { raw, _ := os.ReadFile(files[i]); return string(raw) }
	damaged := map[string]string{
		files[0]: read(0)[:40], files[1]: "", files[2]: "null", files[3]: strings.Replace(read(3), "0 * * * *", "often", 1),
		filepath.Join(w.dir, "copy.json"): read(4),
	}
	for path, text := range damaged {
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	must(t, os.WriteFile(files[5], []byte("\ufeff"+strings.ReplaceAll(read(5), "\n", "\r\n")), 0o600))
	must(t, os.WriteFile(filepath.Join(w.dir, ".DS_Store"), []byte{0}, 0o600))
	w.restart()
	w.pass(time.Hour)
	equal(t, "commands", len(w.far.commands), 6)
	equal(t, "problems", len(w.Problems()), len(damaged))
	for path, text := range damaged {
		raw, _ := os.ReadFile(path)
		equal(t, path, string(raw), text)
		equal(t, path+" is named", strings.Contains(strings.Join(w.Problems(), "\n"), path), true)
	}
}

func TestAFileThatCannotBeSavedIsNamedAndTriedAgain(t *testing.T) {
	w := newWorld(t)
	id := w.add(hourly).ID
	obstacle := filepath.Join(w.dir, id+".json.new")
	must(t, os.Mkdir(obstacle, 0o700))
	w.pass(time.Hour)
	equal(t, "problems", len(w.Problems()), 1)
	must(t, os.Remove(obstacle))
	w.pass(0)
	equal(t, "problems", len(w.Problems()), 0)
	w.restart()
	w.history(id, "13:00 running")
}

func TestRunKeepsTimeAndRestsWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		var looks, slept, told atomic.Int64
		w.now = func() time.Time {
			looks.Add(1)
			return time.Now().UTC().Add(time.Duration(slept.Load()))
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go w.Run(ctx, func(api.Notice) { told.Add(1) })
		pass := func(d time.Duration) {
			time.Sleep(d)
			synctest.Wait()
		}
		r := hourly
		r.Timeout = "20m"
		id := w.add(r).ID
		pass(time.Hour - time.Millisecond)
		w.history(id, "")
		pass(time.Millisecond)
		w.finish("")
		pass(0)
		equal(t, "notices, with nobody reading", told.Load(), 1)

		pass(time.Hour + 20*time.Minute)
		w.history(id, "01:00 empty, 02:00 interrupted")
		equal(t, "note", w.get(id).History[0].Note, "It was stopped at its timeout of 20m.")

		slept.Store(int64(5 * time.Hour)) // timers do not count that
		pass(glance)
		equal(t, "the slot that ran after the sleep", w.get(id).History[0].ID, "2000-01-01T07:00:00Z")
		w.finish("done")

		_, err := w.SetPaused("", id, true)
		must(t, err)
		pass(0)
		before := looks.Load()
		pass(30 * day)
		equal(t, "looks at the clock while idle", looks.Load(), before)
	})
}
