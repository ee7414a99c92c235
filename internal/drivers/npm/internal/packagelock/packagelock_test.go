package packagelock

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const sample = `{
  "lockfileVersion": 3,
  "packages": {
    "": {"dependencies": {"asked": "https://registry.example/asked/-/asked-1.0.0.tgz"}},
    "node_modules/asked": {"version": "1.0.0", "resolved": "https://registry.example/asked/-/asked-1.0.0.tgz"},
    "node_modules/alias": {"name": "@s/real", "version": "1.0.0"},
    "node_modules/hub": {"version": "1.0.0", "resolved": "https://registry.example/download/hub/1.0.0/0123"},
    "node_modules/git": {"version": "1.0.0", "resolved": "git+ssh://git@forge.example/u/git.git#1.0.0"},
    "node_modules/snap": {"version": "1.0.0", "resolved": "https://forge.example/u/snap/archive/1.0.0.tar.gz"},
    "node_modules/tgz": {"version": "1.0.0", "resolved": "file:tgz-1.0.0.tgz"},
    "node_modules/hub/node_modules/inner": {"version": "1.0.0", "inBundle": true},
    "node_modules/@s/mine": {"resolved": "packages/@s/mine", "link": true},
    "packages/@s/mine": {"version": "1.0.0"},
    "node_modules/x": {
      "version": "1.0.0",
      "resolved": "https://registry.example/x/-/x-1.0.0.tgz",
      "integrity": "sha512-published",
      "dependencies": {
        "old": "^1.0.0"
      },
      "license": "MIT"
    }
  }
}
`

func sampleDesk(t *testing.T) *contract.Desk {
	return contract.NewDesk(t, Format{}, contract.Files{"package-lock.json": sample})
}

func pinX(revision int, mode ecosystems.Origin) *ecosystems.Pin {
	return contract.NewPatch(lockkit.Package("x", "1.0.0"), revision, nil).Pin(mode)
}

func TestOrigins(t *testing.T) {
	want := map[string]ecosystems.Origin{
		"asked": ecosystems.Foreign, "@s/real": ecosystems.Registry, "hub": ecosystems.Registry, "git": ecosystems.Foreign,
		"snap": ecosystems.Foreign, "tgz": ecosystems.Foreign, "inner": ecosystems.Bundled, "@s/mine": ecosystems.Local, "x": ecosystems.Registry,
	}
	f := &file{name: "package-lock.json", text: sample}
	if err := f.parse(""); err != nil {
		t.Fatal(err)
	}
	entries := f.appendEntries(nil)
	for _, e := range entries {
		if origin, ok := want[e.Package.Name]; !ok || origin != e.Origin {
			t.Errorf("%s has origin %d, want %d", e.Package, e.Origin, origin)
		}
	}
	if len(entries) != len(want) {
		t.Errorf("read %d entries, want %d", len(entries), len(want))
	}
}

func TestAPatchToPackageJSONChangesTheEntrysDependencies(t *testing.T) {
	d, pin := sampleDesk(t), pinX(1, ecosystems.Vendored)
	pin.Changed = []string{"package.json"}
	pin.Artifact.Files = ecosystems.Tree{"package.json": {Data: []byte(`{"peerDependencies":{"new":"2"}}`)}}
	d.Pin(pin)
	if got := d.Files["package-lock.json"]; strings.Contains(got, `"old"`) || !strings.Contains(got, "\"peerDependencies\": {\n        \"new\": \"2\"\n      }") {
		t.Errorf("got %s", got)
	}
	if d.Unpin(pin); d.Files["package-lock.json"] != sample {
		t.Errorf("got %s", d.Files["package-lock.json"])
	}
}

func TestUnpinFollowsAnEntryThatNPMMoved(t *testing.T) {
	d, pin := sampleDesk(t), pinX(1, ecosystems.Hosted)
	move := strings.NewReplacer(`"node_modules/x"`, `"node_modules/hub/node_modules/x"`).Replace
	d.Pin(pin)
	d.Files["package-lock.json"] = move(d.Files["package-lock.json"])
	if d.Unpin(pin); d.Files["package-lock.json"] != move(sample) || len(d.Ledger.Hosted) > 0 {
		t.Errorf("got %s and %v", d.Files["package-lock.json"], d.Ledger.Hosted)
	}
}

func TestUnpinUnwindsTheReferenceClientsStackedRevisions(t *testing.T) {
	d, second := sampleDesk(t), pinX(2, ecosystems.Hosted)
	d.Pin(pinX(1, ecosystems.Hosted))
	d.Pin(second)
	if d.Unpin(second); d.Files["package-lock.json"] != sample || len(d.Ledger.Hosted) > 0 {
		t.Errorf("got %s and %v", d.Files["package-lock.json"], d.Ledger.Hosted)
	}
}

func TestTheUsersNpmrcComesBack(t *testing.T) {
	for before, pinned := range map[string]string{
		"":                         "allow-remote=all\n",
		"a=1\rb=2\r":               "a=1\rb=2\rallow-remote=all\r",
		"allow-remote=all\n":       "allow-remote=all\n",
		"allow-remote = none\n":    "allow-remote = none\n",
		"; allow-remote=none\n":    "; allow-remote=none\nallow-remote=all\n",
		"a=1\r\n[section]\r\nb=2":  "a=1\r\nallow-remote=all\r\n[section]\r\nb=2",
		"\ufeff[s]\nallow-remote=": "\ufeffallow-remote=all\n[s]\nallow-remote=",
	} {
		d, pin := sampleDesk(t), pinX(1, ecosystems.Hosted)
		d.Files[rcName] = before
		if d.Pin(pin); d.Files[rcName] != pinned {
			t.Errorf("%q became %q, want %q", before, d.Files[rcName], pinned)
		}
		d.Unpin(pin)
		if got, exists := d.Files[rcName]; got != before || !exists {
			t.Errorf("%q came back as %q", before, got)
		}
	}
}

func TestTheLegacyTreeIsPinnedByItsDigest(t *testing.T) {
	entry := jsonedit.Get(sample, "packages", "node_modules/x").Raw
	entry = jsonedit.Delete(entry, "dependencies")
	lock := `{"lockfileVersion": 2, "packages": {"node_modules/x": ` + entry + `}, ` +
		`"dependencies": {"x": ` + entry + `}}`
	d := contract.NewDesk(t, Format{}, contract.Files{lockName: lock})
	pin := pinX(1, ecosystems.Vendored)
	d.Pin(pin)
	rewritten := jsonedit.Delete(d.Files[lockName], "dependencies", "x", "resolved") // as npm does
	for text, want := range map[string]ecosystems.Origin{
		rewritten: ecosystems.Vendored,
		jsonedit.Set(rewritten, `"sha512-published"`, "dependencies", "x", "integrity"): ecosystems.Registry,
	} {
		d.Files[lockName] = text
		if read, err := d.Read(); err != nil || read.Entries[1].Origin != want {
			t.Errorf("want origin %d, not %+v (%v), in %s", want, read, err, text)
		}
	}
	d.Files[lockName] = rewritten
	d.Unpin(pin)
	if d.Files[lockName] != lock {
		t.Errorf("got %s", d.Files[lockName])
	}
}

func TestANewerLockIsRefused(t *testing.T) {
	d, pin := sampleDesk(t), pinX(1, ecosystems.Vendored)
	d.Files["package-lock.json"] = jsonedit.Set(sample, "5", "lockfileVersion")
	if d.Pin(pin); pin.Err == nil || !strings.Contains(pin.Err.Error(), "lockfileVersion 5") {
		t.Errorf("got %v", pin.Err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(`{"dependencies": {"a": {"dependencies": {"b": {"version": "npm:c@1"}}, "version": "1"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		lock := &file{name: "lock", text: text}
		if lock.parse("") != nil {
			return
		}
		if !json.Valid([]byte(strings.TrimPrefix(text, "\ufeff"))) {
			t.Fatal("invalid JSON was accepted")
		}
		for _, n := range lock.nodes {
			if !strings.HasPrefix(text[n.start:], n.text) {
				t.Fatalf("%s is not at offset %d", n.Key, n.start)
			}
		}
	})
}
