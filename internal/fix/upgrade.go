package fix

import (
	"context"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// followUpgrade returns the goals for a release that is gone: its patch moves
// to each version that needs it, and is then dropped.
func (f *Fixer) followUpgrade(ctx context.Context, v verdict.Verdict) []reconcile.Goal {
	if v.Result == verdict.Unknown && len(v.Heirs) == 0 {
		return nil // something could not be read
	}
	if v.IsUsersWork() && len(f.state.OtherVersions(v.Package)) == 0 {
		// The package may come back, and nobody else has this patch. Only its wiring goes.
		undo := reconcile.DropGoals(f.state, v.Known)[0]
		undo.Record = 0
		return []reconcile.Goal{undo}
	}
	var heirs []reconcile.Goal
	for _, release := range v.Heirs {
		p, needed, err := f.patchFor(ctx, v, release)
		if err != nil {
			f.Failures = append(f.Failures, Failure{PURL: v.PURL, Err: err})
			return nil
		}
		if needed {
			heirs = append(heirs, f.inherit(v, p))
		}
	}
	drops := reconcile.DropGoals(f.state, v.Known)
	for _, heir := range heirs {
		f.Carried[heir.Patch.PURL] = v.Package
		for i := range drops {
			drops[i].After = append(drops[i].After, heir.Patch.PURL)
		}
	}
	return append(drops, heirs...)
}

// patchFor returns the patch that takes the place of an old one in a new release.
func (f *Fixer) patchFor(
	ctx context.Context, old verdict.Verdict, release ecosystems.Package,
) (p patch.Patch, needed bool, err error) {
	for purl := range f.Carried {
		if f.state.KeyOf(purl) == f.state.Key(release) {
			return p, false, diag.New(codes.PatchLeftBehind, "%s inherits another patch first", release).
				Fix("run `socket-patch fix` once more")
		}
	}
	if !old.IsUsersWork() {
		flawed, err := f.hasFlawedBytes(ctx, old, release)
		if err != nil || !flawed {
			return p, false, err
		}
		if offered, ok := f.fullOffer(ctx, old, release); ok {
			return offered, true, nil
		}
	}
	p, err = f.Author.Carry(ctx, old.Known, release)
	return p, len(p.Files) > 0, err
}

// hasFlawedBytes looks into the published release if none is installed whole.
// Of one that is, the verdict has said so.
func (f *Fixer) hasFlawedBytes(ctx context.Context, old verdict.Verdict, release ecosystems.Package) (bool, error) {
	if f.state.Installed(release) && f.state.Drivers.Of(release.Type).Loose == nil {
		return true, nil
	}
	files, err := f.state.Published(ctx, f.state.Entries(release)[0])
	if err != nil {
		return false, diag.New(codes.PatchLeftBehind,
			"%s is not installed, and cannot be fetched to see if it needs the patch: %s", release, diag.Cause(err)).
			Fix("install, and run this again")
	}
	return slices.ContainsFunc(old.List(), func(mended patch.File) bool {
		file, ok := files[mended.Name]
		return ok && patch.Hash(file.Data) == mended.Before
	}), nil
}

// fullOffer returns the service's patch for a release if that fixes every
// advisory of the old one. A service that cannot be reached has none: the old
// patch is carried over instead, which leaves nothing open.
func (f *Fixer) fullOffer(ctx context.Context, old verdict.Verdict, release ecosystems.Package) (patch.Patch, bool) {
	offered, ok, err := f.Offer(ctx, release)
	if err != nil || !ok || f.state.Lookup(release).UUID != "" {
		return offered, false
	}
	for id := range old.Vulnerabilities {
		if _, fixed := offered.Vulnerabilities[id]; !fixed {
			return offered, false
		}
	}
	return offered, true
}

// inherit puts a new release's patch in the mode of the old one.
func (f *Fixer) inherit(old verdict.Verdict, p patch.Patch) reconcile.Goal {
	mode := old.Mode
	if its := f.state.Lookup(survey.PackageOf(p.PURL)); its.UUID != "" {
		mode = its.Mode
	}
	own := p.Tier == patch.Local
	if mode == driver.Hosted && own { // no server has it
		mode = driver.Vendored
	}
	goal := reconcile.AdoptGoals(f.state, []patch.Patch{p}, mode, old.Detached && !own)[0]
	if mode != driver.Agent {
		goal.Files = reconcile.CaughtUp
	}
	return goal
}
