package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// This file keeps scan and get from losing protection in silence.

// briefOf returns what is known of a patch: its record, or else its listing.
func (o offers) briefOf(s *survey.State, p patch.Patch) api.Brief {
	p = s.Recall(p)
	listed := o.briefs[s.KeyOf(p.PURL)]
	i := slices.IndexFunc(listed, func(b api.Brief) bool { return b.UUID == p.UUID })
	if p.Vulnerabilities == nil && i >= 0 {
		return listed[i]
	}
	return api.BriefOf(p)
}

// unfixed returns the advisories that one patch fixes and another does not.
func unfixed(of, by api.Brief) []string {
	fixed := slices.Concat(by.GHSAIDs, by.CVEIDs)
	isOpen := func(id string) bool { return !slices.Contains(fixed, id) }
	return index.Filter(slices.Concat(of.GHSAIDs, of.CVEIDs), isOpen)
}

// paidPatch returns the project's paid patch for a release, if it has one. A
// pin whose record is lost counts, unless the service lists it as free.
func (o offers) paidPatch(s *survey.State, pkg ecosystems.Package) (patch.Patch, bool) {
	have := s.Lookup(pkg).Patch
	if first := have.Layers()[0]; first.Source() == patch.FromService {
		have.Record = first // of a stack
	}
	tier := o.briefOf(s, have).Tier
	return have, have.UUID != "" && (tier == patch.Paid || tier == "" && have.Files == nil)
}

// wouldLose reports whether taking a patch would trade a paid one for a free
// one that does not fix more, only because this run has no access to paid ones.
func (o offers) wouldLose(s *survey.State, p patch.Patch) bool {
	have, isPaid := o.paidPatch(s, survey.PackageOf(p.PURL))
	if o.paid || !isPaid || have.UUID == p.UUID {
		return false
	}
	old := o.briefOf(s, have)
	offered := o.briefOf(s, p)
	return have.Files == nil || len(unfixed(old, offered)) > 0 || len(unfixed(offered, old)) == 0
}

// keepPaid puts the project's paid patches in place of the chosen ones that
// would lose by comparison. One that is hosted already is left out, as its pin
// cannot be asked for again.
func (o offers) keepPaid(
	s *survey.State, chosen []patch.Patch, mode driver.Mode,
) (kept []patch.Patch, warnings []*diag.Error) {
	spared := map[driver.Key]bool{}
	for _, p := range chosen {
		have := s.Lookup(survey.PackageOf(p.PURL))
		switch {
		case !o.wouldLose(s, p):
			kept = append(kept, p)
		case !spared[s.Key(have.Package)]:
			spared[s.Key(have.Package)] = true
			warnings = append(warnings, diag.New(codes.PaidPatchKept,
				"%s keeps its paid patch %s, since the free patch %s is no better", have.Package, have.UUID, p.UUID).
				Fix("set a valid SOCKET_API_TOKEN to get updates of paid patches"))
			if have.Mode != driver.Hosted || mode != driver.Hosted || !have.Pinned {
				kept = append(kept, have.Patch)
			}
		}
	}
	return kept, warnings
}

// leftOpen names, for each release, the advisories that its chosen patch does
// not fix and another would: one on offer, or the one that it replaces.
func (o offers) leftOpen(
	s *survey.State, packages []ecosystems.Package, chosen []patch.Patch,
) (warnings []*diag.Error) {
	chosenFor := index.By(chosen, func(p patch.Patch) driver.Key { return s.KeyOf(p.PURL) })
	for _, pkg := range packages {
		others := o.briefs[s.Key(pkg)]
		if len(others) == 0 && chosenFor[s.Key(pkg)] == nil {
			continue
		}
		used := s.Lookup(pkg).Patch
		others = append(slices.Clone(others), o.briefOf(s, used))
		if variants := chosenFor[s.Key(pkg)]; len(variants) > 0 {
			used = s.Fit(variants)[0]
		}
		var open []string
		paidOnly := true
		for _, other := range others {
			ids := unfixed(other, o.briefOf(s, used))
			open = append(open, ids...)
			paidOnly = paidOnly && (len(ids) == 0 || other.Tier == patch.Paid)
		}
		if len(open) == 0 {
			continue
		}
		remedy := "a package takes one patch, so upgrade it, or choose another with `socket-patch get`"
		if paidOnly && !o.paid {
			remedy = "the patch for that needs a paid plan's token"
		}
		warnings = append(warnings, diag.New(codes.AdvisoriesLeftOpen, "%s stays open to %s",
			pkg, strings.Join(slices.Compact(slices.Sorted(slices.Values(open))), ", ")).Fix("%s", remedy))
	}
	return warnings
}

// unlisted returns an error if the project shows no package, and something that
// could have told of them was not read.
func unlisted(s *survey.State) error {
	var first *diag.Error
	for _, eco := range s.Ecosystems() {
		if len(eco.Packages()) > 0 {
			return nil
		}
		unread := eco.Unread()
		slices.Reverse(unread) // an opaque lock, which comes last, explains the rest
		first = cmp.Or(first, cmp.Or(unread...))
	}
	if first == nil {
		return nil
	}
	return diag.New(first.Code, "no package could be listed: %w", first)
}
