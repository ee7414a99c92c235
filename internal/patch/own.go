package patch

import (
	"crypto/sha256"
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/google/uuid"
)

// This file has what only the user's own patches can be or do.

// FormatKey is among the Files of a record that deletes a file or sets a mode.
// A record has no version field, and a program that knows neither would apply
// it in part. Every one of them refuses a file name like this.
const FormatKey = formatPrefix + "2: upgrade socket-patch to read this patch"

const formatPrefix = "/format "

// A Mode says whether a file is a program. The zero value leaves that as it is.
type Mode string

// The modes, as git spells them.
const (
	Plain      Mode = "100644"
	Executable Mode = "100755"
)

// ModeOf returns Plain or Executable.
func ModeOf(executable bool) Mode {
	if executable {
		return Executable
	}
	return Plain
}

// Perm returns the permissions to give a file.
func (m Mode) Perm() fs.FileMode {
	if m == Executable {
		return 0o755
	}
	return 0o644
}

// HeldBy reports whether a file has the mode, as far as the system has modes.
func (m Mode) HeldBy(fsys fs.FS, name string) bool {
	if m == "" || runtime.GOOS == "windows" {
		return true
	}
	info, err := fs.Stat(fsys, name)
	return err == nil && ModeOf(info.Mode()&0o111 != 0) == m
}

// A Backport says that an advisory's fix was merged in from a later release.
type Backport struct {
	FixedIn string `json:"fixedIn"`
	// Assurance is empty until something shows that the port works.
	Assurance Assurance `json:"assurance,omitempty"`
}

// An Assurance is a reason to trust a backport.
type Assurance string

// The assurances.
const (
	// Identical means that the package's code is the fixed release's.
	Identical Assurance = "identical"
	// Tested means that a command failed before the patch and passed after it.
	Tested Assurance = "tested"
	// Accepted means that a person read the diff.
	Accepted Assurance = "accepted"
)

// Unproved reports whether the fix is a backport that nothing vouches for yet.
func (v Vulnerability) Unproved() bool { return v.Backport.FixedIn != "" && v.Backport.Assurance == "" }

// A Source is where a patch came from. A release has at most one from each.
type Source string

// The sources.
const (
	FromService  Source = "service"
	FromCheckout Source = "checkout"
	FromBackport Source = "backport"
	FromHere     Source = ""
	// FromServer marks, among a service's patches, one that `serve` has of a project's own.
	FromServer Source = "server"
)

// Source returns where a patch that is no stack came from.
func (r Record) Source() Source {
	if r.Tier != Local {
		return FromService
	}
	return r.From
}

// IsOwn reports whether a project made the patch, be it this one or one that serves it.
func (r Record) IsOwn() bool { return r.Tier == Local || r.From == FromServer }

// Layers returns the parts of a stack, or else the record alone.
func (r Record) Layers() []Record {
	if len(r.Parts) > 0 {
		return r.Parts
	}
	return []Record{r}
}

// Includes reports whether a record is a patch, or has it for a part.
func (r Record) Includes(uuid string) bool {
	return r.UUID == uuid || slices.ContainsFunc(r.Parts, func(part Record) bool { return part.UUID == uuid })
}

// Hashes names the contents that a record and its parts need, sorted.
func (r Record) Hashes() (hashes []string) {
	for _, record := range append([]Record{r}, r.Parts...) {
		for _, f := range record.List() {
			hashes = append(hashes, f.Before, f.After)
		}
	}
	slices.Sort(hashes)
	return slices.DeleteFunc(slices.Compact(hashes), func(hash string) bool { return hash == "" })
}

// Seal names an own patch after what it does and claims, so that it has the
// same uuid on every machine. Vouching for a backport does not rename it.
func (p *Patch) Seal(now time.Time) error {
	claims := maps.Clone(p.Vulnerabilities)
	for id, v := range claims {
		v.Backport.Assurance = ""
		claims[id] = v
	}
	identity := []any{p.PURL, p.Files, claims, p.Description}
	for _, part := range p.Parts {
		identity = append(identity, part.UUID)
	}
	content, err := json.Marshal(identity)
	if err != nil {
		return err
	}
	p.UUID = uuid.NewHash(sha256.New(), uuid.NameSpaceURL, content, 4).String()
	p.ExportedAt = now.UTC().Format(http.TimeFormat)
	return p.Validate()
}

// IsUsersWork reports whether somebody wrote the patch for this project. One of
// the service's that was only carried to a new version is not.
func (r Record) IsUsersWork() bool { return r.Source() != FromService }
