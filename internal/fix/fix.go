// Package fix chooses the goals that make right what a verdict finds wrong.
//
// It never changes a patch's mode, and it drops a patch only if the release is
// gone and every new version that needs it has got it.
package fix

import (
	"context"
	"errors"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// A Fixer plans the repair of one project.
type Fixer struct {
	Author *author.Author
	// Offer returns the service's best patch for a release, if it has one.
	Offer func(context.Context, ecosystems.Package) (patch.Patch, bool, error)

	// Failures are the patches for which no goal could be chosen.
	Failures []Failure
	// Carried maps the purl of each patch that follows an upgrade to the release that it comes from.
	Carried map[string]ecosystems.Package

	state *survey.State
}

// A Failure is why one patch stays as it is.
type Failure struct {
	PURL string
	Err  error
}

// Options are those to plan the goals with.
func Options() reconcile.Options { return reconcile.Options{SweepOrphans: true, SweepForgotten: true} }

// Goals returns what mends the project. It asks the network only for what the
// project lacks: a record, or the files of a new version.
func (f *Fixer) Goals(ctx context.Context, s *survey.State) (goals []reconcile.Goal, err error) {
	f.state = s
	f.Author.State = s
	f.Failures = nil
	f.Carried = map[string]ecosystems.Package{}

	known, err := f.known()
	if err != nil {
		return nil, err
	}
	var recorded []survey.Known
	restored := map[string]bool{}
	giveUp := func(k survey.Known, err error) {
		f.Failures = append(f.Failures, Failure{PURL: k.PURL, Err: err})
		goals = append(goals, reconcile.Goal{Patch: k.Patch}) // which keeps its artifact from the sweep
	}
	for _, k := range known {
		if problem := s.Ecosystem(k.Package.Type).Unresolved(); problem != nil {
			giveUp(k, problem)
			continue
		}
		if k.Files == nil {
			if err := f.restoreRecord(ctx, &k); err != nil {
				giveUp(k, err)
				continue
			}
			restored[k.UUID] = true
		}
		recorded = append(recorded, k)
	}
	for _, v := range verdict.Judge(s, recorded) {
		if v.Gone {
			goals = append(goals, f.followUpgrade(ctx, v)...)
		} else if goal, needed := f.mend(v, restored[v.UUID]); needed {
			goals = append(goals, goal)
		}
	}
	return goals, context.Cause(ctx)
}

// known returns the project's patches. An artifact that has lost both its pin
// and its ledger entry still shows that its release was vendored.
func (f *Fixer) known() ([]survey.Known, error) {
	s := f.state
	known := index.Filter(s.Known(), func(k survey.Known) bool { return s.Supports(k.Package.Type) })
	orphans, err := s.Orphans(s.Ecosystems())
	for _, o := range orphans {
		k := s.Lookup(survey.PackageOf(o.PURL))
		if k.Mode != driver.Agent || !s.Has(k.Package) || k.UUID != "" && k.UUID != o.UUID {
			continue
		}
		k.Mode = driver.Vendored
		k.UUID = o.UUID
		known = slices.DeleteFunc(known, func(other survey.Known) bool { return s.Same(other.Package, k.Package) })
		known = append(known, k)
	}
	return known, err
}

// restoreRecord finds the record of a patch that is known by its uuid alone.
func (f *Fixer) restoreRecord(ctx context.Context, k *survey.Known) error {
	if k.InManifest && k.Mode == driver.Vendored { // which has the last word
		k.Patch = reconcile.VendorSaved(f.state, *k).Patch
		return nil
	}
	err := f.state.Fetch(ctx, &k.Patch)
	if k.Mode != driver.Vendored || !errors.Is(err, api.ErrNotFound) {
		return err
	}
	// No service has it, so it is the user's own, and the artifact is its only copy.
	recovered, err := f.Author.Recover(ctx, *k)
	if err == nil {
		k.Patch = recovered
	}
	return err
}

// mend returns the goal for a release that the project still uses.
func (f *Fixer) mend(v verdict.Verdict, recordWasLost bool) (goal reconcile.Goal, needed bool) {
	goal.Patch = v.Patch
	mirrored := f.state.Ecosystem(v.Package.Type).Mirror != nil
	if v.Diff != nil {
		goal.Record = reconcile.Save // which writes the diff
	}
	if v.Mode == driver.Agent {
		mirrorMayLag := mirrored && v.Lock != nil && v.PatchedCopies > 0
		if (v.Install != nil || mirrorMayLag) && v.Result == verdict.NotInEffect {
			goal.Files = reconcile.Patched
		}
		return goal, goal.Files != 0 || goal.Record != 0
	}
	if mirrored && (v.Install != nil || v.Lock != nil && v.Pinned) { // pinning rewrites the mirror
		goal.Pin = reconcile.PinIn(v.Mode)
	} else if v.Install != nil {
		goal.Files = reconcile.CaughtUp
	}
	if v.Repin || v.Artifact != nil || recordWasLost || f.ledgersDisagree(v.Known) {
		goal.Pin = reconcile.PinIn(v.Mode)
		goal.Anew = v.Repin
		goal.HeldBack = v.HeldBack
	}
	if recordWasLost && v.Mode == driver.Vendored {
		goal.Record = reconcile.Save
	}
	return goal, goal.Pin != 0 || goal.Files != 0 || goal.Record != 0
}

// ledgersDisagree reports whether a pin lacks its way back, or is also on record
// in the other mode, as after a merge. Pinning it again sets the ledgers right.
func (f *Fixer) ledgersDisagree(k survey.Known) bool {
	return k.Pinned && (f.state.InOtherLedger(k) || k.Mode == driver.Vendored && !f.state.InLedger(k))
}
