package runners

import (
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/tools/cover"

	"github.com/drover-dev/drover/internal/proof/evidence"
)

// Coverage reads the files that a run left in a folder: Go profiles (.out), lcov (.info) and V8's (.json). It returns
// the lines that ran in each of the wanted files. These are named from top, and the run was in the folder dir there.
func Coverage(folder, top, dir string, suites []evidence.Suite, wanted []string) map[string][]int {
	ran := map[string]map[int]bool{}
	for _, file := range wanted {
		ran[filepath.Join(top, file)] = map[int]bool{}
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		content, _ := os.ReadFile(filepath.Join(folder, entry.Name())) // what cannot be read did not run
		switch path.Ext(entry.Name()) {
		case ".out":
			goCoverage(string(content), top, suites, ran)
		case ".info":
			lcovCoverage(string(content), filepath.Join(top, dir), ran)
		case ".json":
			v8Coverage(content, ran)
		}
	}
	lines := map[string][]int{}
	for _, file := range wanted {
		if found := ran[filepath.Join(top, file)]; len(found) > 0 {
			lines[file] = slices.Sorted(maps.Keys(found))
		}
	}
	return lines
}

// maxLines keeps a forged profile from filling the memory.
const maxLines = 1 << 20

func goCoverage(text, top string, suites []evidence.Suite, ran map[string]map[int]bool) {
	profiles, _ := cover.ParseProfilesFromReader(strings.NewReader(text))
	for _, profile := range profiles {
		for _, suite := range suites {
			rest, ok := strings.CutPrefix(profile.FileName, suite.Module+"/")
			lines := ran[filepath.Join(top, suite.Dir, rest)]
			for _, block := range profile.Blocks {
				for line := max(1, block.StartLine); ok && lines != nil && block.Count > 0 && line <= min(block.EndLine, maxLines); line++ {
					lines[line] = true
				}
			}
		}
	}
}

func lcovCoverage(text, dir string, ran map[string]map[int]bool) {
	var lines map[int]bool
	for record := range strings.Lines(text) {
		switch kind, value, _ := strings.Cut(strings.TrimSpace(record), ":"); {
		case kind == "SF" && filepath.IsAbs(value):
			lines = ran[value]
		case kind == "SF":
			lines = ran[filepath.Join(dir, value)]
		case kind == "DA" && lines != nil:
			fields := strings.Split(value+",0", ",")
			if line, err := strconv.Atoi(fields[0]); err == nil && fields[1] != "0" {
				lines[line] = true
			}
		}
	}
}

type v8Function struct {
	Ranges []struct{ StartOffset, EndOffset, Count int } // the first is all of it, and each later one lies in an earlier
}

func v8Coverage(content []byte, ran map[string]map[int]bool) {
	var profile struct {
		Result []struct {
			URL       string
			Functions []v8Function
		}
	}
	_ = json.Unmarshal(content, &profile)
	for _, script := range profile.Result {
		if address, err := url.Parse(script.URL); err == nil && ran[address.Path] != nil {
			source, _ := os.ReadFile(address.Path)
			v8Lines(string(source), script.Functions, ran[address.Path])
		}
	}
}

// v8Lines marks each line whose first character ran, unless it holds a function that was never called.
func v8Lines(source string, functions []v8Function, lines map[int]bool) {
	units := utf16.Encode([]rune(source)) // which is what V8 counts
	covered, uncalled := make([]bool, len(units)), map[int]bool{}
	for _, function := range functions {
		for i, r := range function.Ranges {
			for at := max(0, r.StartOffset); at < min(r.EndOffset, len(units)); at++ {
				covered[at] = r.Count > 0
			}
			uncalled[r.StartOffset] = uncalled[r.StartOffset] || i == 0 && r.Count == 0
		}
	}
	line, begun, hit := 1, false, false
	for at, unit := range append(units, '\n') {
		switch {
		case unit == '\n':
			if hit {
				lines[line] = true
			}
			line, begun, hit = line+1, false, false
		case uncalled[at]:
			begun, hit = true, false
		case !begun && unit != ' ' && unit != '\t':
			begun, hit = true, covered[at]
		}
	}
}
