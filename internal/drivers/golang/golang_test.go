package golang

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
)

const testUUID = "0a1b2c3d-1111-4222-8333-444455556666"

// memFS is a project at /repo/app with no links. Its absolute names start with "/".
type memFS struct{ fstest.MapFS }

func newFS(files map[string]string) memFS {
	m := memFS{fstest.MapFS{}}
	for name, text := range files {
		m.MapFS[inside(name)] = &fstest.MapFile{Data: []byte(text)}
	}
	return m
}

func inside(name string) string {
	if rest, ok := strings.CutPrefix(name, "/"); ok {
		return "outside/" + rest
	}
	return name
}

func (memFS) Root() string                                 { return "/repo/app" }
func (m memFS) Stat(name string) (fs.FileInfo, error)      { return m.MapFS.Stat(inside(name)) }
func (m memFS) ReadFile(name string) ([]byte, error)       { return m.MapFS.ReadFile(inside(name)) }
func (m memFS) ReadDir(name string) ([]fs.DirEntry, error) { return m.MapFS.ReadDir(inside(name)) }
func (m memFS) RealPath(name string) (string, error) {
	_, err := m.Stat(name)
	return name, err
}

func describe(t *testing.T, files map[string]string) (lines []string) {
	t.Helper()
	lock, err := format{}.Read(newFS(files))
	if err != nil {
		t.Fatal(err)
	}
	origins := map[ecosystems.Origin]string{ecosystems.Hosted: " hosted", ecosystems.Vendored: " vendored", ecosystems.Foreign: " fork", ecosystems.Local: " local"}
	for _, e := range lock.Entries {
		line := moduleOf(e.Package).String() + origins[e.Origin]
		if e.Stale != "" {
			line += ": " + e.Stale
		}
		lines = append(lines, line)
	}
	return lines
}

func TestRead(t *testing.T) {
	const (
		head     = "module app\ngo 1.21\nrequire x.example/A v1.0.0\n"
		dir      = ".socket/vendor/golang/" + testUUID + "/x.example/A@v1.0.0"
		vendored = "replace x.example/A v1.0.0 => ./" + dir + "\n"
		hosted   = "replace (\n\tx.example/A v1.0.0 => " + hostedPrefix + testUUID + " v1.0.0-socketpatch.1\n)\n"
		sums     = "x.example/b v1.2.0 h1:x\nx.example/b v1.10.0 h1:x\nx.example/c v1.0.0/go.mod h1:x\n"
		summed   = hostedPrefix + testUUID + " v1.0.0-socketpatch.1/go.mod h1:x\n"
		listed   = "# x.example/A v1.0.0 => ./" + dir + "\n## explicit\nx.example/A/sub\n"
		lagging  = "x.example/A@v1.0.0 vendored: vendor/ does not hold the patched x.example/A"
	)
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"only what is required": {files{"go.mod": head, "go.sum": sums}, []string{"x.example/A@v1.0.0"}},
		"go.sum before 1.17":    {files{"go.mod": "module app\ngo 1.16\n", "go.sum": sums}, []string{"x.example/b@v1.10.0"}},
		"pinned before 1.17":    {files{"go.mod": "module app\n" + hosted, "go.sum": summed}, []string{"x.example/A@v1.0.0 hosted"}},
		"vendored":              {files{"go.mod": head + vendored}, []string{"x.example/A@v1.0.0 vendored"}},
		"hosted in a block":     {files{"go.mod": head + hosted, "go.sum": summed}, []string{"x.example/A@v1.0.0 hosted"}},
		"a directory":           {files{"go.mod": head + "replace x.example/A => ../a\n"}, []string{"x.example/A@v1.0.0 local"}},
		"a fork":                {files{"go.mod": head + "replace x.example/A => x.example/f v1.0.0\n"}, []string{"x.example/A@v1.0.0 fork"}},
		"another version's":     {files{"go.mod": head + "replace x.example/A v0.9.0 => ../a\n"}, []string{"x.example/A@v1.0.0"}},
		"a path that climbs":    {files{"go.mod": head + "replace x.example/A v1.0.0 => ./.socket/go-patches/../../a\n"}, []string{"x.example/A@v1.0.0 local"}},
		"hosted, hashes lost": {
			files{"go.mod": head + hosted},
			[]string{"x.example/A@v1.0.0 hosted: go.sum lacks the hashes of the patched x.example/A"},
		},
		"respelled without its version": {
			files{"go.mod": head + strings.Replace(vendored, " v1.0.0 ", " ", 1)},
			[]string{"x.example/A@v1.0.0 vendored: go.mod replaces every version of x.example/A, not only v1.0.0"},
		},
		"no longer required": {
			files{"go.mod": "module app\ngo 1.21\n" + vendored},
			[]string{"x.example/A@v1.0.0 vendored"},
		},
		"a member requires more": {
			files{"go.mod": head + vendored, "go.work": "use .\nuse ./m\n", "m/go.mod": "module m\nrequire x.example/A v1.1.0\n"},
			[]string{"x.example/A@v1.0.0 vendored", "x.example/A@v1.1.0"},
		},
		"the workspace selects more": {
			files{"go.mod": head, "go.work": "use .\n", "go.work.sum": "x.example/A v1.3.0 h1:x\n" + sums},
			[]string{"x.example/A@v1.3.0"},
		},
		"a workspace alone": {files{"go.work": "use ./m\n" + vendored, "m/go.mod": head}, []string{"x.example/A@v1.0.0 vendored"}},
		"a workspace above overrides": {
			files{"go.mod": head + vendored, "/repo/go.work": "use ./app\nreplace x.example/A => ./a\n"},
			[]string{"x.example/A@v1.0.0 vendored", "x.example/A@v1.0.0 local"},
		},
		"a workspace above leaves us out": {
			files{"go.mod": head + vendored, "/repo/go.work": "use ./other\nreplace x.example/A => ./a\n"},
			[]string{"x.example/A@v1.0.0 vendored"},
		},
		"vendor/ is older than the pin": {files{"go.mod": head + vendored, "vendor/modules.txt": "# x.example/A v1.0.0\n"}, []string{lagging}},
		"vendor/ has other bytes": {
			files{"go.mod": head + vendored, "vendor/modules.txt": listed, "vendor/x.example/A/sub/a.go": "old", dir + "/sub/a.go": "new"},
			[]string{lagging},
		},
		"vendor/ is current": {
			files{"go.mod": head + vendored, "vendor/modules.txt": listed, "vendor/x.example/A/sub/a.go": "new", dir + "/sub/a.go": "new"},
			[]string{"x.example/A@v1.0.0 vendored"},
		},
	} {
		if got := describe(t, c.files); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestBrokenFilesAreNamed(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"go.mod:2":         {"go.mod": "module app\nrequire x.example/a\n"},
		"go.work:1":        {"go.work": "frob\n"},
		"line 2 of go.sum": {"go.mod": "module app\n", "go.sum": "\nx.example/a v1.0.0\n"},
		"merge conflict":   {"go.mod": "module app\n", "go.sum": "<<<<<<< HEAD\n"},
	} {
		if _, err := (format{}).Read(newFS(files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAnotherKindOfProjectStartsNoProcess(t *testing.T) {
	p := ecosystems.Project{Disk: newFS(map[string]string{"/repo/go.work": "use .\n"}), Root: "/repo/app"} // Ask would panic
	if copies, err := New().Copies(p); copies != nil || err != nil {
		t.Errorf("got %v, %v", copies, err)
	}
}

func TestHostedModuleIsChecked(t *testing.T) {
	hash := "h1:" + strings.Repeat("A", 43) + "="
	for _, c := range []struct{ key, value, want string }{
		{"", "", ""},
		{"goModulePath", hostedPrefix + testUUID + "/v2", ""},
		{"goModuleVersion", "", "missing_module"},
		{"goModuleVersion", "v1.0.0\nreplace a => b", "unsafe_coords"},
		{"goModuleVersion", "latest", "unsafe_coords"},
		{"goModulePath", hostedPrefix + testUUID + "/../x", "unsafe_coords"},
		{"goModulePath", "x.example/gopatch/" + testUUID, "untrusted_module_path"},
		{"goModulePath", hostedPrefix + "f" + testUUID[1:], "untrusted_module_path"},
		{"goModH1", "", "missing_integrity"},
		{"goZipDirhashH1", hash + "\n", "missing_integrity"},
	} {
		ids := map[string]string{"goModulePath": hostedPrefix + testUUID, "goModuleVersion": "v1.0.0-socketpatch.1", "goZipDirhashH1": hash, "goModH1": hash}
		ids[c.key] = c.value
		got := ""
		if _, _, problem := hostedModule(&ecosystems.Pin{UUID: testUUID, Override: &ecosystems.Override{Kind: "goproxy", Identifiers: ids}}); problem != nil {
			got = strings.TrimPrefix(problem.Code, "redirect_golang_")
		}
		if got != c.want {
			t.Errorf("%s = %q: got %q, want %q", c.key, c.value, got, c.want)
		}
	}
}

func zipOf(t testing.TB, names ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range names {
		if _, err := w.Create(name); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestUnpack(t *testing.T) {
	files, err := New().Unpack(ecosystems.Package{}, zipOf(t, "x.example/a@v1/", "x.example/a@v1/a.go", "x.example/a@v1/b@c/d.go"))
	if _, ok := files["b@c/d.go"]; err != nil || !ok || len(files) != 2 {
		t.Errorf("got %v, %v", files, err)
	}
	for _, name := range []string{"a@v1/../x", "a@v1//x", `a@v1/x\y`, "a@v1/a.go", "b@v1/b.go", "loose.go"} {
		if _, err := New().Unpack(ecosystems.Package{}, zipOf(t, "a@v1/a.go", name)); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestPackRefusesUnsafeCoordinates(t *testing.T) {
	for _, m := range []module.Version{{Path: "x.example/../a", Version: "v1.0.0"}, {Path: "x.example/a", Version: "v1/../../x"}, {Path: "x.example/a b", Version: "v1.0.0"}} {
		if a, err := New().Pack(packageOf(m), nil, nil); err == nil {
			t.Errorf("%v was packed as %s", m, a.Name)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(zipOf(f, "x.example/a@v1.0.0/go.mod", "x.example/a@v1.0.0/sub/a.go"))
	f.Fuzz(func(t *testing.T, archive []byte) {
		files, _ := New().Unpack(ecosystems.Package{}, archive)
		for name := range files {
			if !fs.ValidPath(name) {
				t.Errorf("unpacked %q", name)
			}
		}
	})
}

// Whatever a go.sum holds, a pin and its undoing give back the same bytes.
func FuzzSumFile(f *testing.F) {
	const a, b, z = "a.example/a v1.0.0 h1:a", "a.example/a v1.0.0/go.mod h1:b", "z.example/z v1.0.0 h1:z"
	for _, layout := range []string{"%[1]s\n%[2]s\n%[3]s\n", "\ufeff%[1]s\r\n%[2]s\r\n%[3]s", "%[3]s\n%[1]s\n\n%[2]s\n", "%[1]s\n%[2]s", "%[1]s\r\n%[2]s\n", " %[1]s\t\n%[1]s\n"} {
		f.Add(fmt.Sprintf(layout, a, b, z))
	}
	f.Fuzz(func(t *testing.T, text string) {
		sums, err := parseSumFile("go.sum", text)
		if err != nil || strings.Contains(text, "patch.example") || strings.Count(text, "\r") != strings.Count(text, "\r\n") {
			return
		}
		sums.add("patch.example/p v1.0.0 h1:p\npatch.example/p v1.0.0/go.mod h1:q")
		pruned := sums.prune(module.Version{Path: "a.example/a", Version: "v1.0.0"})
		if sums, err = parseSumFile("go.sum", sums.String()); err != nil {
			t.Fatal(err)
		}
		sums.remove(module.Version{Path: "patch.example/p", Version: "v1.0.0"})
		if sums.add(pruned); sums.String() != text && strings.TrimSpace(text) != "" {
			t.Errorf("%q became %q", text, sums.String())
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("module app\nrequire x.example/a v1.0.0\nreplace x.example/a v1.0.0 => ./.socket/vendor/golang/"+testUUID+"/a\n", "use .\n", "# x.example/a v1.0.0 => ./a\nx.example/a\n")
	f.Fuzz(func(t *testing.T, mod, work, list string) {
		lock, err := format{}.Read(newFS(map[string]string{"go.mod": mod, "go.work": work, "vendor/modules.txt": "## workspace\n" + list}))
		if err != nil {
			return
		}
		for _, e := range lock.Entries {
			if e.Origin == ecosystems.Vendored && !fs.ValidPath(e.Location) {
				t.Errorf("vendored at %q", e.Location)
			}
		}
	})
}
