package service_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/internal/service"
)

const awkward = `/my "bin"/100%:/a&b<c>\d`

// user has a throwaway home, and only fakes on PATH. They note their calls, and then run script.
func user(t *testing.T, system, script string) (s service.Service, calls func() string) {
	dir := t.TempDir()
	for _, name := range []string{"systemctl", "launchctl"} {
		os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, "#!/bin/sh\necho \"$@\" >>%s/calls\n%s\n", dir, script), 0o700)
	}
	t.Setenv("PATH", dir)
	env := map[string]string{"HOME": dir, "PATH": awkward, "ANTHROPIC_API_KEY": "hunter2"}
	s, err := service.For(system, "/my bin/drover", dir+"/.drover", func(name string) string { return env[name] })
	if err != nil || strings.Contains(s.Text, "hunter2") {
		t.Fatal(err, s.Text)
	}
	return s, func() string {
		text, _ := os.ReadFile(dir + "/calls")
		return strings.NewReplacer(dir, "~", fmt.Sprint("gui/", os.Getuid()), "gui").Replace(string(text))
	}
}

func TestInstallRestartUninstall(t *testing.T) {
	for system, want := range map[string]string{
		"linux":  "--user daemon-reload\n--user enable drover.service\n--user restart drover.service\n--user restart drover.service\n--user disable --now drover.service\n",
		"darwin": "bootout gui/dev.drover.hub\nbootstrap gui ~/Library/LaunchAgents/dev.drover.hub.plist\nkickstart -k gui/dev.drover.hub\nbootout gui/dev.drover.hub\n",
	} {
		s, calls := user(t, system, `[ "$1" != bootout ]`)
		got := fmt.Sprint(s.Install(t.Context()), s.Installed(), s.Restart(t.Context()), s.Uninstall(t.Context()), s.Installed())
		if got != "<nil> true <nil> <nil> false" || calls() != want {
			t.Errorf("%s: %s after\n%s", system, got, calls())
		}
	}
}

func TestTheFilesKeepThePathAndSpareTheAgents(t *testing.T) {
	s, _ := user(t, "linux", "")
	for _, line := range []string{`ExecStart="/my bin/drover" serve --replace`, `Environment="PATH=/my \"bin\"/100%%:/a&b<c>\\d"`, "KillMode=process"} {
		if !slices.Contains(strings.Split(s.Text, "\n"), line) {
			t.Errorf("no %s in\n%s", line, s.Text)
		}
	}
	s, _ = user(t, "darwin", "")
	var plist struct {
		Values []string `xml:"dict>dict>string"`
	}
	if err := xml.Unmarshal([]byte(s.Text), &plist); err != nil || !slices.Contains(plist.Values, awkward) || !strings.Contains(s.Text, "AbandonProcessGroup</key><true/>") {
		t.Errorf("%v in\n%s", err, s.Text)
	}
}

func TestWithoutAManagerNothingIsLeft(t *testing.T) {
	s, _ := user(t, "linux", "echo Failed to connect to bus >&2; exit 1")
	if err := s.Install(t.Context()); err == nil || !strings.Contains(err.Error(), "connect to bus") || s.Installed() {
		t.Errorf("%v, installed: %t", err, s.Installed())
	}
}
