package pinning

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// A Lock is the files of one format and their entries.
type Lock struct {
	Files []*File
	Sites []Site
	// Unsupported is set for a version that may be read but not changed.
	Unsupported *ecosystems.Problem

	canonical func(ecosystems.Package) ecosystems.Package
	byName    map[ecosystems.Package][]Site
}

// Parsed implements Editor.
func (l *Lock) Parsed() *Lock { return l }

// AnyVersion returns the sites of every version of a package.
func (l *Lock) AnyVersion(pkg ecosystems.Package) []Site {
	key := func(pkg ecosystems.Package) ecosystems.Package {
		pkg.Version = ""
		return l.canonical(pkg)
	}
	if l.byName == nil {
		l.byName = map[ecosystems.Package][]Site{}
		for _, s := range l.Sites {
			l.byName[key(s.Package)] = append(l.byName[key(s.Package)], s)
		}
	}
	return l.byName[key(pkg)]
}

// Release returns the sites of one release, however they spell it.
func (l *Lock) Release(pkg ecosystems.Package) []Site {
	return slices.DeleteFunc(slices.Clone(l.AnyVersion(pkg)), func(s Site) bool {
		return l.canonical(s.Package) != l.canonical(pkg)
	})
}

// A File is a text and the edits planned for it.
type File struct {
	Name, Text string
	Edits      []splice.Edit
	// Finish, if set, has the last word on an edited text: it may encode it.
	Finish func(string) (string, error)
}

// A Site is an entry with the text that states it. The entry lacks a version
// if the lock does not fix one.
type Site struct {
	ecosystems.Entry
	// Archives are those that an installer may choose from, if the lock says.
	Archives []Archive
	// DigestOptional is set if the tool drops a pin's digest when it writes the lock.
	DigestOptional bool
	In             *File
	Start          int
	Text           string
}

// An Archive is one of a release's files. A lock may leave any field out.
type Archive struct{ Name, Location, Digest string }

// Ours reports whether s holds a pin.
func (s Site) Ours() bool { return s.Origin == ecosystems.Hosted || s.Origin == ecosystems.Vendored }

// entries has one entry for each archive of a pin, so that each gets checked.
func (s Site) entries() (entries []ecosystems.Entry) {
	if s.Package.Name == "" || s.Package.Version == "" {
		return nil
	}
	for _, a := range s.Archives {
		listed := slices.ContainsFunc(entries, func(e ecosystems.Entry) bool { return e.Location == a.Location })
		if uuid := patchAt(a.Location); s.Ours() && uuid != "" && !listed {
			e := s.Entry
			e.UUID = uuid
			e.Location = a.Location
			e.Integrity = a.Digest
			entries = append(entries, e)
		}
	}
	if len(entries) < 2 {
		return []ecosystems.Entry{s.Entry}
	}
	return entries
}

func (s Site) replace(text string) {
	s.In.Edits = append(s.In.Edits, splice.Edit{Start: s.Start, End: s.Start + len(s.Text), Text: text})
}

func (l *Lock) save(d *ecosystems.Draft) error {
	for _, f := range l.Files {
		if len(f.Edits) == 0 {
			continue
		}
		text, err := splice.Apply(f.Text, f.Edits...)
		opts := Secrecy(f.Text + text)
		if err == nil && f.Finish != nil {
			text, err = f.Finish(text)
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
		if user, _, ok := strings.Cut(rest[:end], "@"); ok && user != "git" {
			return []txn.Option{txn.Secret()}
		}
	}
	return nil
}
