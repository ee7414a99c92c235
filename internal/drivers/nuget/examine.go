package nuget

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/graph"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
)

// examine knows what Read does not: the settings outside the project, and what the project files ask for.
func examine(p ecosystems.Project, claims []driver.Claim) (doubts []driver.Doubt, _ error) {
	if p.Global {
		return nil, nil
	}
	b, err := load(p.Disk)
	if b == nil || err != nil {
		return nil, err
	}
	x, pins := b.inspector(outsideOf(p)), b.pins()
	for _, claim := range claims {
		if claim.Mode == driver.Agent {
			continue
		}
		if kind, problem := x.doubt(claim.Package, pinsOf(pins, claim.Package)); problem != nil {
			doubts = append(doubts, driver.Doubt{Package: claim.Package, Kind: kind, Problem: problem})
		}
	}
	return doubts, nil
}

func (x inspector) doubt(pkg ecosystems.Package, pins []nugetconfig.Pin) (driver.DoubtKind, *ecosystems.Problem) {
	if problem := x.conflict(pkg); problem != nil && (len(pins) > 0 || x.uses(pkg)) {
		return driver.HoldsBack, problem
	}
	if problem := x.failedRestore(pkg.Name); problem != nil {
		return driver.Unreadable, problem
	}
	switch {
	case len(pins) == 0:
		return 0, nil
	case x.uses(pkg):
		return driver.Ignored, x.bypass(pins[0])
	case len(x.unreadable)+len(x.unrestored()) > 0:
		return 0, nil // the survey names what is not known
	}
	for _, p := range x.projects {
		// A package that could not be had may be the one that needs the release.
		for _, id := range slices.Sorted(maps.Keys(cmp.Or(p.graph(), &graph.Graph{}).Needs)) {
			if p.failedOn(id) {
				return driver.Unreadable, x.failedRestore(id)
			}
		}
		hasFeed := func(feed string) bool { return strings.Contains(strings.ToLower(feed), pins[0].UUID) }
		switch {
		case p.assets == nil:
		case p.assets.Has(pkg):
			return 0, nil // the present install still loads it
		case p.lock == nil && !slices.ContainsFunc(p.assets.Feeds, hasFeed) && x.tree.IsRestoredAtRoot(p.path):
			// As after a pull, which may have brought a use of the release along with the pin.
			return driver.Unreadable, diag.New(codes.PackagesUnlisted,
				"%s has not been restored since %s was pinned", p.path, pkg).Fix(runRestore)
		}
	}
	return driver.Leftover, diag.New(codes.PinLeftover, "no project resolves %s any more", pkg)
}

// uses reports whether some project gets a release.
func (b *build) uses(pkg ecosystems.Package) bool {
	for _, list := range b.lists {
		if list.Has(pkg) {
			return true
		}
	}
	return slices.ContainsFunc(b.projects, func(p *project) bool { return p.uses(pkg) })
}

// failedRestore returns a problem if a graph lacks a package that it needs. NuGet takes such a lockfile for up to date,
// and fails on it even when the package can be had again.
func (b *build) failedRestore(id string) *ecosystems.Problem {
	for _, p := range b.projects {
		if p.failedOn(id) {
			return diag.New(codes.PackagesUnlisted, "a failed restore has left %s without %s", p.graph().Path, id).
				Fix("run `dotnet restore --force-evaluate`")
		}
	}
	return nil
}
