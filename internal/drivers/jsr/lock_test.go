package jsr

import (
	"maps"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/ecosystems"
)

func TestEveryVersionOfTheLockSaysTheSame(t *testing.T) {
	const packages = `
		"jsr": {"@x/a@1.0.0": {"integrity": "0a", "dependencies": ["jsr:@x/b@^2.0.0"]}, "@x/b@2.1.0": {"integrity": "0b"}},
		"npm": {"@jsr/x__b@2.1.0_peer@1.0.0": {}, "left-pad@1.3.0": {}}`
	const specifiers = `"specifiers": {"jsr:@x/b@^2.0.0": "2.1.0"},`
	a, b := ecosystems.NewPackage(purlType, "@x/a", "1.0.0"), ecosystems.NewPackage(purlType, "@x/b", "2.1.0")
	for _, text := range []string{
		`{"version": "3", "packages": {"specifiers": {"jsr:@x/b@^2.0.0": "jsr:@x/b@2.1.0"},` + packages + `}}`,
		`{"version": "4", ` + specifiers + packages + `}`,
		`{"version": "5", ` + specifiers + packages + `}`,
	} {
		l, err := readLock(fstest.MapFS{defaultLock: {Data: []byte(text)}}, defaultLock)
		if err != nil || l.tooNew() != nil {
			t.Fatal(err, l.tooNew())
		}
		entries := l.entries()
		if len(entries) != 2 || entries[0].Integrity != "sha256:0a" || !l.lists(a) || !l.lists(b) {
			t.Errorf("version %d has the entries %v", l.version, entries)
		}
		if needs := l.needsOf(a); !slices.Equal(needs, []string{"jsr:@x/b@^2.0.0"}) {
			t.Errorf("version %d has the needs %v", l.version, needs)
		}
		if choices := l.choices(); len(choices) != 1 || choices[0].version != b.Version || !choices[0].accepts(b) {
			t.Errorf("version %d has the choices %v", l.version, choices)
		}
		if twins := l.npmTwins(); !maps.Equal(twins, map[string]bool{npmTwin(b): true}) {
			t.Errorf("version %d has the twins %v", l.version, twins)
		}
	}
}
