package cli

import (
	"context"
	"slices"

	"github.com/drover-dev/drover/api"
)

// tree holds the tasks and jobs of a thread and of its descendants, by thread.
type tree map[string]branch

type branch struct {
	tasks []api.Task
	jobs  []api.Job
}

// loadTree reads the threads below root that are still at work.
func loadTree(ctx context.Context, hub *api.Client, root api.Thread) (tree, error) {
	t := tree{}
	return t, t.load(ctx, hub, root)
}

func (t tree) load(ctx context.Context, hub *api.Client, thread api.Thread) error {
	t[thread.ID] = branch{slices.Clone(thread.Tasks), thread.Jobs}
	for _, task := range thread.Tasks {
		if task.Status.Ended() {
			continue
		}
		child, err := hub.Thread(ctx, task.ChildThreadID)
		if err == nil {
			err = t.load(ctx, hub, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t tree) setTask(thread string, task api.Task) {
	b := t[thread]
	if i := slices.IndexFunc(b.tasks, func(old api.Task) bool { return old.ID == task.ID }); i >= 0 {
		b.tasks[i] = task
	} else {
		b.tasks = append(b.tasks, task)
	}
	t[thread] = b
}

// setJobs returns the jobs that are new.
func (t tree) setJobs(thread string, jobs []api.Job) []api.Job {
	old := t[thread]
	t[thread] = branch{old.tasks, jobs}
	return slices.DeleteFunc(slices.Clone(jobs), func(job api.Job) bool {
		return slices.ContainsFunc(old.jobs, func(known api.Job) bool { return known.ID == job.ID })
	})
}

func taskName(task api.Task) string { return `Task "` + brief(task.Title, 60) + `"` }

// title names a descendant by its task.
func (t tree) title(thread string) string {
	for _, b := range t {
		for _, task := range b.tasks {
			if task.ChildThreadID == thread {
				return taskName(task)
			}
		}
	}
	return "Thread " + thread
}

// asker names who made a request, for a person who looks at root.
func (t tree) asker(root string, request api.Request) string {
	if request.ThreadID == root {
		return "The agent"
	}
	return t.title(request.ThreadID)
}

// lines draws what is below a thread, with the tasks that have ended or without.
func (t tree) lines(s *screen, thread string, ended bool) []string {
	var nodes [][]string // each is its own line, and then the lines below it
	for _, task := range t[thread].tasks {
		node := []string{s.sprintf("%s  %s  %s", status(task.Status), brief(task.Title, 60), dim(task.Agent+", thread "+task.ChildThreadID))}
		if !task.Status.Ended() {
			nodes = append(nodes, append(node, t.lines(s, task.ChildThreadID, ended)...))
		} else if ended {
			nodes = append(nodes, node)
		}
	}
	for _, job := range t[thread].jobs {
		stop := shellLine("drover", "stop", thread, "--job", job.ID)
		nodes = append(nodes, []string{s.sprintf("%s  %s  %s", cyan(job.Kind+" job"), brief(job.Title, 60), dim(stop))})
	}
	var lines []string
	for i, node := range nodes {
		lead, below := "├─ ", "│  "
		if i == len(nodes)-1 {
			lead, below = "└─ ", "   "
		}
		for _, line := range node {
			lines = append(lines, s.paint("2", lead)+line)
			lead = below
		}
	}
	return lines
}
