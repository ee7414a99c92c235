package jsonedit

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestChangeAgreesWithSetAndDelete(t *testing.T) {
	const text = "\ufeff{\"x\": 0, \"t\": {\r\n\t\"a\": 1,\r\n\t\"b\" : {},  \"c\":3\r\n}, \"y\": 0}"
	choices := []string{"", `"new"`}
	for n := range 8 {
		values := map[string]string{"a": choices[n&1], "b": choices[n>>1&1], "c": choices[n>>2]}
		want := text
		for _, key := range []string{"a", "b", "c"} {
			if values[key] == "" {
				want = Delete(want, "t", key)
			} else {
				want = Set(want, values[key], "t", key)
			}
		}
		if got := Change(text, func(key string, _ gjson.Result) string { return values[key] }, "t"); got != want {
			t.Errorf("with %q, got %q, want %q", values, got, want)
		}
	}
}
