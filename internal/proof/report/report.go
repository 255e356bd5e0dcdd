// Package report writes a judged proof down for a reviewer, as Markdown and as one page of HTML. The same evidence
// always gives the same bytes, which is how an audit checks them.
package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"fmt"
	html "html/template"
	"image/png"
	"regexp"
	"slices"
	"strings"
	text "text/template"
	"time"
	"unicode"

	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/judge"
)

var (
	//go:embed report.md.tmpl
	markdownSource string
	//go:embed report.html.tmpl
	pageSource string
	//go:embed report.css
	style string
)

// Render returns the reports and the pictures that only they need, by their paths in the bundle.
func Render(e *evidence.Evidence, j judge.Judgment) (map[string][]byte, error) {
	files := map[string][]byte{}
	for path, picture := range j.Differences {
		var encoded bytes.Buffer
		if err := png.Encode(&encoded, picture); err != nil {
			return nil, err
		}
		files[path] = encoded.Bytes()
	}
	functions := text.FuncMap{
		"short":   func(id string) string { return id[:min(len(id), 12)] },
		"when":    func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
		"percent": func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
		"upper":   func(word any) string { return strings.ToUpper(fmt.Sprint(word)) },
		"plural":  judge.Plural, "join": strings.Join, "md": escape, "code": code, "fence": fence, "lines": diffLines,
		"prose": prose, "style": func() html.CSS { return html.CSS(style) },
		"embedded": func(path string) html.URL {
			content, made := files[path]
			if !made {
				content = e.Artifacts[evidence.Artifact(path)]
			}
			return html.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(content))
		},
	}
	var markdown, page bytes.Buffer
	v := newView(e, j)
	err := cmp.Or(
		text.Must(text.New("").Funcs(functions).Parse(markdownSource)).Execute(&markdown, v),
		html.Must(html.New("").Funcs(functions).Parse(pageSource)).Execute(&page, v))
	files["report.md"], files["report.html"] = markdown.Bytes(), page.Bytes()
	return files, err
}

// oneLine drops what could start a new line, or make text read in another order.
func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, s)
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|#&!~$@]")

// escape keeps text from being read as Markdown.
func escape(s string) string { return markup.ReplaceAllString(oneLine(s), `\$0`) }

// ticks returns a run of at least n backticks that s does not have.
func ticks(s string, n int) string {
	for strings.Contains(s, strings.Repeat("`", n)) {
		n++
	}
	return strings.Repeat("`", n)
}

// code sets text as code, in a cell of a table.
func code(s string) string {
	if s = strings.ReplaceAll(oneLine(s), "|", `\|`); s == "" {
		return ""
	} else if strings.Contains(s, "`") {
		s = " " + s + " "
	}
	return ticks(s, 1) + s + ticks(s, 1)
}

func fence(s string) string {
	return ticks(s, 3) + "diff\n" + strings.TrimRight(s, "\n") + "\n" + ticks(s, 3)
}

type line struct{ Class, Text string }

func diffLines(diff string) (lines []line) {
	for text := range strings.Lines(diff) {
		lines = append(lines, line{map[byte]string{'+': "add", '-': "del"}[text[0]], strings.TrimSuffix(text, "\n")})
	}
	return lines
}

// prose cuts a sentence at its backticks, so that the page can set what is between them as code.
func prose(s string) []line {
	parts := strings.Split(s, "`")
	if len(parts)%2 == 0 {
		parts = []string{s}
	}
	var all []line
	for i, part := range parts {
		all = append(all, line{[]string{"", "code"}[i%2], part})
	}
	return slices.DeleteFunc(all, func(l line) bool { return l.Text == "" })
}
