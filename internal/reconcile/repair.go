package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
	"github.com/socketpatch/socket-patch/txn"
)

// RepairGoals vendors again each pinned package whose artifact is damaged or
// whose ledger entry is lost. It also returns the verdict on every vendored
// package. Which patch a lock pins is never changed.
func RepairGoals(s *survey.State) (goals []Goal, found []verdict.Verdict) {
	found = verdict.Judge(s, index.Filter(s.Known(), func(k survey.Known) bool { return k.Mode == driver.Vendored }))
	for _, v := range found {
		otherPatch := v.Artifact != nil && v.Artifact.Code == codes.VendorUUIDMismatch
		if v.Pinned && !v.Gone && !otherPatch && (v.Artifact != nil || !s.InLedger(v.Known)) {
			goals = append(goals, Goal{Patch: v.Patch, Pin: PinVendored})
		}
	}
	return goals, found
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

// RestockAll stages the missing and corrupt contents of the manifest's patches,
// less those that an artifact or a patch server holds.
func RestockAll(ctx context.Context, s *survey.State, tx *txn.Tx, withDiffs bool, progress func()) ([]Restock, error) {
	purls := slices.Sorted(maps.Keys(s.Manifest.Patches))
	stock := make([]Restock, len(purls))
	survey.Each(len(purls), func(i int) {
		defer progress()
		p := patch.Patch{PURL: purls[i], Record: s.Manifest.Patches[purls[i]]}
		k := s.Lookup(survey.PackageOf(p.PURL))
		if s.Selected(k.Package.Type) && (k.Mode == driver.Agent || k.UUID != p.UUID) {
			stock[i] = restock(ctx, s, p, withDiffs)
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

func restock(ctx context.Context, s *survey.State, p patch.Patch, withDiffs bool) Restock {
	r := Restock{PURL: p.PURL, files: map[string][]byte{}}
	c := (&planner{State: s}).contents(ctx, newJob(s, Goal{Patch: p}))
	deltas := c.diffs()
	if withDiffs && deltas == nil && !c.job.own() && patch.IsUUID(p.UUID) {
		// A service need not have one, and the blobs do as well.
		data, err := s.Service.Diff(ctx, p.UUID)
		if err == nil {
			deltas, err = patch.ReadArchive(data)
		}
		if err == nil {
			r.files[s.Manifest.Beside(manifest.Diffs, p.UUID+".tar.gz")] = data
			r.Diffs = 1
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
			r.Err = diag.New(codes.DownloadFailed, "%s cannot be patched offline: %s", c.job.pkg, diag.Cause(err)).
				Fix("restore it from version control, or try again online")
		}
		if err := fetch(f.Before); err != nil {
			r.Warning = diag.New(codes.DownloadFailed,
				"rolling back %s will need the network: %s", c.job.pkg, diag.Cause(err))
		}
	}
	return r
}
