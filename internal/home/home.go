// Package home knows the folder that holds everything of one Drover: where each file is, and who is running there.
package home

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/natefinch/lumberjack.v2"
)

// Home is the absolute path of a Drover home.
type Home string

// ThreadVariable is set to the thread's id in an agent's environment, so the CLI can tell that an agent is calling.
const ThreadVariable = "DROVER_THREAD"

// Locate returns DROVER_HOME, or ~/.drover. It creates nothing.
func Locate() (Home, error) {
	dir := os.Getenv("DROVER_HOME")
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find a home: %w; set DROVER_HOME", err)
		}
		dir = filepath.Join(user, ".drover")
	}
	dir, err := filepath.Abs(dir)
	return Home(dir), err
}

// Create makes the home if it is missing, and keeps other users out of it.
func (h Home) Create() error {
	if err := errors.Join(os.MkdirAll(h.Path("logs"), 0o700), os.Chmod(string(h), 0o700)); err != nil {
		return fmt.Errorf("cannot use %s as Drover's home: %w; set DROVER_HOME to a folder of your own", h, err)
	}
	return nil
}

// Path returns a path inside the home.
func (h Home) Path(parts ...string) string {
	return filepath.Join(string(h), filepath.Join(parts...))
}

// Config is the path of config.yaml.
func (h Home) Config() string { return h.Path("config.yaml") }

// Database is the path of the hub's store.
func (h Home) Database() string { return h.Path("drover.db") }

// Processes is the folder where the runner records the processes that it starts.
func (h Home) Processes() string { return h.Path("runner", "processes") }

// Log is the path of a role's log.
func (h Home) Log(role Role) string { return h.Path("logs", string(role)+".log") }

// Logger writes a role's log, which keeps three files of at most 2 MB.
func (h Home) Logger(role Role) *slog.Logger {
	return slog.New(slog.NewTextHandler(&lumberjack.Logger{Filename: h.Log(role), MaxSize: 2, MaxBackups: 2}, nil))
}

// Token returns the owner's bearer token, making it on first use.
func (h Home) Token() (string, error) { return h.secret("token") }

// LinkToken returns what this home's runner shows to its hub, making it on first use.
func (h Home) LinkToken() (string, error) { return h.secret("link-token") }

// RotateToken replaces the owner's token. The hub refuses the old one from then on.
func (h Home) RotateToken() (string, error) {
	if err := os.Remove(h.Path("token")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return h.Token()
}

func (h Home) secret(name string) (string, error) {
	raw, err := os.ReadFile(h.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		if err = h.writeOnce(h.Path(name), rand.Text()); err == nil {
			raw, err = os.ReadFile(h.Path(name))
		}
	}
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(string(raw))
	if secret == "" {
		return "", fmt.Errorf("%s is empty; delete it, and Drover makes a new one", h.Path(name))
	}
	return secret, nil
}

// writeOnce links a whole file into place, so that of several processes starting at once only one wins.
func (h Home) writeOnce(path, text string) error {
	if err := h.Create(); err != nil {
		return err
	}
	file, err := os.CreateTemp(string(h), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
