package project

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// A Found project is one that a walk came upon.
type Found struct {
	// Root is absolute, and Name is the same from the search's Base.
	Root, Name string
	HasPatches bool
	// MemberOf has the purl types for which the directory is only a member of
	// a workspace, if it is a project for another's sake.
	MemberOf []string
}

// IsBelow reports whether the project lies in or below the search's Base.
func (f Found) IsBelow() bool { return isBelow(f.Name) }

// A Search says where to look for projects.
type Search struct {
	// Base is where the run works. It is a real, absolute path.
	Base string
	// WholeRepository looks from the top of the work tree, not only below Base.
	WholeRepository bool
	Drivers         driver.Set
	// Exclude has globs of directories, from Base or from the top of the work tree.
	Exclude []string
}

// CleanGlob returns a pattern for Search.Exclude, and whether it is valid.
func CleanGlob(glob string) (string, bool) {
	glob = strings.TrimPrefix(path.Clean(filepath.ToSlash(glob)), "/")
	return glob, doublestar.ValidatePattern(glob)
}

// Walk returns the projects, each before those below it, and the directories
// that it could not list. It follows no link, and passes over installs, what
// git ignores and what is excluded.
func (s Search) Walk(ctx context.Context) (found []Found, unlisted []*diag.Error) {
	w := &walker{Search: s, top: Top(s.Base), spaces: workspaces{}, found: map[string]Found{}}
	for _, d := range s.Drivers {
		w.installMarks = append(w.installMarks, d.Files.InstallMarks...)
	}
	w.start = s.Base
	if s.WholeRepository {
		w.start = w.top
	}
	w.visit(ctx, w.start, w.ignoredIn(ctx, w.start))
	for _, f := range w.found {
		found = append(found, f)
	}
	slices.SortFunc(found, func(a, b Found) int {
		separator := string(filepath.Separator)
		return slices.Compare(strings.Split(a.Root, separator), strings.Split(b.Root, separator))
	})
	return found, w.unlisted
}

type walker struct {
	Search
	top, start   string
	installMarks []string
	spaces       workspaces
	listed       int
	found        map[string]Found
	unlisted     []*diag.Error
}

// smallTree is how many directories take about as long to list as git takes to
// start. Until then, git is asked only when a project is found.
const smallTree = 200

// cacheTag marks a directory of generated files: https://bford.info/cachedir/.
const cacheTag = "CACHEDIR.TAG"

func (w *walker) visit(ctx context.Context, dir string, ignored func(dir string) bool) {
	w.listed++
	if ctx.Err() != nil || w.listed > smallTree && ignored(dir) {
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !ignored(dir) {
		w.unlisted = append(w.unlisted, diag.New(codes.ProjectsNotRead, "cannot look for projects: %w", err).
			Fix("check its permissions, or leave it out with --exclude"))
	}
	if dir != w.start && (w.holdsInstall(dir, entries) || named(entries, cacheTag)) {
		return
	}
	if dir != w.start && named(entries, gitDir) { // another work tree, with rules of its own
		if ignored(dir) {
			return
		}
		ignored = w.ignoredIn(ctx, dir)
	}
	w.examine(dir, entries, ignored)
	for _, e := range entries {
		name := e.Name()
		if !e.IsDir() || name == gitDir || name == StateDir || w.Drivers.IsInstallDir(name) {
			continue
		}
		below := filepath.Join(dir, name)
		if !w.excludes(below) && !w.Drivers.IsInstallPath(relative(w.start, below)) {
			w.visit(ctx, below, ignored)
		}
	}
}

// holdsInstall goes by the listing first, so that most directories cost no further call.
func (w *walker) holdsInstall(dir string, entries []fs.DirEntry) bool {
	leadsToMark := func(mark string) bool {
		first, _, isPath := strings.Cut(mark, "/")
		return isPath && named(entries, first)
	}
	return hasFile(entries, w.installMarks) ||
		slices.ContainsFunc(w.installMarks, leadsToMark) && isMarked(dir, w.Drivers)
}

// examine notes the project that dir is, or is a member of.
func (w *walker) examine(dir string, entries []fs.DirEntry, ignored func(dir string) bool) {
	role := w.spaces.roleOf(dir, entries, w.Drivers)
	patched := named(entries, StateDir) && HasPatches(dir)
	if (role.own || patched) && !ignored(dir) {
		f := Found{Root: dir, Name: relative(w.Base, dir), HasPatches: patched}
		if role.own {
			f.MemberOf = role.memberOf
		}
		w.found[dir] = f
	}
	// A workspace's root may have nothing but its list of members.
	for _, root := range role.roots {
		if _, known := w.found[root]; !known && isBelow(relative(w.start, root)) && !ignored(root) {
			w.found[root] = Found{Root: root, Name: relative(w.Base, root)}
		}
	}
}

func (w *walker) excludes(dir string) bool {
	fromBase := relative(w.Base, dir)
	return slices.ContainsFunc(w.Exclude, func(glob string) bool {
		// Only a glob that says so reaches out of Base.
		reaches := fromBase != "." && isBelow(glob) == isBelow(fromBase)
		return doublestar.MatchUnvalidated(glob, relative(w.top, dir)) ||
			reaches && doublestar.MatchUnvalidated(glob, fromBase)
	})
}

// ignoredIn returns a test for the directories below root that git ignores.
// Without git nothing is ignored, which errs on the side of reading more.
func (w *walker) ignoredIn(ctx context.Context, root string) func(dir string) bool {
	list := sync.OnceValue(func() map[string]bool {
		args := []string{
			"-c", "core.fsmonitor=false", // which would run a program that the checkout names
			"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory",
		}
		for _, d := range w.Drivers {
			for _, name := range d.Files.InstallDirs {
				args = append(args, "--exclude="+name+"/")
			}
		}
		out, _ := output(ctx, root, "git", args...)
		ignored := map[string]bool{}
		for name := range strings.SplitSeq(out, "\x00") {
			ignored[name] = true
		}
		return ignored
	})
	return func(dir string) bool {
		for name := relative(root, dir); name != "." && isBelow(name); name = path.Dir(name) {
			if list()[name+"/"] {
				return true
			}
		}
		return false
	}
}

func named(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
}
