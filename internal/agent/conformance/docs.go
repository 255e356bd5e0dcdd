package conformance

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite this agent's part of docs/support.md")

const pageTop = `# What each agent supports

Every "yes" is a test of the real program, at the version named below, against Drover's stub model. No live model is
involved. Where an agent differs, its section says what happens instead.

<!-- Generated from each adapter's conformance test: go test ./internal/agent/NAME -run Conformance -update -->

`

// checkDocs compares the subject's section, and the table, with the page. The other agents' sections are taken from
// the page itself, so that each adapter's test stands alone.
func checkDocs(t *testing.T, subject Subject) {
	path := filepath.Join(testkit.Root(), "docs", "support.md")
	page, err := os.ReadFile(path)
	if err != nil && !*update {
		t.Fatal(err)
	}
	sections := map[string]string{}
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		name, body, _ := strings.Cut(section, "\n")
		sections[name] = strings.TrimSpace(body)
	}
	sections[subject.Name] = section(subject)
	want := render(sections)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if want != string(page) {
		t.Errorf("docs/support.md is out of date for %s; run this test with -update", subject.Name)
	}
}

func bullet(feature Feature) string { return fmt.Sprintf("\n- **%s:** ", feature) }

func section(subject Subject) string {
	text := fmt.Sprintf("Tested with %s.\n", subject.Version)
	for _, c := range cases {
		if instead := subject.Features[c.feature].Instead; instead != "" {
			text += bullet(c.feature) + instead
		}
	}
	return strings.TrimSpace(text)
}

func render(sections map[string]string) string {
	names := slices.Sorted(maps.Keys(sections))
	var b strings.Builder
	fmt.Fprintf(&b, "%s| | %s |\n|---|%s\n", pageTop, strings.Join(names, " | "), strings.Repeat("---|", len(names)))
	for _, c := range cases {
		fmt.Fprintf(&b, "| %s |", c.feature)
		for _, name := range names {
			if strings.Contains(sections[name], bullet(c.feature)) {
				b.WriteString(" differs |")
			} else {
				b.WriteString(" yes |")
			}
		}
		b.WriteString("\n")
	}
	for _, name := range names {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", name, sections[name])
	}
	return b.String()
}
