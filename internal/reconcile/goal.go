package reconcile

import (
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/receipt"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// A Goal is what should become of one package, in three independent places.
// A zero field leaves its place as it is.
type Goal struct {
	// Patch is fetched if it has a PURL and a UUID but nil Files.
	Patch  patch.Patch
	Record RecordGoal
	Files  FilesGoal
	Pin    PinGoal
	// IfInstalled saves the record only if there is a copy to patch in place.
	IfInstalled bool
	// Anew writes a pin again even if it looks right. If the pin would then
	// hold an upgrade back, or no lock has the release, it is Lifted instead.
	Anew bool
	// HeldBack says that the present pin holds an upgrade back. If no new one
	// can be written, it is Lifted too.
	HeldBack bool
	// After has the purls of other goals. This one fails unless they all succeed.
	After []string
	// Parts, if set, are all the patches that the release is to have. Otherwise
	// a patch is stacked with those that it has from other sources.
	Parts []patch.Record
}

// A RecordGoal concerns the manifest. A vendored patch that the manifest lacks
// is detached: its record stays in the ledger.
type RecordGoal int

// The goals for the manifest.
const (
	Save RecordGoal = iota + 1
	Forget
)

// A FilesGoal concerns the installed copies.
type FilesGoal int

// The goals for installed copies.
const (
	Patched FilesGoal = iota + 1
	Original
	// CaughtUp patches the private copies of a pinned release, as its next
	// install would. A copy that cannot be patched is left to that install.
	CaughtUp
)

// A PinGoal concerns the lockfiles.
type PinGoal int

// The goals for lockfiles.
const (
	Unpinned PinGoal = iota + 1
	PinVendored
	PinHosted
	// PinNative has the package manager apply the patch.
	PinNative
	// Lifted takes the pin out and leaves the patch on record in its mode, so
	// that the version which the next install brings is held against it.
	Lifted
)

// PinIn returns the goal that pins a release in a mode other than agent.
func PinIn(mode driver.Mode) PinGoal {
	switch mode {
	case driver.Hosted:
		return PinHosted
	case driver.Native:
		return PinNative
	}
	return PinVendored
}

// Options tune a plan.
type Options struct {
	// Strict refuses to overwrite a file that was edited locally.
	Strict bool
	// Force passes over files that the package lacks.
	Force bool
	// Unshare gives the project its own copy of a shared package.
	Unshare bool
	// DownloadMode is "diff", "file" or "blob"; empty is "diff".
	DownloadMode string
	// VendorSource is "auto", "service" or "build"; empty is "auto".
	VendorSource      string
	KeepTrustSettings bool
	// Offered are the patches that the goals were chosen from. A pin takes those
	// for other platforms from them.
	Offered []patch.Patch
	// Sweep deletes the stored contents that no record needs.
	Sweep bool
	// SweepForgotten is Sweep for only the contents of the records that the plan drops.
	SweepForgotten bool
	// SweepOrphans deletes the vendored artifacts that no lock names.
	SweepOrphans bool
	// Progress, if set, is called as each package's reads and downloads end.
	Progress func()
}

// A Result is what a plan has staged.
type Result struct {
	// Outcomes has one value for each goal, in order.
	Outcomes []*Outcome
	// Warnings concern the project as a whole.
	Warnings []*diag.Error
	Swept    Swept
	// Orphans are the artifacts that no lock will name.
	Orphans []survey.Orphan
}

// Failed counts the outcomes with an error.
func (r *Result) Failed() int {
	return len(index.Filter(r.Outcomes, func(o *Outcome) bool { return o.Err != nil }))
}

// An Outcome is what became of a Goal.
type Outcome struct {
	Goal
	// Was is the package's patch before the plan.
	Was survey.Known
	// Err means that the package's files and pins stay as they were.
	Err error
	// InArchives is set if Err is that no package can be patched in place.
	InArchives bool
	// Unanswered is set if Err is that the patch server could not be asked for any address.
	Unanswered bool
	// Skip says why nothing needed doing, or could be done.
	Skip     *diag.Error
	Warnings []*diag.Error
	// Copies tells of the installed copies, for a FilesGoal.
	Copies []*CopyOutcome
	// Saved is set if the record is new to the manifest; Replaced is the uuid
	// that it took the place of.
	Saved    bool
	Replaced string
	// Forgotten is set if the record left the manifest.
	Forgotten bool
	// DiffWritten is set if an own patch's diff for review is new.
	DiffWritten bool
	// Rewired is set if the package's pins or artifact changed.
	Rewired bool
	// Artifact is the path of the vendored artifact, or of the native diff.
	Artifact string
	// BuiltVia has the Via of each file, by its key, that went into an artifact which was built here.
	BuiltVia map[string]string
	// Install says how to have the package manager take in a native patch.
	Install string
}

// Wrote reports whether an installed file changed.
func (o *Outcome) Wrote() bool {
	return o.Err == nil && slices.ContainsFunc(o.Copies, (*CopyOutcome).Changes)
}

// FoundNoCopy reports whether there was no installed copy to restore, although
// nothing but such a copy would have had the patch.
func (o *Outcome) FoundNoCopy() bool {
	return o.Files == Original && o.Was.Mode == driver.Agent &&
		o.Skip != nil && o.Skip.Code == codes.PackageNotInstalled
}

// Changed reports whether the plan changes the project for this package.
func (o *Outcome) Changed() bool {
	return o.Rewired || o.Saved || o.Forgotten || o.DiffWritten || o.Wrote()
}

func (o *Outcome) warn(w *diag.Error) { o.Warnings = append(o.Warnings, w) }

// A CopyOutcome is what became of one installed copy.
type CopyOutcome struct {
	ecosystems.Copy
	Files   []*FileOutcome
	Sidecar ecosystems.Sidecar
	Err     error

	unshare, reshare bool
	staged           ecosystems.Copy // the one written: after unshare, the new one
}

// Changes reports whether the plan writes to this copy.
func (c *CopyOutcome) Changes() bool {
	ready := func(f *FileOutcome) bool { return f.Status == Ready }
	return c.unshare || c.reshare || slices.ContainsFunc(c.Files, ready)
}

// A FileOutcome is what became of one file of a copy.
type FileOutcome struct {
	patch.File
	Status FileStatus
	// Current is the hash that the file had, or "" if it was absent.
	Current string
	// Via is where the new contents came from: "blob", "diff" or "package".
	Via string

	path    string      // real, so no write follows a link
	data    disk.Sealed // the zero value deletes the file
	link    string      // to put back instead of data
	mode    patch.Mode  // to give the file
	receipt *receipt.Entry
	// packed reads the file, if it is a member of its copy's archive.
	packed func() ([]byte, error)
}

// A FileStatus is spelled as in the JSON of rollback.
type FileStatus string

// The states of a file.
const (
	Ready       FileStatus = "ready"
	Done        FileStatus = "already_original"
	Mismatch    FileStatus = "hash_mismatch"
	NotFound    FileStatus = "not_found"
	MissingBlob FileStatus = "missing_blob"
)
