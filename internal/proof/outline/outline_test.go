package outline

import (
	"strings"
	"testing"
)

var samples = map[string][2]string{
	"a.go": {"package a\n\nfunc (s *Set[T]) Add(x T) (*Set[T], error) { return s, nil }\n\n// func no() {}\nfunc b() { _ = `}` }\n", "Set.Add b"},
	"a.ts": {`export async function a<T>(x: T): Promise<{ y: T }> { const inner = () => {}; return /}"/.test(x); }
const b = (x) =>
  x + 1;
exports.c = function () { return ` + "`}`" + `; };
class D { static e(): { n: number } { if (1) {} } }
class F {
  get g(): { n: number } { return 1; }
}
const notOne = (1 + 2) * 3; // function no() {}
describe("x", () => {
  if (a) {}
});`, "a b c F.g"},
	"a.py": {"def a(x,\n  y=(1, 2)) -> int:\n    s = '''\ndef no(): pass\n'''\n\n    def inner(): pass\nclass B:\n    async def c(self): return 1\ndef d():\n\tpass", "a B.c d"},
	"a.rs": {"fn a<'x>(s: &'x str) -> char { '}' }\nimpl<T> Show for B<T> {\n    fn c(&self) { let _ = r#\"}\"#; }\n}\ntrait D { fn e(); }\n", "a B.c"},
}

func TestFunctions(t *testing.T) {
	for name, sample := range samples {
		for _, text := range []string{sample[0], strings.ReplaceAll(sample[0], "\n", "\r\n")} {
			var names []string
			for _, function := range Of(name, text).Functions {
				names = append(names, function.Name)
			}
			if got := strings.Join(names, " "); got != sample[1] {
				t.Errorf("%s has %q, want %q", name, got, sample[1])
			}
		}
	}
}

func TestEssence(t *testing.T) {
	for _, c := range []struct {
		name, a, b string
		same       bool
	}{
		{"a.go", "x  := 1 // one\n\n", "x := 1\n", true},
		{"a.go", "x := `a\n\nb`", "x := `a\nb`", false},
		{"a.go", "x := \"a // b\"", "x := \"a // c\"", false},
		{"a.go", "//go:build linux\n", "//go:build never\n", false},
		{"a.py", "if a:\n  b() # c\n", "if a:\n  b()\n", true},
		{"a.py", "if a:\n  b()\n  c()\n", "if a:\n  b()\nc()\n", false},
		{"a.sh", "echo ${#a}\n", "echo ${#b}\n", false},
	} {
		if same := Of(c.name, c.a).Essence(0, len(c.a)) == Of(c.name, c.b).Essence(0, len(c.b)); same != c.same {
			t.Errorf("%q and %q: want %v", c.a, c.b, c.same)
		}
	}
}

func TestSplitTests(t *testing.T) {
	const tests = "#[cfg(test)]\nmod tests {\n    fn a() {}\n}\n"
	if _, got := SplitTests("a.rs", "fn b() {}\n"+tests); got != tests {
		t.Errorf("the tests are %q", got)
	}
	if _, got := SplitTests("a.rs", tests+"fn hidden() {}\n"); got != "" {
		t.Errorf("code after the tests counts as tests: %q", got)
	}
}

func FuzzOf(f *testing.F) {
	for name, sample := range samples {
		f.Add(name, sample[0])
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		file, done := Of(name, text), 0
		for _, function := range file.Functions {
			if done > function.Start || function.Start > function.Body || function.Body > function.End || function.End > len(text) {
				t.Fatalf("%+v overlaps, or is out of order", function)
			}
			done = function.End
		}
		file.Essence(0, len(text))
		FixImports(text, file)
		if code, tests := SplitTests(name, text); code+tests != text || file.Rename(nil) != text {
			t.Error("text was lost")
		}
	})
}
