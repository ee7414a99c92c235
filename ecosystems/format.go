package ecosystems

import (
	"encoding/json"

	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/txn"
)

// A Format reads and edits one kind of lockfile, for every mode.
//
// A package changes mode by Unpin and then Pin in one Draft, so Pin meets
// only registry entries and entries that it would write itself. Each call
// takes all the packages of a command, to parse the file once. Afterwards the
// caller reads the lock again and believes only that.
type Format interface {
	// Flavor names the format in the vendored ledger.
	Flavor() string
	// Read returns nil if the project does not use the format, and an error
	// if the package manager could not read the file either.
	Read(fsys FS) (*Lock, error)
	// Pin points each package's entries at its patched archive, makes the
	// settings that this needs, and records the edits in the ledger. What is
	// already right stays as it is.
	Pin(d *Draft, pins []*Pin) error
	// Unpin points each package's entries in pin.Mode back at the registry,
	// takes back the settings that no other pin needs, and drops the edits
	// from the ledger. Text that is no longer ours stays. An entry with no
	// recorded original becomes a registry entry without a digest, and the
	// pin gets a warning with the code OriginalUnknown.
	Unpin(d *Draft, pins []*Pin) error
}

// OriginalUnknown is the code for an entry that Unpin could not fully restore.
const OriginalUnknown = codes.LockOriginalUnknown

// Rooted is an FS that knows the absolute path of the project, for a format
// whose Read must look above it.
type Rooted interface{ Root() string }

// A Lock is what a project's files of one format say.
type Lock struct {
	// Files are the lockfiles that were read.
	Files   []string
	Entries []Entry
	// Flavor replaces the format's own for this version of it, if set.
	Flavor string
	// Opaque is set if the package manager reads the file and we cannot.
	// Pin is still called, to refuse with the way out.
	Opaque *Problem
}

// An Entry is one place where a lock names a package.
type Entry struct {
	Package Package
	File    string
	Key     string
	Origin  Origin
	// UUID is the patch of a Hosted or Vendored entry.
	UUID string
	// Location is a URL or, for Vendored and Local entries, a clean path
	// from the project root. A Registry entry may have none.
	Location string
	// Integrity lists the archive digests that the lock accepts, separated by
	// spaces: "sha512-BASE64", "sha1-BASE64" or "sha256:HEX".
	Integrity string
	// SelfPatched is set if the package manager applies the user's own patch.
	SelfPatched bool
	// Stale says why the package manager would ignore this pin, if it would.
	Stale string
}

// An Origin is where an entry's bytes come from.
type Origin int

const (
	// Registry is the published release.
	Registry Origin = iota
	// Hosted is a patched archive on a patch server.
	Hosted
	// Vendored is a patched artifact under .socket/vendor.
	Vendored
	// Bundled copies come inside another package's archive.
	Bundled
	// Foreign is someone's fork: a repository, a URL or an archive on disk.
	Foreign
	// Local is the user's own source directory.
	Local
)

// A Pin is one package's part in Format.Pin or Format.Unpin. Unpin gets only
// Package, Mode and the UUID last pinned.
type Pin struct {
	Package Package
	Mode    Origin // Hosted or Vendored
	UUID    string
	// Location is the URL, or the artifact's path from the project root.
	Location string
	Digests  Digests
	// Override is set for hosted packages that come through a registry.
	Override *Override
	// Changed names the files that the patch changes, where that is known.
	Changed []string
	// Artifact is set in vendored mode. Of an archive's Files, the commands
	// pass on only package.json and a wheel's METADATA.
	Artifact Artifact

	// Err refuses the package. The caller drops every edit and plans again
	// without it, so a format need not undo anything.
	Err error
	// Warnings tell of entries left alone. In hosted mode a lock that cannot
	// take the pin warns, so that the project's other locks still get it.
	Warnings []*Problem
}

// Warn adds a warning.
func (p *Pin) Warn(w *Problem) { p.Warnings = append(p.Warnings, w) }

// Refuse says that this lock cannot take the pin: a warning in hosted mode, a
// failure in vendored mode.
func (p *Pin) Refuse(problem *Problem) {
	if p.Mode == Hosted {
		p.Warn(problem)
	} else {
		p.Err = problem
	}
}

// Digests identify a patched archive. The patch service may leave any out.
type Digests struct {
	SHA512        string `json:"sha512,omitempty"` // sha512-BASE64
	SHA256        string `json:"sha256,omitempty"`
	SHA1          string `json:"sha1,omitempty"`
	DirhashH1     string `json:"dirhashH1,omitempty"`
	GoModH1       string `json:"goModH1,omitempty"`
	YarnBerry10c0 string `json:"yarnBerry10c0,omitempty"`
}

// An Override is a registry that serves one patch.
type Override struct {
	Kind        string            `json:"kind"`
	IndexURL    string            `json:"indexUrl"`
	Identifiers map[string]string `json:"identifiers"`
}

// Settings change around the lockfile, which takes txn.Switch, so that a
// crash between two files leaves a project that installs patched or fails
// aloud. Artifacts appear before and go after both.
const (
	// Before is the phase for settings that new pins need.
	Before = txn.Add + 4
	// After is the phase for settings that only the old pins needed.
	After = txn.Clean - 4
)

// A Draft is an uncommitted transaction. Its reads see its writes.
type Draft struct {
	*txn.Tx
	Project Project
	Ledger  *Ledger
	// Warnings concern the project, not one package.
	Warnings []*Problem
	// KeepTrustSettings forbids relaxing pnpm's lockfile checks.
	KeepTrustSettings bool
}

// Warn adds a warning.
func (d *Draft) Warn(w *Problem) { d.Warnings = append(d.Warnings, w) }

// A Ledger remembers the way back. It never says what is pinned: locks do.
type Ledger struct {
	// Hosted holds the edits for all hosted packages, oldest first.
	Hosted []Edit
	// Vendored has a value for each vendored package of the project.
	Vendored map[Package]*Wiring
}

// Edits returns the list that holds a pin's edits.
func (l *Ledger) Edits(p *Pin) *[]Edit {
	if p.Mode == Hosted {
		return &l.Hosted
	}
	if l.Vendored[p.Package] == nil {
		l.Vendored[p.Package] = &Wiring{}
	}
	return &l.Vendored[p.Package].Edits
}

// Wiring is how one package was vendored.
type Wiring struct {
	Edits []Edit
	// Extra holds the format's own members of the ledger entry by name:
	// "lock", "tookOverGoPatches", "uv", "pnpm", "berry", "poetry", "pdm" or
	// "pipenv".
	Extra map[string]json.RawMessage
}

// An Edit is one recorded change to a file. Original and New are JSON whose
// shape depends on Kind.
type Edit struct {
	File     string          `json:"file"`
	Kind     string          `json:"kind"`
	Action   string          `json:"action"`
	Key      string          `json:"key,omitempty"`
	Original json.RawMessage `json:"original,omitempty"`
	New      json.RawMessage `json:"new,omitempty"`
}
