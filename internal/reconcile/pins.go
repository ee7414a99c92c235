package reconcile

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// prepareHosted asks where the patch is served.
func (p *planner) prepareHosted(j *job) error {
	if len(j.site.locks) == 0 {
		j.warn(diag.New("redirect_"+j.pkg.Type+"_no_lockfile", "there is no lockfile to pin %s in", j.pkg).Fix("install first, or use --mode agent"))
		j.skip(diag.New(codes.NotPinned, "%s is not pinned", j.pkg))
		return nil
	}
	if j.local() {
		return diag.New(codes.LocalPatch, "no server has your own patch for %s", j.pkg).Fix("publish it with `socket-patch serve`")
	}
	references, err := p.references()
	if err != nil {
		return err
	}
	ref := references[j.Patch.UUID]
	if !ref.Usable() || ref.URL == "" {
		reason := cmp.Or(ref.Status, "not_found")
		if ref.Usable() {
			reason = "no_url"
		}
		j.skip(diag.New(reason, "the patch server does not serve %s (%s), so it is not pinned", j.pkg, reason).Fix("try later, or use --mode vendored"))
		return nil
	}
	j.pin = j.newPin(ecosystems.Hosted, ref.URL)
	j.pin.Digests, j.pin.Override = ref.Digests, ref.Override
	j.settled = p.isSettled(j) && p.keysOf(j.pkg).vendored == ""
	return nil
}

func (j *job) newPin(mode ecosystems.Origin, location string) *ecosystems.Pin {
	pin := &ecosystems.Pin{Package: j.pkg, Mode: mode, UUID: j.Patch.UUID, Location: location}
	for _, f := range j.Patch.List() {
		pin.Changed = append(pin.Changed, f.Name)
	}
	return pin
}

// wires reports whether the job's pin belongs in a lock. Vendoring wires one
// lock, but never sends another that had a pin back to the registry.
func (j *job) wires(l lock) bool {
	return j.Pin == PinHosted || l.Lock == j.site.locks[0].Lock ||
		slices.ContainsFunc(j.site.entries[j.pkg], func(e ecosystems.Entry) bool { return isPin(e) && slices.Contains(l.Files, e.File) })
}

func (p *planner) isSettled(j *job) bool {
	for _, e := range p.entries(j.pkg) {
		wired := slices.ContainsFunc(j.site.locks, func(l lock) bool { return slices.Contains(l.Files, e.File) && j.wires(l) })
		if wired && (e.Origin == ecosystems.Registry || isPin(e) && !names(e, j.pin)) {
			return false
		}
	}
	return j.Was.Pinned
}

// names reports whether an entry is exactly this pin.
func names(e ecosystems.Entry, pin *ecosystems.Pin) bool {
	locations, digests := []string{pin.Location}, []string{pin.Digests.SHA512, pin.Digests.SHA256, pin.Digests.DirhashH1}
	if o := pin.Override; o != nil {
		locations, digests = append(locations, "", o.IndexURL), slices.AppendSeq(digests, maps.Values(o.Identifiers))
	}
	location, _, _ := strings.Cut(e.Location, "#")
	digest := e.Integrity == "" || slices.ContainsFunc(strings.Fields(e.Integrity), func(d string) bool {
		return slices.Contains(digests, strings.TrimPrefix(d, "sha256:"))
	})
	return e.Origin == pin.Mode && strings.EqualFold(e.UUID, pin.UUID) && slices.Contains(locations, location) && digest && e.Stale == ""
}

// rewire stages one ecosystem's pins and artifacts, and returns its locks as
// they then are.
func (p *planner) rewire(d *ecosystems.Draft, site *site, jobs []*job) ([]lock, error) {
	jobs = filter(jobs, func(j *job) bool { return j.Pin != 0 })
	if len(jobs) == 0 {
		return site.locks, nil
	}
	moving := filter(jobs, func(j *job) bool { return !j.settled })
	if err := p.unpin(d, site, moving); err != nil {
		return nil, err
	}
	pinning := filter(jobs, (*job).pinning)
	for _, j := range pinning {
		j.fail(p.stageArtifact(j))
	}
	if err := p.pin(d, site, pinning); err != nil {
		return nil, err
	}
	after, err := site.readLocks(p.tx)
	if err != nil {
		return nil, err
	}
	entries := byPackage(entriesOf(after))
	for _, j := range filter(jobs, func(j *job) bool { return !j.dropped }) {
		p.confirm(j, entries[j.pkg])
		j.fail(p.dropOldArtifacts(j, after))
	}
	return after, nil
}

// unpin takes the jobs' packages out of each mode that they are in, or that a
// ledger says they were in.
func (p *planner) unpin(d *ecosystems.Draft, site *site, jobs []*job) error {
	for _, mode := range []Mode{Hosted, Vendored} {
		pins := map[*job]*ecosystems.Pin{}
		var ordered []*ecosystems.Pin
		for _, j := range jobs {
			if uuids := p.uuidsIn(mode, j.pkg); len(uuids) > 0 {
				pins[j] = &ecosystems.Pin{Package: j.pkg, Mode: mode.origin(), UUID: uuids[0]}
				ordered = append(ordered, pins[j])
				j.fail(p.checkFlavor(j))
			}
		}
		if len(pins) == 0 {
			continue
		}
		for _, l := range site.locks {
			if err := l.format.Unpin(d, ordered); err != nil {
				return err
			}
		}
		for j, pin := range pins {
			j.fail(pin.Err)
			p.unpinned(d.Ledger, j, mode, pin)
		}
	}
	return nil
}

func (p *planner) unpinned(book *ecosystems.Ledger, j *job, mode Mode, pin *ecosystems.Pin) {
	if mode == Vendored {
		delete(book.Vendored, j.pkg)
	}
	for _, uuid := range p.uuidsIn(Hosted, j.pkg) {
		book.Hosted = slices.DeleteFunc(book.Hosted, func(e ecosystems.Edit) bool { return strings.Contains(string(e.New), uuid) })
	}
	j.Rewired = j.Rewired || !j.pinning()
	for _, w := range pin.Warnings {
		if w.Code != ecosystems.OriginalUnknown || !j.pinning() { // the new pin brings a digest
			j.notes = append(j.notes, w)
		}
	}
	if mode == Vendored && !j.Was.Pinned && !j.pinning() {
		j.notes = append(j.notes, diag.New(codes.VendorLockEntryDrifted, "no lock pinned %s any more, so its entries are left as they are", j.pkg))
	}
}

// uuidsIn returns the patches that locks or the ledger have for a package in a mode.
func (s *State) uuidsIn(mode Mode, pkg ecosystems.Package) (uuids []string) {
	for _, e := range s.entries(pkg) {
		if e.Origin == mode.origin() && !slices.Contains(uuids, e.UUID) {
			uuids = append(uuids, e.UUID)
		}
	}
	keys, recorded := s.keysOf(pkg), ""
	if mode == Hosted && keys.hosted != "" {
		recorded = s.Hosted.Records[keys.hosted].UUID
	} else if mode == Vendored && keys.vendored != "" {
		recorded = s.Vendored.Entries[keys.vendored].UUID
	}
	if patch.IsUUID(recorded) && !slices.Contains(uuids, recorded) {
		uuids = append(uuids, recorded)
	}
	return uuids
}

func (p *planner) checkFlavor(j *job) error {
	entry := p.Vendored.Entries[p.keysOf(j.pkg).vendored]
	if entry == nil || entry.Flavor == "" ||
		slices.ContainsFunc(j.site.Formats(), func(f ecosystems.Format) bool { return strings.HasPrefix(entry.Flavor, f.Flavor()) }) {
		return nil
	}
	return diag.New(codes.RevertFailed, "%s was vendored into an unknown kind of lockfile, %q", j.pkg, entry.Flavor).Fix("revert it with the tool that vendored it")
}

func (p *planner) pin(d *ecosystems.Draft, site *site, jobs []*job) error {
	for i, l := range site.locks {
		for _, mode := range []PinGoal{PinHosted, PinVendored} {
			batch := filter(jobs, func(j *job) bool { return j.Pin == mode && !j.dropped && j.wires(l) })
			pins := make([]*ecosystems.Pin, len(batch))
			for n, j := range batch {
				fresh := *j.pin
				pins[n] = &fresh
			}
			if len(pins) == 0 {
				continue
			}
			if err := l.format.Pin(d, pins); err != nil {
				return err
			}
			for n, j := range batch {
				j.fail(pins[n].Err)
				if j.notes = append(j.notes, pins[n].Warnings...); i == 0 {
					j.flavor = cmp.Or(l.Flavor, l.format.Flavor())
				}
			}
		}
	}
	return nil
}

// confirm holds a job against what the locks now say of its package.
func (p *planner) confirm(j *job, after []ecosystems.Entry) {
	pins := filter(after, isPin)
	if !j.pinning() {
		if len(pins) > 0 {
			j.fail(diag.New(codes.RevertFailed, "%s still pins %s at %s", pins[0].File, j.pkg, pins[0].Key).Fix("restore that entry by hand"))
		}
		return
	}
	wrong := func(e ecosystems.Entry) bool { return e.Origin != j.pin.Mode || !strings.EqualFold(e.UUID, j.pin.UUID) }
	if len(pins) == 0 || slices.ContainsFunc(pins, wrong) || losesPin(p.entries(j.pkg), after) {
		if j.Pin == PinHosted {
			j.skip(diag.New(codes.NotPinned, "%s could not be pinned and stays as it was", j.pkg))
			return
		}
		j.fail(diag.New(codes.VendorLockEntryNotRewritable, "%s could not be pinned in every lock entry and stays as it was", j.pkg).Fix("use --mode agent"))
		return
	}
	if i := slices.IndexFunc(pins, func(e ecosystems.Entry) bool { return e.Stale != "" }); i >= 0 {
		j.notes = append(j.notes, diag.New(codes.PinNotInEffect, "the pin of %s is not in effect yet: %s", j.pkg, pins[i].Stale))
	}
	for _, c := range p.copies(j.pkg) {
		if _, err := p.tx.Lstat(c.Dir); c.Owner == ecosystems.Unshared && absent(err) {
			j.notes = append(j.notes, diag.New(codes.VendorTakeover, "the pin takes the place of the patched copy in %s", c.Dir))
		}
	}
	j.Rewired = !j.settled || j.Pin == PinVendored && !j.stored
	if i := slices.IndexFunc(after, isRegistry); i >= 0 && j.Pin == PinVendored {
		j.notes = append(j.notes, diag.New(codes.VendorMultipleLockfiles, "%s still gets the unpatched %s", after[i].File, j.pkg).
			Fix("keep one lockfile, or use --mode hosted"))
	}
}

func isRegistry(e ecosystems.Entry) bool { return e.Origin == ecosystems.Registry }

// losesPin reports whether a lock that had a pin has gained a registry entry.
func losesPin(before, after []ecosystems.Entry) bool {
	return slices.ContainsFunc(filter(before, isPin), func(pin ecosystems.Entry) bool {
		here := func(e ecosystems.Entry) bool { return isRegistry(e) && e.File == pin.File }
		return len(filter(after, here)) > len(filter(before, here))
	})
}

// dropOldArtifacts deletes what the package was vendored from before.
func (p *planner) dropOldArtifacts(j *job, locks []lock) error {
	var files []string
	if entry := p.Vendored.Entries[p.keysOf(j.pkg).vendored]; entry != nil {
		for _, e := range entry.Edits {
			files = append(files, e.File)
		}
	}
	var errs []error
	for _, uuid := range p.uuidsIn(Vendored, j.pkg) {
		if j.Pin == PinVendored && strings.EqualFold(uuid, j.Patch.UUID) {
			continue
		}
		dir := patch.VendorDir(j.pkg.Type, uuid)
		if file := mentions(p.tx, dir, locks, files...); file != "" {
			return diag.New(codes.VendorLockStillWiredRevertBlocked, "%s names %s in a place that was edited since", file, dir).
				Fix("take that reference out, then run this again")
		}
		errs = append(errs, p.removeArtifact(dir))
	}
	return errors.Join(errs...)
}
