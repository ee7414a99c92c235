package survey

import (
	"slices"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// An Ecosystem is one driver's share of a project.
type Ecosystem struct {
	*driver.Driver
	Env      ecosystems.Project
	Locks    []Lock
	Installs driver.Installs

	resolution resolution

	entries map[driver.Key][]ecosystems.Entry
	copies  map[driver.Key][]ecosystems.Copy
	// versions groups Packages by name. Most commands never ask.
	versions func() map[driver.Key][]ecosystems.Package
}

// A Lock is what a project's files of one format say.
type Lock struct {
	*ecosystems.Lock
	Format ecosystems.Format
}

// Holds reports whether an entry is one of this lock's.
func (l Lock) Holds(e ecosystems.Entry) bool { return slices.Contains(l.Files, e.File) }

// Through returns the ecosystem with its locks read again from fsys, which may
// be a transaction with edits. The installs stay as they were found.
func (e *Ecosystem) Through(fsys ecosystems.FS) (*Ecosystem, error) {
	again := *e
	again.Env.Disk = e.withAnswers(fsys)
	again.Env.Entries = again.AllEntries
	again.forgetVersions()
	return &again, again.readLocks(fsys)
}

type rooted struct {
	ecosystems.FS
	env ecosystems.Project
}

func (r rooted) Root() string { return r.env.Root }

// Getenv gives a format its driver's options.
func (r rooted) Getenv(name string) string { return r.env.Getenv(name) }

func (e *Ecosystem) readLocks(fsys ecosystems.FS) error {
	if e.Env.Global {
		return nil
	}
	e.Locks = nil
	for _, format := range e.Formats() {
		l, err := format.Read(rooted{FS: e.withAnswers(fsys), env: e.Env})
		if err != nil {
			return err
		}
		if l != nil {
			e.Locks = append(e.Locks, Lock{Lock: l, Format: format})
		}
	}
	e.entries = index.By(e.AllEntries(), func(entry ecosystems.Entry) driver.Key { return e.Key(entry.Package) })
	return nil
}

// SurveyInstalls finds what is installed.
func (e *Ecosystem) SurveyInstalls() error {
	installs, err := e.Survey(e.Env)
	e.setInstalls(installs)
	return err
}

// TakeInstalls puts another view's installs in place of this one's.
func (e *Ecosystem) TakeInstalls(other *Ecosystem) { e.setInstalls(other.Installs) }

func (e *Ecosystem) setInstalls(installs driver.Installs) {
	e.Installs = installs
	e.copies = index.By(installs.Copies, func(c ecosystems.Copy) driver.Key { return e.Key(c.Package) })
	e.forgetVersions()
}

func (e *Ecosystem) forgetVersions() {
	e.versions = sync.OnceValue(func() map[driver.Key][]ecosystems.Package {
		return index.By(e.Packages(), func(pkg ecosystems.Package) driver.Key { return e.Key(pkg).AnyVersion() })
	})
}

// AllEntries returns the entries of every lock.
func (e *Ecosystem) AllEntries() (all []ecosystems.Entry) {
	if len(e.Locks) == 1 {
		return e.Locks[0].Entries
	}
	for _, l := range e.Locks {
		all = append(all, l.Entries...)
	}
	return all
}

// EntriesOf returns a release's lock entries. e may be nil.
func (e *Ecosystem) EntriesOf(pkg ecosystems.Package) []ecosystems.Entry {
	if e == nil {
		return nil
	}
	return e.entries[e.Key(pkg)]
}

// CopiesOf returns a release's installed copies. e may be nil.
func (e *Ecosystem) CopiesOf(pkg ecosystems.Package) []ecosystems.Copy {
	if e == nil {
		return nil
	}
	return e.copies[e.Key(pkg)]
}

// Packages returns each release that is installed or locked, in one of the
// project's spellings and in no order.
func (e *Ecosystem) Packages() []ecosystems.Package {
	all := make([]ecosystems.Package, 0, max(len(e.copies), len(e.entries)))
	for _, copies := range e.copies {
		all = append(all, copies[0].Package)
	}
	for key, entries := range e.entries {
		if e.copies[key] == nil {
			all = append(all, entries[0].Package)
		}
	}
	return all
}

// NothingInstalled reports whether no install was found.
func (e *Ecosystem) NothingInstalled() bool {
	return len(e.copies) == 0 && e.Installs.InArchives == nil
}

// Unread returns the ways to install that could not be looked into.
func (e *Ecosystem) Unread() []*diag.Error {
	unread := slices.Clone(e.Installs.Unread)
	if len(e.resolution.failures) > 0 { // which say better than a lock can why it is opaque
		return append(unread, e.resolution.failures...)
	}
	for _, l := range e.Locks {
		if l.Opaque != nil {
			unread = append(unread, l.Opaque)
		}
	}
	return unread
}

// Doubts returns what the driver holds against each claim.
func (e *Ecosystem) Doubts(claims []driver.Claim) (map[driver.Key][]driver.Doubt, error) {
	if e.Examine == nil || len(claims) == 0 {
		return nil, nil
	}
	for i := range claims {
		claims[i].Entries = e.EntriesOf(claims[i].Package)
	}
	doubts, err := e.Examine(e.Env, claims)
	return index.By(doubts, func(d driver.Doubt) driver.Key { return e.Key(d.Package) }), err
}

// IsPin reports whether an entry is one of ours.
func IsPin(e ecosystems.Entry) bool {
	return e.Origin == ecosystems.Hosted || e.Origin == ecosystems.Vendored
}

// IsRegistry reports whether an entry installs the published release.
func IsRegistry(e ecosystems.Entry) bool { return e.Origin == ecosystems.Registry }
