package testkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/drover-dev/drover/internal/stub"
	"github.com/drover-dev/drover/internal/stub/scripted"
)

const (
	scriptedArg = "drover-stub-agent"
	recordFile  = "record.jsonl"
)

// Any test binary that imports testkit doubles as the scripted agent, so
// nothing has to be built and no TestMain is needed.
func init() {
	if len(os.Args) > 1 && os.Args[1] == scriptedArg {
		os.Exit(stub.RunAgent(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
}

// Scripted is the scripted agent, pointed at the stub model at url. The flags
// are its own, such as --start-gate=NAME.
func Scripted(t testing.TB, url string, flags ...string) Agent {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	a := Isolated(t, self, scriptedArg)
	a.Command = append(append(a.Command, "--record="+filepath.Join(a.Home, recordFile)), flags...)
	a.Env["ANTHROPIC_BASE_URL"] = url
	a.Env["GORACE"] = "atexit_sleep_ms=0"
	return a
}

// Records are the starts, received frames and children of every process of a
// scripted agent so far.
func (a Agent) Records(t testing.TB) []scripted.Record {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(a.Home, recordFile))
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	var records []scripted.Record
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) { // the last may be half written
		var r scripted.Record
		must(t, json.Unmarshal(line, &r))
		records = append(records, r)
	}
	return records
}
