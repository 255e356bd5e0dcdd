package core_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

var update = flag.Bool("update", false, "rewrite the => lines of the scenarios")

// TestScenarios plays testdata/*.txt. A line is a command (see commands), a fact as "THREAD VERB …" (see facts), or a
// comment. The lines that begin with => are what it must cause. An empty line starts a new hub with no threads.
//
// Each file is played again with the hub killed after every line, which must change nothing.
func TestScenarios(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want := string(must(os.ReadFile(path)))
			if *update {
				want = play(t, want, inMemory, false)
				check(os.WriteFile(path, []byte(want), 0o644))
			}
			open := inMemory
			if strings.HasPrefix(filepath.Base(path), "usage") {
				open = inSQLite(t) // the spec asks that log, tables and frames agree on these
			}
			compare(t, path, want, play(t, want, open, false))
			compare(t, path+", with the hub killed after every line", want, play(t, want, inMemory, true))
		})
	}
}

func compare(t *testing.T, name, want, got string) {
	t.Helper()
	wanted, lines := strings.Split(want, "\n"), strings.Split(got, "\n")
	for i := range min(len(wanted), len(lines)) {
		if wanted[i] != lines[i] {
			t.Fatalf("%s, line %d:\nwant %s\n got %s\nIf the change is meant, run with -update and read the diff.", name, i+1, wanted[i], lines[i])
		}
	}
}

// play returns a script with the effects that its lines really have.
func play(t *testing.T, script string, open func(view) disk, killing bool) string {
	t.Helper()
	var parts []string
	for part := range strings.SplitSeq(strings.TrimSpace(script), "\n\n") {
		s := newScene(open)
		for line := range strings.SplitSeq(part, "\n") {
			if strings.HasPrefix(line, "=>") {
				continue
			}
			if s.out = append(s.out, line); strings.HasPrefix(line, "#") {
				continue
			}
			if fault := caught(func() { s.play(line, killing) }); fault != "" {
				t.Fatalf("%s: %s", line, fault)
			}
		}
		if fault := caught(s.disk.audit); fault != "" {
			t.Fatal(fault)
		}
		parts = append(parts, strings.Join(s.out, "\n"))
	}
	return strings.Join(parts, "\n\n") + "\n"
}

type scene struct {
	*rig
	runner int64
	sent   int
	out    []string
}

func newScene(open func(view) disk) *scene { return &scene{rig: newRig(open), runner: 1} }

func (s *scene) play(text string, killing bool) {
	l := parseLine(text)
	if command := commands[l.word(0)]; command != nil {
		l.words = l.words[1:]
		command(s, l)
	} else {
		thread, verb := l.word(0), l.word(1)
		require(facts[verb] != nil && s.view[thread] != nil, "this is no command, and no fact of a thread")
		l.words = l.words[2:]
		s.do(thread, (*core.Fact)(new(facts[verb](s, s.view[thread], l))))
	}
	if killing {
		// A new hub counts silence afresh. That is the one thing that it may forget.
		before := s.loaded()
		s.crash()
		for i, t := range s.loaded() {
			t.HeardAt = before[i].HeardAt
		}
		s.connect()
	}
}

func (s *scene) do(thread string, in core.Input) {
	s.say(describe(s.decide(thread, in))...)
	s.commit()
}

func (s *scene) say(lines ...string) {
	for _, line := range lines {
		s.out = append(s.out, "=> "+line)
	}
}

func (s *scene) connect() {
	s.Epoch = s.runner
	for _, root := range s.roots() {
		s.do(root, core.RunnerUp{})
	}
}

func (s *scene) messageID() string {
	s.sent++
	return "m" + strconv.Itoa(s.sent)
}

// line holds words, which may be quoted, and options as name=value.
type line struct {
	words   []string
	options map[string]string
}

var token = regexp.MustCompile(`"[^"]*"|\S+`)

func parseLine(text string) line {
	l := line{options: map[string]string{}}
	for _, word := range token.FindAllString(text, -1) {
		if name, value, is := strings.Cut(word, "="); is && word[0] != '"' {
			l.options[name] = value
		} else {
			l.words = append(l.words, strings.Trim(word, `"`))
		}
	}
	return l
}

func (l line) word(i int) string {
	if i < len(l.words) {
		return l.words[i]
	}
	return ""
}

func (l line) number(name string) int64 {
	return must(strconv.ParseInt(cmp.Or(l.options[name], "0"), 10, 64))
}

func (l line) choice() api.Choice {
	return api.Choice{Agent: l.options["agent"], Mode: api.Mode(l.options["mode"])}
}

func (l line) budget() *api.Budget {
	if l.options["budget"] == "" {
		return nil
	}
	return &api.Budget{Tokens: l.number("budget")}
}

var commands = map[string]func(*scene, line){
	// create THREAD TEXT [mode=] [budget=]
	"create": func(s *scene, l line) {
		create := core.Create{ID: l.word(0), MessageID: s.messageID()}
		create.Cwd, create.Text, create.Budget = repository, l.word(1), l.budget()
		create.Agent, create.Mode = "claude", cmp.Or(l.choice().Mode, api.ModeEdits)
		s.do("", create)
	},
	// send THREAD TEXT [steer] [agent=] [mode=]
	"send": func(s *scene, l line) {
		s.do(l.word(0), core.Send{ID: s.messageID(), NewMessage: api.NewMessage{Text: l.word(1), Steer: l.word(2) == "steer", Choice: l.choice()}})
	},
	"stop": func(s *scene, l line) { s.do(l.word(0), core.Stop{}) },
	// resume THREAD [budget=]
	"resume": func(s *scene, l line) { s.do(l.word(0), core.Resume{Budget: l.budget()}) },
	// answer THREAD REQUEST DECISION
	"answer": func(s *scene, l line) {
		s.do(l.word(0), core.Answer{Request: l.word(1), Answer: api.Answer{Decision: api.Decision(l.word(2))}})
	},
	// delegate PARENT CHILD TASK TEXT [worktree] [agent=] [mode=]
	"delegate": func(s *scene, l line) {
		s.do(l.word(0), core.Delegate{ChildID: l.word(1), TaskID: l.word(2), Text: l.word(3), Isolated: l.word(4) == "worktree", Choice: l.choice()})
	},
	// task_send CHILD TASK TEXT
	"task_send": func(s *scene, l line) {
		s.do(l.word(0), core.SendTask{TaskID: l.word(1), MessageID: s.messageID(), Text: l.word(2)})
	},
	// task_cancel CHILD TASK
	"task_cancel": func(s *scene, l line) { s.do(l.word(0), core.CancelTask{TaskID: l.word(1)}) },
	// after DURATION
	"after": func(s *scene, l line) {
		s.Now = s.Now.Add(must(time.ParseDuration(l.word(0))))
		for _, id := range s.due() {
			s.do(id, core.Tick{})
		}
	},
	// kill hub|runner, and start another
	"kill": func(s *scene, l line) {
		if l.word(0) == "hub" {
			s.crash()
		} else {
			s.runner++
		}
		s.connect()
	},
	// show THREAD
	"show": func(s *scene, l line) {
		t := s.view[l.word(0)]
		s.say(fmt.Sprintf("%s, with %d in its inbox, %d requests and %d jobs", t.Standing.Status, len(t.Inbox), len(t.Requests), len(t.Jobs)))
	},
	// usage THREAD
	"usage": func(s *scene, l line) {
		t := s.view[l.word(0)]
		run, spend := t.Runs[len(t.Runs)-1], s.disk.load(l.word(0)).Spend
		s.say("context "+meter(t.Context), "tokenUsage "+meter(run.TokenUsage))
		if bill := run.TurnTokenUsage; bill != nil {
			s.say("turnTokenUsage " + tokens(bill.Tokens) + ", " + bill.UsageStatus)
		}
		s.say(fmt.Sprintf("spend: own %s, subagents %s, children %s, cost %s",
			tokens(spend.Own.Tokens), tokens(spend.Subagents.Tokens), tokens(spend.Children.Tokens), text(spend.Total().CostUSD)))
	},
}

func tokens(t api.Tokens) string {
	return fmt.Sprintf("%d/%d/%d", t.InputTokens, t.CachedInputTokens, t.OutputTokens)
}

func meter(u *api.TokenUsage) string {
	if u == nil {
		return "absent"
	}
	return fmt.Sprintf("%d of %s, %d/%d/%d", u.UsedTokens, text(u.MaxTokens), u.InputTokens, u.CachedInputTokens, u.OutputTokens)
}

// facts makes each fact from the words after its verb.
var facts = map[string]func(*scene, *threadView, line) link.Fact{
	"prepares": func(*scene, *threadView, line) link.Fact {
		return link.Fact{Workspace: &api.Workspace{Project: repository, Cwd: "/tree", Worktree: "/tree", Branch: "work", Git: true}}
	},
	"launches": func(*scene, *threadView, line) link.Fact { return link.Fact{Launched: &link.Launched{}} },
	"wakes": func(_ *scene, t *threadView, _ line) link.Fact {
		return link.Fact{Woke: "wake" + strconv.Itoa(len(t.Runs))}
	},
	// says TEXT
	"says": func(s *scene, _ *threadView, l line) link.Fact {
		return link.Fact{Item: &api.Item{ID: s.messageID(), Kind: api.ItemMessage, Text: l.word(0)}}
	},
	// answers TEXT [times=] [run=], which ends the open run
	"answers": func(_ *scene, t *threadView, l line) link.Fact {
		return ends(t, l, link.RunEnded{Status: api.RunCompleted, Result: strings.Repeat(l.word(0), int(max(l.number("times"), 1)))})
	},
	// fails CAUSE
	"fails": func(_ *scene, t *threadView, l line) link.Fact {
		return ends(t, l, link.RunEnded{Status: api.RunFailed, Error: l.word(0)})
	},
	"aborts": func(_ *scene, t *threadView, l line) link.Fact {
		return ends(t, l, link.RunEnded{Status: api.RunInterrupted})
	},
	// hits usage|signin [reset=DURATION] [fallback=AGENT]
	"hits": func(s *scene, t *threadView, l line) link.Fact {
		limit := &api.Limit{Kind: api.LimitKind(l.word(0))}
		if reset := l.options["reset"]; reset != "" {
			limit.Until = new(s.Now.Add(must(time.ParseDuration(reset))))
		}
		return ends(t, l, link.RunEnded{Status: api.RunFailed, Error: l.word(0), Limit: limit, Fallback: strings.Fields(l.options["fallback"])})
	},
	"finishes": func(*scene, *threadView, line) link.Fact { return link.Fact{Finished: true} },
	// exits [CAUSE]
	"exits": func(_ *scene, _ *threadView, l line) link.Fact { return link.Fact{Gone: &link.Gone{Error: l.word(0)}} },
	// jobs [TITLE…]
	"jobs": func(_ *scene, _ *threadView, l line) link.Fact {
		return link.Fact{Jobs: &api.JobList{Jobs: mapped(l.words, func(title string) api.Job { return api.Job{ID: title, Title: title} })}}
	},
	// asks REQUEST [KIND]
	"asks": func(_ *scene, _ *threadView, l line) link.Fact {
		return link.Fact{Asked: &api.Request{ID: l.word(0), Kind: cmp.Or(api.RequestKind(l.word(1)), api.RequestApproval)}}
	},
	"withdraws": func(_ *scene, _ *threadView, l line) link.Fact { return link.Fact{Withdrawn: l.word(0)} },
	// takes TEXT, of a steer
	"takes": func(_ *scene, t *threadView, l line) link.Fact {
		return link.Fact{Steered: t.Inbox[slices.IndexFunc(t.Inbox, func(m api.Message) bool { return m.Text == l.word(0) })].ID}
	},
	// reads TASK
	"reads": func(_ *scene, _ *threadView, l line) link.Fact { return link.Fact{TaskRead: l.word(0)} },
	// uses INPUT/CACHED/OUTPUT [subagent] [window=] [cents=]
	"uses": func(_ *scene, _ *threadView, l line) link.Fact {
		usage := &link.Usage{Call: &api.Tokens{}, Subagent: l.word(1) == "subagent", Window: l.number("window")}
		must(fmt.Sscanf(l.word(0), "%d/%d/%d", &usage.Call.InputTokens, &usage.Call.CachedInputTokens, &usage.Call.OutputTokens))
		if cents := l.number("cents"); cents > 0 {
			usage.CostUSD = new(float64(cents) / 100)
		}
		return link.Fact{Usage: usage}
	},
	// compacts to=TOKENS
	"compacts": func(_ *scene, _ *threadView, l line) link.Fact {
		return link.Fact{Usage: &link.Usage{Used: new(l.number("to"))}}
	},
	"checkpoints": func(_ *scene, t *threadView, _ line) link.Fact {
		return link.Fact{Checkpoint: &api.Checkpoint{RunID: t.Runs[len(t.Checkpoints)].ID}}
	},
	"commits": func(*scene, *threadView, line) link.Fact { return link.Fact{Committed: &link.Committed{}} },
}

func ends(t *threadView, l line, ended link.RunEnded) link.Fact {
	ended.Run = cmp.Or(l.options["run"], t.openRun().ID)
	return link.Fact{RunEnded: &ended}
}
