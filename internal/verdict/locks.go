package verdict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// checkLocks holds a patch against rules 1 and 3.
func (j *judge) checkLocks(v *Verdict) *diag.Error {
	if held := j.doubt(v, driver.HoldsBack); held != nil && (v.Pinned || v.Mode == driver.Agent) {
		v.Repin = true
		v.HeldBack = true
		return diag.New(held.Code, "%s", held.Msg).Fix(runFix + ", then install")
	}
	if v.Mode != driver.Agent {
		if problem := j.checkEntries(v); problem != nil {
			return problem
		}
	}
	if ignored := j.doubt(v, driver.Ignored); ignored != nil {
		return ignored
	}
	return j.unreadLocks(v)
}

func (j *judge) checkEntries(v *Verdict) *diag.Error {
	entries := j.Entries(v.Package)
	for _, e := range entries {
		if e.Origin == ecosystems.Bundled || e.Origin == ecosystems.Foreign {
			return unpinnable(v, e)
		}
	}
	if v.Mode == driver.Native {
		return j.checkNative(v)
	}
	repin := func(format string, args ...any) *diag.Error {
		v.Repin = true
		return diag.New(codes.NotPinned, format, args...).Fix(runFix)
	}
	if !v.Pinned && j.doubt(v, driver.HoldsBack) != nil {
		return diag.New(codes.NotPinned, "%s is not pinned, so that an upgrade can go through", v.Package).
			Fix("install; if the release stays in use, %s", toAgentMode(v))
	}
	if !v.Pinned {
		return repin("%s is recorded as %s, but no lockfile pins it", v.Package, v.Mode)
	}
	patches := append(j.Companions(v.Patch), v.Patch)
	for _, e := range entries {
		switch {
		case e.Origin == ecosystems.Local:
		case e.Stale != "":
			return repin("the patch for %s no longer applies: %s", v.Package, e.Stale)
		case e.Origin != v.Mode.Origin() || !slices.ContainsFunc(patches, isPinnedBy(e)):
			return repin("%s does not pin %s at %s", e.File, v.Package, e.Key)
		}
	}
	return nil
}

func isPinnedBy(e ecosystems.Entry) func(patch.Patch) bool {
	return func(p patch.Patch) bool { return strings.EqualFold(e.UUID, p.UUID) }
}

func unpinnable(v *Verdict, e ecosystems.Entry) *diag.Error {
	problem := diag.New(codes.NotPinned, "%s gets %s at %s from an archive that cannot be pinned",
		e.File, v.Package, e.Key)
	if e.Origin == ecosystems.Foreign && !v.Pinned {
		return problem.Fix("if that one has the fix, run `socket-patch remove %s`; if not, %s", v.UUID, toAgentMode(v))
	}
	return problem.Fix("%s", toAgentMode(v))
}

func toAgentMode(v *Verdict) string {
	if v.Tier == patch.Local { // which the service does not know
		return "run `socket-patch apply --unpin`"
	}
	return "run `socket-patch get " + v.UUID + " --mode agent --unpin`"
}

// unreadLocks returns a way to install that could not be checked. Agent mode
// says nothing of locks, so there an unread one does not count.
func (j *judge) unreadLocks(v *Verdict) *diag.Error {
	if j.unexamined != nil {
		return v.unknown(diag.New(diag.Code(j.unexamined, codes.NotPinned), "%w", j.unexamined))
	}
	if unreadable := cmp.Or(j.eco.Unresolved(), j.doubt(v, driver.Unreadable)); unreadable != nil {
		return v.unknown(unreadable)
	}
	if unread := j.eco.Unread(); len(unread) > 0 && v.Mode != driver.Agent {
		return v.unknown(diag.New(codes.NotPinned, "%w", unread[0]))
	}
	return nil
}

func (j *judge) checkArtifact(v *Verdict) *diag.Error {
	if v.Mode == driver.Native {
		return j.CheckNative(j.NativeRecord(v.Package))
	}
	if v.Mode != driver.Vendored {
		return nil
	}
	if saved := j.SavedFor(v.Package); v.Files == nil && len(saved) > 0 {
		return diag.New(codes.VendorUUIDMismatch, "%s is vendored with patch %s, but the manifest has %s",
			v.Package, v.UUID, saved[0].UUID).Fix("run `socket-patch vendor`")
	}
	a, err := j.Artifact(v.Package, v.Record)
	if err != nil {
		return diag.New(diag.Code(err, ""), "%w", err)
	}
	builds, err := j.Builds(v.Patch)
	if err != nil {
		return diag.New(diag.Code(err, ""), "%w", err)
	}
	builds = append(builds, survey.Build{Artifact: a})
	for _, e := range j.Pins(v.Package) {
		installs := func(b survey.Build) bool {
			return strings.HasSuffix(e.Location, "/"+b.Name) && !j.Rejects(e, b.Artifact)
		}
		if e.Origin == ecosystems.Vendored && !slices.ContainsFunc(builds, installs) {
			return diag.New(codes.VendorHashMismatch, "%s at %s does not match the artifact of %s",
				e.File, e.Key, v.Package).Fix(runFix)
		}
	}
	return nil
}
