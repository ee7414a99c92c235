package cargo

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Canonical: canonical,
		Spellings: spellings,
		Files: driver.Files{
			Manifests: []string{manifestName}, Locks: []string{lockName}, InstallMarks: []string{checksumName},
		},
		NoLockCode:        codes.RedirectCargoNoLockfile,
		Self:              self,
		Survey:            survey,
		Confirm:           confirm,
		Members:           memberPatterns,
		Examine:           examine,
		Deploying:         deploying,
		Credentials:       credentials,
		CredentialsRemedy: credentialsRemedy,
		MergeConflicts:    mergeConflicts,
		StopOnBadDigest:   true,
		Bookkeeper:        eco{},
		Authoring:         authoring(),
	}
}

// canonical drops build metadata, which tells no two releases apart.
func canonical(pkg ecosystems.Package) ecosystems.Package {
	pkg.Version, _, _ = strings.Cut(pkg.Version, "+")
	return pkg
}

func same(a, b ecosystems.Package) bool { return canonical(a) == canonical(b) }

func spellings(pkg ecosystems.Package) []ecosystems.Package {
	return slices.Compact([]ecosystems.Package{pkg, canonical(pkg)})
}

func self(fsys fs.FS) (ecosystems.Package, bool) {
	pkg := crateIn(fsys, ".")
	return pkg, pkg.Name != ""
}

func memberPatterns(fsys fs.FS) driver.Patterns {
	return driver.MembersInTOML(fsys, manifestName, "workspace")
}

func survey(p ecosystems.Project) (driver.Installs, error) {
	copies, err := eco{}.Copies(p)
	installs := driver.Installs{Copies: copies}
	if err != nil || p.Global || exists(p.Disk, lockName) {
		return installs, err
	}
	manifests, err := readManifests(p.Disk)
	if slices.ContainsFunc(manifests, func(m *tomledit.Doc) bool { return len(dependencies(m)) > 0 }) {
		installs.Unread = append(installs.Unread, diag.New(codes.CargoLockMissing,
			"there is no %s to say which crates %s gets", lockName, manifestName).Fix("run `cargo generate-lockfile`"))
	}
	return installs, err
}

func confirm(fsys ecosystems.FS) driver.Check {
	loaded := sync.OnceValues(func() (*workspace, error) { return load(fsys) })
	return func(c ecosystems.Copy) error {
		if !same(crateIn(fsys, c.Dir), c.Package) {
			return fmt.Errorf("its %s names another crate", manifestName)
		}
		if !patch.IsLocal(c.Dir) || exists(fsys, c.Dir+"/"+checksumName) {
			return nil
		}
		w, err := loaded()
		if w != nil && err == nil && w.isLocal(c.Package) {
			return errors.New("the project now has a crate of its own by that name")
		}
		return err
	}
}

// deploying names what a container build needs besides the manifests and the lock.
func deploying(p ecosystems.Project, mode driver.Mode) (warnings []*ecosystems.Problem) {
	dirs := map[driver.Mode][]string{driver.Hosted: {configDir}, driver.Vendored: {configDir, ".socket"}}
	manifests := []string{manifestName, lockName, "recipe.json"} // the last is cargo-chef's
	for _, dir := range dirs[mode] {
		need := dockerfile.Need{Installs: resolves, Manifests: manifests, Dir: dir}
		warnings = append(warnings, dockerfile.LeavesBehind(p.Disk, need)...)
	}
	return warnings
}

// resolves reports whether a command reads the project's dependencies.
func resolves(words []string) bool {
	verbs := []string{"build", "b", "fetch", "check", "test", "run", "vendor", "zigbuild", "cook", "--path"}
	return len(words) > 0 && words[0] == "cargo" &&
		slices.ContainsFunc(words[1:], func(word string) bool { return slices.Contains(verbs, word) })
}
