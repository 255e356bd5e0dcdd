package forge

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/drover-dev/drover/api"
)

const maxRows = 40

// ProofSection is what a pull request's body says of a proof whose bundle is published at a URL.
func ProofSection(p api.Proof, url string) string {
	var s strings.Builder
	fmt.Fprintf(&s, "### Proof\n\n%s\n\n", code(p.Line))
	if len(p.Rows) > 0 {
		s.WriteString("| Row | Level | Expected | Before | After | Status |\n|---|---|---|---|---|---|\n")
	}
	for _, row := range p.Rows[:min(len(p.Rows), maxRows)] {
		var before, after []string
		for _, value := range row.Values {
			before, after = append(before, value.Before), append(after, value.After)
		}
		cells := []string{row.ID, string(row.Level), row.Expect, strings.Join(before, "; "), strings.Join(after, "; "), row.Status}
		for _, cell := range cells {
			s.WriteString("| " + strings.ReplaceAll(code(cell), "|", `\|`) + " ")
		}
		s.WriteString("|\n")
	}
	s.WriteString("\n")
	for _, missing := range p.Missing[:min(len(p.Missing), maxRows)] {
		fmt.Fprintf(&s, "- Missing: %s\n", code(missing))
	}
	fmt.Fprintf(&s, "\n[The bundle](%s) has all %d rows and their evidence. Its digest is `%s`.\n\n", url, len(p.Rows), p.Digest)
	s.WriteString("Check it with `drover audit --pr NUMBER --rerun`.")
	return s.String()
}

var bundleLine = regexp.MustCompile("(?m)^\\[The bundle\\]\\((\\S+)\\) has all .* digest is `([0-9a-f]{64})`")

// FindProof returns the URL and the digest of the last proof that a pull request's body names. Anyone who can edit the
// body can choose both.
func FindProof(body string) (url, digest string) {
	for _, match := range bundleLine.FindAllStringSubmatch(body, -1) {
		url, digest = match[1], match[2]
	}
	return url, digest
}

// code shows a short text as it is, whatever markup it holds.
func code(text string) string {
	if text = strings.Join(strings.Fields(fmt.Sprintf("%.150s", text)), " "); text == "" {
		return ""
	}
	return "`" + strings.ReplaceAll(text, "`", "'") + "`"
}
