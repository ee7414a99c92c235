package reconcile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// unpin takes the jobs' packages out of each mode that they are in, or that a
// ledger says they were in.
func (p *planner) unpin(d *ecosystems.Draft, eco *survey.Ecosystem, jobs []*job) error {
	for _, j := range jobs {
		j.unfinished = false
	}
	if err := p.unwire(d, eco, jobs); err != nil {
		return err
	}
	// The reference client vendors over a hosted pin, so that one comes back first.
	for _, mode := range []driver.Mode{driver.Vendored, driver.Hosted} {
		batch := index.Filter(jobs, func(j *job) bool { return len(p.uuidsIn(mode, j.pkg)) > 0 })
		if len(batch) == 0 {
			continue
		}
		pins := make([]*ecosystems.Pin, len(batch))
		for i, j := range batch {
			pins[i] = &ecosystems.Pin{Package: j.pkg, Mode: mode.Origin(), UUID: p.uuidsIn(mode, j.pkg)[0]}
			j.fail(p.checkFlavor(j))
		}
		for _, format := range p.formatsToUnpin(eco, batch) {
			if err := format.Unpin(d, pins); err != nil {
				return err
			}
		}
		for i, j := range batch {
			j.fail(pins[i].Err)
			j.unfinished = j.unfinished || p.leftUnfinished(d.Ledger, j, pins[i])
			j.noteUnpinned(pins[i])
		}
		p.forgetEdits(d.Ledger, mode, index.Filter(batch, func(j *job) bool { return !j.unfinished }))
	}
	return nil
}

// formatsToUnpin adds to the formats in use those that a job was vendored with.
// Their settings outlive a lock that has been deleted.
func (p *planner) formatsToUnpin(eco *survey.Ecosystem, jobs []*job) []ecosystems.Format {
	flavors := map[string]bool{}
	for _, l := range eco.Locks {
		flavors[l.Format.Flavor()] = true
	}
	for _, j := range jobs {
		if entry := p.LedgerEntry(j.pkg); entry != nil {
			flavors[entry.Flavor] = true
		}
	}
	return index.Filter(eco.Formats(), func(f ecosystems.Format) bool { return flavors[f.Flavor()] })
}

// leftUnfinished reports whether a revert has met someone's edit of a pinned
// entry. Once that edit is undone, the pin is back, and needs its way back.
func (p *planner) leftUnfinished(wayBack *ecosystems.Ledger, j *job, pin *ecosystems.Pin) bool {
	if j.Pin != Unpinned || j.Record != 0 {
		return false
	}
	if slices.ContainsFunc(pin.Warnings, isDrift) {
		return true
	}
	return slices.ContainsFunc(p.Entries(j.pkg), func(entry ecosystems.Entry) bool {
		kept := func(e ecosystems.Edit) bool { return e.File == entry.File && bytes.Contains(e.New, []byte(pin.UUID)) }
		return entry.Origin == ecosystems.Foreign && slices.ContainsFunc(*wayBack.Edits(pin), kept)
	})
}

// isDrift matches a format's warning that it has left an edited entry alone.
func isDrift(w *diag.Error) bool { return w.Code == codes.VendorLockEntryDrifted }

// forgetEdits drops what the formats have left of the jobs in a ledger, such
// as the edits to a lock that has since been deleted.
func (p *planner) forgetEdits(wayBack *ecosystems.Ledger, mode driver.Mode, jobs []*job) {
	var hosted []string
	for _, j := range jobs {
		if mode == driver.Vendored {
			delete(wayBack.Vendored, j.pkg)
		} else {
			hosted = append(hosted, p.uuidsIn(driver.Hosted, j.pkg)...)
		}
	}
	wayBack.Hosted = slices.DeleteFunc(wayBack.Hosted, func(e ecosystems.Edit) bool {
		return slices.ContainsFunc(hosted, func(uuid string) bool { return bytes.Contains(e.New, []byte(uuid)) })
	})
}

func (j *job) noteUnpinned(pin *ecosystems.Pin) {
	for _, w := range pin.Warnings {
		if j.unfinished && isDrift(w) {
			continue // said below, with the way out
		}
		if w.Code != ecosystems.OriginalUnknown || !j.pinning() || j.Pin == PinNative { // a new pin brings a digest
			j.note(w)
		}
	}
	if j.pinning() {
		return
	}
	j.Rewired = !j.unfinished
	switch {
	case j.unfinished:
		j.note(diag.New(codes.VendorLockEntryDrifted,
			"the lock entry of %s was edited, so it is left as it is and the way back is kept", j.pkg).
			Fix("undo that edit and run this again, or forget the patch with `socket-patch remove %s`", pin.UUID))
	case pin.Mode == ecosystems.Vendored && !j.Was.Pinned && len(j.eco.EntriesOf(j.pkg)) > 0:
		j.note(diag.New(codes.VendorLockEntryDrifted,
			"no lock pinned %s any more, so its entries are left as they are", j.pkg))
	}
}

// uuidsIn returns the patches that locks or the ledger have for a package in a mode.
func (p *planner) uuidsIn(mode driver.Mode, pkg ecosystems.Package) (uuids []string) {
	add := func(uuid string) {
		if !slices.Contains(uuids, uuid) {
			uuids = append(uuids, uuid)
		}
	}
	for _, e := range p.Entries(pkg) {
		if e.Origin == mode.Origin() {
			add(e.UUID)
		}
	}
	if entry := p.LedgerEntry(pkg); entry != nil && mode == driver.Vendored {
		add(entry.UUID)
	}
	if uuid := p.Hosted.Records[p.PURLs(pkg).Hosted].UUID; patch.IsUUID(uuid) && mode == driver.Hosted {
		add(uuid)
	}
	return uuids
}

func (p *planner) checkFlavor(j *job) error {
	entry := p.LedgerEntry(j.pkg)
	if entry == nil || entry.Flavor == "" {
		return nil
	}
	for _, format := range j.eco.Formats() {
		if strings.HasPrefix(entry.Flavor, format.Flavor()) {
			return nil
		}
	}
	return diag.New(codes.RevertFailed, "%s was vendored into an unknown kind of lockfile, %q", j.pkg, entry.Flavor).
		Fix("revert it with the tool that vendored it")
}

// dropOldArtifacts deletes what the package was vendored from before.
func (p *planner) dropOldArtifacts(j *job, named *mentions) error {
	if j.Pin == Lifted || j.unfinished {
		return nil
	}
	var edited []string
	if entry := p.LedgerEntry(j.pkg); entry != nil {
		for _, e := range entry.Edits {
			edited = append(edited, e.File)
		}
	}
	for _, uuid := range p.uuidsIn(driver.Vendored, j.pkg) {
		if j.Pin == PinVendored && strings.EqualFold(uuid, j.Patch.UUID) {
			continue
		}
		dir := patch.VendorDir(j.pkg.Type, uuid)
		if file := named.of(dir, edited...); file != "" {
			return diag.New(codes.VendorLockStillWiredRevertBlocked,
				"%s names %s in a place that was edited since", file, dir).
				Fix("take that reference out, then run this again")
		}
		if err := p.removeArtifact(dir); err != nil {
			return err
		}
	}
	return nil
}
