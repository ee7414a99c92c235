package manifest

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/internal/patch"
)

func read(text string) (*Manifest, error) {
	return Read(fstest.MapFS{"m": {Data: []byte(text)}}, "m")
}

func TestARewriteKeepsTheFormAndOtherMembers(t *testing.T) {
	m, err := read("\ufeff{\r\n\t\"patches\": {},\r\n\t\"novel\": [1]\r\n}\r\n")
	if err != nil {
		t.Fatal(err)
	}
	data, err := m.With(map[string]patch.Record{"pkg:npm/x@1": {UUID: "u", Description: "<é>"}})
	got := string(data)
	if err != nil || !strings.HasPrefix(got, "\ufeff{\r\n\t\"patches\": {\r\n\t\t\"pkg:npm/x@1\": {\r\n\t\t\t\"uuid\"") ||
		!strings.HasSuffix(got, "\r\n\t},\r\n\t\"novel\": [1]\r\n}\r\n") || !strings.Contains(got, `"<é>"`) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestANewManifestIsAsTheReferenceClientWritesIt(t *testing.T) {
	m, _ := Read(fstest.MapFS{}, "m")
	if got, _ := m.With(map[string]patch.Record{}); string(got) != "{\n  \"patches\": {}\n}" {
		t.Errorf("got %q", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"patches": {"pkg:npm/x@1": {"uuid": "u", "files": {"package/a": {"beforeHash": "", "afterHash": "b"}}}}}`)
	f.Add(`{"patches": {"pkg:npm/x@1": null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := read(text)
		if err != nil {
			return
		}
		data, err := m.With(m.Patches)
		if again, err2 := read(string(data)); err != nil || err2 != nil || len(again.Patches) != len(m.Patches) {
			t.Fatalf("%q was rewritten as %q: %v, %v", text, data, err, err2)
		}
	})
}
