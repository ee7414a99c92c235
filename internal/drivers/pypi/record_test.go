package pypi

import (
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

func TestTouchedKeepsRecordTrueAndDropsBytecode(t *testing.T) {
	const record = venv + "/a-1.0.dist-info/RECORD"
	// The digests are those that pip writes for "" and "x".
	const empty, x = ",sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0", ",sha256=LXEWQrcmsEQBYnyp-6wy9chTD7GQPMTbAiWHF5IaSIE,1"
	before := "\"a/m,n.py\"" + empty + "\r\na/__init__.py,,\r\n"
	p := newProject(t, merge(installed(venv, "a"), files{
		record: before, venv + "/a/m,n.py": "",
		venv + "/a/__pycache__/m,n.cpython-312.pyc": "", venv + "/a/__pycache__/m,n.cpython-312.opt-1.pyc": "", venv + "/a/__pycache__/m,n2.cpython-312.pyc": "",
	}))
	touch := func(change func(*ecosystems.Draft) error) (side ecosystems.Sidecar) {
		must(t, p.update(func(d *ecosystems.Draft) (err error) {
			must(t, change(d))
			side, err = eco{}.Touched(d, p.copies()[0], []string{"a/__init__.py", "a/m,n.py", "new/guard.py"})
			return err
		}))
		return side
	}

	p.write(files{venv + "/a/m,n.py": "x", venv + "/new/guard.py": ""})
	side := touch(func(*ecosystems.Draft) error { return nil })
	p.expect("patched", files{record: "\"a/m,n.py\"" + x + "\r\na/__init__.py,,\r\nnew/guard.py" + empty + "\r\n"})
	if !slices.Equal(side.Rewritten, []string{"a-1.0.dist-info/RECORD"}) || len(side.Deleted) != 2 || !exists(p.Disk, venv+"/a/__pycache__/m,n2.cpython-312.pyc") {
		t.Errorf("got %+v", side)
	}

	p.write(files{venv + "/a/m,n.py": "", venv + "/new/__pycache__/guard.cpython-312.pyc": ""})
	touch(func(d *ecosystems.Draft) error { return d.Remove(venv + "/new/guard.py") })
	if p.expect("rolled back", files{record: before}); exists(p.Disk, venv+"/new") {
		t.Error("the added package would still import")
	}
}

func FuzzRecord(f *testing.F) {
	f.Add("a/b.py,sha256=x,1\r\n\n\"c,\"\"d\",,\ne", "c,\"d")
	f.Fuzz(func(t *testing.T, text, name string) {
		r, err := parseRecord(text)
		if err != nil {
			return
		}
		for _, row := range r.rows {
			if row.start > row.end || row.end > len(text) {
				t.Fatalf("row %+v", row)
			}
		}
		if len(r.with(name, nil)) > len(text) {
			t.Fatal("a removal added text")
		}
		if changed := r.with(name, []byte("x")); changed != text && !strings.Contains(changed, pep.RecordRow(name, []byte("x"))) {
			t.Fatalf("got %q", changed)
		}
	})
}
