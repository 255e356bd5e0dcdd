package opencode

import (
	"regexp"
	"slices"
	"strings"
)

// profile is what OpenCode calls an agent: build, plan, a subagent, or one of the user's.
//
// Drover makes OpenCode ask about every call, so that a deny rule always wins. It then applies the profile's own
// rules in OpenCode's place.
type profile struct {
	name     string
	model    modelRef
	internal bool // it writes titles or summaries, and calls no tools
	rules    []rule
}

// rule is one of OpenCode's permission rules. The last that matches decides.
type rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   string `json:"effect"`
}

const (
	effectAllow = "allow"
	effectAsk   = "ask"
	effectDeny  = "deny"
	// effectDefault is an allow that the user did not write: OpenCode's first rule allows everything.
	effectDefault = "default"

	actionOutside = "external_directory"
)

func findProfile(profiles []profile, name string) (profile, bool) {
	if i := slices.IndexFunc(profiles, func(p profile) bool { return p.name == name }); i >= 0 {
		return profiles[i], true
	}
	return profile{}, false
}

// strictest returns the effect that permits less.
func strictest(a, b string) string {
	order := []string{effectAllow, effectDefault, effectAsk, effectDeny}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// effect says what the rules make of an action on all of the resources.
func (p profile) effect(action string, resources ...string) string {
	if len(resources) == 0 {
		return effectAsk
	}
	effect := effectAllow
	for _, resource := range resources {
		own := effectAsk
		for i, r := range slices.Backward(p.rules) {
			if wildcard(r.Action, action) && wildcard(r.Resource, resource) {
				if own = r.Effect; i == 0 && own == effectAllow {
					own = effectDefault
				}
				break
			}
		}
		if own != effectAllow && own != effectDefault && own != effectDeny {
			own = effectAsk
		}
		effect = strictest(effect, own)
	}
	return effect
}

// wildcard matches as OpenCode does: * is any text, ? is one character, and "ls *" also matches "ls".
func wildcard(pattern, text string) bool {
	if pattern == "*" || !strings.ContainsAny(pattern, "*?") {
		return pattern == "*" || pattern == text
	}
	expr := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	if head, ok := strings.CutSuffix(expr, " .*"); ok {
		expr = head + "( .*)?"
	}
	matched, _ := regexp.MatchString("(?s)^"+expr+"$", text)
	return matched
}

// hiddenTools lists the actions that every profile denies outright. OpenCode leaves those out of its model calls.
func hiddenTools(profiles []profile) []string {
	var hidden []string
	for _, r := range profiles[0].rules {
		if r.Effect == effectDeny && r.Resource == "*" && r.Action != "*" && !slices.Contains(hidden, r.Action) &&
			!slices.ContainsFunc(profiles, func(p profile) bool { return !p.internal && !p.hides(r.Action) }) {
			hidden = append(hidden, r.Action)
		}
	}
	return hidden
}

// hides reports whether the rules deny all that the pattern of actions names, with no exception.
func (p profile) hides(pattern string) bool {
	for _, r := range slices.Backward(p.rules) {
		covers := wildcard(r.Action, pattern)
		if r.Effect != effectDeny && (covers || wildcard(pattern, r.Action)) {
			return false
		}
		if covers && r.Resource == "*" {
			return true
		}
	}
	return false
}
