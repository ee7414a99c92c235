package verdict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// inspectNative asks the driver about all native patches at once.
func (j *judge) inspectNative(known []survey.Known) error {
	j.native = map[driver.Key]*driver.NativePatch{}
	for _, k := range known {
		if k.Mode == driver.Native {
			j.native[j.Key(k.Package)] = j.NativePatch(k.Package)
		}
	}
	patches := slices.Collect(maps.Values(j.native))
	switch {
	case len(patches) == 0:
		return nil
	case j.eco.Patcher == nil:
		return survey.NoNativeMode(patches[0].Package)
	case j.eco.Installs.InArchives != nil:
		if err := j.eco.Patcher.Loaded(j.eco.Env, patches); err != nil {
			return err
		}
	}
	return j.eco.Patcher.Inspect(j.eco.Env, j.Native.Edits, patches)
}

// checkNative is checkEntries for a patch that the package manager applies.
func (j *judge) checkNative(v *Verdict) *diag.Error {
	p := j.native[j.Key(v.Package)]
	switch {
	case p.HoldsBack != nil && !v.Pinned:
		return diag.New(codes.NotPinned, "%s is not patched, so that an upgrade can go through", v.Package).
			Fix("install, then " + runFix)
	case p.HoldsBack != nil:
		v.Repin = true
		return diag.New(p.HoldsBack.Code, "%s", p.HoldsBack.Msg).Fix(runFix + ", then install")
	case p.Refusal != nil:
		return p.Refusal
	case p.Unwired != nil:
		v.Repin = true
		return diag.New(p.Unwired.Code, "%s", p.Unwired.Msg).Fix(runFix + ", then install")
	case v.Artifact != nil:
		return nil // with a damaged diff, an install cannot help
	}
	return p.Pending
}

// checkArchived holds the copies that are loaded from archives against rule 2.
func (j *judge) checkArchived(v *Verdict) (first *diag.Error) {
	p := j.native[j.Key(v.Package)]
	if p == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(p.Archived)) {
		v.Copies++
		problem := j.checkArchive(v, p, name)
		if problem == nil {
			v.PatchedCopies++
		}
		first = cmp.Or(first, problem)
	}
	return first
}

func (j *judge) checkArchive(v *Verdict, p *driver.NativePatch, name string) *diag.Error {
	for _, f := range v.List() {
		switch hash, err := survey.HashOrNone(p.Archived[name], f.Name); {
		case err != nil:
			return v.unknown(diag.New(codes.FileNotFound, "%s: %w", name, err).Fix("delete it, and install again"))
		case hash == f.Before && hash != f.After:
			return diag.New(codes.NotApplied, "%s is not patched in %s", v.Package, name).
				Fix("install again from the lockfile")
		case hash != f.After:
			return diag.New(codes.HashMismatch, "%s in %s is neither the published file nor the patched one",
				f.Name, name).Fix("delete that archive, and install again")
		}
	}
	return nil
}
