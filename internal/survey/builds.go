package survey

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
)

// Companions returns the patches that are pinned beside one, each for another
// platform's archive of the release.
func (s *State) Companions(p patch.Patch) (companions []patch.Patch) {
	pkg := PackageOf(p.PURL)
	if d := s.Drivers.Of(pkg.Type); d == nil || d.Builds == nil {
		return nil
	}
	var all []patch.Patch
	for _, purl := range s.PURLs(pkg).HostedVariants {
		all = append(all, patch.Patch{PURL: purl, Record: s.Hosted.Records[purl]})
	}
	if entry := s.LedgerEntry(pkg); entry != nil && entry.UUID == p.UUID {
		for _, b := range entry.Builds {
			if b.Record != nil {
				all = append(all, patch.Patch{PURL: b.PURL, Record: *b.Record})
			}
		}
	}
	return index.Filter(all, func(other patch.Patch) bool { return Accompanies(other, p) })
}

// FixedOnEveryPlatform returns a patch's advisories, less those that one of its
// companions does not name. A statement about the release covers all its archives.
func (s *State) FixedOnEveryPlatform(p patch.Patch) map[string]patch.Vulnerability {
	fixed := maps.Clone(p.Vulnerabilities)
	for _, companion := range s.Companions(p) {
		maps.DeleteFunc(fixed, func(id string, _ patch.Vulnerability) bool {
			_, named := companion.Vulnerabilities[id]
			return !named
		})
	}
	return fixed
}

// Accompanies reports whether other is a whole patch for another variant of p's release.
func Accompanies(other, p patch.Patch) bool {
	return other.UUID != p.UUID && Variant(other.PURL) != Variant(p.PURL) && len(other.Files) > 0
}

// A Build is a vendored archive for another platform than its patch's own.
type Build struct {
	ecosystems.Artifact
	// Patch is the one that it holds.
	Patch patch.Patch
}

// Builds reads the archives that are vendored beside a patch's own, and proves
// that each holds its patch and is the one that was vendored.
func (s *State) Builds(p patch.Patch) (builds []Build, err error) {
	pkg := PackageOf(p.PURL)
	if s.Drivers.Of(pkg.Type).Builds == nil {
		return nil, nil
	}
	recorded := map[string]ledger.Build{}
	for _, e := range s.pinsInto(pkg, p.UUID) {
		recorded[e.Location] = ledger.Build{}
	}
	if entry := s.LedgerEntry(pkg); entry != nil && entry.UUID == p.UUID {
		for _, b := range entry.Builds {
			recorded[b.Path] = b
		}
	}
	delete(recorded, s.recordedArtifact(pkg, p.UUID).Path)
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		b, err := s.readBuild(p, name, recorded[name])
		if err != nil {
			return nil, err.Fix("run `socket-patch fix`, or restore it from version control")
		}
		builds = append(builds, b)
	}
	return builds, nil
}

func (s *State) readBuild(p patch.Patch, name string, want ledger.Build) (Build, *diag.Error) {
	pkg := PackageOf(p.PURL)
	b := Build{Artifact: ecosystems.Artifact{Name: path.Base(name), PlatformLocked: true}, Patch: p}
	if want.Record != nil {
		b.Patch = patch.Patch{PURL: want.PURL, Record: *want.Record}
	}
	if dir := patch.VendorDir(pkg.Type, p.UUID); name != dir+"/"+b.Name || !patch.IsLocal(name) {
		return b, diag.New(codes.VendorPathUnsafe, "an artifact of %s is not recorded inside %s", pkg, dir)
	}
	switch err := s.readArtifact(pkg, name, &b.Artifact); {
	case errors.Is(err, fs.ErrNotExist):
		return b, diag.New(codes.VendorArtifactMissing, "%s is missing", name)
	case err != nil:
		return b, diag.New(codes.VendorArtifactUnreadable, "%s cannot be read: %s", name, diag.Cause(err))
	}
	if file := Lacks(b.Files, b.Patch.Record); file != "" {
		return b, diag.New(codes.VendorHashMismatch, "%s does not hold the patched %s", name, file)
	}
	if want.SHA256 != "" && want.SHA256 != patch.SHA256(b.Archive) {
		return b, diag.New(codes.VendorHashMismatch, "%s has changed since it was vendored", name)
	}
	b.Files = nil // a release may have dozens of builds, each of many megabytes
	return b, nil
}

// Suits says how well a patch's variant suits this install.
func (s *State) Suits(p patch.Patch) driver.Suitability {
	pkg := PackageOf(p.PURL)
	eco := s.observed[pkg.Type]
	if eco == nil || eco.Builds == nil {
		return driver.Exact
	}
	return eco.Builds.Suits(eco.Env, s.Copies(pkg), Variant(p.PURL))
}

// leadsBuilds reports whether other platforms' archives are pinned with a
// patch. It then stays the choice on any machine, or each would pin anew.
func (s *State) leadsBuilds(p patch.Patch) bool {
	pins := s.Pins(PackageOf(p.PURL))
	return len(pins) > 0 && pins[0].UUID == p.UUID && len(s.Companions(p)) > 0
}
