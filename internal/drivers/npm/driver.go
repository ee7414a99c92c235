package npm

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/hook"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/members"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/native"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/registry"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Canonical: lockkit.Canonical,
		Files: driver.Files{
			Manifests:   []string{"package.json"},
			Locks:       lockNames,
			InstallDirs: []string{nodeModules},
			Settings:    []string{".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml"},
		},
		NoLockCode: codes.RedirectNPMNoLockfile,
		Self:       self,
		Survey:     survey,
		Confirm:    driver.EachAlone(confirm),
		Spellings:  spellings,
		Examine:    examine,
		Members:    members.Patterns,
		IsStub:     isStub,
		Metadata:   func(member string) bool { return member == "package.json" },
		AddDigests: addDigests,
		Unsharer:   newBatch,
		Hooks:      hook.Scripts{},
		Deploying:  deploying,
		Patcher:    native.Patcher{},

		Credentials:       registry.Credentials,
		CredentialsRemedy: registry.Remedy,
		Authoring:         authoring(),

		MergeConflicts: mergeConflicts,
	}
}

// lockNames make a directory a project of its own.
var lockNames = []string{
	"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb",
}

// spellings adds the clean version, which is the one that registries publish.
func spellings(pkg ecosystems.Package) []ecosystems.Package {
	return slices.Compact([]ecosystems.Package{lockkit.Canonical(pkg), pkg})
}

func self(fsys fs.FS) (ecosystems.Package, bool) {
	data, _ := fs.ReadFile(fsys, "package.json") // then it declares nothing
	return newManifest(data).release()
}

// isStub knows a package.json such as {"type": "module"}, which many packages have in their subdirectories.
func isStub(fsys fs.FS) bool {
	data, _ := fs.ReadFile(fsys, "package.json") // then it is not known to be one
	members := newManifest(data).get("@this").Map()
	forLoading := []string{"type", "main", "module", "browser", "exports", "types", "typings", "sideEffects"}
	for name := range members {
		if !slices.Contains(forLoading, name) {
			return false
		}
	}
	_, err := fs.Stat(fsys, nodeModules)
	return len(members) > 0 && errors.Is(err, fs.ErrNotExist)
}

// addDigests gives Yarn Berry the digest of the zip that it will make. A Berry
// project is told if that is missing, and no other needs it.
func addDigests(pkg ecosystems.Package, archive []byte, digests *ecosystems.Digests) {
	digests.YarnBerry10c0, _ = eco{}.BerryChecksum(pkg, archive)
}
