package reconcile

import (
	"cmp"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// prepareHosted asks where the patch is served.
func (p *planner) prepareHosted(j *job) error {
	if j.eco.NoHosting != nil {
		j.skip(j.eco.NoHosting(j.pkg))
		return nil
	}
	if len(j.eco.Locks) == 0 {
		j.warn(diag.New(cmp.Or(j.eco.NoLockCode, codes.RedirectNoLockfile), "there is no lockfile to pin %s in", j.pkg).
			Fix("install first, or use --mode agent"))
		j.skip(diag.New(codes.NotPinned, "%s is not pinned", j.pkg))
		return nil
	}
	references, err := p.references()
	if err != nil {
		j.Unanswered = true
		return err
	}
	ref := references[j.Patch.UUID]
	if j.own() && !ref.Usable() {
		return diag.New(codes.LocalPatch, "the patch server does not have your own patch for %s", j.pkg).
			Fix("publish it with `socket-patch serve`")
	}
	if !ref.Usable() || ref.URL == "" {
		reason := cmp.Or(ref.Status, codes.NotFound)
		if ref.Usable() {
			reason = codes.NoURL
		}
		j.skip(diag.New(reason, "the patch server does not serve %s (%s), so it is not pinned", j.pkg, reason).
			Fix("try later, or use --mode vendored"))
		return nil
	}
	j.target = j.newPin(ecosystems.Hosted, ref.URL)
	j.target.Digests = ref.Digests
	j.target.Override = ref.Override
	j.alreadyPinned = p.isPinned(j) && p.PURLs(j.pkg).Vendored == ""
	return nil
}
