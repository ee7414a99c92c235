package attest

import (
	"maps"
	"slices"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// Evidence is what one project of a repository shows. A statement about the
// whole needs every project to lack the release, or to have it patched.
type Evidence struct {
	// Project is the project's name in messages.
	Project  string
	Verdicts []verdict.Verdict
	Policy   Policy
	// Err is why the project could not be read at all.
	Err error

	drivers driver.Set
	// uses has each release that is locked or installed. Only other projects' patches ask.
	uses func() map[driver.Key]bool
	// inEffect has the patch that is in effect for a release, if there is one.
	inEffect map[driver.Key]survey.Known
	// spellings has every way in which the project spells a patched release.
	spellings map[driver.Key][]ecosystems.Package
	// unread has, by purl type, a way to install that could not be looked into.
	unread map[string]*diag.Error
}

// Gather judges a project's patches, and notes which releases it uses.
func Gather(project string, s *survey.State, known []survey.Known, policy Policy) Evidence {
	e := Evidence{
		Project:   project,
		Verdicts:  verdict.Judge(s, known),
		Policy:    policy,
		drivers:   s.Drivers,
		inEffect:  map[driver.Key]survey.Known{},
		spellings: map[driver.Key][]ecosystems.Package{},
		unread:    map[string]*diag.Error{},
	}
	var packages []ecosystems.Package
	for _, eco := range s.Ecosystems() {
		packages = slices.Concat(packages, eco.Packages())
		if unread := eco.Unread(); len(unread) > 0 {
			e.unread[eco.Type()] = unread[0]
		}
	}
	for i := range e.Verdicts {
		v := &e.Verdicts[i]
		v.Vulnerabilities = s.FixedOnEveryPlatform(v.Patch)
		e.spellings[s.Key(v.Package)] = spellingsIn(s, v.Package)
		if policy.Objection(*v) == nil {
			e.inEffect[s.Key(v.Package)] = v.Known
		}
	}
	e.uses = sync.OnceValue(func() map[driver.Key]bool {
		uses := make(map[driver.Key]bool, len(packages))
		for _, pkg := range packages {
			uses[e.drivers.Key(pkg)] = true
		}
		return uses
	})
	return e
}

func spellingsIn(s *survey.State, pkg ecosystems.Package) (spellings []ecosystems.Package) {
	for _, entry := range s.Entries(pkg) {
		spellings = append(spellings, entry.Package)
	}
	for _, pin := range s.Pins(pkg) {
		if pinnedAs := s.Drivers.Of(pkg.Type).PinnedAs; pinnedAs != nil {
			if renamed, ok := pinnedAs(pin); ok {
				spellings = append(spellings, renamed)
			}
		}
	}
	for _, c := range s.Copies(pkg) {
		spellings = append(spellings, c.Package)
	}
	return spellings
}

// Spellings returns a function for Heading.Spellings.
func Spellings(all []Evidence) func(ecosystems.Package) []ecosystems.Package {
	return func(pkg ecosystems.Package) (spellings []ecosystems.Package) {
		for _, e := range all {
			spellings = append(spellings, e.spellings[e.drivers.Key(pkg)]...)
		}
		return spellings
	}
}

// Narrow takes from a patch the advisories that this project leaves open for
// its release, and says why if there are any.
func (e Evidence) Narrow(k survey.Known) (survey.Known, *diag.Error) {
	withheld := func(format string, args ...any) *diag.Error {
		return diag.New(codes.UnpatchedElsewhere, "%s is not attested for the whole repository: "+format,
			append([]any{k.Package}, args...)...)
	}
	const orExclude = "or leave that project out with --exclude"
	fixed := k.Vulnerabilities
	k.Vulnerabilities = nil
	if e.Err != nil {
		return k, withheld("%s cannot be read (%s)", e.Project, diag.Cause(e.Err)).Fix("mend that, " + orExclude)
	}
	key := e.drivers.Key(k.Package)
	theirs, patched := e.inEffect[key]
	used := patched || e.uses()[key]
	if unread := e.unread[k.Package.Type]; unread != nil && theirs.UUID == "" {
		return k, withheld("%s may have it too (%s)", e.Project, unread.Msg).Fix("mend that, " + orExclude)
	}
	k.Vulnerabilities = maps.Clone(fixed)
	for _, advisory := range slices.Collect(maps.Keys(fixed)) {
		if _, alsoFixed := theirs.Vulnerabilities[advisory]; used && !alsoFixed {
			delete(k.Vulnerabilities, advisory)
		}
	}
	if len(k.Vulnerabilities) == len(fixed) {
		return k, nil
	}
	return k, withheld("it is not shown to be patched in %s", e.Project).
		Fix("patch it there too, with `socket-patch scan --recursive` at the repository's top " +
			"and an install, " + orExclude)
}
