package reconcile

import (
	"context"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// This file is what making and serving patches needs of a planner.

// OriginalEntries returns the lock entries of releases that the project has, as
// they were before any pin. Working that out takes a state observed through a
// transaction, in which nothing stays staged. Any other shows the pins.
func OriginalEntries(s *survey.State, packages []ecosystems.Package) (map[driver.Key][]ecosystems.Entry, error) {
	tx, inTransaction := s.FS.(*txn.Tx)
	jobs := make([]*job, len(packages))
	for i, pkg := range packages {
		jobs[i] = newJob(s, Goal{Patch: patch.Patch{PURL: pkg.String()}})
		jobs[i].Was.Pinned = jobs[i].Was.Pinned && inTransaction
	}
	return (&planner{State: s, tx: tx}).entriesAsUnpinned(jobs)
}

// PatchedFiles returns the files that vendoring would pack if no service had
// them. The state must have been observed through a transaction.
func PatchedFiles(ctx context.Context, s *survey.State, p patch.Patch) (ecosystems.Tree, error) {
	return (&planner{State: s, tx: s.FS.(*txn.Tx)}).patchedFiles(ctx, newJob(s, Goal{Patch: p}))
}

// Contents returns every patched file of a patch by hash, and those originals
// that the project or the patch's Blobs have.
func Contents(ctx context.Context, s *survey.State, p patch.Patch) (map[string][]byte, error) {
	c := (&planner{State: s}).contents(ctx, newJob(s, Goal{Patch: p}))
	for _, f := range p.List() {
		current := ""
		old, err := c.local(f.Before)
		if err == nil {
			current = f.Before
		}
		data, _, err := c.patched(f, current, func() ([]byte, error) { return old, nil })
		if err != nil {
			return nil, diag.New(codes.MissingBlob, "the patch for %s is incomplete: %w", c.job.pkg, err)
		}
		if !f.Deleted {
			c.found[f.After] = data
		}
	}
	return c.found, nil
}
