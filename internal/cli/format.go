package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
)

const notReported = "not reported"

// brief is the first line of a text, cut to a length.
func brief(text string, length int) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if cut := fmt.Sprintf("%.*s", length, strings.TrimSpace(line)); rest != "" || len(cut) < len(line) {
		return cut + "…"
	}
	return line
}

// status colours the status of a thread, a run or a task.
func status[S ~string](s S) styled {
	switch text := string(s); text {
	case "completed":
		return green(text)
	case "failed":
		return red(text)
	case "blocked", "limited", "interrupted", "cancelled":
		return yellow(text)
	case "preparing", "queued", "running", "waiting":
		return cyan(text)
	default:
		return plain(text)
	}
}

// count writes 1234567 as 1,234,567.
func count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func cost(usd *float64) string {
	switch {
	case usd == nil:
		return notReported
	case *usd > 0 && *usd < 0.0001:
		return "<$0.0001"
	case *usd > 0 && *usd < 0.1:
		return fmt.Sprintf("$%.4f", *usd)
	}
	return fmt.Sprintf("$%.2f", *usd)
}

func spent(amount api.Amount) string {
	switch {
	case amount.Total() == 0 && amount.CostUSD == nil:
		return notReported
	case amount.Total() == 0:
		return "tokens " + notReported + ", " + cost(amount.CostUSD)
	case amount.CostUSD == nil:
		return count(amount.Total()) + " tokens, cost " + notReported
	}
	return count(amount.Total()) + " tokens, " + cost(amount.CostUSD)
}

func ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", d/time.Hour)
	default:
		return fmt.Sprintf("%dd ago", d/(24*time.Hour))
	}
}

// clock is a local time, with its day unless that is today.
func clock(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format("15:04 MST")
	}
	return t.Format("Mon 2 Jan 15:04 MST")
}

func describeLimit(limit api.Limit) string {
	if limit.Until == nil {
		return "Limited: " + limit.Message
	}
	return "Limited until " + clock(*limit.Until) + ": " + limit.Message
}

// describeSelection is a model and its options as id=value, in the form that --option takes.
func describeSelection(model string, options map[string]string) string {
	parts := []string{model}
	if model == "" {
		parts[0] = "the agent's default model"
	}
	for _, id := range slices.Sorted(maps.Keys(options)) {
		parts = append(parts, id+"="+options[id])
	}
	return strings.Join(parts, ", ")
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellLine quotes words so that pasting them into a shell runs just that command.
func shellLine(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !shellSafe.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
