package conformance

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drover-dev/drover/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite this agent's part of docs/support.md")

// onePage keeps two subjects from rewriting the page at once.
var onePage sync.Mutex

const pageTop = `# What each agent supports

Every "yes" is a test of the real program, at the version named below, against Drover's stub model. No live model is
involved. Where an agent differs, its section says what happens instead. [Agents](agents.md) tells how to set each up.

<!-- Generated from each adapter's conformance test: go test ./internal/agent/NAME -run Conformance -update
     The last five rows are checked in e2e/agents. -->

`

// checkDocs compares the subject's section, and the table, with the page. The other agents' sections are taken from
// the page itself, so that each adapter's test stands alone.
func checkDocs(t *testing.T, subject Subject) {
	onePage.Lock()
	defer onePage.Unlock()
	page, sections := readPage(t)
	sections[subject.Name] = section(subject)
	want := render(sections)
	if *update {
		if err := os.WriteFile(pagePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if want != page {
		t.Errorf("docs/support.md is out of date for %s; run this test with -update", subject.Name)
	}
}

var pagePath = filepath.Join(testkit.Root(), "docs", "support.md")

func readPage(t *testing.T) (page string, sections map[string]string) {
	data, err := os.ReadFile(pagePath)
	if err != nil && !*update {
		t.Fatal(err)
	}
	sections = map[string]string{}
	for _, section := range strings.Split(string(data), "\n## ")[1:] {
		name, body, _ := strings.Cut(section, "\n")
		sections[name] = strings.TrimSpace(body)
	}
	return string(data), sections
}

// Documented returns the sorted names of the agents in docs/support.md.
func Documented(t *testing.T) []string {
	_, sections := readPage(t)
	return slices.Sorted(maps.Keys(sections))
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
	for _, feature := range System {
		fmt.Fprintf(&b, "| %s |%s\n", feature, strings.Repeat(" yes |", len(names)))
	}
	for _, name := range names {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", name, sections[name])
	}
	return b.String()
}
