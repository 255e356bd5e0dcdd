package core_test

import (
	"regexp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// oracle holds the invariants. It keeps its own account of what people asked for and what agents did, and never asks
// the core's state what is true.
type oracle struct {
	w       *world
	order   []string // the threads, oldest first
	threads map[string]*truth
	// messages holds each by its id. A task's result has the id of the task.
	messages map[string]*message
	// ended holds the runs, requests and tasks that have.
	ended map[string]bool
}

// truth is what has really happened in a thread.
type truth struct {
	id       string
	parent   *truth
	runner   *runner
	messages []*message // in the order that they were accepted
	run      string     // the open one, by the events
	held     bool
	switched bool // a person has chosen an agent for it
	isolated bool
	budget   int64
	spent    api.Amount
	// deaths counts those of the runner that the hub has heard of since the thread last settled.
	deaths int

	// cut says why its work is unfinished, until the agent is next prompted.
	cut string
	// broken means that something has failed which Drover does not mend.
	broken bool
	// dirty means that its worktree has work which is not committed.
	dirty bool

	// These are of its open task.
	task, answer            string
	cancelled, commitFailed bool

	workspaceTruth
}

type message struct {
	id     string
	origin api.Origin
	result bool
	// taken is set once it is in an order to start, given once an agent has it, and confirmed once the hub can know so.
	taken, given, confirmed bool
	// lost means that the runner died after giving it, and the hub may never hear so.
	lost bool
	// excused means that it need not start a run: a person stopped it, or was told that it failed.
	excused bool
}

var endedEarly = regexp.MustCompile(`^thread \w+ has settled, but (its agent is|the runner has work queued)`)

func (t *truth) excuseTaken() {
	for _, m := range t.messages {
		m.excused = m.excused || m.taken
	}
}

func (t *truth) under(top *truth) bool { return t != nil && (t == top || t.parent.under(top)) }

func (o *oracle) accept(t *truth, text string, origin api.Origin) *message {
	m := &message{id: text[strings.LastIndexByte(text, '\n')+1:], origin: origin}
	o.messages[m.id], t.messages = m, append(t.messages, m)
	return m
}

// within returns the messages that a text carries.
func (o *oracle) within(text string) (messages []*message) {
	for word := range strings.FieldsSeq(text) {
		if m := o.messages[word]; m != nil {
			messages = append(messages, m)
		}
	}
	return messages
}

// decided judges all that an accepted input has caused.
func (o *oracle) decided(thread string, in core.Input, events []core.Event, orders []link.Order) {
	o.operationInput(o.threads[thread], in)
	o.input(o.threads[thread], in)
	for _, event := range events {
		o.event(o.threads[event.Thread.ID], event, in)
	}
	for _, order := range orders {
		if order.Start != nil {
			o.ordered(o.threads[order.Thread], order.Start)
		}
		if order.Operation != nil {
			o.operationOrdered(o.threads[order.Thread], order.Operation)
		}
	}
}

func (o *oracle) input(t *truth, in core.Input) {
	switch in := in.(type) {
	case core.Create:
		o.accept(o.add(&truth{id: in.ID, runner: o.w.runnerOf(in.Runner)}), in.Text, api.OriginUser)
	case core.Delegate:
		child := &truth{id: in.ChildID, parent: t, task: in.TaskID, isolated: in.Isolated, runner: t.runner}
		if in.Runner != nil {
			child.runner, child.isolated = o.w.runnerOf(*in.Runner), true
		}
		require(!child.runner.givenUp, "a task goes to a runner that has been given up")
		o.accept(o.add(child), in.Text, api.OriginTask)
	case core.Move:
		o.moved(t, in)
	case core.Send:
		if t.held = false; in.Agent != "" {
			t.switched = true
			t.excuseTaken() // at a limit, the new agent finds the cut work in its history
		}
		o.accept(t, in.Text, api.OriginUser)
	case core.SendTask:
		if t.held = false; t.task == "" {
			t.task, t.answer, t.cancelled, t.commitFailed, t.rounds = in.TaskID, "", false, false, 0
		}
		o.accept(t, in.Text, api.OriginTask)
	case core.Resume:
		if t.held = false; in.Budget != nil {
			t.budget = in.Budget.Tokens
		}
	case core.Stop:
		o.stop(t)
	case core.CancelTask:
		if t.task == in.TaskID {
			o.stop(t)
		}
	case core.Report:
		switch {
		case in.Launched != nil:
			t.dirty = o.w.view[t.id].Settings.Worktree != ""
		case in.Committed != nil:
			t.dirty = false
		case in.Usage != nil:
			t.spent.Add(api.Amount{Tokens: *in.Usage.Call, CostUSD: in.Usage.CostUSD})
		case in.RunEnded != nil && in.RunEnded.Result != "":
			t.answer = in.RunEnded.Result
		case in.TaskRead != "":
			// A wake can read a result that is already on its way in a prompt.
			m := o.messages[in.TaskRead]
			m.confirmed = m.confirmed || !m.taken
		}
	}
}

func (o *oracle) add(t *truth) *truth {
	t.files = map[int]bool{}
	o.threads[t.id], o.order = t, append(o.order, t.id)
	return t
}

func (o *oracle) stop(top *truth) {
	for _, t := range o.threads {
		if !t.under(top) {
			continue
		}
		t.excuseTaken()
		t.held = t.held || t == top || t.task != ""
		if t.task != "" {
			t.cancelled = true
			for _, m := range t.messages {
				m.excused = m.excused || m.origin == api.OriginTask && !m.result
			}
		}
	}
}

func (o *oracle) endOnce(id string) {
	require(!o.ended[id], "%s ends twice", id)
	o.ended[id] = true
}

func (o *oracle) event(t *truth, event core.Event, cause core.Input) {
	switch data := event.Data.(type) {
	case api.Operation:
		o.operationEnded(t, data)
	case api.Deletion:
		o.deleted(t)
	case api.Run:
		if event.Type == api.EventRunUpdated && t.op != "" && o.ended[data.ID] {
			break // a revert, which is judged when it ends
		}
		if event.Type == api.EventRunStarted {
			require(t.run == "" && !o.ended[data.ID], "run %d of %s starts again, or inside another", data.N, t.id)
			t.run = data.ID
		}
		require(t.run == data.ID, "run %d of %s is not open, and has a %s", data.N, t.id, event.Type)
		if event.Type != api.EventRunEnded {
			break
		}
		o.endOnce(data.ID)
		t.unproven = data.Status == api.RunCompleted
		t.run = ""
		if _, recovery := cause.(core.RunnerUp); recovery && data.Status == api.RunFailed {
			require(t.deaths > 1, "the runner's first death fails %s", t.id)
			t.broken = true
			t.excuseTaken()
		}
	case api.Item:
		require(!o.ended[t.id+data.ID], "item %s of %s comes again after it has completed", data.ID, t.id)
		o.ended[t.id+data.ID] = data.Status != api.ItemRunning
	case api.Request:
		if event.Type == api.EventRequestClosed {
			o.endOnce(data.ID)
		}
	case api.Standing:
		if o.checkReach(t, data); data.Status.Settled() {
			require(t.archived == (data.Status == api.ThreadArchived), "thread %s is %s, and its workspace is archived: %t", t.id, data.Status, t.archived)
			o.settled(t)
		}
	case api.Task:
		if event.Type == api.EventTaskEnded {
			o.taskEnded(o.threads[data.ChildThreadID], data)
		}
	}
}

// settled checks the core's word that a thread has settled.
func (o *oracle) settled(t *truth) {
	r := t.runner
	s := r.station(t.id)
	require(s.busy() == "", "thread %s has settled, but %s", t.id, s.busy())
	require(t.run == "" && t.op == "", "thread %s has settled with an open run or operation", t.id)
	seen := o.w.view[t.id]
	require(!t.unproven || !seen.Settings.Prove || seen.Standing.Held, "thread %s has settled without the proof that it owes", t.id)
	require(!slices.ContainsFunc(r.orders, func(order link.Order) bool {
		return order.Thread == t.id && order.Epoch == r.epoch && (order.Start != nil || order.Commit != nil || order.Checkpoint != nil)
	}), "thread %s has settled, but has work on its way to the runner", t.id)
	require(s == nil || !slices.ContainsFunc(s.queue, func(queued *work) bool {
		return queued.Start != nil || queued.Commit != nil || queued.Checkpoint != nil && o.ended[queued.Checkpoint.Run]
	}), "thread %s has settled, but the runner has work queued for it", t.id)
	for _, child := range o.threads {
		require(child.parent != t || child.task == "", "thread %s has settled, but its task %s is open", t.id, child.task)
	}
	for _, m := range t.messages {
		require(m.given || m.excused || seen.Standing.Held, "thread %s has settled, and its agent never got %s", t.id, m.id)
	}
	t.deaths = 0
}

// connected notes that the hub has heard of a runner.
func (o *oracle) connected(r *runner) {
	for _, t := range o.threads {
		if t.runner == r && r.epoch > r.heard {
			t.deaths++
		}
	}
	r.heard = r.epoch
}

func (o *oracle) taskEnded(child *truth, task api.Task) {
	o.endOnce(task.ID)
	require(child.task == task.ID, "task %s ends, while its child works on %q", task.ID, child.task)
	o.settled(child)
	require(!child.isolated || !child.dirty, "task %s ends before its work is committed", task.ID)
	require(child.cancelled == (task.Status == api.TaskCancelled), "task %s is %s, and cancelling it was asked for: %t", task.ID, task.Status, child.cancelled)
	prove := o.w.view[child.id].Settings.Prove
	switch task.Status {
	case api.TaskCompleted:
		require(!prove || task.Proof.Verdict == api.Sufficient, "task %s has completed unproven", task.ID)
		require(child.cut == "", "task %s has completed, but %s", task.ID, child.cut)
		require(task.Result == child.answer || task.ResultBlob == core.NewBlob([]byte(child.answer)).ID,
			"task %s has the result %.20q, and its child's last answer is %.20q", task.ID, task.Result, child.answer)
	case api.TaskFailed:
		require(child.broken || child.commitFailed || prove, "task %s has failed (%s), but nothing is broken: %s", task.ID, task.Result, child.cut)
	}
	child.task = ""
	o.accept(child.parent, task.ID, api.OriginTask).result = true
}

func (o *oracle) ordered(t *truth, start *link.Start) {
	require(!t.held, "thread %s starts a run after a stop", t.id)
	o.mayStart(t, start)
	for above := t; above != nil; above = above.parent {
		require(!o.overspent(above.id), "thread %s starts a run, with the budget of %s spent", t.id, above.id)
		require(above == t || !start.Mode.Wider(o.w.view[above.id].Settings.Mode), "thread %s starts in a wider mode than %s has", t.id, above.id)
	}
	for _, m := range o.within(start.Text) {
		require(!m.confirmed, "%s is sent to the agent of %s a second time", m.id, t.id)
		require(slices.Contains(t.messages, m), "%s is sent to %s, which it is not for", m.id, t.id)
		m.taken = true
	}
	t.broken = false
}

// prompted notes what a run's prompt gives the agent, and returns the messages in its text.
func (o *oracle) prompted(t *truth, start *link.Start) []*message {
	t.cut = ""
	for n := start.Seen + 1; n < start.Until; n++ {
		for _, m := range o.within(o.w.view[t.id].Items[n].Text) {
			m.given = true
		}
	}
	prompt := o.within(start.Text)
	for _, m := range prompt {
		for _, earlier := range t.messages[:slices.Index(t.messages, m)] {
			require(earlier.given || earlier.excused, "the agent of %s gets %s before %s", t.id, m.id, earlier.id)
		}
		m.given = true
	}
	return prompt
}

func (o *oracle) steered(steer *link.Steer) *message {
	m := o.messages[steer.Message]
	require(!m.given, "%s steers an agent that already has it", m.id)
	m.given = true
	return m
}

// committed checks that the hub agrees with the runner on each thread that it has heard everything of.
func (o *oracle) committed() {
	for _, id := range o.order {
		r := o.threads[id].runner
		if o.w.EpochOf(r.name) != r.epoch || slices.ContainsFunc(r.facts, func(f report) bool { return f.Thread == id }) {
			continue
		}
		a, seen := &agent{}, o.w.view[id]
		if s := r.station(id); s != nil && s.agent != nil {
			a = s.agent
		}
		require(slices.Equal(a.jobs, seen.Jobs), "thread %s shows the jobs %v, and has %v", id, seen.Jobs, a.jobs)
		for _, shown := range seen.Requests {
			require(slices.ContainsFunc(a.requests, func(q request) bool { return q.id == shown.ID }), "request %s is open, and no agent waits for it", shown.ID)
		}
		for _, q := range a.requests {
			answered := slices.ContainsFunc(r.orders, func(order link.Order) bool { return order.Answer != nil && order.Answer.Request == q.id })
			require(answered || !o.ended[q.id], "the agent of %s waits for request %s, which nobody can answer", id, q.id)
		}
	}
}

func (o *oracle) spentBelow(id string) (sum api.Amount) {
	for _, t := range o.threads {
		if t.under(o.threads[id]) {
			sum.Add(t.spent)
		}
	}
	return sum
}

func (o *oracle) overspent(id string) bool {
	budget := o.threads[id].budget
	return budget > 0 && o.spentBelow(id).Total() >= budget
}

// unheard returns the threads whose agents lack a task's result.
func (o *oracle) unheard() []string {
	return slices.DeleteFunc(slices.Clone(o.order), func(id string) bool {
		return !slices.ContainsFunc(o.threads[id].messages, func(m *message) bool { return m.result && !m.given })
	})
}

// atRest checks a world in which nothing more can happen.
func (o *oracle) atRest() {
	for _, id := range o.order {
		t, seen := o.threads[id], o.w.view[id]
		require(seen.Standing == api.Standing{Status: api.ThreadIdle, Unread: seen.Standing.Unread, Proof: seen.Standing.Proof}, "thread %s is %s for ever", id, text(seen.Standing))
		require(t.task == "", "task %s never ends", t.task)
		require(len(seen.Inbox)+len(seen.Requests)+len(seen.Jobs)+len(seen.Deltas) == 0, "thread %s has something left: %s", id, text(seen))
		o.settled(t)
		for _, item := range seen.Items {
			require(item.Status != api.ItemRunning, "item %s of %s never completes", item.ID, id)
		}
		agree("what "+id+" used and was charged", t.spent, seen.Spent)
		agree("what "+id+" and all below it used, and its spend", o.spentBelow(id), o.w.disk.load(id).Spend.Total())
	}
	require(len(o.unheard()) == 0, "the agents of %v never hear of a task", o.unheard())
}
