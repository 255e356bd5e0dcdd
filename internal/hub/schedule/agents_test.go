package schedule

import (
	"fmt"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
)

// family makes the threads parent, child and sibling, in mode edits.
func (w *world) family() {
	for id, parent := range map[string]*string{"parent": nil, "child": new("parent"), "sibling": new("parent")} {
		w.far.change(id, func(t *api.Thread) { t.ParentID, t.Mode = parent, api.ModeEdits })
	}
}

func byAgent(caller string, when api.When) Request {
	r := request(when)
	r.Caller = caller
	return r
}

func TestAnAgentsScheduleIsBounded(t *testing.T) {
	w := newWorld(t)
	w.family()
	for _, when := range []api.When{{Every: "299s"}, {At: "4m"}, {Cron: "* * * * *"}, {Cron: "0,58 9,10 1 * *"}, {Cron: "*/7 * * * *"}} {
		_, err := w.Add(byAgent("child", when))
		refused(t, err, 400, "5 minutes")
	}
	_, err := w.Add(byAgent("child", api.When{Webhook: true}))
	refused(t, err, 403, "only a person")

	once := api.When{At: "5m"}
	for range agentsInTree {
		w.add(byAgent("child", once))
	}
	_, err = w.Add(byAgent("sibling", once))
	refused(t, err, 409, "5 schedules to a tree")
	for i := range agentsInAll - agentsInTree + 1 {
		root := fmt.Sprintf("root%02d", i)
		w.far.change(root, func(*api.Thread) {})
		_, err = w.Add(byAgent(root, once))
	}
	refused(t, err, 409, "20 in all")
	equal(t, "schedules", len(w.List("")), agentsInAll)

	for range 3 { // spent ones make room, and do not pile up
		w.pass(time.Hour)
		w.finish("done")
		w.pass(0)
		w.add(byAgent("child", once))
	}
	equal(t, "schedules", len(w.List("")), agentsSpent+1)
}

func TestAnAgentReachesOnlyItsSubtree(t *testing.T) {
	w := newWorld(t)
	w.family()
	persons, childs := w.add(hourly).ID, w.add(byAgent("child", hourly.When)).ID
	w.restart()
	for caller, want := range map[string]int{"": 2, "parent": 1, "child": 1, "sibling": 0} {
		equal(t, "listed for "+caller, len(w.List(caller)), want)
	}
	for caller, id := range map[string]string{"sibling": childs, "parent": persons} {
		_, err := w.Remove(caller, id)
		refused(t, err, 404, "you have no schedule")
		_, err = w.SetPaused(caller, id, true)
		refused(t, err, 404, "you have no schedule")
	}
	for _, caller := range []string{"", "child"} {
		_, err := w.SetPaused(caller, childs, true)
		must(t, err)
	}
	_, err := w.SetPaused("child", childs, false)
	refused(t, err, 403, "only a person")
}

func TestAnAgentsNewThreadsHaveNoMoreFreedom(t *testing.T) {
	w := newWorld(t)
	w.family()
	id := w.add(byAgent("child", hourly.When)).ID
	slot := func(change func(*api.Thread)) core.Create {
		w.far.change("parent", change)
		w.pass(time.Hour)
		w.finish("done")
		return w.far.commands[len(w.far.commands)-1].Input.(core.Create)
	}
	w.far.change("child", func(t *api.Thread) { t.Mode = api.ModeFull })
	equal(t, "mode", slot(func(t *api.Thread) { t.Mode = api.ModeFull }).Mode, api.ModeEdits)
	narrowed := slot(func(t *api.Thread) { t.Mode, t.Unattended = api.ModePlan, true })
	equal(t, "mode", narrowed.Mode, api.ModePlan)
	equal(t, "unattended", *narrowed.Unattended, true)
	slot(func(t *api.Thread) { t.Held = true })
	slot(func(t *api.Thread) { t.Held, t.Budget = false, &api.Budget{Tokens: 1} })
	slot(func(t *api.Thread) { t.Status = api.ThreadArchived })
	slot(func(*api.Thread) {})
	w.history(id, "13:00 completed, 14:00 completed, 15:00 skipped, 16:00 skipped, 17:00 failed")
}

func TestAStoppedParentHoldsItsChildsSchedule(t *testing.T) {
	w := newWorld(t)
	w.family()
	r := byAgent("child", hourly.When)
	r.Cwd, r.ThreadID = "", "child"
	id := w.add(r).ID
	w.pass(time.Hour)
	w.finish("done")
	equal(t, "choice", w.far.commands[0].Input.(core.Send).Choice, api.Choice{})
	w.far.change("parent", func(t *api.Thread) { t.Held = true })
	w.pass(time.Hour)
	w.history(id, "13:00 completed, 14:00 skipped")
}
