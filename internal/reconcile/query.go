package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/parallel"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A Mode is how a package gets its patch.
type Mode string

// The modes.
const (
	Agent    Mode = "agent"
	Vendored Mode = "vendored"
	Hosted   Mode = "hosted"
)

func (m Mode) origin() ecosystems.Origin {
	if m == Hosted {
		return ecosystems.Hosted
	}
	return ecosystems.Vendored
}

// A Known patch is one that the project records or that a lock pins.
type Known struct {
	// Patch has nil Files if only its uuid is known.
	patch.Patch
	Package ecosystems.Package
	Mode    Mode
	// Pinned is false for a vendored or hosted patch that no lock names.
	Pinned     bool
	InManifest bool
	Detached   bool
}

// Known returns one patch for each selected package that has any, by purl.
func (s *State) Known() []Known {
	packages := map[ecosystems.Package]bool{}
	for pkg := range s.keys {
		packages[pkg] = true
	}
	for _, site := range s.sites {
		for _, l := range site.locks {
			for _, e := range l.Entries {
				if isPin(e) {
					packages[e.Package] = true
				}
			}
		}
	}
	var known []Known
	for pkg := range packages {
		if s.Selected(pkg.Type) {
			known = append(known, s.Lookup(pkg))
		}
	}
	slices.SortFunc(known, func(a, b Known) int { return strings.Compare(a.PURL, b.PURL) })
	return known
}

// Lookup returns a package's patch. Its UUID is empty if there is none.
func (s *State) Lookup(pkg ecosystems.Package) Known {
	keys := s.keysOf(pkg)
	k := Known{Package: pkg, Mode: Agent, InManifest: len(keys.manifest) > 0}
	entry := s.Vendored.Entries[keys.vendored]
	pins := s.pins(pkg)
	switch k.Pinned = len(pins) > 0; {
	case k.Pinned && pins[0].Origin == ecosystems.Hosted:
		k.Mode, k.PURL, k.UUID = Hosted, keys.hosted, pins[0].UUID
	case k.Pinned:
		k.Mode, k.PURL, k.UUID = Vendored, keys.vendored, pins[0].UUID
	case entry != nil:
		k.Mode, k.PURL, k.UUID = Vendored, keys.vendored, entry.UUID
	case keys.hosted != "":
		k.Mode, k.PURL, k.UUID = Hosted, keys.hosted, s.Hosted.Records[keys.hosted].UUID
	case k.InManifest:
		k.Patch = s.choose(s.saved(pkg))
		return k
	}
	k.PURL, k.Detached = cmp.Or(k.PURL, pkg.String()), k.Mode == Vendored && entry != nil && entry.Detached
	for _, p := range s.recorded(pkg) {
		if strings.EqualFold(p.UUID, k.UUID) {
			k.Patch = p
		}
	}
	return k
}

// Complete fetches the records of patches that are known by uuid alone. It
// returns the errors by purl.
func (s *State) Complete(ctx context.Context, known []Known) map[string]error {
	errs := make([]error, len(known))
	each(len(known), func(i int) {
		if k := &known[i]; k.Files == nil && s.Supports(k.Package.Type) {
			errs[i] = s.Fetch(ctx, &k.Patch)
		}
	})
	failed := map[string]error{}
	for i, err := range errs {
		if err != nil {
			failed[known[i].PURL] = err
		}
	}
	return failed
}

// Fetch replaces p, which has only a purl and a uuid, with the whole patch.
func (s *State) Fetch(ctx context.Context, p *patch.Patch) error {
	full, err := s.Service.View(ctx, p.UUID)
	if err != nil {
		return diag.New(codes.RecordFetchFailed, "get patch %s for %s: %w", p.UUID, p.PURL, err)
	}
	if PackageOf(full.PURL) != PackageOf(p.PURL) {
		return diag.New(codes.RecordFetchFailed, "patch %s is for %s, not %s", p.UUID, full.PURL, p.PURL).Fix("scan again")
	}
	*p = *full
	return nil
}

// Saved returns the manifest's patch for each selected package, by purl.
func (s *State) Saved() []patch.Patch {
	var all []patch.Patch
	for pkg := range s.keys {
		if s.Selected(pkg.Type) {
			all = append(all, s.saved(pkg)...)
		}
	}
	return s.Fit(all)
}

// Fit keeps one patch for each package: of its release variants, the best one
// that fits what is installed. The result is sorted by purl.
func (s *State) Fit(patches []patch.Patch) []patch.Patch {
	variants := map[ecosystems.Package][]patch.Patch{}
	for _, p := range patches {
		variants[PackageOf(p.PURL)] = append(variants[PackageOf(p.PURL)], p)
	}
	var chosen []patch.Patch
	for _, group := range variants {
		chosen = append(chosen, s.choose(group))
	}
	slices.SortFunc(chosen, func(a, b patch.Patch) int { return strings.Compare(a.PURL, b.PURL) })
	return chosen
}

func (s *State) choose(variants []patch.Patch) patch.Patch {
	if len(variants) > 1 {
		slices.SortFunc(variants, func(a, b patch.Patch) int { return patch.Compare(a.Record, b.Record) })
		for _, p := range variants {
			if slices.ContainsFunc(s.copies(PackageOf(p.PURL)), func(c ecosystems.Copy) bool { return s.fits(c, p.Record) }) {
				return p
			}
		}
	}
	return variants[0]
}

// fits tells variants apart by the first file that the patch replaces.
func (s *State) fits(c ecosystems.Copy, r patch.Record) bool {
	for _, f := range r.List() {
		if f.Before != "" {
			hash, _ := s.hashOf(c, f.Name)
			return hash == f.Before || hash == f.After
		}
	}
	return true
}

func (s *State) keysOf(pkg ecosystems.Package) keys {
	if k := s.keys[pkg]; k != nil {
		return *k
	}
	return keys{}
}

// ManifestKeys returns the manifest's purls for a package.
func (s *State) ManifestKeys(pkg ecosystems.Package) []string { return s.keysOf(pkg).manifest }

func (s *State) saved(pkg ecosystems.Package) (patches []patch.Patch) {
	for _, purl := range s.ManifestKeys(pkg) {
		patches = append(patches, patch.Patch{PURL: purl, Record: s.Manifest.Patches[purl]})
	}
	return patches
}

// recorded returns a package's records from the manifest and both ledgers.
func (s *State) recorded(pkg ecosystems.Package) []patch.Patch {
	patches, keys := s.saved(pkg), s.keysOf(pkg)
	if keys.hosted != "" {
		patches = append(patches, patch.Patch{PURL: keys.hosted, Record: s.Hosted.Records[keys.hosted]})
	}
	if entry := s.Vendored.Entries[keys.vendored]; entry != nil && entry.Record != nil {
		patches = append(patches, patch.Patch{PURL: keys.vendored, Record: *entry.Record})
	}
	return patches
}

func (s *State) copies(pkg ecosystems.Package) []ecosystems.Copy {
	if site := s.sites[pkg.Type]; site != nil {
		return site.copies[pkg]
	}
	return nil
}

func (s *State) entries(pkg ecosystems.Package) []ecosystems.Entry {
	if site := s.sites[pkg.Type]; site != nil {
		return site.entries[pkg]
	}
	return nil
}

func (s *State) pins(pkg ecosystems.Package) []ecosystems.Entry {
	return filter(s.entries(pkg), isPin)
}

func isPin(e ecosystems.Entry) bool {
	return e.Origin == ecosystems.Hosted || e.Origin == ecosystems.Vendored
}

// Installed reports whether the project has a copy of a package.
func (s *State) Installed(pkg ecosystems.Package) bool { return len(s.copies(pkg)) > 0 }

// Has reports whether a package is installed or locked.
func (s *State) Has(pkg ecosystems.Package) bool { return s.Installed(pkg) || len(s.entries(pkg)) > 0 }

// NothingInstalled reports whether no observed ecosystem has an install.
func (s *State) NothingInstalled() bool {
	for _, site := range s.sites {
		if len(site.copies) > 0 || site.sealed != nil {
			return false
		}
	}
	return true
}

// Packages returns all that are installed or locked, sorted.
func (s *State) Packages() []ecosystems.Package {
	var all []ecosystems.Package
	for _, site := range s.sites {
		all = slices.AppendSeq(all, maps.Keys(site.copies))
		for pkg := range site.entries {
			if site.copies[pkg] == nil {
				all = append(all, pkg)
			}
		}
	}
	slices.SortFunc(all, func(a, b ecosystems.Package) int {
		return cmp.Or(strings.Compare(a.Type, b.Type), strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version))
	})
	return all
}

// BlindSpots tells of locks and installs that could not be looked into.
func (s *State) BlindSpots() (warnings []*diag.Error) {
	for _, typ := range slices.Sorted(maps.Keys(s.sites)) {
		site := s.sites[typ]
		warnings = append(warnings, site.sealed, site.unsearched)
		for _, l := range site.locks {
			warnings = append(warnings, l.Opaque)
		}
	}
	return filter(warnings, func(w *diag.Error) bool { return w != nil })
}

func filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, v := range list {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// each calls f for 0 to n-1, as many at once as the API client sends requests.
func each(n int, f func(i int)) { parallel.Each(n, 16, f) }
