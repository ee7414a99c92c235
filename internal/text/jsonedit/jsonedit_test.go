package jsonedit

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tidwall/gjson"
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
		"{} {}":                               "f is not valid JSON at line 1",
		"null":                                "f does not hold a JSON object",
		"[]":                                  "f does not hold a JSON object",
		"{\n<<<<<<< HEAD\n}":                  "f has merge conflict markers at line 2",
		`{"a":` + strings.Repeat("[", 50_000): "exceeded max depth",
	} {
		fsys := fstest.MapFS{"f": {Data: []byte(text)}}
		_, read := Read(fsys, "f")
		_, decoded := Decode(fsys, "f", &struct{}{})
		for _, err := range []error{read, decoded} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

// FuzzWalk holds the walker to what gjson sees, and to encoding/json's verdict.
func FuzzWalk(f *testing.F) {
	for _, text := range []string{
		"\ufeff {\"a\": {\"b\\n\": \"\\u00e9\", \"skip\": {\"x\": 1}, \"c\": [{}]},\r\n\t\"a\": null}", `{"a": {"b": 1,}}`, `{"a" 1}`, `{"a": "`, `{"skip": tru}`, `{}}`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got, want []gjson.Result
		var walk func(w *Walker)
		walk = func(w *Walker) {
			value := w.Object(func(key string) {
				if got = append(got, gjson.Result{Str: key}); key != "skip" {
					walk(w)
				}
			})
			got = append(got, value)
		}
		err := Walk("f", text, walk)
		if valid := json.Valid(bodyOf(text)) && root(text).Exists(); valid != (err == nil) {
			t.Fatalf("valid is %v, and the error %v", valid, err)
		} else if !valid {
			return
		}
		var expect func(value gjson.Result)
		expect = func(value gjson.Result) {
			if value.IsObject() {
				for key, member := range value.ForEach {
					if want = append(want, gjson.Result{Str: key.Str}); key.Str != "skip" {
						expect(member)
					}
				}
			}
			want = append(want, value)
		}
		expect(root(text))
		if !slices.EqualFunc(got, want, func(a, b gjson.Result) bool {
			return a.Type == b.Type && a.Str == b.Str && a.Index == b.Index && strings.HasPrefix(b.Raw, a.Raw)
		}) {
			t.Fatalf("got %#v, want %#v", got, want)
		}
	})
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
