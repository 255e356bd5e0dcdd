package claude

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// synthetic stands for the model in a message that the CLI wrote itself.
const synthetic = "<synthetic>"

// ledger reports each model call as it ends, and squares the total at each result. The frames miss some calls
// (compaction, a reply that was cut) and give only a first guess of a subagent's output, while results have it all.
type ledger struct {
	call      api.Tokens // the streaming call, so far
	callModel string
	// lastCall holds the id of the message that was counted last, by the call that started its subagent.
	lastCall map[string]string
	// turn is what has been reported of the main agent's current turn.
	turn api.Tokens
	// ahead is what has been reported and no result has included yet.
	ahead api.Tokens
	// subagent is the model of the last subagent call since the last result.
	subagent string
	window   int64
	// cost is the CLI's running total. After a resume it starts from a figure that was reported before.
	cost      float64
	costKnown bool
}

// tokens reads the API's usage, over what is known already.
func tokens(usage gjson.Result, known api.Tokens) api.Tokens {
	cached := usage.Get("cache_read_input_tokens").Int()
	if input := usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int() + cached; input > 0 {
		known.InputTokens, known.CachedInputTokens = max(input, known.InputTokens), max(cached, known.CachedInputTokens)
	}
	known.OutputTokens = usage.Get("output_tokens").Int()
	known.ReasoningTokens = usage.Get("output_tokens_details.thinking_tokens").Int()
	return known
}

// excess returns how far a exceeds b, figure by figure.
func excess(a, b api.Tokens) api.Tokens {
	return api.Tokens{
		InputTokens:       max(0, a.InputTokens-b.InputTokens),
		CachedInputTokens: max(0, a.CachedInputTokens-b.CachedInputTokens),
		OutputTokens:      max(0, a.OutputTokens-b.OutputTokens),
		ReasoningTokens:   max(0, a.ReasoningTokens-b.ReasoningTokens),
	}
}

// first reports whether this is the first sight of a message. Each of its blocks comes in a frame of its own.
func (l *ledger) first(parent string, message gjson.Result) bool {
	id := message.Get("id").Str
	if l.lastCall[parent] == id {
		return false
	}
	if l.lastCall == nil {
		l.lastCall = map[string]string{}
	}
	l.lastCall[strings.Clone(parent)] = strings.Clone(id)
	return true
}

func (s *session) callStarted(message gjson.Result) {
	s.ledger.first("", message)
	s.ledger.call, s.ledger.callModel = tokens(message.Get("usage"), api.Tokens{}), message.Get("model").Str
}

func (s *session) callEnded(usage gjson.Result) {
	s.report(link.Usage{Model: s.ledger.callModel, Call: new(tokens(usage, s.ledger.call)), Window: s.ledger.window})
}

// callSeen counts a call that was not streamed: a subagent's, or a retry.
func (s *session) callSeen(f frame) {
	if !s.ledger.first(f.parent, f.message) {
		return
	}
	usage := link.Usage{Model: strings.Clone(f.message.Get("model").Str), Call: new(tokens(f.message.Get("usage"), api.Tokens{}))}
	if usage.Model == synthetic {
		return
	}
	if f.parent == "" {
		s.ledger.callModel, usage.Window = usage.Model, s.ledger.window
	} else {
		s.ledger.subagent, usage.Subagent = usage.Model, true
	}
	s.report(usage)
}

func (s *session) report(usage link.Usage) {
	used := *cmp.Or(usage.Call, usage.Sum)
	if usage.Sum != nil && used.Total() == 0 {
		return
	}
	s.ledger.ahead.Add(used)
	if !usage.Subagent {
		s.ledger.turn.Add(used)
	}
	s.emit(link.Fact{Usage: &usage})
}

// settleUsage reports what a result adds: missed tokens, cost, and the size of the context.
func (s *session) settleUsage(result frame) {
	l := &s.ledger
	model := cmp.Or(l.callModel, baseModel(s.model))
	s.report(link.Usage{Model: model, Sum: new(excess(tokens(result.Get("usage"), api.Tokens{}), l.turn))})

	total, recent := result.Get("total_cost_usd").Float(), result.Get("model_usage_since_last_result")
	if !recent.Exists() && l.costKnown && total > l.cost {
		s.emit(link.Fact{Usage: &link.Usage{Model: model, CostUSD: new(total - l.cost)}})
	}
	l.cost, l.costKnown = total, true

	var spent api.Tokens
	recent.ForEach(func(name, usage gjson.Result) bool {
		cached := usage.Get("cacheReadInputTokens").Int()
		spent.Add(api.Tokens{
			InputTokens:       usage.Get("inputTokens").Int() + usage.Get("cacheCreationInputTokens").Int() + cached,
			CachedInputTokens: cached,
			OutputTokens:      usage.Get("outputTokens").Int(),
			ReasoningTokens:   usage.Get("thinkingTokens").Int(),
		})
		if cost := usage.Get("costUSD").Float(); cost > 0 {
			s.emit(link.Fact{Usage: &link.Usage{Model: baseModel(name.Str), CostUSD: &cost}})
		}
		return true
	})
	s.report(link.Usage{Model: cmp.Or(l.subagent, model), Subagent: l.subagent != "", Sum: new(excess(spent, l.ahead))})
	l.ahead, l.turn, l.subagent = excess(l.ahead, spent), api.Tokens{}, ""

	windows := result.Get("modelUsage").Map()
	window := cmp.Or(windows[s.model].Get("contextWindow").Int(), windows[model].Get("contextWindow").Int())
	if window > 0 && window != l.window && s.run != nil {
		l.window = window
		s.emit(link.Fact{Usage: &link.Usage{Model: model, Window: window}})
	}
}

func baseModel(model string) string { return strings.TrimSuffix(model, longWindow) }

func (s *session) onCompacted(meta gjson.Result) {
	s.wakeInTurn()
	title := "Compacted the conversation"
	if after := meta.Get("post_tokens"); after.Exists() {
		title += fmt.Sprintf(" from %d to %d tokens", meta.Get("pre_tokens").Int(), after.Int())
		s.emit(link.Fact{Usage: &link.Usage{Used: new(after.Int()), Window: s.ledger.window}})
	}
	s.notice(api.ItemCompleted, title, "")
}
