// Package pinning makes an ecosystems.Format from a parser. The parser finds
// the text of each entry and says how it reads once pinned or restored; this
// package chooses the entries, keeps the ledger and writes the files.
package pinning

import (
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
)

// A Format is an ecosystems.Format made from a loader.
type Format struct {
	Rules
	// Tool is the flavor. With an underscore it begins the Kind of each of the
	// format's edits, after "redirect_" for hosted ones.
	Tool string
	// File is the lockfile, or the usual one of several.
	File string
	// Find lists the project's lockfiles, if they can be others than File.
	Find func(ecosystems.Project) []string
	// Load parses the lockfiles. It may use only the project's Disk, Root and Getenv.
	Load func(ecosystems.Project) (Editor, error)
	// Relock is the command that makes the tool write the entry of the package
	// NAME again.
	Relock string
	// SeveralArchives is set if an entry can have an archive for each platform.
	SeveralArchives bool
	Codes           Codes
}

// Rules are what the formats of one ecosystem share.
type Rules struct {
	// Canonical is the driver's.
	Canonical func(ecosystems.Package) ecosystems.Package
	// Digest returns a pin's digest as Entry.Integrity has it, or "" if the
	// pin lacks the kind that the locks use.
	Digest func(*ecosystems.Pin) string
	// ValidLocation reports whether a pin's location can be written in a lock.
	ValidLocation func(*ecosystems.Pin) bool
}

// Codes are those of a format's errors.
type Codes struct {
	Unparseable      string
	Hosted, Vendored Refusals
}

// Refusals are the codes with which a format refuses a pin in one mode.
type Refusals struct{ OwnSource, NotLocked, BadLocation, NoDigest string }

// An Editor is a parsed lock. It embeds Lock.
type Editor interface {
	Parsed() *Lock
	// Pinned returns the text of s once it has the pin, and the ledger's Kind,
	// Key, Original and New for that change.
	Pinned(s Site, t Target) (string, ecosystems.Edit, error)
	// Restored returns the text of s as a registry entry, given the ledger's
	// Original if there is one. It keeps what others have changed in s.
	Restored(s Site, original json.RawMessage) (string, error)
}

// A Chooser is an Editor with more to say about where a pin goes.
type Chooser interface {
	// Choose is given the sites of the pin's release, which may be none.
	Choose(d *ecosystems.Draft, t Target, sites []Site) ([]Site, *ecosystems.Problem)
}

// A Wirer is an Editor with work beyond the entries of vendored packages.
// It may add to its files' Edits.
type Wirer interface {
	Wire(d *ecosystems.Draft, targets []Target) error
}

// An Unwirer is a Wirer with something to take back.
type Unwirer interface {
	Unwire(d *ecosystems.Draft, pins []*ecosystems.Pin) error
}

// A DigestFinder is an Editor that may restore digests which no ledger holds.
type DigestFinder interface {
	// HasDigests reports whether a text from Restored has them.
	HasDigests(text string) bool
}

// Flavor implements ecosystems.Format.
func (f Format) Flavor() string { return f.Tool }

// Read implements ecosystems.Format.
func (f Format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	p := ecosystems.Project{Disk: fsys}
	if r, ok := fsys.(ecosystems.Rooted); ok {
		p.Root = r.Root()
	}
	if env, ok := fsys.(interface{ Getenv(string) string }); ok {
		p.Getenv = env.Getenv
	}
	editor, err := f.Open(p)
	if editor == nil {
		return nil, err
	}
	var out ecosystems.Lock
	for _, file := range editor.Parsed().Files {
		out.Files = append(out.Files, file.Name)
	}
	for _, s := range editor.Parsed().Sites {
		out.Entries = append(out.Entries, s.entries()...)
	}
	return &out, nil
}

// Open parses the lock. It returns nil if the project does not use the format.
func (f Format) Open(p ecosystems.Project) (Editor, error) {
	if p.Getenv == nil {
		p.Getenv = func(string) string { return "" }
	}
	if !f.inUse(p) {
		return nil, nil
	}
	editor, err := f.Load(p)
	if err != nil {
		return nil, diag.New(f.Codes.Unparseable, "%w", err)
	}
	editor.Parsed().canonical = f.Canonical
	return editor, nil
}

func (f Format) inUse(p ecosystems.Project) bool {
	if f.Find != nil {
		return len(f.Find(p)) > 0
	}
	_, err := p.Disk.Stat(f.File)
	return !errors.Is(err, fs.ErrNotExist)
}

// Staged returns the project as a draft has it.
func Staged(d *ecosystems.Draft) ecosystems.Project {
	p := d.Project
	p.Disk = d
	return p
}

// Unsupported describes a lock version that is not known.
func Unsupported(code, file, version, known string) *ecosystems.Problem {
	return diag.New(code, "%s has lock version %q, and only %s can be changed", file, version, known).
		Fix("write the lock with a release of the tool that uses such a version, or use --mode agent")
}
