package survey

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/base/parallel"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A Known patch is one that the project records or that a lock pins.
type Known struct {
	// Patch has nil Files if only its uuid is known.
	patch.Patch
	Package ecosystems.Package
	Mode    driver.Mode
	// Pinned is false for a vendored or hosted patch that no lock names, and
	// for a native one that has been lifted.
	Pinned     bool
	InManifest bool
	// Detached is set if the record of a vendored patch is in the ledger.
	Detached bool
}

// Known returns one patch for each selected release that has any, by purl.
func (s *State) Known() (known []Known) {
	packages := map[driver.Key]ecosystems.Package{}
	for _, eco := range s.observed {
		for _, e := range index.Filter(eco.AllEntries(), IsPin) {
			packages[eco.Key(e.Package)] = e.Package
		}
	}
	for key, purls := range s.purls {
		inLedgers := []string{purls.Vendored, purls.Hosted, purls.Native}
		packages[key] = PackageOf(cmp.Or(slices.Concat(inLedgers, purls.Manifest)...))
	}
	for _, pkg := range packages {
		if s.Selected(pkg.Type) {
			known = append(known, s.Lookup(pkg))
		}
	}
	slices.SortFunc(known, func(a, b Known) int { return strings.Compare(a.PURL, b.PURL) })
	return known
}

// Lookup returns a release's patch. Its UUID is empty if there is none.
func (s *State) Lookup(pkg ecosystems.Package) Known {
	purls, pins, entry := s.PURLs(pkg), s.Pins(pkg), s.LedgerEntry(pkg)
	k := Known{Package: pkg, Mode: driver.Agent, Pinned: len(pins) > 0, InManifest: len(purls.Manifest) > 0}
	named := func(mode driver.Mode, purl, uuid string) {
		k.Mode = mode
		k.PURL = cmp.Or(purl, pkg.String())
		k.UUID = uuid
	}
	// The locks have the first word, then the ledgers, then the manifest.
	switch {
	case k.Pinned && pins[0].Origin == ecosystems.Hosted:
		named(driver.Hosted, purls.Hosted, pins[0].UUID)
	case k.Pinned:
		named(driver.Vendored, purls.Vendored, pins[0].UUID)
	case purls.Native != "":
		named(driver.Native, purls.Native, s.NativeRecord(pkg).UUID)
		k.Pinned = !s.NativeRecord(pkg).Lifted
	case entry != nil:
		named(driver.Vendored, purls.Vendored, entry.UUID)
	case purls.Hosted != "":
		named(driver.Hosted, purls.Hosted, s.Hosted.Records[purls.Hosted].UUID)
	case k.InManifest:
		k.Patch = s.best(s.SavedFor(pkg))
		return k
	default:
		named(driver.Agent, "", "")
	}
	k.Detached = k.Mode == driver.Vendored && entry != nil && entry.Detached
	for _, p := range s.RecordsFor(pkg) {
		if strings.EqualFold(p.UUID, k.UUID) {
			k.Patch = p
		}
	}
	return k
}

// Match returns the known patches that id names.
func (s *State) Match(id string) []Known {
	return index.Filter(s.Known(), func(k Known) bool {
		patches := append(s.RecordsFor(k.Package), k.Patch)
		return slices.ContainsFunc(patches, func(p patch.Patch) bool { return s.Identifies(id, p) })
	})
}

// Identifies reports whether id names a patch: by its uuid, by a purl with a
// version, or by the package's name with or without a version.
func (s *State) Identifies(id string, p patch.Patch) bool {
	if patch.IsUUID(id) || id == p.UUID {
		return strings.EqualFold(id, p.UUID) || p.Includes(strings.ToLower(id))
	}
	have := s.KeyOf(p.PURL)
	if strings.HasPrefix(id, "pkg:") {
		want, err := ecosystems.ParsePURL(id)
		return err == nil && s.Key(want) == have && (Variant(id) == "" || Variant(id) == Variant(p.PURL))
	}
	return s.Names(id, PackageOf(p.PURL))
}

// Names reports whether a name, name@version, name==version or purl fits a release.
func (p *Project) Names(spec string, pkg ecosystems.Package) bool {
	if !strings.HasPrefix(spec, "pkg:") {
		spec = "pkg:" + pkg.Type + "/" + strings.Replace(spec, "==", "@", 1)
	}
	want, err := ecosystems.ParsePURL(spec)
	if want.Version == "" {
		return err == nil && p.Key(want).AnyVersion() == p.Key(pkg).AnyVersion()
	}
	return p.Same(want, pkg)
}

// Complete fetches the records of patches that are known by uuid alone. It
// returns the errors by purl.
func (s *State) Complete(ctx context.Context, known []Known) map[string]error {
	var lacking []*Known
	for i, k := range known {
		if k.Files == nil && s.Supports(k.Package.Type) {
			lacking = append(lacking, &known[i])
		}
	}
	errs := make([]error, len(lacking))
	Each(len(lacking), func(i int) { errs[i] = s.Fetch(ctx, &lacking[i].Patch) })
	failed := map[string]error{}
	for i, err := range errs {
		if err != nil {
			failed[lacking[i].PURL] = err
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
	if s.KeyOf(full.PURL) != s.KeyOf(p.PURL) {
		return diag.New(codes.RecordFetchFailed, "patch %s is for %s, not %s", p.UUID, full.PURL, p.PURL).
			Fix("scan again")
	}
	*p = *full
	return nil
}

// Each calls f for 0 to n-1, as many at once as the API client sends requests.
func Each(n int, f func(i int)) { parallel.Each(n, 16, f) }
