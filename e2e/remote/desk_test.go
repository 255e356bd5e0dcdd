package remote_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/testkit"
)

// screen is a terminal as a page has it.
type screen struct {
	*browser
	path string
	conn *websocket.Conn
	text string
	last api.TerminalNote
}

func (s *screen) dial() { s.conn = s.socket(fmt.Sprint(s.path, "/socket?offset=", len(s.text))) }

func (s *screen) typeLine(line string) {
	s.Must(s.conn.Write(s.Ctx(), websocket.MessageBinary, []byte(line+"\r")))
}

// await reads until the output matches, or with no pattern until the program has ended.
func (s *screen) await(pattern string) []string {
	s.T.Helper()
	for ctx := s.Ctx(); ; {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(s.text); pattern != "" && match != nil || pattern == "" && s.last.ExitCode != nil {
			return match
		}
		kind, data, err := s.conn.Read(ctx)
		if err != nil {
			s.T.Fatalf("waiting for %q: %v\n%s", pattern, err, s.text)
		}
		if kind == websocket.MessageBinary {
			s.text += string(data)
		} else if s.last = rig.Decode[api.TerminalNote](s.T, data); s.last.Offset != nil {
			rig.Equal(s.T, "the offset", *s.last.Offset, int64(len(s.text)))
		}
	}
}

func TestTerminalsAndScriptsOutliveTheHub(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fine)
	r.Env["SHELL"] = "/bin/sh"
	token, err := r.Drover.Token()
	r.Must(err)
	r.Env["DROVER_TOKEN"] = token
	testkit.WriteFiles(t, r.Repo, map[string]string{project.Path: "scripts: {dev: 'echo pid=$$; exec sleep 600', check: 'echo on $PORT; exit 3'}"})
	thread := r.Settled(r.Run("hello", api.ModeEdits))
	b, base := signedIn(r, api.AccessFull), "/threads/"+thread.ID+"/terminals"
	open := func(script string) *screen {
		opened := rig.Decode[api.Terminal](t, b.expect(200, "POST", base, api.NewTerminal{Script: script}, "Idempotency-Key", "k"+script))
		s := &screen{browser: b, path: base + "/" + opened.ID}
		s.dial()
		return s
	}

	shell := open("")
	shell.typeLine(`echo "<$PWD $PORT $DROVER_PORT [$DROVER_TOKEN] $(stty size)>"`)
	rig.Equal(t, "its surroundings", shell.await(`<(/.*)>`)[1], fmt.Sprint(thread.Cwd, " ", thread.Port, " ", thread.Port, " [] 24 80"))
	r.Must(shell.conn.Write(r.Ctx(), websocket.MessageText, []byte(`{"cols":101,"rows":31}`)))
	shell.typeLine(`stty size; sh -c 'echo wait$((1+1)); exec sleep 600'`)
	shell.await(`(?s)31 101.*wait2`)
	shell.typeLine("\x03")
	shell.typeLine(`kept=yes; echo ready$((1+1)); until [ -e go ]; do sleep 0.05; done; echo away$((1+1)); touch gone`)
	shell.await("ready2")

	r.Kill(home.Hub)
	testkit.WriteFiles(t, thread.Cwd, map[string]string{"go": ""})
	r.Until("the shell has written", func() bool { _, err := os.Stat(filepath.Join(thread.Cwd, "gone")); return err == nil })
	r.Do("up")
	b.origin = r.Drover.Holder(home.Hub).URL
	shell.dial()
	shell.typeLine("echo kept=$kept.; exit 7")
	shell.await("")
	rig.Equal(t, "after the restart", []int{strings.Count(shell.text, "ready2"), strings.Count(shell.text, "away2"), strings.Count(shell.text, "kept=yes."), *shell.last.ExitCode}, []int{1, 1, 1, 7})
	reloaded := open("") // the same command, so the same terminal
	reloaded.await("")
	rig.Equal(t, "after a reload", reloaded.text, shell.text)

	r.Fails(1, []string{"script", thread.ID, "dev"}, "drover trust")
	file, err := project.Load(r.Repo)
	r.Must(err)
	r.Must(project.Trust(r.Drover, r.Repo, file))
	r.Fails(2, []string{"script", thread.ID, "other"}, "check, dev")
	rig.Equal(t, "a script's output", r.Fails(1, []string{"script", thread.ID, "check"}, "exit code 3").Stdout, fmt.Sprintln("on", thread.Port))
	r.Do("script", thread.ID, "dev", "--detach")
	pid, _ := strconv.Atoi(open("dev").await(`pid=(\d+)\s`)[1])
	rig.Contains(t, r.Do("script", thread.ID), "running", "exit 3")
	rig.Equal(t, "terminals", len(get[api.TerminalList](b, base).Terminals), 3)
	r.Do("script", thread.ID, "dev", "--stop")
	rig.Equal(t, "alive after --stop", rig.Alive(pid), false)

	pid, _ = strconv.Atoi(open("dev").await(`pid=(\d+)\s`)[1])
	b.expect(200, "POST", "/threads/"+thread.ID+"/archive", nil)
	rig.Equal(t, "alive after archiving", rig.Alive(pid), false)
	rig.Contains(t, b.expect(409, "POST", base, api.NewTerminal{}), "archived")
}

func TestFilesFoldersAndSettings(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fine)
	thread := r.Settled(r.Run("hello", api.ModeEdits))
	b, files := signedIn(r, api.AccessFull), "/threads/"+thread.ID+"/files"
	testkit.WriteFiles(t, thread.Cwd, map[string]string{
		"src/app/Main é.go": "package main\n", "src/domain.go": "", "docs/my-api-notes.md": "", ".gitignore": "main.log", "main.log": "",
		"big.txt": strings.Repeat("x", api.MaxFileTextBytes+1), "pic.svg": "<svg/>\x00",
	})
	r.Must(os.Symlink(string(r.Drover), filepath.Join(thread.Cwd, "out")))
	r.Must(os.Symlink("src", filepath.Join(thread.Cwd, "in")))
	r.Must(syscall.Mkfifo(filepath.Join(thread.Cwd, "pipe"), 0o600))
	r.Must(os.Remove(filepath.Join(thread.Cwd, "notes.txt")))

	names := func(folder api.Folder) (all []string) {
		for _, entry := range folder.Entries {
			all = append(all, entry.Name)
		}
		return all
	}
	rig.Equal(t, "the top", names(get[api.Folder](b, files)), []string{"docs", "in", "src", ".gitignore", "big.txt", "main.log", "out", "pic.svg", "pipe"})
	rig.Equal(t, "a file", get[api.FileText](b, files+"/text?path="+url.QueryEscape("in/app/Main é.go")).Text, "package main\n")
	big := get[api.FileText](b, files+"/text?path=big.txt")
	rig.Equal(t, "limits", []any{big.Truncated, len(big.Text), get[api.FileText](b, files+"/text?path=pic.svg").Binary}, []any{true, api.MaxFileTextBytes, true})
	raw := b.fetch("GET", "/api/v1"+files+"/raw?path=pic.svg", nil)
	rig.Contains(t, fmt.Sprint(raw.Header, raw.text), "image/svg+xml", "attachment", "sandbox", "<svg/>")
	for _, kind := range []string{"", "/text", "/raw"} {
		for _, path := range []string{"../../token", r.Drover.Path("token"), "out/token", "out", "pipe", "a%00b"} {
			b.expect(400, "GET", files+kind+"?path="+path, nil)
		}
		b.expect(404, "GET", files+kind+"?path=none", nil)
	}

	rig.Equal(t, "@main", get[api.PathList](b, "/paths?q=main&thread="+thread.ID).Paths, []string{"src/app/Main é.go", "src/domain.go", "docs/my-api-notes.md"})
	rig.Equal(t, "@notes", get[api.PathList](b, "/paths?q=notes&thread="+thread.ID).Paths, []string{"docs/my-api-notes.md"})
	testkit.WriteFiles(t, r.Home, map[string]string{"code/org/shop/.git/HEAD": "", "code/org/shop/vendored/.git/HEAD": "", "code/plain/a.txt": "", "elsewhere/x/.git/HEAD": ""})
	rig.Equal(t, "outside git", get[api.PathList](b, "/paths?q=pla&cwd="+r.Home+"/code").Paths, []string{"plain/", "plain/a.txt"})
	var projects []string
	for _, p := range get[api.ProjectList](b, "/projects").Projects {
		projects = append(projects, fmt.Sprint(p.Name, " ", p.Threads))
	}
	rig.Equal(t, "projects", projects, []string{filepath.Base(r.Repo) + " 1", "shop 0"})
	rig.Equal(t, "folders", get[api.Folder](b, "/folders?path=~/code/org").Entries, []api.FolderEntry{{Name: "shop", Folder: true, Git: true}})
	b.expect(404, "GET", "/commands?cwd=/no/such/folder", nil)

	read := get[api.ConfigFile](b, "/config")
	b.expect(200, "PATCH", "/config", api.ConfigEdit{Key: []string{"agents", "scripted", "customModels"}, Value: []api.CustomModel{{Slug: "mine", Name: "Mine"}}})
	b.expect(200, "PATCH", "/config", api.ConfigEdit{Key: []string{"keybindings", "palette"}, Value: "mod+p"})
	rig.Contains(t, b.expect(200, "GET", "/agents", nil), `"slug":"mine"`)
	rig.Equal(t, "keys", get[api.Me](b, "/me").Keybindings, map[string]string{"palette": "mod+p"})
	b.expect(200, "PATCH", "/config", map[string]any{"key": []string{"keybindings"}, "value": nil})
	rig.Equal(t, "keys", get[api.Me](b, "/me").Keybindings, map[string]string{})
	b.expect(409, "PUT", "/config", api.ConfigText{Text: read.Text, Version: read.Version})
}
