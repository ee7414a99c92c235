// Package pinning is what the five Python lock formats have in common. A
// format finds the text of each entry and says how it reads once pinned or
// restored; this package chooses the entries, keeps the ledger and writes.
package pinning

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// A Format is an ecosystems.Format made from a loader.
type Format struct {
	// Tool is the flavor, and part of every code.
	Tool string
	// File is the lockfile that shows the tool to be in use.
	File string
	// Relock is the command that makes the tool write the entry of the package
	// NAME again.
	Relock string
	// Load parses File. root is the project's absolute path.
	Load func(fsys ecosystems.FS, root string) (Editor, error)
}

// An Editor is a parsed lock. It embeds Lock.
type Editor interface {
	Parsed() *Lock
	// Pinned returns the text of s once it has the pin, and the ledger's Kind,
	// Key, Original and New for that change.
	Pinned(s Site, pin *ecosystems.Pin) (string, ecosystems.Edit, error)
	// Restored returns the text of s as a registry entry, given the ledger's
	// Original if there is one. It keeps what others have changed in s.
	Restored(s Site, original json.RawMessage) (string, error)
}

// A Chooser is an Editor with more to say about where a pin goes.
type Chooser interface {
	// Choose is given the sites of the pin's release, which may be none.
	Choose(pin *ecosystems.Pin, sites []Site) ([]Site, *ecosystems.Problem)
}

// A Wirer is an Editor with work beyond the entries of vendored packages.
// It may add to its files' Edits.
type Wirer interface {
	Wire(d *ecosystems.Draft, pins []*ecosystems.Pin) error
}

// An Unwirer is a Wirer with something to take back.
type Unwirer interface {
	Unwire(d *ecosystems.Draft, pins []*ecosystems.Pin) error
}

// A Lock is the files of one format and their entries.
type Lock struct {
	Files []*File
	Sites []Site
	// Unsupported is set for a version that may be read but not changed.
	Unsupported *ecosystems.Problem

	byName map[string][]Site
}

// Parsed implements Editor.
func (l *Lock) Parsed() *Lock { return l }

// Named returns the sites of every version of a package.
func (l *Lock) Named(name string) []Site {
	if l.byName == nil {
		l.byName = map[string][]Site{}
		for _, s := range l.Sites {
			l.byName[s.Package.Name] = append(l.byName[s.Package.Name], s)
		}
	}
	return l.byName[name]
}

// A File is a text and the edits planned for it.
type File struct {
	Name, Text string
	Edits      []splice.Edit
	// Encode is set if the file is not stored as UTF-8.
	Encode func(string) (string, error)
}

// A Site is an entry with the text that states it. The entry lacks a version
// if the lock does not fix one.
type Site struct {
	ecosystems.Entry
	In    *File
	Start int
	Text  string
}

func (s Site) replace(text string) {
	s.In.Edits = append(s.In.Edits, splice.Edit{Start: s.Start, End: s.Start + len(s.Text), Text: text})
}

// Ours reports whether s holds a pin.
func (s Site) Ours() bool { return s.Origin == ecosystems.Hosted || s.Origin == ecosystems.Vendored }

// Locate describes an entry that is fetched from a URL or a path, not an index.
func (s *Site) Locate(location string) {
	pkg, archive := pep.Archive(location)
	s.Location, _, _ = strings.Cut(location, "#")
	s.Origin = ecosystems.Foreign
	if !strings.Contains(location, ":") {
		s.Location = path.Clean(location)
		if s.UUID = patch.VendoredUUID(s.Location); s.UUID != "" {
			s.Origin = ecosystems.Vendored
		} else if !archive {
			s.Origin = ecosystems.Local
		}
	} else if s.UUID = patch.HostedUUID(location); s.UUID != "" {
		s.Origin = ecosystems.Hosted
	}
	if archive && s.Package.Version == "" && (s.Package.Name == "" || s.Package.Name == pkg.Name) {
		s.Package = pkg
	}
}

// Accept adds a digest to the entry's, if it is one that can be checked.
func (s *Site) Accept(digest string) {
	if strings.HasPrefix(digest, "sha256:") && !strings.Contains(s.Integrity, digest) {
		s.Integrity = strings.TrimSpace(s.Integrity + " " + digest)
	}
}

// Digest returns the pin's digest as the locks write it.
func Digest(pin *ecosystems.Pin) string { return "sha256:" + pin.Digests.SHA256 }

// TextEdit returns the record of a change from one text to another.
func TextEdit(kind, key, original, changed string) ecosystems.Edit {
	e := ecosystems.Edit{Kind: kind, Action: "added", Key: key, New: json.RawMessage(jsonedit.Quote(changed))}
	if original != "" {
		e.Action, e.Original = "rewritten", json.RawMessage(jsonedit.Quote(original))
	}
	return e
}

// Text returns the string in a ledger's value, or "" if it is not one.
func Text(value json.RawMessage) string {
	var s string
	_ = json.Unmarshal(value, &s)
	return s
}

// Describe sets the tool's own member of a vendored package's ledger entry.
func Describe(d *ecosystems.Draft, pin *ecosystems.Pin, tool string, value any) {
	d.Ledger.Edits(pin) // makes the entry
	wiring := d.Ledger.Vendored[pin.Package]
	if wiring.Extra == nil {
		wiring.Extra = map[string]json.RawMessage{}
	}
	wiring.Extra[tool], _ = json.Marshal(value) // plain data always encodes
}

// Flavor implements ecosystems.Format.
func (f Format) Flavor() string { return f.Tool }

// Read implements ecosystems.Format.
func (f Format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	root := ""
	if r, ok := fsys.(ecosystems.Rooted); ok {
		root = r.Root()
	}
	editor, err := f.load(fsys, root)
	if editor == nil {
		return nil, err
	}
	var out ecosystems.Lock
	for _, file := range editor.Parsed().Files {
		out.Files = append(out.Files, file.Name)
	}
	for _, s := range editor.Parsed().Sites {
		if s.Package.Name != "" && s.Package.Version != "" {
			out.Entries = append(out.Entries, s.Entry)
		}
	}
	return &out, nil
}

// load returns nil if the project does not use the format.
func (f Format) load(fsys ecosystems.FS, root string) (Editor, error) {
	if _, err := fsys.Stat(f.File); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	editor, err := f.Load(fsys, root)
	if err != nil {
		return nil, diag.New("pypi_"+f.Tool+"_lock_parse_failed", "%w", err)
	}
	return editor, nil
}

func (l *Lock) save(d *ecosystems.Draft) error {
	for _, f := range l.Files {
		if len(f.Edits) == 0 {
			continue
		}
		text, err := splice.Apply(f.Text, f.Edits...)
		opts := Secrecy(f.Text + text)
		if err == nil && f.Encode != nil {
			text, err = f.Encode(text)
		}
		if err == nil {
			err = d.WriteFile(f.Name, []byte(text), opts...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Secrecy keeps a file out of the history if a URL in it holds credentials.
func Secrecy(text string) []txn.Option {
	for rest, found := text, true; found; {
		_, rest, found = strings.Cut(rest, "://")
		end := strings.IndexAny(rest, "/\"' \t\r\n")
		if end < 0 {
			end = len(rest)
		}
		if host := rest[:end]; strings.Contains(host, "@") && !strings.HasPrefix(host, "git@") {
			return []txn.Option{txn.Secret()}
		}
	}
	return nil
}
