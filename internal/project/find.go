package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
)

const gitDir = ".git"

// Root returns the root of the project that a directory belongs to: the
// nearest one at or above it, or that one's workspace. It looks no higher than
// the top of the repository, and returns start if there is no project.
func Root(start string, drivers driver.Set) string {
	if HasPatches(start) {
		return start
	}
	spaces := workspaces{}
	for dir := outsideInstalls(start, drivers); ; dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(dir) // what cannot be listed shows no project
		role := spaces.roleOf(dir, entries, drivers)
		switch {
		case role.locked || HasPatches(dir):
			return dir
		case len(role.roots) > 0:
			return role.roots[0]
		case role.own, slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return drivers.IsInstallDir(e.Name()) }):
			return dir
		case exists(dir, gitDir) || dir == filepath.Dir(dir):
			return start
		}
	}
}

// outsideInstalls leaves an installed package, whose manifest makes no project.
func outsideInstalls(start string, drivers driver.Set) string {
	outside := start
	for dir := start; !exists(dir, gitDir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		name := filepath.Base(dir)
		installs := drivers.IsInstallDir(name) || drivers.IsInstallPath(filepath.ToSlash(dir))
		if installs || name == StateDir || isMarked(dir, drivers) {
			outside = filepath.Dir(dir)
		}
	}
	return outside
}

// isMarked reports whether a directory has an install mark that is a path. One
// that also has the driver's lock is a project that installs into its own root.
func isMarked(dir string, drivers driver.Set) bool {
	has := func(name string) bool { return exists(dir, name) }
	hasMark := func(mark string) bool { return strings.Contains(mark, "/") && has(mark) }
	return slices.ContainsFunc(drivers, func(d *driver.Driver) bool {
		return slices.ContainsFunc(d.Files.InstallMarks, hasMark) && !slices.ContainsFunc(d.Files.Locks, has)
	})
}

// Top returns the top of the git work tree that has dir, or dir if there is none.
func Top(dir string) string {
	for above := dir; ; above = filepath.Dir(above) {
		if exists(above, gitDir) {
			return above
		}
		if above == filepath.Dir(above) {
			return dir
		}
	}
}

// HasPatches reports whether a directory has patches of its own, or has had.
func HasPatches(dir string) bool {
	return exists(dir, manifest.DefaultPath) || exists(dir, patch.VendorRoot) || exists(dir, JournalDir)
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// A role is what the drivers make of a directory.
type role struct {
	// own is set if it is a project of some ecosystem, and locked if by a lock.
	own, locked bool
	// memberOf has the purl types of the workspaces that it is a member of,
	// and roots has their roots.
	memberOf, roots []string
}

// workspaces remembers the members that each directory declares to each driver.
type workspaces map[declaration]driver.Patterns

type declaration struct{ dir, typ string }

func (w workspaces) roleOf(dir string, entries []fs.DirEntry, drivers driver.Set) (r role) {
	for _, d := range drivers {
		switch {
		case hasFile(entries, d.Files.Locks):
			r.own = true
			r.locked = true
		case hasFile(entries, d.Files.Manifests):
			root := w.rootOf(dir, d)
			if root == dir {
				r.own = r.own || d.IsStub == nil || !d.IsStub(os.DirFS(dir))
				continue
			}
			r.memberOf = append(r.memberOf, d.Type())
			r.roots = append(r.roots, root)
		}
	}
	return r
}

// rootOf returns the root of the workspace that has dir for a member, or dir. Workspaces may
// nest, so it looks past one that has no lock, patches or repository of its own.
func (w workspaces) rootOf(dir string, d *driver.Driver) string {
	if d.Members == nil {
		return dir
	}
	found := dir
	for root := dir; root != filepath.Dir(root); {
		root = filepath.Dir(root)
		key := declaration{dir: root, typ: d.Type()}
		if _, asked := w[key]; !asked {
			w[key] = d.Members(os.DirFS(root))
		}
		if !w[key].Match(relative(root, dir)) {
			continue
		}
		found = root
		if entries, _ := os.ReadDir(root); hasFile(entries, d.Files.Locks) || HasPatches(root) || exists(root, gitDir) {
			break
		}
	}
	return found
}

func hasFile(entries []fs.DirEntry, patterns []string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return !e.IsDir() && driver.MatchName(patterns, e.Name())
	})
}

// relative names dir from base, with slashes. Both are absolute.
func relative(base, dir string) string {
	name, err := filepath.Rel(base, dir)
	if err != nil { // they are on two volumes
		name = dir
	}
	return filepath.ToSlash(name)
}

func isBelow(name string) bool { return name != ".." && !strings.HasPrefix(name, "../") }
