package npm

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/hook"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/members"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Canonical: canonical,
		Files: driver.Files{
			Manifests: []string{"package.json"},
			Locks: []string{
				"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb",
			},
			InstallDirs: []string{nodeModules},
			Settings:    []string{".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml"},
		},
		NoLockCode: codes.RedirectNPMNoLockfile,
		Self:       self,
		Survey:     survey,
		Confirm:    confirm,
		Members:    members.Patterns,
		Metadata:   func(member string) bool { return member == "package.json" },
		AddDigests: addDigests,
		Unsharer:   eco{},
		Hooks:      hook.Scripts{},
	}
}

// canonical cleans a version as npm does when it publishes one.
func canonical(pkg ecosystems.Package) ecosystems.Package {
	version := strings.TrimLeft(strings.TrimSpace(pkg.Version), "=v ")
	pkg.Version, _, _ = strings.Cut(version, "+")
	return pkg
}

func self(fsys fs.FS) (ecosystems.Package, bool) {
	data, _ := fs.ReadFile(fsys, "package.json") // then it declares nothing
	return newManifest(data).release()
}

func survey(p ecosystems.Project) (driver.Installs, error) {
	copies, err := eco{}.Copies(p)
	found := driver.Installs{Copies: copies}
	problem, _ := errors.AsType[*diag.Error](err)
	switch diag.Code(err, "") {
	case yarnPnP, pnpmPnP:
		found.InArchives = problem
	case unsearched:
		found.Warnings = append(found.Warnings, problem)
	default:
		return found, err
	}
	return found, nil
}

func confirm(fsys ecosystems.FS, c ecosystems.Copy) error {
	m, err := readManifest(fsys, c.Dir)
	if err != nil {
		return err
	}
	if pkg, _ := m.release(); canonical(pkg) != canonical(c.Package) {
		return fmt.Errorf("it is now %s", pkg)
	}
	return nil
}

// addDigests gives Yarn Berry the digest of the zip that it will make. A Berry
// project is told if that is missing, and no other needs it.
func addDigests(pkg ecosystems.Package, archive []byte, digests *ecosystems.Digests) {
	digests.YarnBerry10c0, _ = eco{}.BerryChecksum(pkg, archive)
}
