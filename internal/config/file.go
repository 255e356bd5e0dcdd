package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/drover-dev/drover/internal/yamlfile"
)

// File is a config file that is read again whenever it changes. It is safe for concurrent use.
type File struct {
	path string

	mu   sync.Mutex // covers the fields below
	good *Config
	data []byte      // what was last parsed
	err  error       // what is wrong with data
	info fs.FileInfo // of the file that held data; nil while a change could go unseen
}

// Open returns the config file at a path. It reads nothing yet.
func Open(path string) *File { return &File{path: path, good: defaults()} }

// clockStep is the coarsest step of file times. A file younger than that can change again and keep its time.
const clockStep = 2 * time.Second

// Get returns the config, at the cost of one stat if the file is unchanged. A missing file gives the defaults.
//
// The config is always usable: beside an error it is the last good one, or the defaults if there has been none.
// Start no hub and no run while there is an error, because the user's deny rules may be missing.
func (f *File) Get() (*Config, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	info, err := stat(f.path)
	if err != nil {
		return f.good, err
	}
	if os.SameFile(info, f.info) && info.ModTime().Equal(f.info.ModTime()) && info.Size() == f.info.Size() {
		return f.good, f.err
	}
	data, err := read(f.path, info)
	if err != nil {
		return f.good, err
	}
	if f.info = nil; info != nil && now.Sub(info.ModTime()).Abs() > clockStep {
		f.info = info
	}
	if !bytes.Equal(data, f.data) {
		var fresh *Config
		if fresh, f.err = parse(f.path, data); f.err == nil {
			f.good = fresh
		}
		f.data = data
	}
	return f.good, f.err
}

// stat returns nil for a missing file. A link to nothing is an error, since the rules that it led to are gone.
func stat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if target, err := os.Readlink(path); err == nil {
			return nil, fmt.Errorf("%s: it links to %s, which is missing; restore that file or remove the link", path, target)
		}
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: this is not a regular file; move it away", path)
	}
	return info, err
}

func read(path string, info fs.FileInfo) ([]byte, error) {
	if info == nil {
		return nil, nil
	}
	return yamlfile.Read(path)
}
