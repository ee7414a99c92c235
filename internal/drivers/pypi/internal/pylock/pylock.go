// Package pylock reads and pins pylock.toml and pylock.NAME.toml, the standard
// lock of PEP 751. An installer takes only the archives that the file lists.
package pylock

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const tool, lockfile, table = "pylock", "pylock.toml", "packages"

// Format returns the format.
func Format(published locks.Published) locks.Format {
	refusals := pinning.Refusals{
		OwnSource: codes.VendorLockEntryUnsupported, NotLocked: codes.VendorLockEntryNotFound,
		BadLocation: codes.InvalidURL, NoDigest: codes.VendorIntegrityUnverified,
	}
	return locks.New(pinning.Format{
		Tool: tool, File: lockfile, Find: find, Relock: "pip lock", SeveralArchives: true,
		Load:  func(p ecosystems.Project) (pinning.Editor, error) { return load(p, published) },
		Codes: pinning.Codes{Unparseable: codes.PyPILockUnparseable, Hosted: refusals, Vendored: refusals},
	}, codes.VendorPlatformLocked)
}

func find(p ecosystems.Project) []string {
	names, _ := fs.Glob(p.Disk, "pylock.*toml") // the pattern is valid
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".toml") })
}

type lock struct {
	pinning.Lock
	fsys      ecosystems.FS
	published locks.Published
}

func load(p ecosystems.Project, published locks.Published) (pinning.Editor, error) {
	l := &lock{fsys: p.Disk, published: published}
	for _, name := range find(p) {
		doc, err := l.ReadTOML(p.Disk, name, table, describe)
		if err != nil {
			return nil, err
		}
		if version := doc.Str("lock-version"); !strings.HasPrefix(version, "1.") {
			l.Unsupported = pinning.Unsupported(codes.VendorLockfileVersionUnsupported, name, version, "1")
		}
	}
	return l, nil
}

func describe(s *pinning.Site, n *tomledit.Node) {
	s.Package = pep.Package(n.Str("name"), n.Str("version"))
	switch direct := n.Get("archive"); {
	case direct != nil:
		locks.Accept(s, archiveOf(direct).Digest)
		locks.Locate(s, archiveOf(direct).Location)
	case n.Get("directory") != nil:
		s.Origin = ecosystems.Local
		s.Location = n.Str("directory", "path")
	case n.Get("vcs") != nil:
		s.Origin = ecosystems.Foreign
	default:
		for _, a := range append(slices.Clone(n.Get("wheels").Items()), n.Get("sdist")) {
			if a != nil {
				locks.List(s, archiveOf(a))
			}
		}
		if s.Package.Version == "" && len(s.Archives) > 0 {
			named, _ := pep.Archive(s.Archives[0].Name)
			s.Package.Version = named.Version
		}
		locks.LocateArchives(s)
	}
}

func archiveOf(n *tomledit.Node) pinning.Archive {
	a := pinning.Archive{Name: n.Str("name"), Location: cmp.Or(n.Str("path"), n.Str("url"))}
	if digest := n.Str("hashes", "sha256"); digest != "" {
		a.Digest = "sha256:" + digest
	}
	return a
}

func at(field string) []string { return []string{table, "0", field} }

func (*lock) Pinned(s pinning.Site, t pinning.Target) (string, ecosystems.Edit, error) {
	var archives []pinning.Archive
	for _, pin := range t.All {
		archives = append(archives, pinning.Archive{Location: pin.Location, Digest: locks.Digest(pin)})
	}
	return withArchives(s, archives).Edit(tool, s, t)
}

// withArchives returns the site's section with no other source than these.
func withArchives(s pinning.Site, archives []pinning.Archive) pinning.Section {
	section := pinning.Open(s.File, s.Text)
	for _, field := range []string{"index", "archive", "sdist", "wheels"} {
		section.Delete(at(field)...)
	}
	var wheels []string
	for _, a := range archives {
		field := "path"
		if strings.Contains(a.Location, "://") {
			field = "url"
		}
		text := "{ name = " + tomledit.Quote(pep.Filename(a.Location)) + ", " + field + " = " +
			tomledit.Quote(a.Location) + ", hashes = { sha256 = " +
			tomledit.Quote(strings.TrimPrefix(a.Digest, "sha256:")) + " } }"
		if pep.IsWheel(a.Location) {
			wheels = append(wheels, text)
		} else {
			section.Set(text, at("sdist")...)
		}
	}
	if len(wheels) > 0 {
		section.Set("[\n    "+strings.Join(wheels, ",\n    ")+",\n]", at("wheels")...)
	}
	return section
}

// Restored starts from the original, whose archives may be sections of their
// own, and carries the other fields over to it.
func (l *lock) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	was := strings.ReplaceAll(pinning.Text(original), "\r\n", "\n")
	if was == "" || s.Integrity != "" && strings.Contains(was, strings.TrimPrefix(s.Integrity, "sha256:")) {
		unlocated := func(a pinning.Archive) bool { return a.Location == "" }
		section := withArchives(s, slices.DeleteFunc(l.published(l.fsys, s.Package), unlocated))
		if section.Get(at("version")...) == nil {
			section.Insert(tomledit.Quote(s.Package.Version), "name", at("version")...)
		}
		return section.Text, section.Err
	}
	now := pinning.Open(s.File, s.Text)
	section := pinning.Open(s.File, strings.ReplaceAll(was, "\n", splice.EOL(s.In.Text)))
	for _, field := range []string{"marker", "requires-python", "dependencies"} {
		switch value := now.Get(at(field)...).Raw(); {
		case value == section.Get(at(field)...).Raw():
		case value == "":
			section.Delete(at(field)...)
		default:
			section.Insert(strings.ReplaceAll(value, "\r\n", "\n"), "version", at(field)...)
		}
	}
	return section.Text, errors.Join(now.Err, section.Err)
}

func (*lock) HasDigests(text string) bool { return strings.Contains(text, "sha256") }
