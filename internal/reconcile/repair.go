package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/txn"
)

// RepairGoals vendors again each pinned package whose artifact is damaged or
// whose ledger entry is lost. It also returns what it found for every vendored
// package. Which patch a lock pins is never changed.
func (s *State) RepairGoals() (goals []Goal, found []Verdict) {
	found = s.Verify(filter(s.Known(), func(k Known) bool { return k.Mode == Vendored }))
	for _, v := range found {
		otherPatch := v.Artifact != nil && v.Artifact.Code == codes.VendorUUIDMismatch
		if v.Pinned && !otherPatch && (v.Artifact != nil || !s.InLedger(v.Known)) {
			goals = append(goals, Goal{Patch: v.Patch, Pin: PinVendored})
		}
	}
	return goals, found
}

// InLedger reports whether the ledger has the way back from a vendored patch.
func (s *State) InLedger(k Known) bool {
	entry := s.Vendored.Entries[s.keysOf(k.Package).vendored]
	return entry != nil && entry.UUID == k.UUID
}

// RecallOrigins lets Plan build a damaged artifact from the published archive.
// Without the artifact nothing can be installed, and only the ledger knows
// what the lock named before.
func (s *State) RecallOrigins(tx *txn.Tx, goals []Goal) error {
	p := &planner{State: s, tx: tx}
	for _, goal := range goals {
		pkg := PackageOf(goal.Patch.PURL)
		if _, err := s.storedArtifact(pkg, goal.Patch.Record); err != nil && !s.Installed(pkg) {
			p.jobs = append(p.jobs, &job{Outcome: &Outcome{Goal: goal}, pkg: pkg, site: s.sites[pkg.Type]})
		}
	}
	err := tx.Savepoint(func() error {
		for site, jobs := range bySite(p.jobs) {
			if err := p.unpin(p.draft(site, p.openLedger()), site, jobs); err != nil {
				return err
			}
			locks, err := site.readLocks(tx)
			if err != nil {
				return err
			}
			unpinned := byPackage(filter(entriesOf(locks), isRegistry))
			for _, j := range jobs {
				site.entries[j.pkg] = append(site.entries[j.pkg], unpinned[j.pkg]...)
			}
		}
		return errDiscard
	})
	if errors.Is(err, errDiscard) {
		return nil
	}
	return err
}

// A Restock is what was fetched for one record of the manifest.
type Restock struct {
	PURL         string
	Blobs, Diffs int
	// Err means that the patch cannot be applied offline, and Warning that it
	// cannot be rolled back offline.
	Err, Warning error

	files map[string][]byte
}

// Restock stages the missing and corrupt contents of the manifest's patches,
// less those that an artifact or a patch server holds.
func (s *State) Restock(ctx context.Context, tx *txn.Tx, withDiffs bool, progress func()) ([]Restock, error) {
	purls := slices.Sorted(maps.Keys(s.Manifest.Patches))
	stock := make([]Restock, len(purls))
	each(len(purls), func(i int) {
		defer progress()
		p := patch.Patch{PURL: purls[i], Record: s.Manifest.Patches[purls[i]]}
		k := s.Lookup(PackageOf(p.PURL))
		if s.Selected(k.Package.Type) && (k.Mode == Agent || k.UUID != p.UUID) {
			stock[i] = s.restock(ctx, p, withDiffs)
		}
	})
	for _, r := range stock {
		for name, data := range r.files {
			if err := tx.WriteFile(name, data, txn.InPhase(txn.Add)); err != nil {
				return nil, err
			}
		}
	}
	return stock, context.Cause(ctx)
}

func (s *State) restock(ctx context.Context, p patch.Patch, withDiffs bool) Restock {
	r := Restock{PURL: p.PURL, files: map[string][]byte{}}
	c := (&planner{State: s}).contents(ctx, &job{Outcome: &Outcome{Goal: Goal{Patch: p}}})
	deltas := c.diffs()
	if withDiffs && deltas == nil && !c.job.local() && patch.IsUUID(p.UUID) {
		// A service need not have one, and the blobs do as well.
		data, err := s.Service.Diff(ctx, p.UUID)
		if err == nil {
			deltas, err = patch.ReadArchive(data)
		}
		if err == nil {
			r.files[s.Manifest.Beside(manifest.Diffs, p.UUID+".tar.gz")], r.Diffs = data, 1
		}
	}
	fetch := func(hash string) error {
		if _, err := c.local(hash); err == nil || hash == "" {
			return nil
		}
		data, err := c.blob(hash)
		if err == nil {
			r.files[s.Manifest.Beside(manifest.Blobs, hash)] = data
			r.Blobs++
		}
		return err
	}
	for _, f := range p.List() {
		archived := deltas[f.Name] != nil && f.Before != "" || c.packed()[f.Name] != nil
		if err := fetch(f.After); err != nil && !archived {
			r.Err = diag.New(codes.DownloadFailed, "%s cannot be patched offline: %s", PackageOf(p.PURL), cause(err)).Fix("restore it from version control, or try again online")
		}
		if err := fetch(f.Before); err != nil {
			r.Warning = diag.New(codes.DownloadFailed, "rolling back %s will need the network: %s", PackageOf(p.PURL), cause(err))
		}
	}
	return r
}
