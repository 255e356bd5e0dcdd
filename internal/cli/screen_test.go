package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func capture() (*screen, *strings.Builder) {
	var out strings.Builder
	return &screen{w: &out}, &out
}

func TestPrintfMakesArgumentsHarmless(t *testing.T) {
	s, out := capture()
	s.colour = true
	s.printf("%s|%s|%s|%d", "a\x1b[2J\nb\u202e", paragraph("c\r\n\td\re\x9b\u009b"), red("\a"), 7)
	if want := "a\\x1b[2J\\nb\\u202e|c\n\td\\re\ufffd\\u009b|\x1b[31m\\a\x1b[0m|7"; out.String() != want {
		t.Errorf("got %q, want %q", out, want)
	}
}

func TestNoTextSteersTheTerminal(t *testing.T) {
	const steering = "\x00\a\b\r\x1b\x7f\u0085\u009b\u061c\u200f\u202a\u202e\u2066\u2069\u2028"
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune(steering+"\n\\")))).Draw(t, "text")
		s, out := capture()
		var back string
		if s.json(text); json.Unmarshal([]byte(out.String()), &back) != nil || back != text {
			t.Fatalf("JSON changed the value: %q", out)
		}
		s.printf("%s%s%s", text, paragraph(text), bold(text))
		s.indented("", text)
		s.table("", [][]styled{{plain(text)}})
		if strings.ContainsAny(out.String(), steering) || !utf8.ValidString(out.String()) {
			t.Fatalf("got %q", out)
		}
	})
}
