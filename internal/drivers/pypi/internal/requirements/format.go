// Package requirements reads and pins requirements files and constraints files,
// for pip and for uv pip.
package requirements

import (
	"encoding/json"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
)

const tool, lockfile = "requirements", "requirements.txt"

// Surroundings are what a requirements file leaves unsaid.
type Surroundings struct {
	Published locks.Published
	// Environment reads what is installed in the project's own environments.
	Environment func(ecosystems.Project) Installed
}

// Installed is the packages of an environment.
type Installed interface {
	Has(ecosystems.Package) bool
	// Reach returns the names of all that installing wanted may bring.
	Reach(wanted []pep.Requirement) (reached map[string]bool, whole bool)
}

// Format returns the format.
func Format(around Surroundings) locks.Format {
	return locks.New(pinning.Format{
		Tool: tool, File: lockfile, Find: find, Load: around.load,
		Relock: "pip-compile --generate-hashes", SeveralArchives: true,
		Codes: pinning.Codes{
			Unparseable: codes.PyPIRequirementsLockParseFailed,
			Vendored: pinning.Refusals{
				OwnSource:   codes.PyPIRequirementsSourceAlreadyExists,
				NotLocked:   codes.PyPIRequirementsLockPackageMissing,
				BadLocation: codes.PyPIRequirementsInvalidArtifact, NoDigest: codes.PyPIRequirementsMissingSHA256,
			},
			Hosted: pinning.Refusals{
				OwnSource: codes.RedirectRequirementsEntryNotFound, NotLocked: codes.RedirectRequirementsEntryNotFound,
				BadLocation: codes.RedirectRequirementsInvalidURL, NoDigest: codes.RedirectRequirementsMissingSHA256,
			},
		},
	}, codes.RedirectRequirementsPlatformLocked)
}

type lock struct {
	pinning.Lock
	Surroundings
	files  *Files
	hashes map[string]bool
	// installed and before, the files as they are on disk, are read to add a line.
	installed Installed
	before    *Files
}

func (around Surroundings) load(p ecosystems.Project) (pinning.Editor, error) {
	files, err := Read(p)
	if err != nil {
		return nil, err
	}
	l := &lock{Surroundings: around, files: files, hashes: map[string]bool{}}
	for _, src := range files.listed {
		l.Files = append(l.Files, src.File)
		for _, line := range src.lines {
			l.Sites = append(l.Sites, line.Site)
		}
	}
	// An input is never edited, but a wheel that it names must not be deleted.
	for _, name := range findInputs(p.Disk) {
		if src := files.sources[name]; src != nil && strings.Contains(src.Text, patch.VendorRoot) {
			l.Files = append(l.Files, src.File)
		}
	}
	return l, nil
}

// Recall returns the memo of a ledger entry, or an empty one.
func Recall(w *ecosystems.Wiring) (m Memo) {
	_ = json.Unmarshal(w.Extra[tool], &m)
	return m
}
