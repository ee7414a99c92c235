package golang

import (
	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// format is go.mod with go.sum.
type format struct{}

// Flavor is empty, as the reference client needs it to be.
func (format) Flavor() string { return "" }

func (format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	root := ""
	if rooted, ok := fsys.(ecosystems.Rooted); ok {
		root = rooted.Root()
	}
	b, err := load(fsys, root)
	if b == nil || err != nil {
		return nil, err
	}
	lock := &ecosystems.Lock{Files: []string{b.main.name}}
	if _, err := fsys.Stat(b.main.sumName()); err == nil {
		lock.Files = append(lock.Files, b.main.sumName())
	}
	pinned := map[module.Version]bool{}
	for _, r := range b.main.directives {
		if !r.isOurs() || r.isAgent() {
			continue
		}
		m := r.release()
		e := b.entry(m)
		e.Origin, e.UUID = r.pin()
		e.Location = r.dir()
		e.Integrity = b.hashes[r.New]
		e.Stale = b.damage(r)
		if e.Stale == "" && b.vendorLags(r, r.dir()) {
			e.Stale = lagReason(m)
		}
		lock.Entries = append(lock.Entries, e)
		pinned[m] = true
	}
	for _, m := range b.modules() {
		e := b.entry(m)
		switch r, replaced := b.theirs(m); {
		case replaced && r.dir() != "":
			e.Origin, e.Location = ecosystems.Local, r.dir()
		case replaced:
			e.Origin = ecosystems.Foreign
		case pinned[m]:
			continue
		default:
			e.Integrity = b.hashes[m]
		}
		lock.Entries = append(lock.Entries, e)
	}
	return lock, nil
}

func (b *build) entry(m module.Version) ecosystems.Entry {
	return ecosystems.Entry{Package: packageOf(m), File: b.main.name, Key: m.Path}
}
