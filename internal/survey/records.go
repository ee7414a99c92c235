package survey

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
)

// PURLs are how the stored files spell one release.
type PURLs struct {
	// Manifest has one for each release variant.
	Manifest         []string
	Vendored, Hosted string
	// HostedVariants has Hosted, and those pinned beside it for other platforms.
	HostedVariants []string
	Native         string
}

func (s *State) readRecords() (err error) {
	const foreignJournal = patch.VendorRoot + "/.commit-journal.json"
	if _, err := s.FS.Lstat(foreignJournal); err == nil {
		return diag.New(codes.RecoveryPending, "%s is an unfinished change of the reference client", foreignJournal).
			Fix("run that client's `vendor` once more, " +
				"or restore the lockfile and .socket from version control and delete the file")
	}
	s.Manifest, err = manifest.Read(s.FS, s.ManifestPath)
	if err != nil {
		return orConflict(err, s.ManifestPath, codes.ManifestInvalid)
	}
	s.Vendored, err = ledger.ReadVendored(s.FS)
	if err != nil {
		return orConflict(err, ledger.VendoredPath, codes.VendorStateUnreadable)
	}
	s.Hosted, err = ledger.ReadHosted(s.FS)
	if err != nil {
		// Its usual code would have a hosted scan set the file aside.
		return orConflict(err, ledger.HostedPath, codes.MergeConflict)
	}
	if err := s.readNative(); err != nil {
		return err
	}
	s.purls = map[driver.Key]PURLs{}
	note := func(purl string, set func(*PURLs)) {
		key := s.KeyOf(purl)
		purls := s.purls[key]
		set(&purls)
		s.purls[key] = purls
	}
	for _, purl := range slices.Sorted(maps.Keys(s.Manifest.Patches)) {
		note(purl, func(p *PURLs) { p.Manifest = append(p.Manifest, purl) })
	}
	if s.Env.Global { // pins belong to the project
		return nil
	}
	for purl := range s.Vendored.Entries {
		note(purl, func(p *PURLs) { p.Vendored = purl })
	}
	for _, purl := range slices.Sorted(maps.Keys(s.Hosted.Records)) {
		note(purl, func(p *PURLs) {
			p.Hosted = purl
			p.HostedVariants = append(p.HostedVariants, purl)
		})
	}
	for purl := range s.Native.Records {
		note(purl, func(p *PURLs) { p.Native = purl })
	}
	return nil
}

// orConflict returns err, unless the file that gave it has conflict markers.
func orConflict(err error, name, code string) error {
	if errors.As(err, new(*conflict.Error)) {
		return diag.New(code, "%s has a merge conflict", name).Fix("run `socket-patch fix`")
	}
	return err
}

// PURLs returns how the stored files spell a release.
func (s *State) PURLs(pkg ecosystems.Package) PURLs { return s.purls[s.Key(pkg)] }

// LedgerEntry returns a release's entry in the vendored ledger, or nil.
func (s *State) LedgerEntry(pkg ecosystems.Package) *ledger.Entry {
	return s.Vendored.Entries[s.PURLs(pkg).Vendored]
}

// InLedger reports whether the ledger has the way back from a vendored patch.
func (s *State) InLedger(k Known) bool {
	entry := s.LedgerEntry(k.Package)
	return entry != nil && entry.UUID == k.UUID
}

// InOtherLedger reports whether a patch's release is also on record in another
// mode, whose settings a merge may have brought in.
func (s *State) InOtherLedger(k Known) bool {
	purls := s.PURLs(k.Package)
	return purls.Vendored != "" && k.Mode != driver.Vendored ||
		purls.Hosted != "" && k.Mode != driver.Hosted ||
		purls.Native != "" && k.Mode != driver.Native
}

// SavedFor returns the manifest's patches for a release, one for each variant.
func (s *State) SavedFor(pkg ecosystems.Package) (patches []patch.Patch) {
	for _, purl := range s.PURLs(pkg).Manifest {
		patches = append(patches, patch.Patch{PURL: purl, Record: s.Manifest.Patches[purl]})
	}
	return patches
}

// RecordsFor returns a release's records from the manifest and the ledgers.
func (s *State) RecordsFor(pkg ecosystems.Package) []patch.Patch {
	patches := s.SavedFor(pkg)
	purls := s.PURLs(pkg)
	for _, purl := range purls.HostedVariants {
		patches = append(patches, patch.Patch{PURL: purl, Record: s.Hosted.Records[purl]})
	}
	if purls.Native != "" {
		patches = append(patches, patch.Patch{PURL: purls.Native, Record: s.NativeRecord(pkg).Record})
	}
	if entry := s.LedgerEntry(pkg); entry != nil && entry.Record != nil {
		patches = append(patches, patch.Patch{PURL: purls.Vendored, Record: *entry.Record})
	}
	return patches
}

// Recall fills in the record of a patch if the project has it, which saves
// asking the service.
func (s *State) Recall(p patch.Patch) patch.Patch {
	for _, have := range s.RecordsFor(PackageOf(p.PURL)) {
		if p.Files == nil && have.UUID == p.UUID {
			return have
		}
	}
	return p
}

// Saved returns the manifest's patch for each selected release, by purl.
func (s *State) Saved() []patch.Patch {
	var all []patch.Patch
	for purl, record := range s.Manifest.Patches {
		if s.Selected(PackageOf(purl).Type) {
			all = append(all, patch.Patch{PURL: purl, Record: record})
		}
	}
	return s.Fit(all)
}

// Fit keeps one patch for each release: of its variants, the best one that
// fits what is installed. The result is sorted by purl.
func (s *State) Fit(patches []patch.Patch) (chosen []patch.Patch) {
	for _, variants := range index.By(patches, func(p patch.Patch) driver.Key { return s.KeyOf(p.PURL) }) {
		chosen = append(chosen, s.best(variants))
	}
	slices.SortFunc(chosen, func(a, b patch.Patch) int { return strings.Compare(a.PURL, b.PURL) })
	return chosen
}

func (s *State) best(variants []patch.Patch) patch.Patch {
	if len(variants) == 1 {
		return variants[0]
	}
	if i := slices.IndexFunc(variants, s.leadsBuilds); i >= 0 {
		return variants[i]
	}
	suits := map[string]driver.Suitability{}
	for _, v := range variants {
		suits[v.PURL] = s.Suits(v)
	}
	slices.SortFunc(variants, func(a, b patch.Patch) int {
		return cmp.Or(cmp.Compare(suits[b.PURL], suits[a.PURL]),
			patch.Compare(a.Record, b.Record), strings.Compare(a.PURL, b.PURL))
	})
	return variants[max(0, slices.IndexFunc(variants, s.Fits))]
}

// Fits reports whether some installed copy is of the variant that a patch is
// for. It goes by the first file that the patch replaces.
func (s *State) Fits(p patch.Patch) bool {
	return slices.ContainsFunc(s.Copies(PackageOf(p.PURL)), func(c ecosystems.Copy) bool {
		for _, f := range p.List() {
			if f.Before != "" {
				hash, _ := s.HashIn(c, f.Name) // what cannot be read does not fit
				return hash == f.Before || hash == f.After
			}
		}
		return true
	})
}
