package reconcile

import (
	"cmp"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/disk"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/txn"
)

// phase puts a record that gains something before the switch and one that
// only loses after it, so that the way back exists whenever it is needed.
func phase(gains bool) txn.Option {
	if gains {
		return txn.InPhase(txn.Add)
	}
	return txn.InPhase(txn.Clean)
}

// stageManifest returns the records that the manifest will have.
func (p *planner) stageManifest() (map[string]patch.Record, error) {
	patches, gains, loses := maps.Clone(p.Manifest.Patches), false, false
	for _, j := range p.jobs {
		j.Saved, j.Replaced, j.Forgotten = false, "", false
		switch {
		case j.Record == Forget && !j.dropped:
			_, j.Forgotten = patches[j.Patch.PURL]
			delete(patches, j.Patch.PURL)
		case j.Record == Save && (!j.dropped || j.recordAnyway):
			if err := p.save(j, patches); err != nil {
				return nil, err
			}
		}
		gains, loses = gains || j.Saved, loses || j.Forgotten
	}
	if !gains && !loses {
		return patches, nil
	}
	data, err := p.Manifest.With(patches)
	if err != nil {
		return nil, err
	}
	return patches, p.tx.WriteFile(p.Manifest.Path, data, phase(gains))
}

func (p *planner) save(j *job, patches map[string]patch.Record) error {
	if j.Saved = patches[j.Patch.PURL].UUID != j.Patch.UUID; j.Saved {
		for _, purl := range p.ManifestKeys(j.pkg) {
			if variant(purl) == variant(j.Patch.PURL) {
				j.Replaced = patches[purl].UUID
				delete(patches, purl)
			}
		}
		patches[j.Patch.PURL] = j.Patch.Record
	}
	if j.pinning() && !j.local() { // the artifact has the contents
		return nil
	}
	for _, hash := range slices.Sorted(maps.Keys(j.Patch.Blobs)) {
		if err := p.tx.WriteFrom(p.Manifest.Beside(manifest.Blobs, hash), disk.Seal(j.Patch.Blobs[hash]), phase(true)); err != nil {
			return err
		}
	}
	return nil
}

// openLedger returns a copy of both ledgers for the formats to work on.
func (p *planner) openLedger() *ecosystems.Ledger {
	book := &ecosystems.Ledger{Hosted: slices.Clone(p.Hosted.Edits), Vendored: map[ecosystems.Package]*ecosystems.Wiring{}}
	for purl, entry := range p.Vendored.Entries {
		book.Vendored[PackageOf(purl)] = entry.Wiring()
	}
	return book
}

func (p *planner) stageLedgers(jobs []*job, book *ecosystems.Ledger, patches map[string]patch.Record) error {
	jobs = filter(jobs, func(j *job) bool { return j.Pin != 0 && !j.dropped })
	if len(jobs) == 0 {
		return nil
	}
	entries, records := map[string]*ledger.Entry{}, map[string]patch.Record{}
	maps.Copy(records, p.Hosted.Records)
	for purl, entry := range p.Vendored.Entries {
		// A format may have handed a shared setting over to this package.
		if w := book.Vendored[PackageOf(purl)]; w != nil && !reflect.DeepEqual(w, entry.Wiring()) {
			entry = entry.Rewired(w)
		}
		entries[purl] = entry
	}
	for _, j := range jobs {
		keys := p.keysOf(j.pkg)
		delete(entries, keys.vendored)
		delete(records, keys.hosted)
		switch j.Pin {
		case PinHosted:
			records[j.Patch.PURL] = j.Patch.Record
		case PinVendored:
			entries[j.Patch.PURL] = j.entry(book, patches)
		default:
		}
	}
	vendored, err := p.Vendored.With(entries)
	if err != nil {
		return err
	}
	hosted, err := p.Hosted.With(book.Hosted, records)
	if err != nil {
		return err
	}
	wants := func(goal PinGoal) txn.Option {
		return phase(slices.ContainsFunc(jobs, func(j *job) bool { return j.Pin == goal }))
	}
	if err := p.put(ledger.VendoredPath, vendored, wants(PinVendored)); err != nil {
		return err
	}
	if err := p.put(ledger.HostedPath, hosted, wants(PinHosted)); err != nil {
		return err
	}
	return p.removeEmpty(patch.VendorRoot, path.Dir(patch.VendorRoot), phase(false))
}

func (j *job) entry(book *ecosystems.Ledger, patches map[string]patch.Record) *ledger.Entry {
	base, _, _ := strings.Cut(j.Patch.PURL, "?")
	entry := &ledger.Entry{
		Ecosystem: j.pkg.Type, BasePURL: base, UUID: j.Patch.UUID, Flavor: j.flavor,
		Artifact: fingerprint(j.Artifact, j.pin.Artifact),
	}
	if entry.Detached = patches[j.Patch.PURL].UUID != j.Patch.UUID; entry.Detached {
		entry.Record = &j.Patch.Record
	}
	return entry.Rewired(cmp.Or(book.Vendored[j.pkg], &ecosystems.Wiring{}))
}
