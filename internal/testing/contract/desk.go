package contract

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

// A Desk calls a format directly, on files in memory.
type Desk struct {
	Files  Files
	Ledger *ecosystems.Ledger
	// Warnings are the last call's about the project.
	Warnings []*ecosystems.Problem

	t      reporter
	format ecosystems.Format
}

type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// NewDesk returns a desk with a copy of files and an empty ledger.
func NewDesk(t reporter, format ecosystems.Format, files Files) *Desk {
	return &Desk{Files: maps.Clone(files), Ledger: emptyLedger(), t: t, format: format}
}

func emptyLedger() *ecosystems.Ledger {
	return &ecosystems.Ledger{Vendored: map[ecosystems.Package]*ecosystems.Wiring{}}
}

// LoseLedger forgets the way back.
func (d *Desk) LoseLedger() { d.Ledger = emptyLedger() }

// Read returns what the format makes of the files.
func (d *Desk) Read() (lock *ecosystems.Lock, err error) {
	err = d.plan(func(draft *ecosystems.Draft) error {
		lock, err = d.format.Read(rooted{draft.Tx})
		return err
	})
	return lock, err
}

type rooted struct{ ecosystems.FS }

func (rooted) Root() string { return root }

// Pin calls Format.Pin, and keeps its edits unless it refuses a pin.
func (d *Desk) Pin(pins ...*ecosystems.Pin) { d.t.Helper(); d.edit(d.format.Pin, pins) }

// Unpin is like Pin. The format sees no more of each pin than it would in a command.
func (d *Desk) Unpin(pins ...*ecosystems.Pin) {
	d.t.Helper()
	for _, pin := range pins {
		*pin = ecosystems.Pin{Package: pin.Package, Mode: pin.Mode, UUID: pin.UUID}
	}
	d.edit(d.format.Unpin, pins)
}

func (d *Desk) edit(call func(*ecosystems.Draft, []*ecosystems.Pin) error, pins []*ecosystems.Pin) {
	d.t.Helper()
	err := d.plan(func(draft *ecosystems.Draft) (err error) {
		if err := call(draft, pins); err != nil || slices.ContainsFunc(pins, func(p *ecosystems.Pin) bool { return p.Err != nil }) {
			return err
		}
		d.Ledger, d.Warnings = stored(draft.Ledger), draft.Warnings
		d.Files, err = readAll(draft.Tx)
		return err
	})
	if err != nil {
		d.t.Fatalf("%v\n%s", err, d.Files)
	}
}

func (d *Desk) plan(use func(*ecosystems.Draft) error) error {
	disk := simdisk.New()
	disk.Put(root, simdisk.Dir())
	for name, text := range d.Files {
		disk.Put(root+"/"+name, simdisk.File(text))
	}
	store, err := txn.Open(disk.Context(context.Background()), root, txn.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }() // it holds no lock
	return store.Plan(func(tx *txn.Tx) error {
		return use(&ecosystems.Draft{Tx: tx, Project: environment(store.Disk()), Ledger: stored(d.Ledger)})
	})
}

// environment is a machine with no settings and no package manager.
func environment(fsys ecosystems.FS) ecosystems.Project {
	return ecosystems.Project{
		Disk: fsys, Root: root,
		Entries: func() []ecosystems.Entry { return nil },
		Getenv:  func(string) string { return "" },
		Ask:     func(string, ...string) (string, error) { return "", fs.ErrNotExist },
	}
}

// stored returns a ledger as it would be read back from its files.
func stored(l *ecosystems.Ledger) *ecosystems.Ledger {
	out := emptyLedger()
	must(0, json.Unmarshal(must(json.MarshalIndent(l.Hosted, "", "  ")), &out.Hosted))
	for pkg, wiring := range l.Vendored {
		w := &ecosystems.Wiring{}
		must(0, json.Unmarshal(must(json.MarshalIndent(wiring, "", "  ")), w))
		if w.Extra == nil {
			w.Extra = map[string]json.RawMessage{}
		}
		out.Vendored[pkg] = w
	}
	return out
}

func readAll(fsys fs.FS) (Files, error) {
	files := Files{}
	return files, fs.WalkDir(fsys, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		files[name] = string(data)
		return err
	})
}
