package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The kinds of rule. All but a command rule are written kind(pattern).
const (
	kindCommand = "command"
	kindRead    = "read"
	kindEdit    = "edit"
	kindFetch   = "fetch"
	kindTool    = "tool"
)

type rule struct {
	text    string
	kind    string
	pattern string // all kinds but command
	words   []glob // command
}

// Check says what is wrong with a rule, if anything.
func Check(text string) error {
	_, err := parseRule(text)
	return err
}

var (
	kindAndPattern = regexp.MustCompile(`^(\w+)\s*\((.*)\)$`)
	pasted         = regexp.MustCompile(`\x{a0}|^[“‘]`)
	hostPattern    = regexp.MustCompile(`^[a-z0-9*._-]+$`)
)

func parseRule(text string) (r rule, err error) {
	r = rule{text: strings.TrimSpace(text), kind: kindCommand}
	if pasted.MatchString(r.text) {
		err = errors.New("has a no-break space or curly quotes, so it would never match; type it again")
	} else if parts := kindAndPattern.FindStringSubmatch(r.text); parts != nil {
		r.kind, r.pattern = strings.ToLower(parts[1]), strings.TrimSpace(parts[2])
		err = r.checkPattern()
	} else {
		r.words, err = parseWords(r.text)
	}
	if err != nil {
		return r, fmt.Errorf("the rule %.80q %w", text, err)
	}
	return r, nil
}

func (r rule) checkPattern() error {
	switch {
	case !slices.Contains([]string{kindRead, kindEdit, kindFetch, kindTool}, r.kind):
		return errors.New(`is of no known kind; write a command as "go test *", or use read(PATH), edit(PATH), fetch(HOST) or tool(NAME)`)
	case r.pattern == "":
		return errors.New("names nothing; put a pattern between the brackets")
	case r.kind == kindFetch && !hostPattern.MatchString(strings.ToLower(r.pattern)):
		return errors.New("must name a host with no scheme, port or path, as in fetch(*.example.com)")
	case slices.Contains(strings.Split(r.pattern, "/"), ".."):
		return errors.New("has .. in its path; start the path with / or ~/")
	}
	return nil
}

func parseWords(text string) ([]glob, error) {
	file, err := parseShell(text)
	if err != nil {
		return nil, fmt.Errorf("is not a command: %w", err)
	}
	if len(file.Stmts) == 0 {
		return nil, errors.New(`is empty; write a command such as "go test *"`)
	}
	statement := file.Stmts[0]
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(file.Stmts) > 1 || len(statement.Redirs) > 0 || len(call.Assigns) > 0 || statement.Background || statement.Negated {
		return nil, errors.New("must be one command, with no pipe, redirection or assignment; write a rule for each command")
	}
	var words []glob
	for _, arg := range call.Args {
		w := readWord(arg)
		if w.unknown {
			return nil, errors.New("has a variable, a substitution or {a,b}; spell it out, or use *")
		}
		words = append(words, w.glob)
	}
	return words, nil
}

// A glob is the pieces of text between its stars.
type glob []string

func newGlob(pattern string) glob { return strings.Split(pattern, "*") }

func (g glob) String() string { return strings.Join(g, "*") }

func (g glob) isStar() bool { return len(g) == 2 && g[0] == "" && g[1] == "" }

func (g glob) match(text string) bool {
	if len(g) == 1 {
		return text == g[0]
	}
	text, ok := strings.CutPrefix(text, g[0])
	for _, piece := range g[1 : len(g)-1] {
		if ok {
			_, text, ok = strings.Cut(text, piece)
		}
	}
	return ok && strings.HasSuffix(text, g[len(g)-1])
}

// matchFold ignores case, as the file systems of macOS do.
func (g glob) matchFold(text string) bool {
	lower := make(glob, len(g))
	for i, piece := range g {
		lower[i] = fold(piece)
	}
	return lower.match(fold(text))
}

func fold(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// covered matches a pattern against a list of n things without backtracking. The result says for each k whether the
// pattern can cover exactly the first k things. For the pattern's part i and the thing at k, takes says whether they
// match, and skips whether the thing may be passed over on the way to that part. A part that is wild needs no thing.
func covered(parts, n int, wild func(i int) bool, takes, skips func(i, k int) bool) []bool {
	reached := make([]bool, n+1)
	reached[0] = true
	for i := range parts {
		next := make([]bool, n+1)
		for k := range n {
			if reached[k] {
				reached[k+1] = reached[k+1] || wild(i) || skips(i, k)
				next[k+1] = takes(i, k)
			}
		}
		if !wild(i) {
			reached = next
		}
	}
	return reached
}

func never(_, _ int) bool { return false }
