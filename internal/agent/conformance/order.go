package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// order holds one process's facts to the rules in the comments of agent.Session and link.Fact.
type order struct {
	owners *sync.Map // the order that has seen each item id, over all processes
	token  string

	// prompting is the run of a Prompt that has not returned. Until then, facts may come as if it were not there.
	prompting string
	run       string // the open one
	jobs      int
	open      map[string]bool // item ids
	asked     map[string]bool
	gone      bool
}

func newOrder(owners *sync.Map, token string) *order {
	return &order{owners: owners, token: token, open: map[string]bool{}, asked: map[string]bool{}}
}

// prompted notes that Prompt has returned. Its run, unless it has ended already, takes over from a woken one.
func (o *order) prompted() {
	if o.prompting != "" {
		o.run, o.prompting = o.prompting, ""
	}
}

func (o *order) take(f link.Fact) error {
	if err := o.wellFormed(f); err != nil {
		return err
	}
	inRun := o.run != "" || o.prompting != ""
	switch {
	case f.Woke != "":
		if o.run != "" {
			return fmt.Errorf("it woke while %s is open", o.run)
		}
		o.run = f.Woke
	case f.RunEnded != nil:
		return o.end(*f.RunEnded)
	case f.Finished && (o.run != "" || o.jobs > 0):
		return fmt.Errorf("it finished with the run %q and %d jobs open", o.run, o.jobs)
	case f.Steered != "" && !inRun:
		return errors.New("it was steered outside a run")
	case f.Usage != nil && f.Usage.Call != nil && !f.Usage.Subagent && !inRun:
		return errors.New("usage after the end of its run")
	case f.Jobs != nil:
		o.jobs = len(f.Jobs.Jobs)
	case f.Item != nil:
		return o.item(*f.Item)
	case f.Delta != nil && !o.open[f.Delta.ItemID]:
		return fmt.Errorf("a delta for %s, which is not open", f.Delta.ItemID)
	case f.Asked != nil:
		if f.Asked.ID == "" || o.asked[f.Asked.ID] {
			return fmt.Errorf("the request id %q is not new", f.Asked.ID)
		}
		o.asked[f.Asked.ID] = true
	case f.Withdrawn != "" && !o.asked[f.Withdrawn]:
		return fmt.Errorf("it withdrew %s, which it never asked", f.Withdrawn)
	}
	return nil
}

func (o *order) wellFormed(f link.Fact) error {
	set := 0
	for _, value := range reflect.ValueOf(f).Fields() {
		if !value.IsZero() {
			set++
		}
	}
	line, err := json.Marshal(f)
	switch {
	case err != nil:
		return err
	case o.gone:
		return errors.New("it follows Done")
	case set != 1 || f.Thread != "":
		return fmt.Errorf("it must set one field, and not Thread: %.300s", line)
	case o.token != "" && bytes.Contains(line, []byte(o.token)):
		return errors.New("it holds the thread's token")
	}
	return nil
}

func (o *order) end(end link.RunEnded) error {
	switch {
	case end.Run == "" || end.Run != o.run && end.Run != o.prompting:
		return fmt.Errorf("the end of %q, which is not open", end.Run)
	case end.Run == o.prompting:
		o.prompting = ""
	}
	o.run = ""
	failed := end.Status == api.RunFailed
	if end.Status == "" || end.Status == api.RunRunning || failed && end.Error == "" || !failed && end.Limit != nil {
		return fmt.Errorf("a run cannot end as %+v", end)
	}
	return nil
}

func (o *order) item(item api.Item) error {
	if item.ID == "" || item.Kind == "" || item.Status == "" {
		return fmt.Errorf("an item needs an id, a kind and a status: %.300v", item)
	}
	if owner, _ := o.owners.LoadOrStore(item.ID, o); owner != o {
		return fmt.Errorf("another process has used the item id %s", item.ID)
	}
	if _, known := o.open[item.ParentID]; item.ParentID != "" && !known {
		return fmt.Errorf("the parent of %s is unknown", item.ID)
	}
	o.open[item.ID] = item.Status == api.ItemRunning
	return nil
}
