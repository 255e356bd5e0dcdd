package cli

import (
	"bufio"
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/drover-dev/drover/api"
)

// dialog asks a person about one request. It has the terminal to itself until it is closed.
type dialog struct {
	request api.Request
	reply   chan *api.Answer // gets one value; nil if the input ended first
	cancel  func()
	asking  sync.WaitGroup
}

// replies is nil, and so never ready, if there is no dialog.
func (d *dialog) replies() <-chan *api.Answer {
	if d == nil {
		return nil
	}
	return d.reply
}

func (w *watcher) openDialog(ctx context.Context, request api.Request) {
	w.progress.close()
	w.progress.paused = true
	w.progress.lines++
	dropTypeahead(w.in)
	printRequest(w.err, request, w.tree.asker(w.thread.ID, request))
	ctx, cancel := context.WithCancel(ctx)
	d := &dialog{request: request, reply: make(chan *api.Answer, 1), cancel: cancel}
	d.asking.Go(func() {
		if answer := ask(w.err, bufio.NewReader(input{ctx, w.in}), request); ctx.Err() == nil {
			d.reply <- answer
		}
	})
	w.dialog = d
}

func (w *watcher) closeDialog(why string) {
	if w.dialog == nil {
		return
	}
	w.dialog.cancel()
	w.dialog.asking.Wait()
	if why != "" {
		w.err.printf("\n%s\n", dim(why))
	}
	w.dialog, w.progress.paused = nil, false
}

// submit sends what the person answered.
func (w *watcher) submit(ctx context.Context, answer *api.Answer) error {
	if answer == nil {
		return errRequest
	}
	id := w.dialog.request.ID
	_, err := w.hub.Answer(ctx, id, *answer)
	switch {
	case api.HasStatus(err, http.StatusConflict):
		w.closeDialog(w.fateOf(ctx, id))
	case err != nil && ctx.Err() == nil && answer.Decision == api.Always:
		w.closeDialog(err.Error()) // the rule could not be saved; ask again
	case err != nil:
		return err
	}
	w.closeDialog("")
	return nil
}

// fateOf says what became of a request that closed while it was being asked.
func (w *watcher) fateOf(ctx context.Context, id string) string {
	request, err := w.hub.Request(ctx, id)
	switch {
	case err != nil:
		return "That request is no longer open."
	case request.Status == api.RequestExpired:
		return "That request has expired."
	case request.Answer != nil && request.Answer.Decision != "" && request.Kind != api.RequestQuestion:
		return "Answered elsewhere: " + string(request.Answer.Decision) + "."
	}
	return "Answered elsewhere."
}

// printRequest shows all of a request: a person must see the whole of what they allow.
func printRequest(s *screen, request api.Request, asker string) {
	wants := map[api.Action]string{
		api.ActionCommand: "run a command", api.ActionEdit: "edit a file", api.ActionRead: "read a file", api.ActionFetch: "fetch an address",
	}[request.Action]
	switch {
	case request.Kind == api.RequestQuestion:
		wants = "know"
	case request.Kind == api.RequestPlan:
		wants = "go ahead with a plan"
	case wants == "":
		wants = strings.TrimSpace("use the tool " + request.Tool)
	}
	s.printf("\n%s %s %s\n", yellow("?"), bold(asker+" wants to "+wants), dim("(request "+request.ID+")"))
	texts := []string{request.Title, request.Detail}
	if len(request.Questions) > 0 {
		texts = nil
	}
	for _, text := range texts {
		if text != "" {
			s.indented("  │ ", text)
		}
	}
	for _, question := range request.Questions {
		s.indented("  │ ", question.Text)
		for i, option := range question.Options {
			about := ""
			if option.Description != "" && option.Description != option.Label {
				about = "  " + option.Description
			}
			s.printf("%s  %d. %s%s\n", dim("  │ "), i+1, option.Label, dim(about))
		}
	}
	if request.Reason != "" {
		s.printf("  It asks because: %s\n", request.Reason)
	}
	if len(request.Always) > 0 {
		s.printf("  %s\n", dim("Always would allow: "+strings.Join(request.Always, ", ")))
	}
}

func answerHint(request api.Request) string {
	switch {
	case request.Kind == api.RequestQuestion:
		return "drover answer " + request.ID + strings.Repeat(" TEXT", max(1, len(request.Questions)))
	case len(request.Always) > 0:
		return "drover answer " + request.ID + " allow|always|deny"
	}
	return "drover answer " + request.ID + " allow|deny"
}

// ask reads a person's answer. It returns nil if the input ends first. An empty line answers nothing.
func ask(s *screen, in *bufio.Reader, request api.Request) *api.Answer {
	read := func(prompt string) (string, bool) {
		for {
			s.printf("  %s ", bold(prompt))
			line, err := in.ReadString('\n')
			if line = strings.TrimSpace(line); line != "" || err != nil {
				return line, err == nil
			}
		}
	}
	if request.Kind == api.RequestQuestion && len(request.Questions) > 0 {
		answer := &api.Answer{}
		for _, question := range request.Questions {
			line, ok := read(questionPrompt(question, len(request.Questions) > 1))
			if !ok {
				return nil
			}
			answer.Answers = append(answer.Answers, pickOptions(question, line))
		}
		return answer
	}
	prompt := "Allow? [y]es, [n]o, or say what to do instead:"
	decisions := map[string]api.Decision{"y": api.Allow, "yes": api.Allow, "allow": api.Allow, "n": api.Deny, "no": api.Deny, "deny": api.Deny}
	if len(request.Always) > 0 {
		prompt = "Allow? [y]es, [a]lways, [n]o, or say what to do instead:"
		decisions["a"], decisions["always"] = api.Always, api.Always
	}
	for {
		line, ok := read(prompt)
		switch decision := decisions[strings.ToLower(line)]; {
		case !ok:
			return nil
		case decision != "":
			return &api.Answer{Decision: decision}
		case len(line) > 2: // anything shorter is a slip of the finger
			return &api.Answer{Text: line}
		}
	}
}

func questionPrompt(question api.Question, named bool) string {
	prompt := "Your answer:"
	if question.Multiple {
		prompt = "Numbers with commas, or your own answer:"
	} else if len(question.Options) > 0 {
		prompt = "A number, or your own answer:"
	}
	if named {
		return brief(question.Text, 60) + " " + prompt
	}
	return prompt
}

// pickOptions turns the numbers of options into their labels. Anything else is an answer in the person's own words.
func pickOptions(question api.Question, line string) string {
	var labels []string
	for field := range strings.SplitSeq(line, ",") {
		field = strings.TrimSpace(field)
		for _, option := range question.Options {
			if option.Label == field {
				return line // labels that are themselves numbers come first
			}
		}
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 || n > len(question.Options) || len(labels) > 0 && !question.Multiple {
			return line
		}
		labels = append(labels, question.Options[n-1].Label)
	}
	return strings.Join(labels, ", ")
}
