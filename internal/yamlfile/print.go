package yamlfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var bareWord = regexp.MustCompile(`^[A-Za-z/][\w/.+-]*$`)

// word writes text without quotes where no YAML reader takes it for something else.
func word(text string) string {
	special := []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
	if bareWord.MatchString(text) && !slices.Contains(special, strings.ToLower(text)) {
		return text
	}
	return quote(text)
}

// sortedKeys puts first the keys that say what a mapping is.
func sortedKeys(fields map[string]any) []string {
	rank := func(key string) int { return -slices.Index([]string{"label", "name", "id", "slug"}, key) }
	return slices.SortedFunc(maps.Keys(fields), func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
}

// inline writes a value on one line, and its texts with spell.
func inline(value any, spell func(string) string) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return spell(value)
	case []any:
		for _, entry := range value {
			parts = append(parts, inline(entry, spell))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range sortedKeys(value) {
			parts = append(parts, spell(key)+": "+inline(value[key], spell))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	raw, _ := json.Marshal(value) // a number, a boolean or nil
	return string(raw)
}

// block writes a key and its value as whole lines.
func (e editor) block(indent int, key string, value any) string {
	var text strings.Builder
	text.WriteString(strings.Repeat(" ", indent) + word(key) + ":")
	fields, _ := value.(map[string]any)
	entries, _ := value.([]any)
	if len(fields)+len(entries) == 0 {
		text.WriteString(" " + inline(value, word))
	}
	text.WriteString(e.newline)
	for _, key := range sortedKeys(fields) {
		text.WriteString(e.block(indent+2, key, fields[key]))
	}
	for _, entry := range entries {
		text.WriteString(e.entry(indent+2, entry))
	}
	return text.String()
}

// entry writes an entry of a list of dashes: on one line, if that is short.
func (e editor) entry(indent int, value any) string {
	dash, line := strings.Repeat(" ", indent)+"- ", inline(value, word)
	fields, _ := value.(map[string]any)
	if len(fields) == 0 || len(dash+line) <= 100 {
		return dash + line + e.newline
	}
	var text strings.Builder
	for _, key := range sortedKeys(fields) {
		text.WriteString(e.block(indent+2, key, fields[key]))
	}
	return dash + text.String()[len(dash):]
}
