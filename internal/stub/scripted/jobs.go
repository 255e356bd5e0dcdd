package scripted

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	shellJob = "local_bash"
	agentJob = "local_agent"
)

// job is a background shell, or a subagent in the background or not.
type job struct {
	id, toolID, kind, description, output string
	background                            bool
	ctx                                   context.Context
	cancel                                context.CancelFunc

	// The session's mu covers the fields below.
	quiet           bool // its end wakes nobody
	status, summary string
}

func (s *session) newJob(t *turn, c call, kind string, background bool) *job {
	j := &job{id: strings.ToLower(rand.Text()[:9]), toolID: c.id, kind: kind, background: background,
		description: cmp.Or(c.arg("description"), c.arg("command"))}
	j.output = filepath.Join(s.stateDir, j.id+".output")
	parent := t.ctx
	if background {
		parent = s.ctx
	}
	j.ctx, j.cancel = context.WithCancel(parent)
	return j
}

func (j *job) frame(subtype string, fields object) object {
	fields["task_id"], fields["run_id"], fields["tool_use_id"] = j.id, j.id, j.toolID
	return system(subtype, fields)
}

func (s *session) startJob(j *job, fields object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j.background {
		s.jobs = append(s.jobs, j)
		s.saveLocked(entry{JobStarted: j.id})
		s.rosterLocked()
	}
	fields["task_type"], fields["description"], fields["is_backgrounded"] = j.kind, j.description, j.background
	s.emitLocked(j.frame("task_started", fields))
}

func (s *session) rosterLocked() {
	tasks := []object{}
	for _, j := range s.jobs {
		tasks = append(tasks, object{"task_id": j.id, "run_id": j.id, "task_type": j.kind, "description": j.description})
	}
	s.emitLocked(system("background_tasks_changed", object{"tasks": tasks}))
}

func (s *session) endJob(j *job, failed bool, summary string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.kick()
	j.status, j.summary = "completed", summary
	if j.ctx.Err() != nil {
		j.status = "stopped"
	} else if failed {
		j.status = "failed"
	}
	j.cancel()
	s.emitLocked(j.frame("task_updated", object{"patch": object{"status": strings.Replace(j.status, "stopped", "killed", 1), "end_time": time.Now().UnixMilli()}}))
	s.emitLocked(j.frame("task_notification", object{"status": j.status, "summary": summary, "output_file": j.output}))
	if !j.background {
		return
	}
	s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
	s.saveLocked(entry{JobEnded: j.id})
	s.rosterLocked()
	if j.quiet {
		if s.state == "idle" && len(s.news) == 0 {
			s.emitLocked(system("session_state_changed", object{"state": "idle"}))
		}
		return
	}
	s.news = append(s.news, j)
	if gate := s.gapGate; gate != "" && s.turn == nil {
		s.gapGate, s.inGap = "", true
		s.work.Go(func() {
			s.pass(s.ctx, gate)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.inGap = false
			s.kick()
		})
	}
}

// stopJobLocked says whether there is such a job. Of stopped jobs, only an
// agent that the host stopped wakes the model.
func (s *session) stopJobLocked(id string, byHost bool) bool {
	i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.id == id })
	if i >= 0 {
		s.jobs[i].quiet = !byHost || s.jobs[i].kind == shellJob
		s.jobs[i].cancel()
	}
	return i >= 0
}

func (s *session) agentsRunningLocked() bool {
	return slices.ContainsFunc(s.jobs, func(j *job) bool { return j.kind == agentJob })
}

func (s *session) tellNewsLocked() {
	for _, j := range s.news {
		s.rememberLocked(s.turn, "", message{"user", fmt.Sprintf("<task-notification>\n<task-id>%s</task-id>\n<output-file>%s</output-file>\n"+
			"<status>%s</status>\n<summary>%s</summary>\n</task-notification>", j.id, j.output, j.status, j.summary)})
	}
	s.news = nil
}

// shell runs a command in a session of its own, as the real CLI does. Output
// goes to a file, so a process that the command leaves behind holds up nothing.
func (s *session) shell(t *turn, c call) result {
	j := s.newJob(t, c, shellJob, c.input.Get("run_in_background").Bool())
	out, err := os.Create(j.output)
	if err != nil {
		return result{err: err}
	}
	defer out.Close()
	cmd := exec.CommandContext(j.ctx, "bash", "-c", c.arg("command"))
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = out, out, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return result{err: err}
	}
	_ = s.note(Record{Child: cmd.Process.Pid}) // the file was written at the start
	if j.background {
		s.startJob(j, object{})
		s.work.Go(func() {
			failed := cmd.Wait() != nil
			word := map[bool]string{false: "completed", true: "failed"}[failed]
			s.endJob(j, failed, fmt.Sprintf("Background command %q %s (exit code %d)", j.description, word, cmd.ProcessState.ExitCode()))
		})
		return result{text: "Command running in background with ID: " + j.id + ". Output is being written to: " + j.output,
			detail: object{"stdout": "", "stderr": "", "backgroundTaskId": j.id, "backgroundOutputPath": j.output}}
	}
	defer os.Remove(j.output)
	failed := cmd.Wait() != nil
	data, err := os.ReadFile(j.output)
	text := strings.TrimRight(string(data), "\n")
	if failed {
		err = fmt.Errorf("Exit code %d\n%s", cmd.ProcessState.ExitCode(), text) //nolint:staticcheck // the real CLI's words
	}
	return result{cmp.Or(text, "(Bash completed with no output)"), object{"stdout": text, "stderr": "", "interrupted": false}, err}
}

func (s *session) subagent(parent *turn, c call) result {
	j := s.newJob(parent, c, agentJob, c.arg("run_in_background") != "false")
	prompt := message{"user", textBlocks(c.arg("prompt"))}
	t := &turn{agent: j, began: time.Now(), model: resolveModel(cmp.Or(c.arg("model"), parent.model)), messages: []message{prompt}}
	t.ctx, t.cancel = context.WithCancelCause(j.ctx)
	s.startJob(j, object{"subagent_type": c.arg("subagent_type"), "prompt": c.arg("prompt")})
	s.emit(t.tag(object{"type": "user", "message": prompt}))
	detail := object{"agentId": j.id, "resolvedModel": t.model, "prompt": c.arg("prompt"), "description": j.description}
	play := func() outcome {
		o := s.play(t)
		s.endJob(j, o.reason != "completed", o.text)
		return o
	}
	if j.background {
		s.work.Go(func() { play() })
		detail["status"], detail["isAsync"] = "async_launched", true
		return result{text: "Async agent launched successfully.\nagentId: " + j.id, detail: detail}
	}
	o := play()
	if o.reason != "completed" {
		return result{err: fmt.Errorf("the subagent did not finish: %s", cmp.Or(o.text, o.reason))}
	}
	detail["status"], detail["content"], detail["usage"] = "completed", textBlocks(o.text), t.usage
	detail["totalTokens"] = t.usage.Input + t.usage.CacheRead + t.usage.CacheWrite + t.usage.Output
	return result{text: o.text, detail: detail}
}
