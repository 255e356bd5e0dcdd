package stub

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// First is the conversation's first prompt.
func (r *Request) First() string {
	if i := slices.IndexFunc(r.Messages, func(m Message) bool { return m.Role == RoleUser }); i >= 0 {
		return r.Messages[i].Text
	}
	return ""
}

// Input is the latest prompt, steer or notification.
func (r *Request) Input() string {
	input, _ := r.latest()
	return input
}

// Results are the texts of all tool results, oldest first.
func (r *Request) Results() []string {
	var results []string
	for _, m := range r.Messages {
		if m.Role == RoleTool {
			results = append(results, m.Text)
		}
	}
	return results
}

func (r *Request) latest() (input string, since []Message) {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == RoleUser {
			return m.Text, r.Messages[i+1:]
		}
	}
	return "", r.Messages
}

// choice is the reply that a request gets, with its placeholders filled.
type choice struct {
	rule      string
	step      int
	unmatched bool
	reply     Reply
}

// choose depends on nothing but the script and the request. What the script
// does not cover is answered with text that says so: agents retry errors or
// switch model, while text ends the turn and shows in a failing test.
func (m *Model) choose(req *Request) choice {
	for i, rule := range m.rules {
		if rule.Aside != req.Aside {
			continue
		}
		vars, step, ok := m.conditions[i].match(req)
		if !ok {
			continue
		}
		c := choice{rule: rule.label(i), step: step}
		if step < len(rule.Replies) {
			c.reply = fill(rule.Replies[step], req, vars)
		} else {
			c.unmatched = true
			c.reply.Text = fmt.Sprintf("stub: %s has no reply %d", c.rule, step+1)
		}
		return c
	}
	if req.Aside {
		return choice{reply: Reply{Text: "Stub conversation"}}
	}
	text := fmt.Sprintf("stub: no rule matches the input %.300q (first prompt %.100q)", req.Input(), req.First())
	return choice{unmatched: true, reply: Reply{Text: text}}
}

// match returns the regexps' captures, and how many replies have been given.
func (c conditions) match(req *Request) (vars map[string]string, step int, ok bool) {
	vars = map[string]string{}
	numbered := 0
	holds := func(re *regexp.Regexp, text string) bool {
		if re == nil {
			return true
		}
		groups := re.FindStringSubmatch(text)
		for i := 1; i < len(groups); i++ {
			numbered++
			vars[strconv.Itoa(numbered)] = groups[i]
			if name := re.SubexpNames()[i]; name != "" {
				vars[name] = groups[i]
			}
		}
		return groups != nil
	}
	input, since := req.latest()
	if !holds(c.first, req.First()) || !holds(c.input, input) {
		return nil, 0, false
	}
	if c.result != nil {
		i := slices.IndexFunc(since, func(m Message) bool { return m.Role == RoleTool && holds(c.result, m.Text) })
		if i < 0 {
			return nil, 0, false
		}
		since = since[i+1:]
	}
	for i, m := range since {
		if m.Role == RoleAssistant && (i == 0 || since[i-1].Role != RoleAssistant) {
			step++
		}
	}
	return vars, step, holds(c.model, req.Model)
}

var placeholder = regexp.MustCompile(`\{\{([\w.]+)\}\}`)

// fill replaces placeholders in every string of a reply. It leaves those that
// it does not know, so a mistake shows in the output.
func fill(reply Reply, req *Request, vars map[string]string) Reply {
	vars["cwd"], vars["model"], vars["first"], vars["input"] = req.Cwd, req.Model, req.First(), req.Input()
	results := req.Results()
	if len(results) > 0 {
		vars["result"] = results[len(results)-1]
	}
	data := placeholder.ReplaceAllFunc(mustJSON(reply), func(found []byte) []byte {
		name := string(found[2 : len(found)-2])
		value, ok := vars[name]
		if key, isField := strings.CutPrefix(name, "result."); isField {
			value, ok = resultField(results, key)
		}
		if !ok {
			return found
		}
		quoted := mustJSON(value)
		return quoted[1 : len(quoted)-1]
	})
	var filled Reply
	if err := json.Unmarshal(data, &filled); err != nil {
		panic(err) // only the insides of strings have changed
	}
	return filled
}

// resultField finds a JSON key in the newest result that has it. Agents wrap
// tool output in text of their own, so a result is searched, not decoded.
func resultField(results []string, key string) (string, bool) {
	re := regexp.MustCompile(`"` + regexp.QuoteMeta(key) + `"\s*:\s*("(?:[^"\\]|\\.)*"|[\w.+-]+)`)
	for _, result := range slices.Backward(results) {
		found := re.FindStringSubmatch(result)
		if found == nil {
			found = re.FindStringSubmatch(strings.ReplaceAll(result, `\"`, `"`)) // JSON inside a JSON string
		}
		if found != nil {
			value := found[1]
			_ = json.Unmarshal([]byte(value), &value) // unquotes a string, and leaves a number
			return value, true
		}
	}
	return "", false
}
