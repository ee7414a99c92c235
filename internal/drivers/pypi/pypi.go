// Package pypi is the Python ecosystem: the environments and the lockfiles of
// pip, uv, Poetry, PDM and Pipenv, and wheels.
//
// A patch's file names are relative to site-packages, so every distribution of
// an environment is a copy with the same directory.
package pypi

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pdm"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pipenv"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/poetry"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pylock"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/requirements"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/uv"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// New returns the ecosystem. It is also a Bookkeeper and an Unsharer.
func New() ecosystems.Ecosystem { return eco{} }

type eco struct{}

func (eco) Type() string { return "pypi" }

func (eco) Formats() (all []ecosystems.Format) {
	for _, format := range formats() {
		all = append(all, format)
	}
	return all
}

// formats puts a lock before the files that may be exported from it.
func formats() []locks.Format {
	resolvers := []locks.Format{uv.Format(), poetry.Format(), pdm.Format(), pipenv.Format()}
	published := locks.PublishedIn(resolvers...)
	return append(slices.Clip(resolvers), pylock.Format(published), requirements.Format(requirements.Surroundings{
		Published:   published,
		Environment: func(p ecosystems.Project) requirements.Installed { return readGraph(p) },
	}))
}

// NoLock says how a project with no lockfile would get one.
func (eco) NoLock(fsys ecosystems.FS) *ecosystems.Problem {
	const cause, relock = "there is no Python lockfile to pin a wheel in", "run `%s lock`, or use --mode agent"
	project, err := tomledit.Read(fsys, locks.Pyproject) // only the advice depends on it
	configures := func(tool string) bool { return err == nil && project.Get("tool", tool) != nil }
	switch {
	case configures("uv"):
		return diag.New(codes.PyPIUVNoLockfile, cause).Fix(relock, "uv")
	case configures("poetry"):
		return diag.New(codes.PyPIPoetryNoLockfile, cause).Fix(relock, "poetry")
	case configures("pdm"):
		return diag.New(codes.PyPIPDMNoLockfile, cause).Fix(relock, "pdm")
	case configures("pipenv") || exists(fsys, "Pipfile"):
		return diag.New(codes.PyPIPipenvNoLockfile, cause).Fix(relock, "pipenv")
	case err == nil:
		return diag.New(codes.PyPIPyprojectOnly, cause).
			Fix("lock the project with uv, Poetry or PDM, or use --mode agent")
	}
	return diag.New(codes.PyPINoRequirements, cause).Fix("write a requirements.txt, or use --mode agent")
}

// matcher returns a function that reports whether a pattern matches name.
func matcher(name string) func(pattern string) bool {
	return func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	}
}

func exists(fsys ecosystems.FS, name string) bool {
	_, err := fsys.Lstat(name)
	return err == nil
}

// within reports whether name is dir or lies below it.
func within(dir, name string) bool { return strings.HasPrefix(name+"/", dir+"/") }

// absolute makes a name that the project's disk takes from a user's path.
func absolute(p ecosystems.Project, name string) string {
	name = disk.Name(name)
	if filepath.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(p.Root, name)
}

// expand returns what exists below dir and matches a pattern. Unlike fs.Glob,
// it takes dir as it is, whatever characters that has.
func expand(fsys ecosystems.FS, dir, pattern string) (found []string) {
	first, rest, deeper := strings.Cut(pattern, "/")
	names := []string{first}
	if strings.Contains(first, "*") {
		names = nil
		entries, _ := fsys.ReadDir(dir) // what cannot be listed has no matches
		for _, entry := range entries {
			if ok, _ := path.Match(first, entry.Name()); ok {
				names = append(names, entry.Name())
			}
		}
	}
	for _, name := range names {
		if name = path.Join(dir, name); deeper {
			found = append(found, expand(fsys, name, rest)...)
		} else if exists(fsys, name) {
			found = append(found, name)
		}
	}
	return found
}
