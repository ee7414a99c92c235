package report

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/service/api"
)

// Scan is the result of scan.
type Scan struct {
	ownStatus
	Scanned      int           `json:"scannedPackages"`
	LockfileOnly int           `json:"lockfileOnlyPackages"`
	WithPatches  int           `json:"packagesWithPatches"`
	Total        int           `json:"totalPatches"`
	Free         int           `json:"freePatches"`
	Paid         int           `json:"paidPatches"`
	PaidAccess   bool          `json:"canAccessPaidPatches"`
	Packages     []ScanPackage `json:"packages"`
	Updates      []Update      `json:"updates"`
	Warnings     []Warning     `json:"warnings,omitempty"`
	Hosting      *Hosting      `json:"redirectState,omitempty"`
	Apply        *Intake       `json:"apply,omitempty"`
	Download     *Intake       `json:"download,omitempty"`
	Adoption
	GC map[string]any `json:"gc,omitempty"`
	// VEX is what --vex wrote, or says that a dry run wrote nothing.
	VEX any `json:"vex,omitempty"`

	shown  bool
	pruned *Envelope
}

// A ScanPackage has patches, the best first.
type ScanPackage struct {
	PURL         string      `json:"purl"`
	Patches      []api.Brief `json:"patches"`
	NotInstalled bool        `json:"notInstalled,omitempty"`
}

// An Update is a better patch than the one that the project has.
type Update struct {
	PURL    string `json:"purl"`
	OldUUID string `json:"oldUuid"`
	NewUUID string `json:"newUuid"`
}

// Hosting is the hosted state that a scan leaves alone.
type Hosting struct {
	Mode    string              `json:"mode"`
	Ledger  string              `json:"ledger"`
	Records []map[string]string `json:"records"`
	Live    []string            `json:"wiringLive"`
}

// NewScan starts the report.
func NewScan() *Scan {
	return &Scan{ownStatus: ownStatus{Status: succeeded}, Packages: []ScanPackage{}, Updates: []Update{}}
}

// Warn adds warnings.
func (s *Scan) Warn(problems ...*diag.Error) {
	s.Warnings = append(s.Warnings, Warnings(problems...)...)
}

// AddPackage counts a package that has patches.
func (s *Scan) AddPackage(pkg ScanPackage) {
	s.Packages = append(s.Packages, pkg)
	s.WithPatches++
	for _, b := range pkg.Patches {
		s.Total++
		if b.Tier == patch.Paid {
			s.Paid++
		} else {
			s.Free++
		}
	}
}

// Add reports what was done with the chosen patches.
func (s *Scan) Add(a Adoption, detached bool) {
	a.intake.Detached = detached
	s.Adoption = a
	switch {
	case a.Vendor != nil && a.intake.DryRun:
	case a.Vendor != nil:
		s.Download = &a.intake
	case a.Redirect == nil && a.Native == nil:
		s.Apply = &a.intake
	}
	s.Warnings = append(s.Warnings, a.warnings...)
	s.failIf(a.failed())
}

// AddPruned reports the PruneGoals and the sweep of a plan.
func (s *Scan) AddPruned(result *reconcile.Result, dryRun bool) {
	s.pruned = NewEnvelope("scan", dryRun)
	records := []string{}
	reverted := []string{}
	for _, o := range result.Outcomes {
		switch {
		case o.Record != reconcile.Forget:
			continue
		case o.Err != nil:
			s.pruned.Add(Failure(o.Patch.PURL, o.Err, ""))
			s.Fail(StepError{Err: o.Err})
			continue
		case o.Rewired:
			reverted = append(reverted, o.Patch.PURL)
		}
		s.pruned.Aside(Event{Text: s.pruned.did("Dropped the patch for", "Would drop the patch for", o)})
		if o.Forgotten {
			records = append(records, o.Patch.PURL)
		}
	}
	swept := result.Swept
	s.GC = map[string]any{
		tense(dryRun, "prunedManifestEntries", "prunableManifestEntries"):     records,
		tense(dryRun, "removedBlobs", "orphanBlobs"):                          swept.Blobs,
		tense(dryRun, "removedDiffArchives", "orphanDiffArchives"):            swept.Diffs,
		tense(dryRun, "removedPackageArchives", "orphanPackageArchives"):      swept.Packages,
		tense(dryRun, "revertedVendoredEntries", "revertableVendoredEntries"): reverted,
		tense(dryRun, "removedVendorOrphanDirs", "vendorOrphanDirs"):          len(swept.Orphans),
		tense(dryRun, "bytesFreed", "bytesReclaimable"):                       swept.Bytes,
	}
}

// PrintFindings writes the table of patches, once.
func (s *Scan) PrintFindings(p *Printer) {
	if s.shown || s.Error != nil && s.WithPatches == 0 {
		return
	}
	s.shown = true
	p.Say("Scanned %s; %d can be patched.", Count(s.Scanned, "package"), s.WithPatches)
	if s.WithPatches == 0 {
		return
	}
	rows := [][]string{{"PACKAGE", "SEVERITY", "FIXES", "NOTES"}}
	for _, pkg := range s.Packages {
		best := pkg.Patches[0]
		severity := "unknown"
		if best.Severity != nil {
			severity = strings.ToLower(*best.Severity)
		}
		fixes := best.CVEIDs
		if len(fixes) == 0 {
			fixes = best.GHSAIDs
		}
		rows = append(rows, []string{pkg.PURL, severity, brief(fixes), strings.Join(s.notes(pkg), ", ")})
	}
	p.Table(rows)
}

func (s *Scan) notes(pkg ScanPackage) (notes []string) {
	if pkg.Patches[0].Tier == patch.Paid {
		notes = append(notes, "paid")
	}
	if pkg.NotInstalled {
		notes = append(notes, "not installed")
	}
	if slices.ContainsFunc(s.Updates, func(u Update) bool { return u.PURL == pkg.PURL }) {
		notes = append(notes, "update")
	}
	return notes
}

// Print implements Report.
func (s *Scan) Print(p *Printer) {
	s.PrintFindings(p)
	if s.pruned != nil {
		s.pruned.Print(p)
	}
	s.print(p)
	p.Warnings(index.Filter(s.Warnings, func(w Warning) bool { return !slices.Contains(s.warnings, w) }))
	if v, ok := s.VEX.(*VEX); ok {
		v.print(p)
	}
}

// SkipVEX notes that a dry run has nothing to attest.
func (s *Scan) SkipVEX() { s.VEX = map[string]any{"skipped": true, "reason": "dry_run"} }
