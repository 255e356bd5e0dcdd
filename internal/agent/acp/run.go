package acp

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/rpc"
	"github.com/drover-dev/drover/internal/link"
)

const planNote = "This thread is in plan mode: read what you need and answer with a plan. Every edit will be refused."

// run is one prompt, and more where the agent gives up at a refusal.
type run struct {
	id       string
	stopping bool
	breach   string // why Drover ended it
	result   string
	// refused is set from a refusal until the agent goes on, and told holds the refusals that it was prompted past.
	refused bool
	told    []string
	tools   map[string]*tool // by the agent's id, closed ones included
}

type block struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	MediaType string `json:"mimeType,omitempty"`
	Data      string `json:"data,omitempty"`
}

func (s *session) Prompt(_ context.Context, id string, prompt agent.Prompt) error {
	images, err := s.images(prompt)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return cmp.Or(s.err, errors.New("the agent's process was closed"))
	}
	if s.run != nil {
		return fmt.Errorf("%s is still in the run %s", s.spec.Name, s.run.id)
	}
	s.run = &run{id: id, tools: map[string]*tool{}}
	if !s.asks() {
		s.items.WarnOnce(s.enforcement())
	}
	if s.mode == api.ModePlan {
		prompt.History = strings.TrimSpace(prompt.History + "\n\n" + planNote)
	}
	s.say(prompt, images)
	return nil
}

func (s *session) images(prompt agent.Prompt) (blocks []block, err error) {
	if !s.hello.Get("agentCapabilities.promptCapabilities.image").Bool() {
		return nil, nil
	}
	for _, file := range prompt.Pictures() {
		data, err := os.ReadFile(file.Path)
		if err != nil {
			return nil, fmt.Errorf("read the attachment %q: %w", file.Name, err)
		}
		blocks = append(blocks, block{Type: "image", MediaType: file.MediaType, Data: base64.StdEncoding.EncodeToString(data)})
	}
	return blocks, nil
}

func (s *session) say(prompt agent.Prompt, images []block) {
	prompt.History = strings.TrimSpace(strings.Join(append(s.refusals, prompt.History), "\n"))
	s.refusals = nil
	s.conn.Send("session/prompt", struct {
		sessionRef
		Prompt []block `json:"prompt"`
	}{sessionRef{s.id}, append([]block{{Type: "text", Text: prompt.Render(s.prefix)}}, images...)}, s.onTurnEnd)
}

// stopReasons explains the ends of a turn that are failures.
var stopReasons = map[string]string{
	"max_tokens":        "it ran out of tokens. Send a message to go on, or start a new thread if the conversation is full",
	"max_turn_requests": "it reached its limit of model calls for one turn, or found itself in a loop. Send a message to go on",
	"refusal":           "the model refused to go on. Put the request another way",
}

func (s *session) onTurnEnd(reply gjson.Result, err *rpc.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, reason := s.run, reply.Get("stopReason").Str
	end := link.RunEnded{Run: r.id, Status: api.RunFailed}
	switch {
	case r.breach != "":
		end.Error = r.breach
	case r.stopping || reason == "cancelled" && !r.refused:
		end.Status = api.RunInterrupted
	case err != nil:
		end.Error, end.Limit = s.failure(err)
	case stopReasons[reason] != "":
		end.Error = fmt.Sprintf("%s stopped: %s.", s.spec.Name, stopReasons[reason])
	default:
		end.Status = api.RunCompleted
	}
	s.withdraw()
	s.closeItems(end.Status)
	s.bill(reply)

	// Some agents end their turn at a refusal, where others tell the model and go on. It is told once of each.
	if news := strings.Join(s.refusals, "\n"); end.Status == api.RunCompleted && r.refused && !slices.Contains(r.told, news) {
		r.refused, r.told = false, append(r.told, news)
		s.say(agent.Prompt{Text: "Go on without that call."}, nil)
		return
	}
	end.Result, s.run = r.result, nil
	s.emit(link.Fact{RunEnded: &end})
	s.emit(link.Fact{Finished: true})
}

func (s *session) Interrupt() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
	return nil
}

func (s *session) cancel() {
	if s.run != nil && !s.run.stopping {
		s.run.stopping = true
		s.conn.Notify("session/cancel", sessionRef{s.id})
		s.withdraw()
	}
}

// explain puts together what an error says. Its message may be a model API's whole body, or say nothing.
func explain(err *rpc.Error) string {
	text := cmp.Or(gjson.Get(err.Message, "error.message").Str, err.Message)
	if details := cmp.Or(err.Data.Str, err.Data.Get("details").Str, err.Data.Get("message").Str); !strings.Contains(text, details) {
		text += ": " + details
	}
	return text
}

// The protocol has no error for a usage limit, and few agents pass on the model API's status.
var (
	saysLimit  = regexp.MustCompile(`(?i)\b(429|too many requests|(rate|usage)[ _-]limit|quota)`)
	saysSignIn = regexp.MustCompile(`(?i)\b(401\b|unauthori[sz]ed|(invalid|incorrect|expired) (x-)?api[ -]key|api key (not valid|expired))`)
)

func (s *session) failure(err *rpc.Error) (string, *api.Limit) {
	text := s.redact(errors.New(explain(err))).Error()
	switch {
	case err.Code == authRequired || err.Code == 401 || saysSignIn.MatchString(text):
		text += "\n" + s.signInAdvice()
		return text, &api.Limit{Kind: api.LimitSignIn, Message: text}
	case err.Code == 429 || err.Code < 0 && saysLimit.MatchString(text):
		return text, &api.Limit{Kind: api.LimitUsage, Message: text}
	}
	return text, nil
}

// bill reports a turn's tokens. They are always partial: one agent gives its last call alone, another leaves out
// reasoning, and nothing in the reply says which it is.
func (s *session) bill(reply gjson.Result) {
	report := func(model string, tokens api.Tokens) {
		if tokens.Total() > 0 {
			s.emit(link.Fact{Usage: &link.Usage{Model: model, Sum: &tokens, Partial: true}})
		}
	}
	usage := reply.Get("usage")
	if !usage.IsObject() {
		for _, part := range reply.Get("_meta.quota.model_usage").Array() {
			report(part.Get("model").Str, api.Tokens{InputTokens: part.Get("token_count.input_tokens").Int(), OutputTokens: part.Get("token_count.output_tokens").Int()})
		}
		return
	}
	tokens := api.Tokens{
		InputTokens: usage.Get("inputTokens").Int(), CachedInputTokens: usage.Get("cachedReadTokens").Int(),
		OutputTokens: usage.Get("outputTokens").Int(), ReasoningTokens: usage.Get("thoughtTokens").Int(),
	}
	// Only the total tells whether caches and reasoning are counted in already.
	total := usage.Get("totalTokens").Int()
	if cached := tokens.CachedInputTokens + usage.Get("cachedWriteTokens").Int(); tokens.Total()+cached <= total {
		tokens.InputTokens += cached
	}
	if tokens.Total()+tokens.ReasoningTokens <= total {
		tokens.OutputTokens += tokens.ReasoningTokens
	}
	report(s.model(), tokens)
}

func (s *session) model() string { return cmp.Or(s.settings.find(categoryModel), &setting{}).current }

// onMeter takes the size of the context, and the cost of the whole conversation so far. A zero is no report.
func (s *session) onMeter(update gjson.Result) {
	usage := link.Usage{Model: s.model(), Window: update.Get("size").Int()}
	if used := update.Get("used").Int(); used > 0 {
		usage.Used = &used
	}
	if cost := update.Get("cost.amount").Float(); cost > 0 && update.Get("cost.currency").Str == "USD" {
		stored, known := s.costs.Swap(s.id, cost)
		if before, _ := stored.(float64); cost > before && (known || s.spec.Resume.ID == "") {
			usage.CostUSD = new(cost - before)
		}
	}
	if s.run != nil && (usage.Used != nil || usage.CostUSD != nil) {
		s.emit(link.Fact{Usage: &usage})
	}
}
