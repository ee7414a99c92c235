package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// offers are the patches that the service lists for a project's releases.
type offers struct {
	// briefs has every patch of each release, whoever may have it.
	briefs map[driver.Key][]api.Brief
	// paid reports whether this user may have paid patches.
	paid bool
}

// spellings returns the purls under which the service may know a release.
func (r *run) spellings(pkg ecosystems.Package) []string {
	purls := []string{pkg.String()}
	if d := r.drivers.Of(pkg.Type); d != nil && d.Spellings != nil && pkg.Version != "" {
		for _, other := range d.Spellings(pkg) {
			if !slices.Contains(purls, other.String()) {
				purls = append(purls, other.String())
			}
		}
	}
	return purls
}

// askAbout asks for each spelling of each release.
func (r *run) askAbout(ctx context.Context, s *survey.State, packages []ecosystems.Package) (offers, error) {
	var purls []string
	for _, pkg := range packages {
		purls = append(purls, r.spellings(pkg)...)
	}
	found, paid, err := r.api.Batch(ctx, purls)
	o := offers{briefs: map[driver.Key][]api.Brief{}, paid: paid}
	for _, purl := range slices.Sorted(maps.Keys(found)) {
		key := s.KeyOf(purl)
		for _, b := range found[purl] {
			same := func(other api.Brief) bool { return other.UUID == b.UUID && other.PURL == b.PURL }
			if !slices.ContainsFunc(o.briefs[key], same) {
				o.briefs[key] = append(o.briefs[key], b)
			}
		}
	}
	return o, err
}

// searchRelease lists a release's patches, under each of its spellings.
func (r *run) searchRelease(ctx context.Context, pkg ecosystems.Package) (found []patch.Patch, paid bool, err error) {
	for _, purl := range r.spellings(pkg) {
		patches, access, err := r.api.Search(ctx, api.ByPackage, purl)
		if err != nil {
			return nil, false, err
		}
		paid = paid || access
		for _, p := range patches {
			same := func(other patch.Patch) bool { return other.UUID == p.UUID && other.PURL == p.PURL }
			if !slices.ContainsFunc(found, same) {
				found = append(found, p)
			}
		}
	}
	return found, paid, nil
}

// discover asks about every package of the project, reports what there is, and
// returns the best patch that this user may have for each release variant.
func (a *app) discover(ctx context.Context, s *survey.State, r *report.Scan) (offers, []patch.Patch, error) {
	_, done := a.printer.Progress("Asking for patches", -1)
	defer done()
	packages, err := s.InUse()
	if err != nil {
		return offers{}, nil, err
	}
	r.Scanned = len(packages)
	r.LockfileOnly = len(packages) - len(index.Filter(packages, s.Installed))
	o, err := a.askAbout(ctx, s, packages)
	if err != nil {
		return o, nil, err
	}
	r.PaidAccess = o.paid
	group, groupCtx := errgroup.WithContext(ctx)
	for _, pkg := range packages {
		if briefs := o.briefs[s.Key(pkg)]; len(briefs) > 1 {
			group.Go(func() error { return a.rank(groupCtx, pkg, briefs) })
		}
	}
	if err := group.Wait(); err != nil {
		return o, nil, err
	}
	var chosen []patch.Patch
	for _, pkg := range packages {
		briefs := o.briefs[s.Key(pkg)]
		if len(briefs) == 0 {
			continue
		}
		r.AddPackage(report.ScanPackage{PURL: pkg.String(), Patches: briefs, NotInstalled: !s.Installed(pkg)})
		best := o.best(s, pkg)
		have := s.Lookup(pkg).UUID
		isHad := func(p patch.Patch) bool { return s.Lookup(pkg).Includes(p.UUID) }
		if have != "" && len(best) > 0 && !slices.ContainsFunc(best, isHad) && !o.wouldLose(s, best[0]) {
			r.Updates = append(r.Updates, report.Update{PURL: pkg.String(), OldUUID: have, NewUUID: best[0].UUID})
		}
		chosen = append(chosen, best...)
	}
	return o, chosen, nil
}

// rank sorts a package's patches, the best first. A batch has no dates, so a
// tie takes another request.
func (r *run) rank(ctx context.Context, pkg ecosystems.Package, briefs []api.Brief) error {
	severity := func(b api.Brief) int { return patch.SeverityRank(*cmp.Or(b.Severity, new(""))) }
	worth := func(x, y api.Brief) int { return cmp.Or(severity(y)-severity(x), len(y.GHSAIDs)-len(x.GHSAIDs)) }
	slices.SortFunc(briefs, worth)
	untied := slices.CompactFunc(slices.Clone(briefs), func(x, y api.Brief) bool { return worth(x, y) == 0 })
	if len(untied) == len(briefs) {
		return nil
	}
	summaries, _, err := r.searchRelease(ctx, pkg)
	records := map[string]patch.Record{}
	for _, p := range summaries {
		records[p.UUID] = p.Record
	}
	slices.SortFunc(briefs, func(x, y api.Brief) int {
		return cmp.Or(worth(x, y), patch.Compare(records[x.UUID], records[y.UUID]), strings.Compare(x.UUID, y.UUID))
	})
	return err
}

// best returns, of a release's ranked patches, the first for each variant.
func (o offers) best(s *survey.State, pkg ecosystems.Package) (best []patch.Patch) {
	for _, b := range o.briefs[s.Key(pkg)] {
		taken := slices.ContainsFunc(best, func(p patch.Patch) bool { return sameVariant(s, p.PURL, b.PURL) })
		if (o.paid || b.Tier != patch.Paid) && !taken && s.KeyOf(b.PURL) == s.Key(pkg) {
			best = append(best, patch.Patch{PURL: b.PURL, Record: patch.Record{UUID: b.UUID}})
		}
	}
	return best
}

func sameVariant(s *survey.State, a, b string) bool {
	return s.KeyOf(a) == s.KeyOf(b) && survey.Variant(a) == survey.Variant(b)
}

// pickEach lets the user put another free patch in place of each chosen one.
func (a *app) pickEach(ctx context.Context, s *survey.State, o offers, chosen []patch.Patch) bool {
	for i, p := range chosen {
		rivals := index.Filter(o.briefs[s.KeyOf(p.PURL)], func(b api.Brief) bool {
			return b.Tier != patch.Paid && sameVariant(s, b.PURL, p.PURL)
		})
		n, ok := a.pick(ctx, rivals)
		if !ok {
			return false
		}
		chosen[i] = patch.Patch{PURL: rivals[n].PURL, Record: patch.Record{UUID: rivals[n].UUID}}
	}
	return true
}
