package verdict

import (
	"cmp"
	"errors"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// checkCopies holds a patch against rule 2.
func (j *judge) checkCopies(v *Verdict) (first *diag.Error) {
	for _, c := range j.Copies(v.Package) {
		if c.Owner == ecosystems.Source {
			v.Source = survey.FirstParty(c)
		}
		if !isLoaded(c) {
			continue
		}
		v.Copies++
		problem := j.checkCopy(v, c)
		if problem != nil && j.isCompanionsCopy(v, c) {
			problem = nil
		}
		if problem == nil && len(v.Files) > 0 {
			v.PatchedCopies++
		}
		first = cmp.Or(first, problem)
	}
	if v.Copies == 0 {
		first = j.otherVersionInstalled(v)
	}
	switch {
	case v.Mode != driver.Agent:
		return cmp.Or(first, j.checkArchived(v))
	case j.eco.Installs.InArchives != nil:
		return j.eco.Installs.InArchives
	case j.eco.NothingInstalled():
		// The install may be somewhere that we did not look.
		return v.unknown(diag.New(codes.PackageNotInstalled,
			"no package is installed here for %s, so it is not patched", v.Package).
			Fix("install first, or name the project's root with --cwd"))
	}
	return cmp.Or(first, j.outdatedInstall(v))
}

// isLoaded reports whether a copy is a dependency that the project runs.
func isLoaded(c ecosystems.Copy) bool {
	return c.Owner != ecosystems.Source && c.Owner != ecosystems.Unused
}

func (j *judge) checkCopy(v *Verdict, c ecosystems.Copy) *diag.Error {
	if c.Stale != "" {
		return diag.New(codes.NotApplied, "the patch for %s no longer applies: %s", v.Package, c.Stale).Fix(runFix)
	}
	for _, f := range v.List() {
		name := j.eco.PathIn(c, f.Name)
		switch hash, err := j.HashIn(c, f.Name); {
		case err != nil:
			return v.unknown(unhashable(err))
		case hash == f.After && c.Owner == ecosystems.Private && !f.AfterMode.HeldBy(j.Env.Disk, name):
			return diag.New(codes.NotApplied, "%s does not have the mode %s", name, f.AfterMode).
				Fix("%s", j.copyRemedy(v, c))
		case hash == f.After:
		case hash == "" && j.eco.Omits != nil && j.eco.Omits(j.Env.Disk, c, f.Name):
		case hash == f.Before, hash == "" && j.eco.Awaits(j.Env.Disk, c, f.Name):
			return diag.New(codes.NotApplied, "%s is not patched in %s", v.Package, c.Dir).Fix("%s", j.copyRemedy(v, c))
		case hash == "":
			return diag.New(codes.FileNotFound, "%s is missing", name).Fix("reinstall the package")
		default:
			return diag.New(codes.HashMismatch, "%s is neither the published file nor the patched one", name).
				Fix("%s", j.copyRemedy(v, c))
		}
	}
	return nil
}

// unhashable keeps the remedy of an error that has one.
func unhashable(err error) *diag.Error {
	if problem, ok := errors.AsType[*diag.Error](err); ok && problem.Remedy != "" {
		return diag.New(cmp.Or(problem.Code, codes.FileNotFound), "%w", err)
	}
	return diag.New(codes.FileNotFound, "%w", err).Fix("check the file's permissions")
}

// isCompanionsCopy reports whether a copy is patched as another platform's archive is.
func (j *judge) isCompanionsCopy(v *Verdict, c ecosystems.Copy) bool {
	return v.Mode != driver.Agent && slices.ContainsFunc(j.Companions(v.Patch), func(p patch.Patch) bool {
		return j.checkCopy(&Verdict{Known: survey.Known{Patch: p}}, c) == nil
	})
}

func (j *judge) copyRemedy(v *Verdict, c ecosystems.Copy) string {
	switch {
	case v.Mode != driver.Agent && j.eco.Mirror != nil && patch.IsLocal(c.Dir):
		return runFix
	case v.Mode == driver.Native && c.Owner == ecosystems.Private:
		return runFix // the package manager may take the copy for patched already
	case v.Mode != driver.Agent && c.Owner == ecosystems.Private:
		// A plain install may keep a copy that has the locked version.
		return runFix + ", or reinstall the package from the lockfile"
	case v.Mode != driver.Agent:
		return "install again from the lockfile"
	case c.Owner == ecosystems.Shared && c.Why != nil: // apply would refuse
		return c.Why.Remedy
	}
	return "run `socket-patch apply`"
}

// outdatedInstall catches a patched copy that the lock has moved on from. It
// says nothing of the version that the next install brings.
func (j *judge) outdatedInstall(v *Verdict) *diag.Error {
	if len(j.Entries(v.Package)) > 0 {
		return nil
	}
	for _, other := range j.OtherVersions(v.Package) {
		if !j.Installed(other) {
			return v.unknown(diag.New(codes.NotApplied, "%s is installed, but the lockfile has %s", v.Package, other).
				Fix("install again from the lockfile"))
		}
	}
	return nil
}

// otherVersionInstalled catches an install that was made from another lock, as
// after a checkout: the release is missing, and one with its flaw runs instead.
func (j *judge) otherVersionInstalled(v *Verdict) *diag.Error {
	for _, other := range j.OtherVersions(v.Package) {
		if len(j.Entries(other)) > 0 {
			continue
		}
		for _, c := range index.Filter(j.Copies(other), isLoaded) {
			flawed := slices.ContainsFunc(v.List(), func(f patch.File) bool {
				hash, err := j.HashIn(c, f.Name)
				return f.Before != "" && (err != nil || hash == f.Before)
			})
			if flawed {
				return diag.New(codes.NotApplied, "%s is installed with the flaw, in place of %s", other, v.Package).
					Fix("install again from the lockfile")
			}
		}
	}
	return nil
}
