package cargo

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const (
	testUUID     = "0a1b2c3d-1111-4222-8333-444455556666"
	testRegistry = registryPrefix + testUUID
	testIndex    = "sparse+https://patch.example/patch-registry/cargo/grant/" + testUUID + "/index/"
	testSource   = "registry+https://registry.example/index"
)

// memFS is a project with no links.
type memFS struct{ fstest.MapFS }

func (m memFS) RealPath(name string) (string, error) {
	_, err := m.Stat(name)
	return name, err
}

func newFS(files map[string]string) memFS {
	m := memFS{fstest.MapFS{}}
	for name, text := range files {
		m.MapFS[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return m
}

func TestRead(t *testing.T) {
	const (
		dir      = ".socket/vendor/cargo/" + testUUID + "/leaf-1.0.0"
		override = "[patch.crates-io]\nother = { package = 'leaf', path = '" + dir + "' }\n"
		registry = "[registries." + testRegistry + "]\nindex = '" + testIndex + "'\n"
		plain    = "[dependencies]\nleaf = '1'\n"
		declared = "[dependencies]\nleaf = { version = '1', registry = '" + testRegistry + "' }\n"
	)
	origins := []string{ecosystems.Registry: "registry", ecosystems.Hosted: "hosted", ecosystems.Vendored: "vendored", ecosystems.Foreign: "fork", ecosystems.Local: "local"}
	for name, c := range map[string]struct{ manifest, config, version, source, want string }{
		"published":                   {plain, "", "1.0.0", testSource, "registry"},
		"a repository":                {plain, "", "1.0.0", "git+https://forge.example/leaf#abc", "fork"},
		"another registry":            {plain, "", "1.0.0", "sparse+https://own.example/index/", "fork"},
		"a directory":                 {"[dependencies]\nleaf = { path = '../leaf' }\n", "", "1.0.0", "", "local"},
		"the user's patch":            {plain + "[patch.crates-io]\nleaf.path = 'mine'\n", "", "1.0.0", "", "local"},
		"a path that climbs":          {plain, strings.Replace(override, "/leaf-1", "/../../leaf-1", 1), "1.0.0", "", "local"},
		"vendored":                    {plain, override, "1.0.0", "", "vendored"},
		"vendored, config lost":       {plain, "", "1.0.0", "", "registry"},
		"vendored, lock rewritten":    {plain, override, "1.0.0", testSource, "registry"},
		"vendored, then upgraded":     {plain, override, "1.1.0", testSource, "registry, vendored"},
		"hosted":                      {declared, registry, "1.0.0", testIndex, "hosted"},
		"hosted on another server":    {declared, strings.Replace(registry, testIndex, "sparse+http://own.example/", 1), "1.0.0", "sparse+http://own.example/", "hosted"},
		"hosted, config lost":         {declared, "", "1.0.0", testIndex, "hosted and stale"},
		"hosted, manifest reverted":   {plain, registry, "1.0.0", testIndex, "hosted and stale"},
		"hosted, declared once again": {declared + "[dev-dependencies]\nleaf = '1'\n", registry, "1.0.0", testIndex, "hosted and stale"},
	} {
		text := "[[package]]\nname = 'leaf'\nversion = '" + c.version + "'\n"
		if c.source != "" {
			text += "source = '" + c.source + "'\n"
		}
		lock, err := format{}.Read(newFS(map[string]string{manifestName: c.manifest, ".cargo/config.toml": c.config, lockName: text}))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for _, e := range lock.Entries {
			if got = append(got, origins[e.Origin]); e.Stale != "" {
				got[len(got)-1] += " and stale"
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOldAndNewLocksAreOpaque(t *testing.T) {
	for text, want := range map[string]bool{"version = 4\n": false, "": false, "version = 5\n": true, "[metadata]\n'checksum a' = 'b'\n": true} {
		if lock, err := (format{}).Read(newFS(map[string]string{lockName: text})); err != nil || (lock.Opaque != nil) != want {
			t.Errorf("%q: got %+v, %v", text, lock, err)
		}
	}
}

func TestManifestsFollowMembersAndPaths(t *testing.T) {
	manifests, err := readManifests(newFS(map[string]string{
		"Cargo.toml":            "[workspace]\nmembers = ['crates/*/']\nexclude = ['crates/old']\n",
		"crates/a/Cargo.toml":   "[target.'cfg(unix)'.dependencies]\nb.path = '../../b'\nout.path = '../../../out'\n",
		"crates/old/Cargo.toml": "", "crates/README": "", "stray/Cargo.toml": "",
		"b/Cargo.toml": "[dev-dependencies]\na = { path = '../crates/a' }\n",
	}))
	var got []string
	for _, m := range manifests {
		got = append(got, m.Name)
	}
	if want := []string{"Cargo.toml", "crates/a/Cargo.toml", "b/Cargo.toml"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAdmits(t *testing.T) {
	versions := []string{"0.0.3", "0.9.1", "0.10.0", "1.2.0-rc.1", "1.2.0+build", "10.0.0"}
	for requirement, want := range map[string][]string{
		"1": {"1.2.0+build"}, "1.2.1": nil, "~0.9": {"0.9.1"}, "=0.0.3": {"0.0.3"}, "0.0.2": nil, "0.10.*": {"0.10.0"},
		"0": versions[:3], "": versions, ">=0.9, <1": versions[1:3], "1.2.0-rc.1": versions[3:5],
	} {
		got := slices.DeleteFunc(slices.Clone(versions), func(v string) bool { return !admits(requirement, v) })
		if !slices.Equal(got, want) {
			t.Errorf("%q admits %q, want %q", requirement, got, want)
		}
	}
}

func TestDeniesWarnings(t *testing.T) {
	for text, want := range map[string]bool{
		"#![deny(warnings)]": true,
		"#![deny(\n    missing_docs,\n    unused_must_use\n)]": true,
		"#![cfg_attr(not(test), forbid(dead_code))]":           true,
		"#![cfg_attr(test, deny(warnings))]":                   false,
		"#![doc(test(attr(deny(warnings))))]":                  false,
		"//! #![deny(warnings)]":                               false,
		"#![forbid(unsafe_code, clippy::unused_self)]":         false,
	} {
		if got := deniesWarnings(ecosystems.Tree{"src/lib.rs": {Data: []byte(text)}}); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
	if !deniesWarnings(ecosystems.Tree{manifestName: {Data: []byte("[lints.rust.warnings]\nlevel = 'deny'\n")}}) {
		t.Error("the manifest's lints were not read")
	}
}

func TestHostedOriginIsChecked(t *testing.T) {
	sum := strings.Repeat("a", 64)
	for _, c := range []struct{ kind, index, sum, want string }{
		{"cargo-sparse", testIndex, sum, ""},
		{"goproxy", testIndex, sum, "missing_override"},
		{"cargo-sparse", strings.TrimPrefix(testIndex, "sparse+"), sum, "invalid_index_url"},
		{"cargo-sparse", strings.Replace(testIndex, "grant", "a\"\n[b]", 1), sum, "invalid_index_url"},
		{"cargo-sparse", strings.Replace(testIndex, "0a1b", "ffff", 1), sum, "invalid_index_url"},
		{"cargo-sparse", testIndex, "", "missing_cksum"},
		{"cargo-sparse", testIndex, sum[1:], "invalid_cksum"},
	} {
		got, override := "", &ecosystems.Override{Kind: c.kind, IndexURL: c.index, Identifiers: map[string]string{"cargoCksumSha256": c.sum}}
		if _, problem := hostedOrigin(&ecosystems.Pin{UUID: testUUID, Override: override}); problem != nil {
			got = strings.TrimPrefix(problem.Code, "redirect_cargo_")
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestPackRefusesUnsafeCoordinates(t *testing.T) {
	for _, pkg := range []ecosystems.Package{{Name: "../a", Version: "1.0.0"}, {Name: "a", Version: "1/../../b"}, {Name: "a"}} {
		if a, err := New().Pack(pkg, nil, nil); err == nil {
			t.Errorf("%v was packed as %s", pkg, a.Name)
		}
	}
}

// Whatever a manifest holds, it can take a [patch] entry and be as it was again.
func FuzzOverride(f *testing.F) {
	for _, text := range []string{
		"[dependencies]\nleaf = '1' # why",
		"\ufeff[package] # why\r\nname = 'app'\r\n",
		"[patch.'crates-io']\n# leaf = { path = '../leaf' }\n\n[profile.dev]\ndebug = 0\n",
		"[patch]\ncrates-io.leaf = { path = 'a', package = 'other' }\n",
		"[patch.crates-io.other]\npath = 'a'\n",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := tomledit.Parse(manifestName, text)
		if err != nil || strings.TrimSpace(text) == "" || strings.Contains(text, "socket-patch") {
			return
		}
		o := override{doc: m, pkg: ecosystems.NewPackage(purlType, "leaf", "1.0.0"), registry: testRegistry}
		o.set([]*tomledit.Doc{m})
		if m.Err != nil {
			return // a clear refusal
		}
		if read := overridesIn(m); len(read) != 1 || read[0].pkg != o.pkg || read[0].uuid != testUUID {
			t.Fatalf("got %+v from %q", read, m.Text)
		}
		o.remove()
		if m.Text != text {
			t.Fatalf("%q became %q", text, m.Text)
		}
	})
}

func TestDeclaredPinIsTakenBack(t *testing.T) {
	const registry = "registry = '" + testRegistry + "'"
	for pinned, want := range map[string]string{
		"[dependencies]\nleaf = { version = '1', " + registry + " } # why\n": "[dependencies]\nleaf = '1' # why\n",
		"[dependencies.leaf]\r\n" + registry + "\r\nversion = '1'\r\n":       "[dependencies.leaf]\r\nversion = '1'\r\n",
	} {
		m, err := tomledit.Parse(manifestName, pinned)
		if err != nil {
			t.Fatal(err)
		}
		e := editor{workspace: &workspace{manifests: []*tomledit.Doc{m}}}
		e.undeclare(ecosystems.Package{Name: "leaf"}, isOurRegistry, nil)
		if m.Text != want {
			t.Errorf("%q became %q", pinned, m.Text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("[package]\nname = 'app'\n[dependencies]\nleaf = '1'\n[workspace]\nmembers = ['*']\n",
		"[[package]]\nname = 'app'\ndependencies = ['leaf 1.0.0']\n[[package]]\nname = 'leaf'\nversion = '1.0.0'\nsource = '"+testIndex+"'\n",
		"[patch.crates-io]\nleaf.path = '.socket/vendor/cargo/"+testUUID+"/leaf-0.9.0'\n")
	f.Fuzz(func(t *testing.T, manifest, locked, config string) {
		lock, err := format{}.Read(newFS(map[string]string{manifestName: manifest, lockName: locked, ".cargo/config": config}))
		if err != nil {
			return
		}
		for _, e := range lock.Entries {
			if pinned := e.Origin == ecosystems.Hosted || e.Origin == ecosystems.Vendored; pinned != (e.UUID != "") {
				t.Errorf("got %+v", e)
			}
		}
	})
}
