package proof

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/judge"
)

// Sketch drafts a plan from the diff, with every site listed. It is not valid until its blanks are filled in.
func Sketch(ctx context.Context, o Options) (string, error) {
	o.Plan = ""
	return with(ctx, o, func(d *draft) (string, error) {
		var out strings.Builder
		var tests []string
		byLevel := map[api.Level][]string{}
		pictures := false
		out.WriteString("# A plan for drover prove; `drover prove --help` explains each key. Fill in what is empty.\n#\n")
		out.WriteString("# Each site below must fail a row when it is undone, run in a row that covers it, or be covered by an accepted gap.\n")
		for _, site := range d.change.Sites {
			where := strings.Trim(fmt.Sprintf("%q", judge.Where(site.File, site.Line, site.Function)), `"`)
			if site.Kind != evidence.Code {
				fmt.Fprintf(&out, "#   %-4s %s is exempt (%s)\n", site.ID, where, site.Kind)
				continue
			}
			fmt.Fprintf(&out, "#   %-4s %s\n", site.ID, where)
			need, name := judge.Needs(d.Evidence, site), fmt.Sprintf("%s:%d", site.File, site.Line)
			if site.Function != "" {
				name = site.File + "#" + site.Function
			}
			level := cmp.Or(need.Level, api.LevelUnit)
			if pictures = pictures || need.Pictures; need.Pictures && level.Rank() < api.LevelRuntime.Rank() {
				level = api.LevelRuntime
			}
			if !slices.Contains(byLevel[level], name) {
				byLevel[level] = append(byLevel[level], name)
			}
		}
		named := false
		for _, f := range d.change.Files {
			tests, named = append(tests, f.Edited...), named || f.Tests
		}
		out.WriteString("\nclaim: \"\" # what the change does, or {kept: …} for a refactoring\n")
		if len(byLevel[api.LevelRuntime])+len(byLevel[api.LevelLive]) > 0 {
			out.WriteString("services:\n  app: {run: \"\", ready: {http: /}} # listens on $PORT\n")
		}
		out.WriteString("rows:\n")
		n := 0
		for _, level := range []api.Level{api.LevelUnit, api.LevelScripted, api.LevelRuntime, api.LevelLive} {
			if len(byLevel[level]) == 0 && (level != api.LevelUnit || len(byLevel) > 0) {
				continue
			}
			n++
			fmt.Fprintf(&out, "  - id: R%d\n    title: \"\"\n    level: %s\n    covers:\n", n, level)
			for _, name := range byLevel[level] {
				fmt.Fprintf(&out, "      - %q\n", name)
			}
			if level == api.LevelUnit && named {
				fmt.Fprintf(&out, "    tests: [%s] # each must fail before and pass after\n", strings.Join(tests, ", "))
				continue
			}
			if pictures && level == api.LevelRuntime {
				out.WriteString("    browser: $URL_APP/\n")
			}
			out.WriteString("    run: \"\"   # prints one JSON object; or name tests instead of run and after\n    after: \"\" # jq that is false before and true after\n")
		}
		out.WriteString("# gaps:\n#   - {id: G1, about: \"\", reason: \"\", covers: []}\n")
		return out.String(), nil
	})
}
