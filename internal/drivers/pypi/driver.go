package pypi

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/hook"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/requirements"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Canonical: pep.Canonical,
		Files: driver.Files{
			Manifests:    []string{"pyproject.toml", "Pipfile"},
			Locks:        append(projectLocks(), "requirements.txt"),
			InstallDirs:  []string{"site-packages", "__pypackages__", ".venv", ".tox", "conda-meta"},
			InstallMarks: []string{"pyvenv.cfg"},
			Settings:     []string{"pyproject.toml", "Pipfile"},
		},
		NoLockCode: codes.RedirectPyPINoLockfile,
		Self:       self,
		Survey:     survey,
		Spellings:  pep.Spellings,
		Examine:    examine,
		Confirm:    driver.EachAlone(confirm),
		Members:    members,
		NoLock:     eco{}.NoLock,
		Metadata:   func(member string) bool { return strings.HasSuffix(member, ".dist-info/METADATA") },
		Unsharer:   driver.OneByOne(eco{}),
		Bookkeeper: eco{},
		Hooks:      hooks(),
		Builds:     wheels{},
		Options:    []driver.Option{requirements.Option(), driver.OnePlatform()},
		Deploying:  deploying,
		Authoring:  authoring(),

		MergeConflicts:    mergeConflicts,
		Credentials:       credentials,
		CredentialsRemedy: credentialsRemedy,
		HidesFromScanners: hidesFromScanners,
	}
}

func hooks() hook.Dependency {
	return hook.Dependency{Docker: dockerNeed(), Sites: func(p ecosystems.Project) (dirs []string) {
		for _, s := range ownSites(p) {
			dirs = append(dirs, s.dir)
		}
		return dirs
	}}
}

// HookFiles returns what the packaged install hook adds to site-packages.
func HookFiles() []zipfile.Member { return hook.PackagedMembers() }

func self(fsys fs.FS) (ecosystems.Package, bool) {
	doc, err := tomledit.Read(fsys, "pyproject.toml")
	if err != nil {
		return ecosystems.Package{}, false
	}
	for _, table := range []*tomledit.Node{doc.Get("project"), doc.Get("tool", "poetry")} {
		pkg := ecosystems.Package{Type: "pypi", Name: table.Str("name"), Version: table.Str("version")}
		if pkg.Name != "" && pkg.Version != "" {
			return pkg, true
		}
	}
	return ecosystems.Package{}, false
}

func members(fsys fs.FS) driver.Patterns {
	return driver.MembersInTOML(fsys, "pyproject.toml", "tool", "uv", "workspace")
}

// confirm reads the copy's metadata, which an upgrade removes. That takes one
// file where listing the directory would take all of an environment.
func confirm(fsys ecosystems.FS, c ecosystems.Copy) error {
	d, err := findDist(fsys, c)
	if err != nil {
		return err
	}
	if d.editable() != "" && c.Owner != ecosystems.Source {
		return errors.New("it is now an editable install")
	}
	return nil
}

// hidesFromScanners is true of a requirement that names an archive, as it has
// no version. The locks in TOML keep theirs.
func hidesFromScanners(mode driver.Mode, lockfile string) bool {
	return mode != driver.Agent && path.Ext(lockfile) == ".txt"
}
