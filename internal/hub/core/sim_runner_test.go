package core_test

import (
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// repository is the folder that has git.
const repository = "/repo"

// runner models package runner and the link: orders and facts each keep their order, and take any time.
type runner struct {
	w    *world
	name string
	// heard is the last epoch that the hub has connected to.
	epoch, heard int64
	givenUp      bool
	orders       []link.Order
	facts        []report
	stations     []*station
}

// report is a fact on its way to the hub.
type report struct {
	link.Fact
	epoch int64
	// confirms holds the messages that this fact shows the agent to have.
	confirms []*message
}

// station is what the runner has of a thread.
type station struct {
	*runner
	id    string
	truth *truth
	// queue holds orders and the checkpoints of ended runs, which take turns.
	queue     []*work
	workspace api.Workspace
	agent     *agent
	run       *run
	proof     *link.Operation
	// finished means that the agent has said so since it was last given work, or that there is none.
	finished bool
	stopping bool
}

type work struct {
	link.Order
	begun, cancelled bool
}

func (r *runner) moves() {
	w := r.w
	if len(r.orders) > 0 {
		w.will("order", 80, r.take)
	}
	w.may("runner death", 1, r.die)
	for _, s := range r.stations {
		if len(s.queue) > 0 {
			w.will("work", 50, s.work)
		}
		if s.proof != nil {
			w.will("proof ends", 15, func() { s.endProof(false) })
		}
		if s.agent != nil {
			s.agentMoves()
		}
	}
}

// station returns nil for a thread that this runner has had no order for.
func (r *runner) station(id string) *station {
	if i := slices.IndexFunc(r.stations, func(s *station) bool { return s.id == id }); i >= 0 {
		return r.stations[i]
	}
	return nil
}

// die starts a new runner. The last facts of the old one may not have reached its disk.
func (r *runner) die() {
	for len(r.facts) > 0 && r.facts[len(r.facts)-1].epoch == r.epoch && !r.w.oneIn(3) {
		r.facts = r.facts[:len(r.facts)-1]
	}
	r.w.log("runner %q dies", r.name)
	r.loseStations()
	if r.epoch++; r.w.oneIn(2) {
		r.w.disconnect(r) // otherwise the hub goes on giving orders to the dead one
	}
}

func (r *runner) loseStations() {
	for _, s := range r.stations {
		for _, m := range s.truth.messages {
			m.lost = m.given && !m.confirmed
		}
		if s.busy() != "" {
			s.truth.cut = "its runner died"
		}
	}
	r.stations = nil
}

func (r *runner) take() {
	order := r.orders[0]
	r.orders = r.orders[1:]
	if order.Epoch != r.epoch {
		return
	}
	s := r.station(order.Thread)
	if s == nil {
		s = &station{runner: r, id: order.Thread, truth: r.w.oracle.threads[order.Thread], finished: true}
		r.stations = append(r.stations, s)
	}
	switch {
	case order.Answer != nil:
		if s.agent != nil {
			s.agent.drop(func(q request) bool { return q.id == order.Answer.Request })
		}
		return
	case order.Operation != nil && order.Operation.Kind == api.OperationProve:
		require(s.proof == nil, "thread %s has two proofs at once", s.id)
		s.proof = order.Operation
		return
	case order.Stop != nil:
		if s.proof != nil {
			s.endProof(true)
		}
		for _, queued := range s.queue {
			queued.cancelled = true
		}
	}
	s.queue = append(s.queue, &work{Order: order})
}

func (s *station) emit(fact link.Fact, confirms ...*message) {
	fact.Thread = s.id
	s.facts = append(s.facts, report{fact, s.epoch, confirms})
}

// work takes the first of the queue a step further.
func (s *station) work() {
	next, done := s.queue[0], true
	switch {
	case next.Start != nil:
		done = s.start(next)
	case next.Stop != nil:
		done = s.stop()
	case next.Steer != nil:
		if s.run != nil && s.run.id == next.Steer.Run && !s.w.oneIn(4) {
			s.emit(link.Fact{Steered: next.Steer.Message}, s.w.oracle.steered(next.Steer))
		}
	case next.StopJob != nil:
		if s.agent != nil {
			s.endJob(next.StopJob.Job)
		}
	case next.Checkpoint != nil:
		s.emit(link.Fact{Checkpoint: &api.Checkpoint{RunID: next.Checkpoint.Run, After: s.w.id("tree")}})
	case next.Operation != nil:
		s.operate(next.Operation)
	case next.Commit != nil:
		committed := &link.Committed{}
		if s.w.fault("commit fails", 10) {
			committed.Error, s.truth.commitFailed = "git refused", true
		}
		s.emit(link.Fact{Committed: committed})
	default:
		panic("the model does not know the order " + text(next.Order))
	}
	if done {
		s.queue = s.queue[1:]
	}
}

// start makes the workspace in one step, and prompts the agent in another.
func (s *station) start(order *work) (done bool) {
	start := order.Start
	handoff := s.agent != nil && s.agent.name != start.Agent
	failure := &link.RunEnded{Run: start.Run, Status: api.RunFailed}
	switch {
	case order.cancelled:
		failure.Status, s.truth.cut = api.RunInterrupted, "its run was stopped before it began"
	case s.w.fault("start fails", 30):
		failure.Error, s.truth.broken = "the agent cannot start", true
	case !order.begun:
		order.begun = true
		s.prepare(start)
		return false
	case handoff && (len(s.agent.jobs) > 0 || s.run != nil):
		// Only a person may be refused for this. Drover's own handoff must not fail a thread.
		failure.Error, s.truth.broken = "this change needs a new agent process", s.truth.broken || s.truth.switched
	default:
		if handoff {
			s.gone("")
		}
		s.launch(start)
		return true
	}
	if failure.Status == api.RunFailed && s.truth.broken {
		s.truth.cut = "" // the work has failed in plain view, and is no longer owed
		s.truth.excuseTaken()
	}
	s.emit(link.Fact{RunEnded: failure})
	if s.run != nil {
		s.emit(link.Fact{Woke: s.run.id})
	} else if s.finished {
		s.emit(link.Fact{Finished: true})
	}
	if start.Workspace.Git {
		s.emit(link.Fact{Checkpoint: &api.Checkpoint{RunID: start.Run}})
	}
	return true
}

func (s *station) prepare(start *link.Start) {
	if start.Prepare != nil {
		if ws := &start.Workspace; ws.Project == repository {
			ws.Git, ws.Branch, ws.Worktree, ws.Cwd = true, s.id, "/"+s.id, "/"+s.id
		}
		s.emit(link.Fact{Workspace: new(start.Workspace)})
	}
	s.workspace = start.Workspace
}

func (s *station) launch(start *link.Start) {
	s.emit(link.Fact{Launched: &link.Launched{}})
	if s.agent == nil {
		s.agent = &agent{name: start.Agent}
		s.emit(link.Fact{Session: &link.Session{ID: s.id + "-" + start.Agent}})
	}
	if s.run == nil {
		s.run = &run{} // otherwise the prompt's run takes over a wake
	}
	s.run.id, s.run.prompt = start.Run, s.w.oracle.prompted(s.truth, start)
	s.finished, s.agent.owesWake = false, false
}

func (s *station) stop() (done bool) {
	s.stopping = !s.finished
	switch {
	case s.finished:
		s.emit(link.Fact{Finished: true})
		return true
	case s.run == nil && len(s.agent.jobs) > 0, s.w.oneIn(4): // an interrupt leaves jobs running, or the grace is over
		s.gone("")
	case s.run != nil:
		s.run.interrupted = true
	}
	return false
}

// end reports the end of the open run, and queues its checkpoint.
func (s *station) end(ended link.RunEnded, confirms ...*message) {
	if s.stopping && ended.Status == api.RunFailed {
		ended = link.RunEnded{Status: api.RunInterrupted}
	}
	switch ended.Run = s.run.id; {
	case ended.Status == api.RunCompleted:
	case ended.Status == api.RunInterrupted:
		s.truth.cut = "its run was interrupted"
	case ended.Limit != nil && ended.Limit.Kind == api.LimitUsage:
		s.truth.cut = "it is at a usage limit"
	default:
		s.truth.broken = true
	}
	s.run = nil
	s.emit(link.Fact{RunEnded: &ended}, confirms...)
	if s.workspace.Git {
		s.queue = append(s.queue, &work{Order: link.Order{Checkpoint: &link.Checkpoint{Run: ended.Run}}})
	}
}

// gone ends the agent's process: on purpose, or else for a cause.
func (s *station) gone(cause string) {
	if len(s.agent.jobs) > 0 || s.agent.owesWake {
		s.truth.cut = "its agent ended before it had seen its jobs through"
	}
	switch {
	case s.run == nil:
	case cause == "":
		s.end(link.RunEnded{Status: api.RunInterrupted})
	default:
		s.end(link.RunEnded{Status: api.RunFailed, Error: cause})
	}
	if !s.finished {
		s.truth.broken = s.truth.broken || cause != ""
		s.emit(link.Fact{Gone: &link.Gone{Error: cause}})
	}
	s.agent, s.finished = nil, true
}

// busy says what the thread really has under way.
func (s *station) busy() string {
	switch {
	case s == nil || s.agent == nil:
	case s.run != nil:
		return "its agent is in a run"
	case len(s.agent.jobs) > 0:
		return "its agent has jobs"
	case s.agent.owesWake:
		return "its agent is about to wake"
	}
	return ""
}
