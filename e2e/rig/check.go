package rig

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// Equal fails the test unless the values are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		g, _ := json.Marshal(got)
		w, _ := json.Marshal(want)
		t.Fatalf("%s:\n got %.3000s\nwant %.3000s", what, g, w)
	}
}

// Contains fails the test unless the text has each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%.3000s", part, text)
		}
	}
}

// Decode reads JSON, such as a command's output or an event's data.
func Decode[T any, Text ~string | ~[]byte](t testing.TB, text Text) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%.3000s", err, text)
	}
	return value
}
