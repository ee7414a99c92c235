package lockkit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// An Inquiry gathers what stands against the claims that rest on pins.
type Inquiry struct {
	ecosystems.Project
	// Manifest is the root's package.json, or "".
	Manifest string
	Claims   []*driver.Claim
	Doubts   []driver.Doubt

	byRelease map[Release]*driver.Claim
	names     map[string]bool
	said      map[said]bool
}

type said struct {
	claim *driver.Claim
	cause string
}

// Examiner makes a driver's Examine of the parts of an inquiry.
func Examiner(parts ...func(*Inquiry) error) func(ecosystems.Project, []driver.Claim) ([]driver.Doubt, error) {
	return func(p ecosystems.Project, claims []driver.Claim) ([]driver.Doubt, error) {
		q := newInquiry(p, claims)
		if len(q.Claims) == 0 {
			return nil, nil
		}
		for _, inquire := range parts {
			if err := inquire(q); err != nil {
				return nil, err
			}
		}
		return q.Doubts, nil
	}
}

// newInquiry leaves out the claims of modes that pin nothing.
func newInquiry(p ecosystems.Project, claims []driver.Claim) *Inquiry {
	q := &Inquiry{Project: p, byRelease: map[Release]*driver.Claim{}, names: map[string]bool{}, said: map[said]bool{}}
	for i := range claims {
		if claim := &claims[i]; claim.Mode == driver.Hosted || claim.Mode == driver.Vendored {
			q.Claims = append(q.Claims, claim)
			q.byRelease[ReleaseOf(claim.Package)] = claim
			q.names[claim.Package.Name] = true
		}
	}
	if len(q.Claims) > 0 {
		q.Manifest = ManifestIn(p.Disk, ".")
	}
	return q
}

// IsPin reports whether an entry is hosted or vendored.
func IsPin(e ecosystems.Entry) bool {
	return e.Origin == ecosystems.Hosted || e.Origin == ecosystems.Vendored
}

// About returns the claim about a release, or nil.
func (q *Inquiry) About(pkg ecosystems.Package) *driver.Claim { return q.byRelease[ReleaseOf(pkg)] }

// RestingOn returns the claim whose pin e is, or nil.
func (q *Inquiry) RestingOn(e ecosystems.Entry) *driver.Claim {
	if !IsPin(e) {
		return nil
	}
	return q.About(e.Package)
}

// MayConcern reports whether a dependency can lead to a claim's package, by its
// name or as an alias. It spares looking up the others.
func (q *Inquiry) MayConcern(name, spec string) bool {
	return q.names[name] || strings.Contains(spec, ":")
}

// PinnedIn returns the claims that have a pin in any of the files.
func (q *Inquiry) PinnedIn(files ...string) (claims []*driver.Claim) {
	inFiles := func(e ecosystems.Entry) bool { return IsPin(e) && slices.Contains(files, e.File) }
	for _, claim := range q.Claims {
		if slices.ContainsFunc(claim.Entries, inFiles) {
			claims = append(claims, claim)
		}
	}
	return claims
}

// Doubt adds a doubt, once.
func (q *Inquiry) Doubt(claim *driver.Claim, kind driver.DoubtKind, problem *ecosystems.Problem) {
	if key := (said{claim: claim, cause: problem.Msg}); !q.said[key] {
		q.said[key] = true
		q.Doubts = append(q.Doubts, driver.Doubt{Package: claim.Package, Kind: kind, Problem: problem})
	}
}

// LockIgnored doubts claims because of a setting that turns their lock off.
func (q *Inquiry) LockIgnored(claims []*driver.Claim, tool, where, setting string) {
	for _, claim := range claims {
		q.Doubt(claim, driver.Ignored, diag.New(codes.PinIgnored,
			"%s sets %s, so `%s install` ignores the lockfile and the pin of %s", where, setting, tool, claim.Package).
			Fix("take that setting out, or use --mode agent"))
	}
}

// Asked notes that a dependent gets e for a specifier.
func (q *Inquiry) Asked(e ecosystems.Entry, dependent, spec string) {
	if claim := q.RestingOn(e); claim != nil && Excludes(spec, e.Package) {
		q.Doubt(claim, driver.HoldsBack, diag.New(codes.PinHoldsBack,
			"%s asks for %s %s, and the pin in %s gives it %s",
			dependent, e.Package.Name, strings.TrimPrefix(spec, "npm:"), e.File, e.Package.Version))
	}
}

// Leftover doubts each vendored claim that no lock lists and that a setting in
// the named file still leads to.
func (q *Inquiry) Leftover(file string, names func(*driver.Claim) bool) {
	for _, claim := range q.Claims {
		if claim.Mode == driver.Vendored && len(claim.Entries) == 0 && names(claim) {
			q.Doubt(claim, driver.Leftover, diag.New(codes.PinLeftover,
				"nothing uses %s any more, and only its pin in %s names it", claim.Package, file))
		}
	}
}

// TookOver reports whether the member of a settings table that now leads to a
// claim's archive was the user's own choice of that version.
func TookOver(claim *driver.Claim, kind, key string) bool {
	return slices.ContainsFunc(claim.Edits, func(e ecosystems.Edit) bool { return TakesOver(e, kind) && e.Key == key })
}

// TakesOver reports whether an edit is of a kind, and replaced a value of the user's.
func TakesOver(e ecosystems.Edit, kind string) bool { return e.Kind == kind && len(e.Original) > 0 }

// PackageManager returns the tool that a package.json names, and its major
// version or 0.
func PackageManager(manifest string) (tool string, major int) {
	tool, version := Split(jsonedit.Get(manifest, "packageManager").Str)
	digits, _, _ := strings.Cut(version, ".")
	major, _ = strconv.Atoi(digits)
	return tool, major
}
