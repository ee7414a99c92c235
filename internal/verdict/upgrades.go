package verdict

import (
	"cmp"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// isGone reports whether the project has been shown not to use the release.
func (j *judge) isGone(v *Verdict) bool {
	if j.doubt(v, driver.Leftover) != nil {
		return true
	}
	// A project in which nothing can be seen has not lost the package.
	seen := len(j.eco.Locks) > 0 || v.Mode == driver.Agent && !j.eco.NothingInstalled()
	return seen && !j.Has(v.Package)
}

// checkHeirs keeps an upgrade from dropping a patch in silence. The patch is
// obsolete only if no other version in the project may need it.
func (j *judge) checkHeirs(v *Verdict) (first *diag.Error) {
	others := j.OtherVersions(v.Package)
	for _, other := range others {
		if problem := j.checkHeir(v, other); problem != nil {
			v.Heirs = append(v.Heirs, other)
			first = cmp.Or(first, problem)
		}
	}
	remedy := "drop it with `socket-patch fix`"
	if v.IsUsersWork() && len(others) == 0 { // fix leaves the only copy of the user's work
		remedy = "drop it with `socket-patch remove " + v.UUID + "`"
	}
	v.Note = diag.New(codes.PatchObsolete, "the patch for %s is obsolete: that release is no longer used", v.Package).
		Fix("%s", remedy)
	first = cmp.Or(first, j.unreadLocks(v))
	if remains := j.doubt(v, driver.InTheWay); first == nil && remains != nil {
		return diag.New(remains.Code, "%w", remains).Fix(runFix)
	}
	return first
}

func (j *judge) checkHeir(v *Verdict, heir ecosystems.Package) *diag.Error {
	copies := index.Filter(j.Copies(heir), func(c ecosystems.Copy) bool { return c.Owner != ecosystems.Source })
	if len(copies) == 0 && !j.Locked(heir) {
		return nil // it is the user's own source
	}
	leftBehind := func(format string, args ...any) *diag.Error {
		return diag.New(codes.PatchLeftBehind, format, args...).Fix(runFix)
	}
	// A file that the heir's own patch mends is for that patch's verdict.
	its := j.Lookup(heir)
	open := index.Filter(v.List(), func(f patch.File) bool {
		return !slices.ContainsFunc(its.List(), func(other patch.File) bool { return other.Name == f.Name })
	})
	if v.IsUsersWork() && (!its.IsUsersWork() || len(open) > 0) {
		return leftBehind("your own patch is for %s, but the project now has %s", v.Package, heir)
	}
	for _, f := range open {
		if f.Before == "" {
			continue
		}
		if len(copies) == 0 {
			return v.unknown(leftBehind("%s has given way to %s, which is not installed and may have the same flaw",
				v.Package, heir))
		}
		for _, c := range copies {
			switch hash, err := j.HashIn(c, f.Name); {
			case err != nil:
				return v.unknown(unhashable(err))
			case hash == "" && j.eco.Awaits(j.Env.Disk, c, f.Name):
				return v.unknown(leftBehind("%s has given way to %s, whose %s is not installed and may have the flaw",
					v.Package, heir, f.Name))
			case hash == f.Before:
				return leftBehind("the patch is for %s, but %s still has the flawed %s", v.Package, heir, f.Name)
			}
		}
	}
	return nil
}
