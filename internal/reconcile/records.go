package reconcile

import (
	"cmp"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/survey"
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
	records := maps.Clone(p.Manifest.Patches)
	for _, j := range p.jobs {
		j.Saved = false
		j.Replaced = ""
		j.Forgotten = false
		switch {
		case j.Record == Forget && j.active():
			_, j.Forgotten = records[j.Patch.PURL]
			delete(records, j.Patch.PURL)
		case j.Record == Save && j.share != nothing:
			if err := p.save(j, records); err != nil {
				return nil, err
			}
		case j.active() && p.leavesToHook(j):
			if err := p.stageBlobs(j); err != nil {
				return nil, err
			}
		}
	}
	gains := slices.ContainsFunc(p.jobs, func(j *job) bool { return j.Saved })
	loses := slices.ContainsFunc(p.jobs, func(j *job) bool { return j.Forgotten })
	if !gains && !loses {
		return records, nil
	}
	data, err := p.Manifest.With(records)
	if err != nil {
		return nil, err
	}
	return records, p.tx.WriteFile(p.Manifest.Path, data, phase(gains))
}

func (p *planner) save(j *job, records map[string]patch.Record) error {
	old := records[j.Patch.PURL]
	vouchedFor := j.own() && !maps.EqualFunc(old.Vulnerabilities, j.Patch.Vulnerabilities,
		func(a, b patch.Vulnerability) bool { return a.Backport == b.Backport })
	j.Saved = old.UUID != j.Patch.UUID || vouchedFor
	if j.Saved {
		for _, purl := range p.PURLs(j.pkg).Manifest {
			if j.own() || survey.Variant(purl) == survey.Variant(j.Patch.PURL) {
				j.Replaced = records[purl].UUID
				delete(records, purl)
			}
		}
		records[j.Patch.PURL] = j.Patch.Record
	}
	if j.mode() != driver.Agent && j.Pin != 0 && !j.own() { // the archive has the contents
		return nil
	}
	return p.stageBlobs(j)
}

func (p *planner) stageBlobs(j *job) error {
	for _, hash := range slices.Sorted(maps.Keys(j.Patch.Blobs)) {
		name := p.Manifest.Beside(manifest.Blobs, hash)
		if err := p.tx.WriteFrom(name, disk.Seal(j.Patch.Blobs[hash]), phase(true)); err != nil {
			return err
		}
	}
	return nil
}

// copyLedgers returns both ledgers for the formats to work on.
func (p *planner) copyLedgers() *ecosystems.Ledger {
	wayBack := &ecosystems.Ledger{
		Hosted:   slices.Clone(p.Hosted.Edits),
		Vendored: map[ecosystems.Package]*ecosystems.Wiring{},
	}
	spelling := p.spellings()
	for purl, entry := range p.Vendored.Entries {
		wayBack.Vendored[spelling(purl)] = entry.Wiring()
	}
	return wayBack
}

// spellings returns how this plan's pins spell the release that a purl names.
// A format looks up a pin's part of the ledger with ==.
func (p *planner) spellings() func(purl string) ecosystems.Package {
	inPlan := map[driver.Key]ecosystems.Package{}
	for _, j := range index.Filter(p.jobs, func(j *job) bool { return j.Pin != 0 }) {
		inPlan[p.Key(j.pkg)] = j.pkg
	}
	return func(purl string) ecosystems.Package { return cmp.Or(inPlan[p.KeyOf(purl)], survey.PackageOf(purl)) }
}

func (p *planner) stageLedgers(jobs []*job, wayBack *ecosystems.Ledger, saved map[string]patch.Record) error {
	jobs = index.Filter(jobs, func(j *job) bool { return j.Pin != 0 && j.active() })
	if len(jobs) == 0 {
		return nil
	}
	vendored, err := p.Vendored.With(p.vendoredEntries(jobs, wayBack, saved))
	if err != nil {
		return err
	}
	hosted, err := p.Hosted.With(wayBack.Hosted, p.hostedRecords(jobs))
	if err != nil {
		return err
	}
	phaseFor := func(goal PinGoal) txn.Option {
		return phase(slices.ContainsFunc(jobs, func(j *job) bool { return j.Pin == goal }))
	}
	if err := p.put(ledger.VendoredPath, vendored, phaseFor(PinVendored)); err != nil {
		return err
	}
	if err := p.put(ledger.HostedPath, hosted, phaseFor(PinHosted)); err != nil {
		return err
	}
	return p.removeEmpty(patch.VendorRoot, path.Dir(patch.VendorRoot), phase(false))
}

// staysInLedger reports whether a job that unpins leaves its package on record.
func (j *job) staysInLedger() bool { return j.Pin == Lifted || j.unfinished }

func (p *planner) hostedRecords(jobs []*job) map[string]patch.Record {
	records := map[string]patch.Record{}
	maps.Copy(records, p.Hosted.Records)
	for _, j := range jobs {
		for _, purl := range p.PURLs(j.pkg).HostedVariants {
			if !j.staysInLedger() {
				delete(records, purl)
			}
		}
		if j.Pin == PinHosted {
			records[j.Patch.PURL] = j.Patch.Record
			for _, b := range j.builds {
				records[b.patch.PURL] = b.patch.Record
			}
		}
	}
	return records
}

func (p *planner) vendoredEntries(
	jobs []*job, wayBack *ecosystems.Ledger, saved map[string]patch.Record,
) map[string]*ledger.Entry {
	entries := map[string]*ledger.Entry{}
	spelling := p.spellings()
	for purl, entry := range p.Vendored.Entries {
		// A format may have handed a shared setting over to this package.
		if w := wayBack.Vendored[spelling(purl)]; w != nil && !reflect.DeepEqual(w, entry.Wiring()) {
			entry = entry.Rewired(w)
		}
		entries[purl] = entry
	}
	for _, j := range jobs {
		purl := p.PURLs(j.pkg).Vendored
		switch {
		case j.Pin == Lifted && purl != "":
			entries[purl] = entries[purl].Rewired(&ecosystems.Wiring{})
		case !j.staysInLedger():
			delete(entries, purl)
		}
		if j.Pin == PinVendored {
			entries[j.Patch.PURL] = j.ledgerEntry(wayBack, saved)
		}
	}
	return entries
}

func (j *job) ledgerEntry(wayBack *ecosystems.Ledger, saved map[string]patch.Record) *ledger.Entry {
	base, _, _ := strings.Cut(j.Patch.PURL, "?")
	entry := &ledger.Entry{
		Ecosystem: j.pkg.Type,
		BasePURL:  base,
		UUID:      j.Patch.UUID,
		Flavor:    j.flavor,
		Artifact:  ledger.Fingerprint(j.Artifact, j.target.Artifact),
		Builds:    j.ledgerBuilds(),
		Detached:  saved[j.Patch.PURL].UUID != j.Patch.UUID,
	}
	if entry.Detached {
		entry.Record = &j.Patch.Record
	}
	return entry.Rewired(cmp.Or(wayBack.Vendored[j.pkg], &ecosystems.Wiring{}))
}
