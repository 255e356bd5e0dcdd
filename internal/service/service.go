// Package service installs the hub as a user service of systemd or launchd.
//
// Each is told to end only the hub's own process. The runner and its agents, which the hub has started, stay.
package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"
)

// Service is the service of one Drover home, whether or not it is installed.
type Service struct {
	Name, File, Text string
	// Advice is what a person should know once it is installed.
	Advice string

	// Each is a list of commands. Those of clear may fail.
	clear, start, restart, stop [][]string
}

// passed are the variables that the service keeps. None is a secret, since others may be able to read its file.
var passed = []string{"PATH", "SHELL", "LANG", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"}

// For describes the service that runs a program for a home, on a system as GOOS names it.
func For(system, program, home string, getenv func(string) string) (Service, error) {
	user := getenv("HOME")
	if !filepath.IsAbs(user) {
		return Service{}, errors.New("a service needs HOME to be set")
	}
	env := [][2]string{{"DROVER_HOME", home}}
	for _, name := range passed {
		if value := getenv(name); value != "" {
			env = append(env, [2]string{name, value})
		}
	}
	if strings.ContainsFunc(fmt.Sprint(program, env), unicode.IsControl) {
		return Service{}, errors.New("a service cannot hold a control character; look for one in PATH and DROVER_HOME")
	}
	name := "drover"
	if home != filepath.Join(user, ".drover") {
		name += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(home)))
	}
	if system == "darwin" {
		return launchd(filepath.Join(user, "Library", "LaunchAgents"), "dev."+name+".hub", program, env), nil
	}
	dir := filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(user, ".config")), "systemd", "user")
	return systemd(dir, name+".service", program, env), nil
}

func systemd(dir, name, program string, env [][2]string) Service {
	quote := func(text string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(text) + `"`
	}
	var variables strings.Builder
	for _, pair := range env {
		variables.WriteString("Environment=" + quote(pair[0]+"="+pair[1]) + "\n")
	}
	ctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	return Service{
		Name: name, File: filepath.Join(dir, name),
		// Without OOMPolicy, the hub would be stopped when any command of an agent ran out of memory.
		Text: fmt.Sprintf(`[Unit]
Description=Drover's hub

[Service]
ExecStart=%s serve --replace
%sKillMode=process
OOMPolicy=continue
Restart=on-failure
RestartSec=2

[Install]
WantedBy=default.target
`, quote(program), &variables),
		Advice:  "To keep it running while you are logged out: loginctl enable-linger\n",
		start:   [][]string{ctl("daemon-reload"), ctl("enable", name), ctl("restart", name)},
		restart: [][]string{ctl("restart", name)},
		stop:    [][]string{ctl("disable", "--now", name)},
	}
}

func launchd(dir, name, program string, env [][2]string) Service {
	var variables strings.Builder
	for _, pair := range env {
		fmt.Fprintf(&variables, "    <key>%s</key><string>%s</string>\n", pair[0], html.EscapeString(pair[1]))
	}
	domain, file := fmt.Sprint("gui/", os.Getuid()), filepath.Join(dir, name+".plist")
	return Service{
		Name: name, File: file,
		// A job that is not interactive is throttled, and with it every agent.
		Text: fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key><array><string>%s</string><string>serve</string><string>--replace</string></array>
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`, name, html.EscapeString(program), &variables),
		clear:   [][]string{{"launchctl", "bootout", domain + "/" + name}},
		start:   [][]string{{"launchctl", "bootstrap", domain, file}},
		restart: [][]string{{"launchctl", "kickstart", "-k", domain + "/" + name}},
	}
}

// Installed reports whether the service's file is there.
func (s Service) Installed() bool {
	_, err := os.Stat(s.File)
	return err == nil
}

// Install writes the service's file, and starts the service afresh. If that fails, a file that is new is removed again.
func (s Service) Install(ctx context.Context) error {
	existed := s.Installed()
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.File), 0o755), os.WriteFile(s.File, []byte(s.Text), 0o644)); err != nil {
		return err
	}
	_ = run(ctx, s.clear)
	err := run(ctx, s.start)
	if err != nil && !existed {
		return errors.Join(fmt.Errorf("%w\nWithout a service manager, `drover up` runs the hub in the background", err), os.Remove(s.File))
	}
	return err
}

// Restart replaces the hub.
func (s Service) Restart(ctx context.Context) error { return run(ctx, s.restart) }

// Uninstall stops the service, and removes its file.
func (s Service) Uninstall(ctx context.Context) error {
	if !s.Installed() {
		return nil
	}
	_ = run(ctx, s.clear)
	if err := run(ctx, s.stop); err != nil {
		return err
	}
	if err := os.Remove(s.File); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func run(ctx context.Context, commands [][]string) error {
	for _, argv := range commands {
		if said, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("`%s` failed: %s", strings.Join(argv, " "), cmp.Or(strings.TrimSpace(string(said)), err.Error()))
		}
	}
	return nil
}
