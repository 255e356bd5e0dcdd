package agents

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
)

func TestImportLeavesTheOriginal(t *testing.T) {
	t.Parallel()
	r := rig.New(t, script)
	r.Add(claude.name, claude.driver, claude.setUp(t, r.Model.URL))
	r.Add(codex.name, codex.driver, codex.setUp(t, r.Model.URL))
	r.API()
	for _, c := range []struct{ name, ask, files string }{
		{claude.name, "--print", ".claude/projects/*/*.jsonl"},
		{codex.name, "exec", ".codex/sessions/*/*/*/*.jsonl"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, a := within(t, r), r.Agents[c.name]
			if said, err := a.Cmd(r.Repo, c.ask, "SAY outside").CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, said)
			}
			files, _ := filepath.Glob(filepath.Join(a.Home, c.files))
			rig.Equal(t, "saved conversations", len(files), 1)
			original, err := os.ReadFile(files[0])
			r.Must(err)

			list := rig.Decode[[]api.Conversation](t, r.Do("import", "--agent", c.name, "--json"))
			rig.Equal(t, "the list", []any{len(list), list[0].Title, list[0].Cwd}, []any{1, "SAY outside", r.Repo})
			id := rig.Decode[api.Thread](t, r.Do("import", list[0].ID, "--json")).ID
			rig.Equal(t, "the folder", r.Thread(id).Cwd, r.Repo)
			rig.Equal(t, "the history", slices.Concat(r.Texts(id, api.ItemMessage, api.OriginUser), r.Texts(id, api.ItemMessage, "")),
				[]string{"SAY outside", "said outside"})

			next := "SAY inside_" + c.name
			rig.Equal(t, "the answer", r.Do("send", id, next), "said inside_"+c.name+"\n")
			told := asked(r, next)
			rig.Equal(t, "the first and the last prompt", []string{told.First(), told.Input()}, []string{"SAY outside", next})
			command := r.Thread(id).Continue
			rig.Equal(t, "the command continues a copy", []any{command[0], slices.Contains(command, list[0].ID)}, []any{a.Command[0], false})
			rig.Contains(t, r.Do("show", id), command[len(command)-1])

			r.Do("down") // an agent may write as it ends
			now, err := os.ReadFile(files[0])
			r.Must(err)
			rig.Equal(t, "the original", string(now), string(original))
		})
	}
}
