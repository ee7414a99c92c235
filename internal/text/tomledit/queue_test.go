package tomledit

import (
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/property"
)

func TestFlushIsOneChangeAfterAnother(t *testing.T) {
	texts := []string{
		"",
		"[t]\na = 1 # why\nb = 2\n",
		"k = 1\r\n\r\n[r.a]\r\nk = 1\r\n\r\n[r.b]\r\nk = 2\r\n\r\n[t]\r\na = 1",
		"t = { a = 1 }\nr.a.k = 1\n",
		"[t]\nb = 1\n[r]\na = { k = 1 }\n[r.b]\n# mine\nk = 1\n",
	}
	set := []string{"k", "t a", "t b", "t c", "r a k", "r b k", "r b j", "r c k", "r c j"}
	deleted := append([]string{"t", "r", "r a", "r b", "r c"}, set...)
	property.Check(t, 500, func(t *rapid.T) {
		text := rapid.SampledFrom(texts).Draw(t, "text")
		stepwise, _ := Parse("x.toml", text)
		atOnce, _ := Parse("x.toml", text)
		for i := range rapid.IntRange(1, 6).Draw(t, "changes") {
			if rapid.Bool().Draw(t, "set") {
				value, path := Quote(string(rune('a'+i))), strings.Fields(rapid.SampledFrom(set).Draw(t, "path"))
				stepwise.Set(value, path...)
				atOnce.SetLater(value, path...)
			} else {
				path := strings.Fields(rapid.SampledFrom(deleted).Draw(t, "path"))
				stepwise.Delete(path...)
				atOnce.DeleteLater(path...)
			}
		}
		atOnce.Flush()
		if stepwise.Err != nil || atOnce.Err != nil {
			t.Fatalf("%v; %v", stepwise.Err, atOnce.Err)
		}
		var want, got map[string]any
		if toml.Unmarshal([]byte(stepwise.Text), &want) != nil || toml.Unmarshal([]byte(atOnce.Text), &got) != nil ||
			!reflect.DeepEqual(got, want) || strings.Count(atOnce.Text, "#") != strings.Count(stepwise.Text, "#") {
			t.Fatalf("got %q, want %q", atOnce.Text, stepwise.Text)
		}
	})
}
