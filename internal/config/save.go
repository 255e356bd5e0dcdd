package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/yamlfile"
)

// AddAllow saves allow rules for a project, or general ones if project is empty. It adds lines and changes none,
// replaces the file in one step, and leaves a broken file alone. Processes that call it at once take turns.
func (f *File) AddAllow(project string, rules []string) error {
	err := f.edit(func(data []byte) ([]byte, error) { return withRules(f.path, data, project, rules) })
	if err != nil {
		return fmt.Errorf("cannot save the allow rule: %w", err)
	}
	return nil
}

// Set changes one key as yamlfile.Set does, unless the file would then be wrong.
//
// Only listed agents exist once there is an agents key. So the change that makes one also lists those that are
// installed, or that the file names.
func (f *File) Set(key []string, value any, installed ...string) error {
	return f.edit(func(data []byte) ([]byte, error) {
		before, err := parse(f.path, data)
		if err == nil && key[0] == "agents" && len(key) > 1 && value != nil && !before.listsAgents {
			for _, agent := range before.Candidates() {
				name := agent.Name
				if !slices.Contains(installed, name) && name != before.DefaultAgent && !slices.Contains(before.OnLimit, name) {
					continue
				}
				if data, err = yamlfile.Set(f.path, data, []string{"agents", name, "driver"}, agent.Driver); err != nil {
					return nil, refuse(err)
				}
			}
		}
		if data, err = yamlfile.Set(f.path, data, key, shorten(key, value)); err != nil {
			return nil, refuse(err)
		}
		after, err := parse(f.path, data)
		if err == nil && before != nil {
			err = newUnknownKey(before, after)
		}
		return data, refuse(err)
	})
}

// shorten writes a custom model that is only a slug as people do, so that it counts as the entry that they wrote.
func shorten(key []string, value any) any {
	models, isList := value.([]any)
	if !isList || key[len(key)-1] != "customModels" {
		return value
	}
	models = slices.Clone(models)
	for i, model := range models {
		if fields, _ := model.(map[string]any); len(fields) == 1 && fields["slug"] != nil {
			models[i] = fields["slug"]
		}
	}
	return models
}

// newUnknownKey reports a key that a change has brought in, and that would be ignored.
func newUnknownKey(before, after *Config) error {
	for _, warning := range after.Warnings {
		_, key, unknown := strings.Cut(warning, ": unknown key ")
		if unknown && !slices.ContainsFunc(before.Warnings, func(old string) bool { return strings.HasSuffix(old, key) }) {
			return errors.New(warning)
		}
	}
	return nil
}

// Save replaces the whole text, if the new one is right and the file is still at the version that was edited.
func (f *File) Save(text api.ConfigText) error {
	return f.edit(func(data []byte) ([]byte, error) {
		if !strings.Contains(text.Text, "\r") && bytes.Contains(data, []byte("\r\n")) { // a browser's text area drops them
			text.Text = strings.ReplaceAll(text.Text, "\n", "\r\n")
		}
		if string(data) != text.Text && version(data) != text.Version {
			return nil, api.Errorf(http.StatusConflict, "nothing was saved, because %s has changed since it was read; read it again", f.path)
		}
		_, err := parse(f.path, []byte(text.Text))
		return []byte(text.Text), refuse(err)
	})
}

func refuse(err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(http.StatusUnprocessableEntity, "nothing was saved: %v", err)
}

func (f *File) load() (fs.FileInfo, []byte, error) {
	info, err := stat(f.path)
	if err != nil {
		return nil, nil, err
	}
	data, err := read(f.path, info)
	return info, data, err
}

func (f *File) edit(change func([]byte) ([]byte, error)) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(f.path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	info, before, err := f.load()
	if err != nil {
		return err
	}
	after, err := change(before)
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
			return fmt.Errorf("%s is read-only; make it writable, or change it by hand", path)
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
