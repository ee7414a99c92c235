package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// search asks about every package of the project, reports what there is, and
// returns the best patch that this user may have for each release variant.
func (a *app) choosePatches(ctx context.Context, s *survey.State, r *report.Scan) ([]patch.Patch, error) {
	_, done := a.printer.Progress("Asking for patches", -1)
	defer done()
	packages, err := s.InUse()
	if err != nil {
		return nil, err
	}
	purls := make([]string, len(packages))
	for i, pkg := range packages {
		if purls[i] = pkg.String(); !s.Installed(pkg) {
			r.LockfileOnly++
		}
	}
	r.Scanned = len(packages)
	found, paid, err := a.api.Batch(ctx, purls)
	if err != nil {
		return nil, err
	}
	r.PaidAccess = paid
	group, groupCtx := errgroup.WithContext(ctx)
	for purl, briefs := range found {
		group.Go(func() error { return a.rank(groupCtx, purl, briefs) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	var chosen []patch.Patch
	for i, pkg := range packages {
		briefs := found[purls[i]]
		if len(briefs) == 0 {
			continue
		}
		r.AddPackage(report.ScanPackage{PURL: purls[i], Patches: briefs, NotInstalled: !s.Installed(pkg)})
		best := bestOf(briefs, pkg, paid)
		have := s.Lookup(pkg).UUID
		if have != "" && len(best) > 0 && !slices.ContainsFunc(best, func(p patch.Patch) bool { return p.UUID == have }) {
			r.Updates = append(r.Updates, report.Update{PURL: purls[i], OldUUID: have, NewUUID: best[0].UUID})
		}
		chosen = append(chosen, best...)
	}
	return chosen, nil
}

// rank sorts a package's patches, the best first. A batch has no dates, so a
// tie takes another request.
func (a *app) rank(ctx context.Context, purl string, briefs []api.Brief) error {
	severity := func(b api.Brief) int { return patch.SeverityRank(*cmp.Or(b.Severity, new(""))) }
	worth := func(x, y api.Brief) int { return cmp.Or(severity(y)-severity(x), len(y.GHSAIDs)-len(x.GHSAIDs)) }
	slices.SortFunc(briefs, worth)
	if len(slices.CompactFunc(slices.Clone(briefs), func(x, y api.Brief) bool { return worth(x, y) == 0 })) == len(briefs) {
		return nil
	}
	summaries, _, err := a.api.Search(ctx, api.ByPackage, purl)
	records := map[string]patch.Record{}
	for _, p := range summaries {
		records[p.UUID] = p.Record
	}
	slices.SortFunc(briefs, func(x, y api.Brief) int {
		return cmp.Or(worth(x, y), patch.Compare(records[x.UUID], records[y.UUID]), strings.Compare(x.UUID, y.UUID))
	})
	return err
}

// pickEach lets the user put another free patch in place of each chosen one.
func (a *app) pickEach(ctx context.Context, found []report.ScanPackage, chosen []patch.Patch) bool {
	rivals := map[string][]api.Brief{}
	for _, pkg := range found {
		for _, b := range pkg.Patches {
			if b.Tier != patch.Paid {
				rivals[b.PURL] = append(rivals[b.PURL], b)
			}
		}
	}
	for i, p := range chosen {
		n, ok := a.pick(ctx, rivals[p.PURL])
		if !ok {
			return false
		}
		chosen[i].UUID = rivals[p.PURL][n].UUID
	}
	return true
}

func bestOf(ranked []api.Brief, pkg ecosystems.Package, paid bool) (best []patch.Patch) {
	for _, b := range ranked {
		taken := slices.ContainsFunc(best, func(p patch.Patch) bool { return p.PURL == b.PURL })
		if (paid || b.Tier != patch.Paid) && !taken && survey.PackageOf(b.PURL) == pkg {
			best = append(best, patch.Patch{PURL: b.PURL, Record: patch.Record{UUID: b.UUID}})
		}
	}
	return best
}
