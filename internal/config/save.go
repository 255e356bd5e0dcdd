package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/drover-dev/drover/internal/yamlfile"
)

// AddAllow saves allow rules for a project, or general ones if project is empty. It adds lines and changes none,
// replaces the file in one step, and leaves a broken file alone. Processes that call it at once take turns.
func (f *File) AddAllow(project string, rules []string) error {
	if err := f.addAllow(project, rules); err != nil {
		return fmt.Errorf("cannot save the allow rule: %w", err)
	}
	return nil
}

func (f *File) addAllow(project string, rules []string) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(f.path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	info, err := stat(f.path)
	if err != nil {
		return err
	}
	before, err := read(f.path, info)
	if err != nil {
		return err
	}
	after, err := withRules(f.path, before, project, rules)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	return replace(f.path, info, before, after)
}

func withRules(name string, data []byte, project string, rules []string) ([]byte, error) {
	c, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	have, path := c.Allow, []string{"allow"}
	if project != "" {
		have, _ = c.Rules(project)
		path = []string{"projects", append(c.projectKeys(project), project)[0], "allow"}
	}
	for _, rule := range rules {
		if slices.Contains(have, rule) {
			continue
		}
		if data, err = yamlfile.Append(name, data, path, rule); err != nil {
			return nil, err
		}
		have = append(have, rule)
	}
	_, err = parse(name, data)
	return data, err
}

// replace renames a whole new file over the old one, or over what it links to.
func replace(path string, info fs.FileInfo, before, after []byte) (err error) {
	mode := fs.FileMode(0o600)
	if info != nil {
		if mode = info.Mode().Perm(); mode&0o200 == 0 {
			return fmt.Errorf("%s is read-only; make it writable, or add the rule by hand", path)
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(after)
	if err := errors.Join(err, temp.Chmod(mode), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	// An editor takes no lock, and syncing is slow enough for it to have saved meanwhile.
	if now, _ := yamlfile.Read(path); !bytes.Equal(now, before) {
		return fmt.Errorf("%s was changed at the same moment; try again", path)
	}
	return os.Rename(temp.Name(), path)
}
