package core_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-dev/drover/api"
)

// view is what a client knows from events alone, by thread.
type view map[string]*threadView

type threadView struct {
	Deleted     bool `json:",omitempty"`
	Settings    api.Settings
	Standing    api.Standing
	Context     *api.TokenUsage `json:",omitempty"`
	Spent       api.Amount
	Inbox       []api.Message     `json:",omitempty"`
	Runs        []api.Run         `json:",omitempty"`
	Checkpoints []api.Checkpoint  `json:",omitempty"`
	Items       map[int]api.Item  `json:",omitempty"`
	Deltas      map[string]string `json:",omitempty"` // of the open items
	Requests    []api.Request     `json:",omitempty"` // open ones
	Jobs        []api.Job         `json:",omitempty"`
	Tasks       []api.Task        `json:",omitempty"`
}

// fold applies one event.
func (v view) fold(thread string, data any) {
	if v[thread] == nil {
		v[thread] = &threadView{Items: map[int]api.Item{}, Deltas: map[string]string{}}
	}
	t := v[thread]
	switch data := data.(type) {
	case api.Settings:
		if data.Agent != t.Settings.Agent {
			t.Context = nil
		}
		t.Settings = data
		if t.Standing.Status == "" {
			t.Standing.Status = api.ThreadIdle
		}
	case api.Standing:
		t.Standing = data
	case api.TokenUsage:
		t.Context = &data
	case api.Charge:
		t.Spent.Add(data.Amount)
	case api.Message:
		if data.Origin == api.OriginRecovery {
			t.Inbox = slices.Insert(t.Inbox, 0, data)
		} else {
			t.Inbox = append(t.Inbox, data)
		}
	case api.Removal:
		t.Inbox = slices.DeleteFunc(t.Inbox, func(m api.Message) bool { return m.ID == data.ID })
	case api.Run:
		t.Runs = put(t.Runs, data, func(r api.Run) bool { return r.ID == data.ID })
	case api.Checkpoint:
		t.Checkpoints = append(t.Checkpoints, data)
	case api.Item:
		if t.Items[data.N] = data; data.Status != api.ItemRunning {
			delete(t.Deltas, data.ID)
		}
	case api.Delta:
		t.Deltas[data.ItemID] += data.Text
	case api.Request:
		t.Requests = slices.DeleteFunc(t.Requests, func(r api.Request) bool { return r.ID == data.ID })
		if data.Status == api.RequestOpen {
			t.Requests = append(t.Requests, data)
		}
	case api.Operation:
		if data.Reverted != nil {
			t.Context = nil
		}
	case api.Deletion:
		t.Deleted = true
	case api.JobList:
		t.Jobs = data.Jobs
	case api.Task:
		t.Tasks = put(t.Tasks, data, func(k api.Task) bool { return k.ID == data.ID })
	default:
		panic(fmt.Sprintf("the view does not know events of %T", data))
	}
}

// put replaces the element that same picks, or appends.
func put[T any](list []T, value T, same func(T) bool) []T {
	if i := slices.IndexFunc(list, same); i >= 0 {
		list[i] = value
		return list
	}
	return append(list, value)
}

// foldFrame applies an event as it comes over the wire.
func (v view) foldFrame(frame []byte) {
	event := parse[api.Event](frame).(api.Event)
	v.fold(event.ThreadID, eventData[event.Type](event.Data))
}

var eventData = map[string]func([]byte) any{
	api.EventThreadCreated: parse[api.Settings], api.EventThreadUpdated: parse[api.Settings],
	api.EventThreadStatus: parse[api.Standing], api.EventThreadContext: parse[api.TokenUsage], api.EventThreadSpent: parse[api.Charge],
	api.EventInboxAdded: parse[api.Message], api.EventInboxRemoved: parse[api.Removal],
	api.EventRunStarted: parse[api.Run], api.EventRunUpdated: parse[api.Run], api.EventRunEnded: parse[api.Run],
	api.EventItemStarted: parse[api.Item], api.EventItemDelta: parse[api.Delta], api.EventItemCompleted: parse[api.Item],
	api.EventRequestOpened: parse[api.Request], api.EventRequestClosed: parse[api.Request],
	api.EventTaskCreated: parse[api.Task], api.EventTaskUpdated: parse[api.Task], api.EventTaskEnded: parse[api.Task],
	api.EventJobsChanged: parse[api.JobList], api.EventCheckpointCreated: parse[api.Checkpoint],
	api.EventOperationEnded: parse[api.Operation], api.EventThreadDeleted: parse[api.Deletion],
}

func (v view) ids() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v)), func(id string) bool { return v[id].Deleted })
}

// openRun returns the thread's open run, or nil.
func (t *threadView) openRun() *api.Run {
	if n := len(t.Runs); n > 0 && t.Runs[n-1].Status == api.RunRunning {
		return &t.Runs[n-1]
	}
	return nil
}

func parse[T any](data []byte) any {
	var value T
	check(json.Unmarshal(data, &value))
	return value
}

func text(value any) string { return string(must(json.Marshal(value))) }

// The rig panics on a fault, and the test that drives it says where it was.

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(fmt.Sprintf(format, args...))
	}
}

func agree(what string, a, b any) {
	x, y := text(a), text(b)
	require(x == y, "%s differ:\n%s\n%s", what, x, y)
}
