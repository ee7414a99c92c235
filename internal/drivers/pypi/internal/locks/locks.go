// Package locks is what Python's lock formats have in common.
package locks

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A Format is one of Python's.
type Format struct {
	pinning.Format
	// platformLocked is the code for a hosted pin that some platforms cannot install.
	platformLocked string
}

// New gives a format Python's rules.
func New(f pinning.Format, platformLocked string) Format {
	f.Rules = pinning.Rules{Canonical: pep.Canonical, Digest: Digest, ValidLocation: validLocation}
	return Format{Format: f, platformLocked: platformLocked}
}

// Pin also warns of a pin that has only one platform's wheel.
func (f Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	err := f.Format.Pin(d, pins)
	for _, t := range pinning.Targets(pins) {
		if len(t.All) > 1 || !pep.IsWheel(t.Location) || pep.IsPortable(t.Location) || !f.pins(d, t) {
			continue
		}
		code := f.platformLocked
		if t.Mode == ecosystems.Vendored {
			code = codes.VendorPlatformLocked
		}
		t.Warn(diag.New(code, "%s is pinned to %s, so installs on other platforms will fail",
			t.Package, pep.Filename(t.Location)).Fix("if you need those, use --mode agent"))
	}
	return err
}

func (f Format) pins(d *ecosystems.Draft, t pinning.Target) bool {
	editor, _ := f.Open(pinning.Staged(d)) // Pin has reported any error
	return editor != nil && slices.ContainsFunc(editor.Parsed().Release(t.Package), pinning.Site.Ours)
}

// Digest returns the pin's digest as the locks write it, or "".
func Digest(pin *ecosystems.Pin) string {
	if !patch.IsHash(pin.Digests.SHA256) {
		return ""
	}
	return "sha256:" + pin.Digests.SHA256
}

// validLocation refuses what would be more than one archive's address in a
// lock: pip takes options after a blank, and expands variables.
func validLocation(pin *ecosystems.Pin) bool {
	unsafe := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"'\$;#[]`, r) }
	named, ok := pep.Archive(pin.Location)
	return ok && pep.Same(named, pin.Package) && !strings.ContainsFunc(pin.Location, unsafe)
}

// Locate describes an entry that is fetched from a URL or a path, not an index.
func Locate(s *pinning.Site, location string) {
	pkg, archive := pep.Archive(strings.ReplaceAll(location, `\`, "/"))
	if archive && s.Package.Version == "" && (s.Package.Name == "" || s.Package.Name == pkg.Name) {
		s.Package = pkg
	}
	s.Location, _, _ = strings.Cut(location, "#")
	s.Origin = ecosystems.Foreign
	if name, portable := Vendored(s.Location); name != "" {
		s.Origin = ecosystems.Vendored
		s.Location = name
		s.UUID = patch.VendoredUUID(name)
		if !portable {
			s.Stale = s.File + " names the vendored wheel by a path that holds on one machine only"
		}
	} else if uuid := patch.HostedUUID(location); uuid != "" {
		s.Origin = ecosystems.Hosted
		s.UUID = uuid
	} else if !strings.Contains(location, ":") {
		s.Location = path.Clean(location)
		if !archive {
			s.Origin = ecosystems.Local
		}
	}
}

// Vendored returns the path from the project's root of the vendored file at a
// location, or "". Tools that copy a pin often make its path absolute, which is
// not portable.
func Vendored(location string) (name string, portable bool) {
	rest, isURL := strings.CutPrefix(location, "file:")
	if decoded, err := url.PathUnescape(rest); isURL && err == nil {
		rest = decoded
	}
	name = path.Clean(strings.ReplaceAll(rest, `\`, "/"))
	if patch.VendoredUUID(name) != "" {
		return name, !strings.Contains(rest, `\`)
	}
	prefix, inside, _ := strings.Cut(name, "/"+patch.VendorRoot+"/")
	name = patch.VendorRoot + "/" + inside
	absolute := path.IsAbs(prefix+"/") || strings.HasPrefix(prefix, "$") || strings.Index(prefix, ":") == 1
	if !absolute || patch.VendoredUUID(name) == "" {
		return "", false
	}
	return name, false
}

// Accept adds a digest to the entry's, if it is one that can be checked.
func Accept(s *pinning.Site, digest string) {
	if strings.HasPrefix(digest, "sha256:") && !strings.Contains(s.Integrity, digest) {
		s.Integrity = strings.TrimSpace(s.Integrity + " " + digest)
	}
}

// List adds an archive to those of an entry.
func List(s *pinning.Site, a pinning.Archive) {
	if a.Location != "" {
		a.Name = cmp.Or(a.Name, pep.Filename(a.Location))
	}
	s.Archives = append(s.Archives, a)
	Accept(s, a.Digest)
}

// LocateArchives describes an entry from the archives that it lists, of which
// an installer takes whichever fits best.
func LocateArchives(s *pinning.Site) {
	upstream := false
	for i, a := range slices.Backward(s.Archives) {
		if name, _ := Vendored(a.Location); name != "" || patch.HostedUUID(a.Location) != "" {
			Locate(s, a.Location)
			s.Archives[i].Location = s.Location
			continue
		}
		upstream = true
		if pep.IsPortable(a.Location) && !s.Ours() {
			s.Location = a.Location
		}
	}
	if s.Ours() && upstream {
		s.Stale = "an installer may prefer the index's archive, which " + s.File + " still lists"
	}
}

// Published returns the index's archives of a release, as other locks of the
// project list them. A file that was exported from a pinned lock has its way
// back only there.
type Published func(fsys ecosystems.FS, pkg ecosystems.Package) []pinning.Archive

// PublishedIn looks in the first of these formats that has the release.
func PublishedIn(formats ...Format) Published {
	return func(fsys ecosystems.FS, pkg ecosystems.Package) []pinning.Archive {
		for _, f := range formats {
			editor, _ := f.Open(ecosystems.Project{Disk: fsys}) // the survey reports any error
			if editor == nil {
				continue
			}
			for _, s := range editor.Parsed().Release(pkg) {
				if s.Origin == ecosystems.Registry {
					return s.Archives
				}
			}
		}
		return nil
	}
}
