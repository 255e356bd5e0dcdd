package scripted

import "strings"

type usage struct {
	Input      int `json:"input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	Output     int `json:"output_tokens"`
}

// spending is usage by model.
type spending map[string]modelUsage

type modelUsage struct {
	Input      int     `json:"inputTokens"`
	CacheWrite int     `json:"cacheCreationInputTokens"`
	CacheRead  int     `json:"cacheReadInputTokens"`
	Output     int     `json:"outputTokens"`
	Cost       float64 `json:"costUSD"`
	Window     int     `json:"contextWindow"`
}

// add charges a made-up price: a dollar for a million tokens of any kind.
func (sp spending) add(model string, u usage) {
	m := sp[model]
	m.Input += u.Input
	m.CacheWrite += u.CacheWrite
	m.CacheRead += u.CacheRead
	m.Output += u.Output
	m.Cost = float64(m.Input+m.CacheWrite+m.CacheRead+m.Output) / 1e6
	m.Window = 1_000_000
	if strings.Contains(model, "haiku") {
		m.Window = 200_000
	}
	sp[model] = m
}

func (sp spending) cost() (total float64) {
	for _, m := range sp {
		total += m.Cost
	}
	return total
}

func (s *session) spendLocked(t *turn, u usage) {
	t.replies++
	t.usage = usage{t.usage.Input + u.Input, t.usage.CacheWrite + u.CacheWrite, t.usage.CacheRead + u.CacheRead, t.usage.Output + u.Output}
	s.spent.add(t.model, u)
	s.unreported.add(t.model, u)
	if t.agent == nil {
		s.context = u.Input + u.CacheWrite + u.CacheRead
	}
}
