package agent

import (
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
)

func TestReadLines(t *testing.T) {
	want := []string{"a", strings.Repeat("b", 64<<10-1), strings.Repeat("c", 64<<10), strings.Repeat("d", 200<<10), "last"}
	for _, ending := range []string{"\n", "\r\n", "\n \n"} {
		var got []string
		err := ReadLines(strings.NewReader(strings.Join(want, ending)), func(line []byte) { got = append(got, string(line)) })
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("with %q: %d lines, %v", ending, len(got), err)
		}
	}
}

type endless struct{}

func (endless) Read(b []byte) (int, error) { return len(b), nil }

func TestReadLinesRefusesALineOverTheLimit(t *testing.T) {
	err := ReadLines(io.LimitReader(endless{}, MaxLineBytes+1), func([]byte) { t.Error("it passed the line on") })
	if !errors.Is(err, ErrLineTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestRender(t *testing.T) {
	for _, c := range []struct {
		prompt Prompt
		want   string
	}{
		{Prompt{Text: "text", History: "before"}, "P:\nbefore\n\ntext"},
		{Prompt{Text: "P:\ntext"}, "P:\ntext"},
		{Prompt{Text: "/review a/b", History: "before"}, "/review a/b\n\nbefore"},
		{Prompt{Text: "/etc/hosts is wrong"}, "P:\n/etc/hosts is wrong"},
		{Prompt{Files: []File{{Name: "a\nb", Path: "/x/1"}}}, "P:\n" + `Attached file "a\nb": /x/1`},
	} {
		if got := c.prompt.Render("P:\n"); got != c.want {
			t.Errorf("%+v gave %q, want %q", c.prompt, got, c.want)
		}
	}
}

func TestCompile(t *testing.T) {
	level := Select("level", "", "mid", "low", "mid", "ponder")
	level.PromptInjectedValues = []string{"ponder"}
	catalog := NewCatalog(
		[]api.Model{{Slug: "big-1", Aliases: []string{"big", "huge"}, Default: true, Options: []api.OptionDescriptor{level}}},
		[]api.Model{{Slug: "huge"}, {Slug: "big-1"}})
	plain := []api.OptionDescriptor{Select("level", "", "", "plain")}
	at := func(value string) map[string]string { return map[string]string{"level": value} }
	for _, c := range []struct {
		chosen api.Selection
		want   api.Applied
	}{
		{api.Selection{}, api.Applied{}},
		{api.Selection{Options: at("low")}, api.Applied{Options: at("low")}},
		{api.Selection{Model: "BIG"}, api.Applied{Model: "big-1", Options: at("mid")}},
		{api.Selection{Model: "big-1", Options: at("ponder")}, api.Applied{Model: "big-1", Options: at("mid"), Prefix: "Ponder:\n"}},
		{api.Selection{Model: "huge", Options: at("plain")}, api.Applied{Model: "huge", Options: at("plain")}},
		{api.Selection{Model: "new", Options: map[string]string{"level": "low", "odd": "1"}}, api.Applied{Model: "new", Ignored: []api.Ignored{
			{ID: "level", Value: "low", Reason: "this model takes plain"}, {ID: "odd", Value: "1", Reason: "this agent has no such option"},
		}}},
	} {
		if got := catalog.Compile(c.chosen, plain, "level"); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%+v gave %+v, want %+v", c.chosen, got, c.want)
		}
	}
}
