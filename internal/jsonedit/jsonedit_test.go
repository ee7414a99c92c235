package jsonedit

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"
)

func TestSetKeepsTheFormAndDeleteUndoesIt(t *testing.T) {
	for _, c := range []struct{ name, before, after string }{
		{"spaces", "{\n  \"a\": 1\n}\n", "{\n  \"a\": 1,\n  \"x\": {\n    \"y\": true\n  }\n}\n"},
		{"tabs, CRLF, BOM", "\ufeff{\r\n\t\"a\": 1\r\n}", "\ufeff{\r\n\t\"a\": 1,\r\n\t\"x\": {\r\n\t\t\"y\": true\r\n\t}\r\n}"},
		{"one line", `{"a":1}`, `{"a":1,"x":{"y":true}}`},
		{"empty", "{}\n", "{\n  \"x\": {\n    \"y\": true\n  }\n}\n"},
	} {
		got := Set(c.before, "true", "x", "y")
		if got != c.after {
			t.Errorf("%s: Set gave %q, want %q", c.name, got, c.after)
		}
		if back := Delete(got, "x"); back != c.before {
			t.Errorf("%s: Delete gave %q, want %q", c.name, back, c.before)
		}
	}
}

func TestInsertFollowsItsSibling(t *testing.T) {
	got := Insert(`{ "a": 1, "c": 3 }`, "b", "2", "a")
	if want := `{ "a": 1, "b": 2, "c": 3 }`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := Delete(got, "a"), `{ "b": 2, "c": 3 }`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheLastOfTwoEqualKeysCounts(t *testing.T) {
	const text = `{"a.b": 1, "a.b": 2}`
	if got := Get(text, "a.b").Raw; got != "2" {
		t.Errorf("Get gave %s", got)
	}
	if got, want := Set(text, "3", "a.b"), `{"a.b": 1, "a.b": 3}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestReadNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1,\n}":                     "f is not valid JSON at line 3",
		"[]":                                  "f does not hold a JSON object",
		"{\n<<<<<<< HEAD\n}":                  "f has merge conflict markers at line 2",
		`{"a":` + strings.Repeat("[", 50_000): "exceeded max depth",
	} {
		_, err := Read(fstest.MapFS{"f": {Data: []byte(text)}}, "f")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzSet(f *testing.F) {
	f.Add(`{"a": {"b": [1, "}"]}, "c": "\""}`, "a", "d")
	f.Add(" {\n}", "", "é")
	f.Fuzz(func(t *testing.T, text, outer, inner string) {
		text, err := Read(fstest.MapFS{"f": {Data: []byte(text)}}, "f")
		if err != nil || strings.ToValidUTF8(outer+" "+inner, "") != outer+" "+inner {
			return
		}
		set := Set(text, "7", outer, inner)
		for _, got := range []string{set, Delete(set, outer, inner)} {
			if !json.Valid([]byte(strings.TrimPrefix(got, "\ufeff"))) {
				t.Fatalf("invalid JSON %q", got)
			}
		}
		if got := Get(set, outer, inner).Raw; got != "7" {
			t.Fatalf("read back %q from %q", got, set)
		}
	})
}
