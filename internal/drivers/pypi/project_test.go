package pypi

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

type files = map[string]string

// A project lies in TOP/app, with room beside it for caches and environments.
type project struct {
	ecosystems.Project
	t      testing.TB
	top    string
	store  *txn.Store
	env    map[string]string
	ledger *ecosystems.Ledger
	// python is what the interpreter answers, and asked how often it was started.
	python string
	asked  int
}

func newProject(t testing.TB, content files) *project {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, os.Mkdir(top+"/app", 0o755))
	p := &project{t: t, top: top, env: map[string]string{"HOME": top + "/home"}}
	p.store, err = txn.Open(t.Context(), top+"/app", txn.Options{Dir: ".socket/txn"})
	must(t, err)
	t.Cleanup(func() { must(t, p.store.Close()) })
	p.forget()
	p.Project = ecosystems.Project{
		Disk: p.store.Disk(), Root: top + "/app",
		Getenv: func(name string) string { return strings.ReplaceAll(p.env[name], "TOP", top) },
		Ask: func(string, ...string) (string, error) {
			if p.asked++; p.python == "" {
				return "", exec.ErrNotFound
			}
			return p.python, nil
		},
	}
	p.write(content)
	return p
}

func (p *project) forget() {
	p.ledger = &ecosystems.Ledger{Vendored: map[ecosystems.Package]*ecosystems.Wiring{}}
}

// write makes files, and links of contents like "-> TARGET".
func (p *project) write(content files) {
	p.t.Helper()
	for name, text := range content {
		name, text = filepath.Join(p.Root, name), strings.ReplaceAll(text, "TOP", p.top)
		must(p.t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			must(p.t, os.Symlink(target, name))
		} else {
			must(p.t, os.WriteFile(name, []byte(text), 0o644))
		}
	}
}

func (p *project) read(name string) string {
	p.t.Helper()
	data, err := p.Disk.ReadFile(name)
	must(p.t, err)
	return string(data)
}

func (p *project) expect(when string, want files) {
	p.t.Helper()
	for name, text := range want {
		if got := p.read(name); got != text {
			p.t.Errorf("%s, %s is\n%s\nand should be\n%s", when, name, got, text)
		}
	}
}

func (p *project) update(change func(*ecosystems.Draft) error) error {
	return p.store.Update(p.t.Context(), "test", func(tx *txn.Tx) error {
		return change(&ecosystems.Draft{Tx: tx, Project: p.Project, Ledger: p.ledger})
	})
}

func (p *project) plan(change func(*ecosystems.Draft) error) error {
	return p.store.Plan(func(tx *txn.Tx) error {
		return change(&ecosystems.Draft{Tx: tx, Project: p.Project, Ledger: p.ledger})
	})
}

// each runs Format.Pin or Format.Unpin of every format.
func (p *project) each(method func(ecosystems.Format, *ecosystems.Draft, []*ecosystems.Pin) error, pins ...*ecosystems.Pin) {
	p.t.Helper()
	must(p.t, p.update(func(d *ecosystems.Draft) error {
		for _, format := range New().Formats() {
			if err := method(format, d, pins); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (p *project) pin(pins ...*ecosystems.Pin) { p.t.Helper(); p.each(ecosystems.Format.Pin, pins...) }
func (p *project) unpin(pins ...*ecosystems.Pin) {
	p.t.Helper()
	p.each(ecosystems.Format.Unpin, pins...)
}

type rooted struct{ *project }

func (r rooted) Root() string { return r.project.Root }

func (p *project) entries(name string) (found []ecosystems.Entry) {
	p.t.Helper()
	for _, format := range New().Formats() {
		lock, err := format.Read(struct {
			ecosystems.FS
			rooted
		}{p.Disk, rooted{p}})
		must(p.t, err)
		for i := 0; lock != nil && i < len(lock.Entries); i++ {
			if e := lock.Entries[i]; e.Package.Name == name {
				found = append(found, e)
			}
		}
	}
	return found
}

// newPin makes a pin whose uuid and digest repeat one hex digit.
func newPin(mode ecosystems.Origin, name, version, digit string) *ecosystems.Pin {
	pin := &ecosystems.Pin{Package: pep.Package(name, version), Mode: mode, UUID: strings.ReplaceAll("xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", "x", digit)}
	pin.Digests.SHA256 = strings.Repeat(digit, 64)
	file := "/" + strings.ReplaceAll(name, "-", "_") + "-" + version + "-py3-none-any.whl"
	if pin.Location = "https://patches.example/patch/pypi/grant/" + pin.UUID + file; mode == ecosystems.Vendored {
		pin.Location = patch.VendorDir("pypi", pin.UUID) + file
	}
	if name == "demo-lib" {
		const metadata = "Name: Demo_Lib\nRequires-Dist: Leaf (>=1, <3)\nProvides-Extra: More\nRequires-Dist: other[x]; extra == \"more\"\n\nRequires-Dist: prose\n"
		pin.Artifact.Files = ecosystems.Tree{"demo_lib-1.0.dist-info/METADATA": {Data: []byte(metadata)}}
	}
	return pin
}

func mapped(content files, change func(string) string) files {
	content = maps.Clone(content)
	for name, text := range content {
		content[name] = change(text)
	}
	return content
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
