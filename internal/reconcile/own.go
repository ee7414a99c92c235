package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

// This file is what making and serving patches needs to know of a project.

// Ecosystem returns the ecosystem of a package that the project Has.
func (s *State) Ecosystem(pkg ecosystems.Package) ecosystems.Ecosystem {
	return s.sites[pkg.Type].Ecosystem
}

// Copies returns a package's installed copies.
func (s *State) Copies(pkg ecosystems.Package) []ecosystems.Copy { return s.copies(pkg) }

// SelfPatched reports whether the package manager patches a package itself.
func (s *State) SelfPatched(pkg ecosystems.Package) bool {
	return slices.ContainsFunc(s.entries(pkg), func(e ecosystems.Entry) bool { return e.SelfPatched })
}

// Unpinned returns the lock entries of packages that the project Has, as they
// were before any pin. Working that out takes a state observed through a
// transaction, in which nothing stays staged. Any other shows the pins.
func (s *State) Unpinned(packages []ecosystems.Package) (map[ecosystems.Package][]ecosystems.Entry, error) {
	entries := map[ecosystems.Package][]ecosystems.Entry{}
	var pinned []*job
	for _, pkg := range packages {
		if entries[pkg] = s.entries(pkg); len(s.pins(pkg)) > 0 {
			pinned = append(pinned, &job{Outcome: &Outcome{}, pkg: pkg, site: s.sites[pkg.Type]})
		}
	}
	tx, ok := s.fsys.(*txn.Tx)
	if !ok {
		return entries, nil
	}
	p := &planner{State: s, tx: tx}
	err := tx.Savepoint(func() error {
		for site, jobs := range bySite(pinned) {
			if err := p.unpin(p.draft(site, p.openLedger()), site, jobs); err != nil {
				return err
			}
			locks, err := site.readLocks(tx)
			if err != nil {
				return err
			}
			maps.Copy(entries, byPackage(entriesOf(locks)))
		}
		return errDiscard
	})
	if errors.Is(err, errDiscard) {
		err = nil
	}
	return entries, err
}

// Stored returns the artifact of a vendored patch, once it is proven intact.
func (s *State) Stored(k Known) (ecosystems.Artifact, error) {
	return s.storedArtifact(k.Package, k.Record)
}

// Rebuild returns the files that vendoring would pack if no service had them.
// The state must have been observed through a transaction.
func (s *State) Rebuild(ctx context.Context, k Known) (ecosystems.Tree, error) {
	return (&planner{State: s, tx: s.fsys.(*txn.Tx)}).build(ctx, s.jobFor(k))
}

// Contents returns every patched file of a patch by hash, and those originals
// that the project or the patch's Blobs have.
func (s *State) Contents(ctx context.Context, k Known) (map[string][]byte, error) {
	c := (&planner{State: s}).contents(ctx, s.jobFor(k))
	for _, f := range k.List() {
		current := ""
		old, err := c.local(f.Before)
		if err == nil {
			current = patch.Hash(old)
		}
		data, _, err := c.patched(f, current, func() ([]byte, error) { return old, nil })
		if err != nil {
			return nil, diag.New(codes.MissingBlob, "the patch for %s is incomplete: %w", k.Package, err)
		}
		c.found[f.After] = data
	}
	return c.found, nil
}

func (s *State) jobFor(k Known) *job {
	return &job{Outcome: &Outcome{Goal: Goal{Patch: k.Patch}, Was: k}, pkg: k.Package, site: s.sites[k.Package.Type]}
}
