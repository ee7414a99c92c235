package pypi

import (
	"archive/zip"
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
)

func wheelInSite() files {
	const info = "a-1.0.dist-info/"
	content := files{
		"a/__init__.py": "safe = True\n", "a/__pycache__/__init__.cpython-312.pyc": "", "../../../bin/a-cli": "",
		info + "METADATA": "Name: a\nVersion: 1.0\n", info + "INSTALLER": "pip\n", info + "direct_url.json": "{}",
		info + "entry_points.txt": "[console_scripts]\na-cli = a:main\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nTag: py2-none-any\nTag: py3-none-any\n",
	}
	placed := files{venv + "/" + info + "RECORD": strings.Join(slices.Sorted(maps.Keys(content)), ",,\n") + ",,\n"}
	for name, text := range content {
		placed[venv+"/"+name] = text
	}
	return placed
}

func rebuild(t *testing.T, content files) (ecosystems.Artifact, error) {
	p := newProject(t, content)
	c := p.copies()[0]
	tree, err := New().Gather(p.Disk, c)
	if err != nil {
		return ecosystems.Artifact{}, err
	}
	return New().Pack(c.Package, tree, nil)
}

func TestARebuiltWheelIsReproducible(t *testing.T) {
	a, err := rebuild(t, wheelInSite())
	must(t, err)
	r, err := zip.NewReader(bytes.NewReader(a.Archive), int64(len(a.Archive)))
	must(t, err)
	var names []string
	for _, member := range r.File {
		names = append(names, strings.TrimPrefix(member.Name, "a-1.0.dist-info/"))
	}
	if want := []string{"METADATA", "WHEEL", "entry_points.txt", "a/__init__.py", "RECORD"}; !slices.Equal(names, want) {
		t.Errorf("members %q", names)
	}
	// Committed locks hold this digest, so a change would make `repair` rewrite them.
	if sum := patch.SHA256(a.Archive); a.Name != "a-1.0-py2.py3-none-any.whl" || a.PlatformLocked || sum != "cfc0756531c171c6ebe16aa226406648003472110ddb2473be8c98d68c0dddb1" {
		t.Errorf("got %s with %s", a.Name, sum)
	}
	tree, err := New().Unpack(pep.Package("a", "1.0"), a.Archive)
	must(t, err)
	if again, err := New().Pack(pep.Package("a", "1.0"), tree, nil); err != nil || !bytes.Equal(again.Archive, a.Archive) {
		t.Errorf("packing what was unpacked gives other bytes: %v", err)
	}
}

func TestWheelsThatCannotBeRebuilt(t *testing.T) {
	const info = venv + "/a-1.0.dist-info/"
	for code, change := range map[string]func(files){
		"pypi_missing_record":           func(f files) { delete(f, info+"RECORD") },
		"pypi_out_of_tree_files":        func(f files) { f[info+"RECORD"] += "../../../share/man/a.1,,\n" },
		"pypi_missing_wheel_metadata":   func(f files) { f[info+"RECORD"] = "a/__init__.py,,\n" },
		"pypi_wheel_tags_unrecoverable": func(f files) { f[info+"WHEEL"] = "Tag: cp312-cp312-win32\nTag: py3-none-any\n" },
		"pypi_editable_install":         func(f files) { f[info+"direct_url.json"] = `{"dir_info": {"editable": true}}` },
	} {
		content := wheelInSite()
		change(content)
		if _, err := rebuild(t, content); diag.Code(err, "") != code {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}

func zipOf(t testing.TB, names ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range names {
		_, err := w.Create(name)
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

func TestAServedWheelIsKept(t *testing.T) {
	pkg := pep.Package("a", "1.0+x")
	served := &ecosystems.Artifact{Name: "A-1.0%2Bx-cp312-abi3-win32.whl", Archive: zipOf(t, "a/", "a-1.0.data/platlib/a/m.py", "a-1.0.dist-info/WHEEL")}
	tree, err := New().Unpack(pkg, served.Archive)
	must(t, err)
	a, err := New().Pack(pkg, tree, served)
	if _, ok := tree["a/m.py"]; err != nil || !ok || a.Name != "A-1.0+x-cp312-abi3-win32.whl" || !a.PlatformLocked || !bytes.Equal(a.Archive, served.Archive) {
		t.Errorf("got %s, %v", a.Name, err)
	}
	for _, names := range [][]string{{"../x.py"}, {"/x.py"}, {"x.py", "a.data/purelib/x.py"}} {
		if _, err := New().Unpack(pkg, zipOf(t, names...)); err == nil {
			t.Errorf("%q is accepted", names)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(zipOf(f, "a/m.py", "a.data/purelib/b.py"))
	f.Fuzz(func(t *testing.T, archive []byte) {
		tree, _ := New().Unpack(ecosystems.Package{}, archive)
		for name := range tree {
			if !patch.IsLocal(name) {
				t.Fatalf("unpacked %q", name)
			}
		}
	})
}
