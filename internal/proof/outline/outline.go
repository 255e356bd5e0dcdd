package outline

import (
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// File is a source file.
type File struct {
	Language Language
	Text     string
	// Functions are in order. Those inside another are left out.
	Functions []Function

	code  string // Text with comments and strings blotted out
	lines []int  // where each line starts
}

// Function is a function or method. Always Start <= Body <= End.
type Function struct {
	Name       string // as in Type.method; a second one of a name ends in #2
	Start, End int
	Body       int
	// Empty holds bodies that do nothing and raise nothing, the plainest first.
	Empty []string
}

// Short is the name by which code calls the function.
func (f Function) Short() string {
	name, _, _ := strings.Cut(f.Name[strings.LastIndex(f.Name, ".")+1:], "#")
	return name
}

// Of outlines a file.
func Of(name, text string) *File {
	f := &File{Language: LanguageOf(name), Text: text}
	f.code = mask(f.Language, text)
	at := 0
	for line := range strings.Lines(text) {
		f.lines = append(f.lines, at)
		at += len(line)
	}
	switch f.Language {
	case Go:
		f.Functions = goFunctions(text)
	case JavaScript:
		f.Functions = f.find(jsFunction, jsClass, f.jsBody)
	case Rust:
		f.Functions = f.find(rustFunction, rustBlock, f.rustBody)
	case Python:
		f.Functions = f.find(pythonFunction, pythonClass, f.pythonBody)
	}
	seen := map[string]int{}
	for i, function := range f.Functions {
		if seen[function.Name]++; seen[function.Name] > 1 {
			f.Functions[i].Name += "#" + strconv.Itoa(seen[function.Name])
		}
	}
	return f
}

// Function returns the function of a name.
func (f *File) Function(name string) (Function, bool) {
	i := slices.IndexFunc(f.Functions, func(function Function) bool { return function.Name == name })
	if i < 0 {
		return Function{}, false
	}
	return f.Functions[i], true
}

// Offset returns where a line starts, counting from 0. Past the last line it is the end of the text.
func (f *File) Offset(line int) int {
	if line >= len(f.lines) {
		return len(f.Text)
	}
	return f.lines[line]
}

// Line returns the line of a position, counting from 0.
func (f *File) Line(offset int) int { return max(0, sort.SearchInts(f.lines, offset+1)-1) }

// Essence returns a part of the text without its comments, empty lines and spacing that means nothing.
func (f *File) Essence(start, end int) string {
	var out, line []byte
	flush := func() {
		if trimmed := strings.TrimRight(string(line), " \t\r"); trimmed != "" {
			out = append(append(out, trimmed...), '\n')
		}
		line = line[:0]
	}
	exact := f.Language == Python || f.Language == hashes || f.Language == ""
	for i := start; i < end; i++ {
		switch c := f.code[i]; {
		case c == inString:
			out = append(append(out, line...), f.Text[i])
			line = line[:0]
		case c == '\n':
			flush()
		case c == inComment:
		case !exact && (c == ' ' || c == '\t' || c == '\r'):
			if len(line) > 0 && line[len(line)-1] != ' ' {
				line = append(line, ' ')
			}
		default:
			line = append(line, c)
		}
	}
	flush()
	return string(out)
}

var identifier = regexp.MustCompile(`[\pL_$][\pL\d_$]*`)

// Names returns the identifiers in a part of the text.
func (f *File) Names(start, end int) map[string]bool {
	names := map[string]bool{}
	for _, name := range identifier.FindAllString(f.code[start:end], -1) {
		names[name] = true
	}
	return names
}

// Rename replaces identifiers, and leaves strings and comments alone.
func (f *File) Rename(names map[string]string) string {
	var out strings.Builder
	done := 0
	for _, at := range identifier.FindAllStringIndex(f.code, -1) {
		if name, ok := names[f.code[at[0]:at[1]]]; ok {
			out.WriteString(f.Text[done:at[0]] + name)
			done = at[1]
		}
	}
	return out.String() + f.Text[done:]
}

var rustTests = regexp.MustCompile(`(?m)^#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub )?mod \w+\s*\{`)

// SplitTests separates a Rust file's code from the test modules at its end. Any other file is all code.
func SplitTests(name, text string) (code, tests string) {
	if LanguageOf(name) != Rust {
		return text, ""
	}
	masked, start := mask(Rust, text), len(text)
	for _, at := range slices.Backward(rustTests.FindAllStringIndex(masked, -1)) {
		if end := closing(masked, at[1]-1); end < 0 || skipBlank(masked, end) != start {
			break
		}
		start = at[0]
	}
	return text[:start], text[start:]
}
