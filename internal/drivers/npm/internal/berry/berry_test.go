package berry

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

var pad = lockkit.Package("pad", "1.3.0")

func block(key, resolution string) string {
	return fmt.Sprintf("%q:\n  version: 1.3.0\n  resolution: %q\n  checksum: 10c0/published\n", key, resolution)
}

func root(spec string) string {
	return fmt.Sprintf("\"app@workspace:.\":\n  version: 0.0.0-use.local\n  resolution: \"app@workspace:.\"\n  dependencies:\n    pad: %q\n", spec)
}

// project asks for pad ^1.3.0, and has more blocks after that one.
func project(more ...string) contract.Files {
	blocks := append([]string{root("npm:^1.3.0"), block("pad@npm:^1.3.0", "pad@npm:1.3.0")}, more...)
	return contract.Files{"package.json": `{"name": "app"}`, "yarn.lock": header + strings.Join(blocks, "\n")}
}

func replaced(files contract.Files, name string, pairs ...string) contract.Files {
	files = maps.Clone(files)
	files[name] = strings.NewReplacer(pairs...).Replace(files[name])
	return files
}

func withRules(files contract.Files, rules string) contract.Files {
	return replaced(files, "package.json", "}", `, "resolutions": {`+rules+"}}")
}

func newPin(mode ecosystems.Origin) *ecosystems.Pin {
	return contract.NewPatch(pad, 1, publish).Pin(mode)
}

func codesOf(pin *ecosystems.Pin) string {
	list := diag.Code(pin.Err, "")
	for _, w := range pin.Warnings {
		list += " " + w.Code
	}
	return strings.TrimSpace(list)
}

func TestEntries(t *testing.T) {
	p := contract.NewPatch(pad, 1, nil)
	for resolution, want := range map[string]ecosystems.Entry{
		"pad@npm:1.3.0": {},
		"pad@npm:1.3.0::__archiveUrl=https%3A%2F%2Fregistry.example%2Fp.tgz":                            {Location: "https://registry.example/p.tgz"},
		"pad@npm:1.3.0::__archiveUrl=" + encode(p.URL):                                                  {Origin: ecosystems.Hosted, Location: p.URL, UUID: p.UUID},
		"pad@patch:pad@npm%3A1.3.0#optional!builtin<compat/pad>::version=1.3.0&hash=c3c19d":             {SelfPatched: true},
		"pad@patch:pad@patch%3Apad@npm%253A1.3.0%23./a.patch%3A%3Aversion=1.3.0#./b.patch::hash=0a0a0a": {SelfPatched: true},
		"pad@workspace:lib/pad":                                             {Origin: ecosystems.Local, Location: "lib/pad"},
		"mine@portal:../lib/pad::locator=web%40workspace%3Aweb":             {Origin: ecosystems.Local, Location: "lib/pad"},
		"mine@link:./lib/pad::locator=app%40workspace%3A.":                  {Origin: ecosystems.Local, Location: "lib/pad"},
		"mine@file:lib/pad#lib/pad::hash=0a&locator=app%40workspace%3A.":    {Origin: ecosystems.Local, Location: "lib/pad"},
		"pad@file:./p.tgz#./p.tgz::hash=0a&locator=web%40workspace%3Aweb":   {Origin: ecosystems.Foreign, Location: "web/p.tgz"},
		"pad@https://forge.example/me/pad.git#commit=0a":                    {Origin: ecosystems.Foreign, Location: "https://forge.example/me/pad.git#commit=0a"},
		"alias@file:./" + p.Path() + "#::hash=0a&locator=a%40workspace%3A.": {Origin: ecosystems.Vendored, Location: p.Path(), UUID: p.UUID, Stale: `no member of "resolutions" in package.json leads to it`},
	} {
		lock, err := contract.NewDesk(t, Format{}, contract.Files{
			"yarn.lock": header + block("k", resolution), "package.json": "{}", "lib/pad/package.json": `{"name": "pad", "version": "1.3.0"}`,
		}).Read()
		want.Package, want.File, want.Key = pad, "yarn.lock", `"k"`
		if err != nil || len(lock.Entries) != 1 || lock.Entries[0] != want {
			t.Errorf("%s reads as %+v, %v", resolution, lock, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	compressed := project()
	compressed[".yarnrc.yml"] = "compressionLevel: mixed # smaller\n"
	other := strings.ReplaceAll(block("pad@npm:^2.0.0", "pad@npm:2.0.0"), "1.3.0", "2.0.0")
	for name, c := range map[string]struct {
		files            contract.Files
		hosted, vendored string
	}{
		"Yarn 3":       {replaced(project(), "yarn.lock", "cacheKey: 10c0", "cacheKey: 8"), "redirect_yarn_berry_cache_unsupported", "vendor_yarn_berry_cache_unsupported"},
		"compression":  {compressed, "redirect_yarn_berry_cache_unsupported", "vendor_yarn_berry_cache_unsupported"},
		"a newer lock": {replaced(project(), "yarn.lock", "version: 8", "version: 11"), "vendor_lockfile_version_unsupported", "vendor_lockfile_version_unsupported"},
		"Yarn's patch": {project(block("pad@patch:x", "pad@patch:pad@npm%3A1.3.0#./x.patch")), "redirect_yarn_berry_unsupported_protocol", "vendor_override_conflict"},
		"a range rule": {withRules(project(), `"pad": "^1.3.0"`), "", ""},
		"a rule that the lock has not caught up with": {withRules(project(), `"odd/pad": "3.0.0"`), "", "vendor_override_conflict"},
		"a rule for another version":                  {withRules(project(other), `"odd/pad": "^2.0.0", "**/pad": "9"`), "", ""},
		"a catalog beside another version":            {replaced(project(other), "yarn.lock", `pad: "npm:^1.3.0"`, `pad: "catalog:"`), "", "vendor_lock_entry_unsupported"},
	} {
		for mode, want := range map[ecosystems.Origin]string{ecosystems.Hosted: c.hosted, ecosystems.Vendored: c.vendored} {
			d, pin := contract.NewDesk(t, Format{}, c.files), newPin(mode)
			if d.Pin(pin); codesOf(pin) != want || maps.Equal(d.Files, c.files) != (want != "") {
				t.Errorf("%s, mode %d: got %q, want %q\n%s", name, mode, codesOf(pin), want, d.Files)
			}
		}
	}
}

func TestHostedNeedsAChecksum(t *testing.T) {
	d, pin := contract.NewDesk(t, Format{}, project()), contract.NewPatch(pad, 1, nil).Pin(ecosystems.Hosted)
	if d.Pin(pin); codesOf(pin) != "redirect_yarn_berry_missing_checksum" || !maps.Equal(d.Files, project()) {
		t.Fatalf("got %q and\n%s", codesOf(pin), d.Files)
	}
}

func TestSettingsAreNotQuoted(t *testing.T) {
	if _, err := isCompressed(fstest.MapFS{settings: {Data: []byte("a secret")}}); err == nil || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %v", err)
	}
}

func TestAVendoredBlockHasTheArchivesSpelling(t *testing.T) {
	d, pin := contract.NewDesk(t, Format{}, project()), newPin(ecosystems.Vendored)
	pin.Artifact.Files = ecosystems.Tree{"package.json": {Data: []byte(`{"version": "v1.3.0"}`)}}
	d.Pin(pin)
	if !strings.Contains(d.Files["yarn.lock"], "  version: v1.3.0\n") {
		t.Errorf("got\n%s", d.Files)
	}
	d.Unpin(pin)
	if diff := project().Diff(d.Files); diff != "" {
		t.Error(diff)
	}
}

func TestAddonNeedsAnInstall(t *testing.T) {
	files := replaced(project(), "yarn.lock", "  checksum:", "  dependencies:\n    node-gyp: \"npm:latest\"\n  checksum:")
	pin := newPin(ecosystems.Vendored)
	if contract.NewDesk(t, Format{}, files).Pin(pin); codesOf(pin) != "vendor_dep_manifest_stale" {
		t.Fatalf("got %q", codesOf(pin))
	}
}

// Under a rule for the bare name, which earlier releases wrote, Yarn shows a changed range only at its dependent.
func TestUnpinAfterTheRangeChanged(t *testing.T) {
	for spec, want := range map[string]contract.Files{
		"npm:~1.3.0": replaced(project(), "yarn.lock", "^1.3.0", "~1.3.0"),
		"npm:^2.0.0": {"package.json": `{"name": "app"}`, "yarn.lock": header + root("npm:^2.0.0")},
	} {
		d, pin := contract.NewDesk(t, Format{}, project()), newPin(ecosystems.Vendored)
		d.Pin(pin)
		d.Files = replaced(d.Files, "package.json", "pad@npm:^1.3.0", "pad")
		d.Files = replaced(d.Files, "yarn.lock", "npm:^1.3.0", spec)
		if d.Unpin(pin); want.Diff(d.Files) != "" || (codesOf(pin) == "vendor_lock_incomplete") != (spec == "npm:^2.0.0") {
			t.Errorf("%s: got %q and\n%s", spec, codesOf(pin), want.Diff(d.Files))
		}
	}
}

// Neither a catalog's range nor an extension's is at any dependent.
func TestUnlistedPatternsComeBack(t *testing.T) {
	files := replaced(project(), "yarn.lock", `pad: "npm:^1.3.0"`, `pad: "catalog:"`, `"pad@npm:^1.3.0":`, `"pad@npm:>1 <2, pad@npm:^1.3.0":`)
	d, pin := contract.NewDesk(t, Format{}, files), newPin(ecosystems.Vendored)
	d.Pin(pin)
	if d.Unpin(pin); files.Diff(d.Files) != "" || codesOf(pin) != "" {
		t.Fatalf("got %q and\n%s", codesOf(pin), files.Diff(d.Files))
	}
}

// Yarn locks a new range from the registry, beside the pinned block.
func TestTwinsMerge(t *testing.T) {
	for _, pinAgain := range []bool{false, true} {
		d, pin := contract.NewDesk(t, Format{}, project()), newPin(ecosystems.Hosted)
		d.Pin(pin)
		d.Files["yarn.lock"] += "\n" + block("pad@npm:~1.3.0", "pad@npm:1.3.0")
		if pinAgain {
			if d.Pin(pin); strings.Count(d.Files["yarn.lock"], "resolution: \"pad@") != 1 {
				t.Fatalf("got\n%s", d.Files)
			}
		}
		d.Unpin(pin)
		if diff := replaced(project(), "yarn.lock", `"pad@npm:^1.3.0":`, `"pad@npm:^1.3.0, pad@npm:~1.3.0":`).Diff(d.Files); diff != "" {
			t.Error(diff)
		}
	}
}

func TestUnpinUnderTheUsersPatch(t *testing.T) {
	d, pin := contract.NewDesk(t, Format{}, project()), newPin(ecosystems.Hosted)
	d.Pin(pin)
	d.Files["yarn.lock"] += "\n" + block("pad@patch:x", "pad@patch:pad@"+encode("npm:1.3.0::__archiveUrl="+encode(pin.Location))+"#./x.patch")
	if d.Pin(pin); codesOf(pin) != "" {
		t.Fatalf("a rerun gave %q", codesOf(pin))
	}
	if d.Unpin(pin); codesOf(pin) != "vendor_lock_entry_drifted" {
		t.Fatalf("got %q", codesOf(pin))
	}
}

func TestAdmits(t *testing.T) {
	for version, specs := range map[string][2][]string{
		"1.3.2":      {{"*", "1", "1.x", "1.3", "1.3.x", "1.3.2", "^1.0.0", "~1.3.0", "~1", ">=1.2", "^0.1 || ^1", "pad@^1"}, {"1.3.0", "^1.4.0", "~1.2.0", "^2", ">1.3.2", "<1", ">=1 <1.2", "latest", "odd@^1", ""}},
		"0.2.5":      {{"^0.2.0", "^0", "0.x"}, {"^0.1.0", "^0.0"}},
		"0.0.4":      {{"^0.0.4", "^0.0"}, {"^0.0.3"}},
		"2.0.0-beta": {{"^2.0.0-beta"}, {"*", "^1.0.0", ">=1"}},
	} {
		for i, list := range specs {
			for _, spec := range list {
				if got := admits("pad@npm:"+spec, lockkit.Package("pad", version)); got != (i == 0) {
					t.Errorf("%q admits %s: %v", spec, version, got)
				}
			}
		}
	}
}

// Whatever can be read can be pinned or refused, and is readable afterwards.
func FuzzPin(f *testing.F) {
	for _, files := range []contract.Files{project(), withRules(project(block("x@patch:x", "x@patch:x@npm%3A1#./p")), `"@x/a@1/pad@npm:^1.3.0": "1.3.0"`)} {
		f.Add(files["yarn.lock"], files["package.json"], true)
		f.Add(files["yarn.lock"], files["package.json"], false)
	}
	f.Fuzz(func(t *testing.T, text, manifest string, hosted bool) {
		d, pin := contract.NewDesk(t, Format{}, contract.Files{"yarn.lock": text, "package.json": manifest}), newPin(ecosystems.Vendored)
		if hosted {
			pin = newPin(ecosystems.Hosted)
		}
		if lock, _ := d.Read(); lock == nil {
			return
		}
		if d.Pin(pin); pin.Err != nil {
			return
		}
		d.Unpin(pin)
		if _, err := d.Read(); err != nil {
			t.Fatalf("%v\n%s", err, d.Files)
		}
	})
}

type memory struct{ fstest.MapFS }

func (memory) RealPath(name string) (string, error) { return name, nil }

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{1324, 13240} {
		text := []byte(header)
		for i := range count {
			text = fmt.Appendf(text, "\"package-%d@npm:^1.3.0\":\n  version: 1.3.0\n  resolution: \"package-%[1]d@npm:1.3.0\"\n  dependencies:\n    a: \"npm:^1.0.0\"\n    b: \"npm:^2.0.0\"\n"+
				"  checksum: 10c0/%0128[1]d\n  languageName: node\n  linkType: hard\n\n", i)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if lock, err := (Format{}).Read(memory{fstest.MapFS{"yarn.lock": {Data: text}}}); err != nil || len(lock.Entries) != count {
					b.Fatal(err)
				}
			}
		})
	}
}
