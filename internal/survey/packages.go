package survey

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Ecosystem returns what was observed of a purl type, or nil.
func (s *State) Ecosystem(typ string) *Ecosystem { return s.observed[typ] }

// Ecosystems returns those that were observed, in the order of their drivers.
func (s *State) Ecosystems() (all []*Ecosystem) {
	for _, d := range s.Drivers {
		if eco := s.observed[d.Type()]; eco != nil {
			all = append(all, eco)
		}
	}
	return all
}

// Copies returns a release's installed copies.
func (s *State) Copies(pkg ecosystems.Package) []ecosystems.Copy {
	return s.observed[pkg.Type].CopiesOf(pkg)
}

// Entries returns a release's lock entries.
func (s *State) Entries(pkg ecosystems.Package) []ecosystems.Entry {
	return s.observed[pkg.Type].EntriesOf(pkg)
}

// Pins returns those of a release's lock entries that are ours.
func (s *State) Pins(pkg ecosystems.Package) []ecosystems.Entry {
	return index.Filter(s.Entries(pkg), IsPin)
}

// Installed reports whether the project has a copy of a release.
func (s *State) Installed(pkg ecosystems.Package) bool { return len(s.Copies(pkg)) > 0 }

// Has reports whether a release is installed or locked.
func (s *State) Has(pkg ecosystems.Package) bool { return s.Installed(pkg) || len(s.Entries(pkg)) > 0 }

// Locked reports whether a lock takes a release from outside the project.
func (s *State) Locked(pkg ecosystems.Package) bool {
	return slices.ContainsFunc(s.Entries(pkg), func(e ecosystems.Entry) bool { return e.Origin != ecosystems.Local })
}

// SelfPatched reports whether the package manager patches a release itself.
func (s *State) SelfPatched(pkg ecosystems.Package) bool {
	return slices.ContainsFunc(s.Entries(pkg), func(e ecosystems.Entry) bool { return e.SelfPatched })
}

// NothingInstalled reports whether no observed ecosystem has an install.
func (s *State) NothingInstalled() bool {
	return !slices.ContainsFunc(s.Ecosystems(), func(e *Ecosystem) bool { return !e.NothingInstalled() })
}

// Packages returns each release that is installed or locked, sorted.
func (s *State) Packages() (all []ecosystems.Package) {
	for _, eco := range s.observed {
		all = append(all, eco.Packages()...)
	}
	slices.SortFunc(all, comparePackages)
	return all
}

// OtherVersions returns the project's other releases of a package, sorted.
func (s *State) OtherVersions(pkg ecosystems.Package) []ecosystems.Package {
	eco := s.observed[pkg.Type]
	key := eco.Key(pkg)
	others := index.Filter(eco.versions()[key.AnyVersion()], func(other ecosystems.Package) bool {
		return eco.Key(other) != key
	})
	slices.SortFunc(others, comparePackages)
	return others
}

func comparePackages(a, b ecosystems.Package) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
}

// BlindSpots tells of locks and installs that could not be looked into.
func (s *State) BlindSpots() (warnings []*diag.Error) {
	for _, eco := range s.Ecosystems() {
		if eco.Installs.InArchives != nil && eco.Loose == nil { // whose locks list all there is
			warnings = append(warnings, eco.Installs.InArchives)
		}
		warnings = slices.Concat(warnings, eco.Installs.Warnings, eco.Unread())
	}
	return warnings
}

// Hash returns the hash that a file has on the disk, or "" if there is no such
// file. A State reads each file once, so a plan and its verdict share the work.
func (s *State) Hash(name string) (string, error) {
	if hash, ok := s.hashes.Load(name); ok {
		return hash.(string), nil
	}
	hash, err := HashOrNone(s.Env.Disk, name)
	if err == nil {
		s.hashes.Store(name, hash)
	}
	return hash, err
}

// HashIn is Hash for the file of a copy that a patch calls name.
func (s *State) HashIn(c ecosystems.Copy, name string) (string, error) {
	d := s.Drivers.Of(c.Package.Type)
	if d.Packed == nil {
		return s.Hash(d.PathIn(c, name))
	}
	data, err := d.Packed.ReadCopy(s.Env.Disk, c, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return patch.Hash(data), err
}

// HashOrNone returns "" for a file that does not exist.
func HashOrNone(fsys fs.FS, name string) (string, error) {
	hash, err := patch.HashFile(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return hash, err
}

// FirstParty says that a copy is the user's own source.
func FirstParty(c ecosystems.Copy) *diag.Error {
	if c.Why != nil {
		return c.Why
	}
	return diag.New(codes.FirstPartySource, "%s at %s is your own source and is left alone", c.Package, c.Dir)
}

// Published downloads the archive that a lock entry names, holds it against
// the entry's digest if it has one, and unpacks it.
func (s *State) Published(ctx context.Context, e ecosystems.Entry) (ecosystems.Tree, error) {
	eco := s.observed[e.Package.Type]
	url := e.Location
	if IsRegistry(e) {
		var err error
		url, err = eco.Published(eco.Env, e)
		if err != nil {
			return nil, err
		}
	}
	archive, err := s.Download(ctx, eco, url)
	if err != nil {
		return nil, err
	}
	if eco.Loose == nil {
		return eco.Open(e, archive)
	}
	if err := eco.checkDigest(e, archive); err != nil {
		return nil, err
	}
	return eco.Loose.Collect(url, archive, func(url string) ([]byte, error) { return s.Download(ctx, eco, url) })
}

// Open holds an archive against an entry's digest, if it has one, and unpacks it.
func (e *Ecosystem) Open(entry ecosystems.Entry, archive []byte) (ecosystems.Tree, error) {
	if err := e.checkDigest(entry, archive); err != nil {
		return nil, err
	}
	return e.Unpack(entry.Package, archive)
}

func (e *Ecosystem) checkDigest(entry ecosystems.Entry, archive []byte) error {
	if entry.Integrity != "" && !e.Accepts(archive, entry.Integrity) {
		return diag.New(codes.IntegrityMismatch,
			"the archive of %s does not have the digest that %s gives", entry.Package, entry.File).
			Fix("check the registry and the lockfile")
	}
	return nil
}

// InUse is Packages less the releases that only a pin or a copy of ours still names.
func (s *State) InUse() ([]ecosystems.Package, error) {
	leftover := map[driver.Key]bool{}
	for typ, known := range index.By(s.Known(), func(k Known) string { return k.Package.Type }) {
		eco := s.observed[typ]
		if eco == nil {
			continue
		}
		var claims []driver.Claim
		for _, k := range known {
			claims = append(claims, s.Claim(k))
		}
		doubts, err := eco.Doubts(claims)
		if err != nil {
			return nil, err
		}
		for key, list := range doubts {
			leftover[key] = slices.ContainsFunc(list, func(d driver.Doubt) bool { return d.Kind == driver.Leftover })
		}
	}
	return slices.DeleteFunc(s.Packages(), func(pkg ecosystems.Package) bool { return leftover[s.Key(pkg)] }), nil
}

// Claim returns what a driver is asked to examine of a known patch.
func (s *State) Claim(k Known) driver.Claim {
	claim := driver.Claim{Package: k.Package, Mode: k.Mode, UUID: k.UUID, Files: k.List()}
	if entry := s.LedgerEntry(k.Package); entry != nil {
		claim.Edits = entry.Edits
	}
	return claim
}
