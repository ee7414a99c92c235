// Package hook plans the dependency that patches a Python environment again
// after each install. It is a wheel that setup writes into the project.
package hook

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const requirements, pyproject = "requirements.txt", "pyproject.toml"

// byName matches either client's hook by its name. Its group is set for ours.
var byName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^socket[-_.]patch([-_.]go)?(?:\s*\[[^\]]*\bhook\b|[-_.]hook(?:$|[^\w.-]))`)
})

// A form is the way in which a requirement is a hook.
type form int

const (
	none form = iota
	// inProject is the wheel under .socket.
	inProject
	// fromIndex is our hook as earlier releases wrote it: a name that any index may answer.
	fromIndex
	reference
)

func formOf(requirement string) form {
	requirement = strings.TrimSpace(requirement)
	switch match := byName().FindStringSubmatch(requirement); {
	case strings.HasPrefix(requirement, "#"):
		return none
	case strings.Contains(requirement, dir+"/"+module) || requirement == exact:
		return inProject
	case match == nil:
		return none
	case match[1] != "":
		return fromIndex
	}
	return reference
}

// A dependencyList is a file that can hold the hook.
type dependencyList interface {
	hook() form
	add() error
	remove()
	text() (string, error)
}

func readList(fsys fs.FS, file string) (dependencyList, error) {
	if file == pyproject {
		doc, err := tomledit.Read(fsys, file)
		return projectFile{Doc: doc, manager: managerOf(fsys)}, err
	}
	text, err := splice.Read(fsys, file)
	return &requirementsFile{content: text}, err
}

func hookIn(fsys fs.FS, file string) form {
	list, err := readList(fsys, file)
	if err != nil {
		return none
	}
	return list.hook()
}

// Named reports whether the project names a hook.
func Named(fsys fs.FS) bool {
	return cmp.Or(hookIn(fsys, requirements), hookIn(fsys, pyproject)) != none
}

func managerOf(fsys fs.FS) string {
	doc, err := tomledit.Read(fsys, pyproject)
	for _, tool := range []string{"uv", "poetry", "pdm"} {
		if exists(fsys, tool+".lock") {
			return tool
		}
	}
	for _, tool := range []string{"poetry", "uv", "pdm", "hatch"} {
		if err == nil && doc.Get("tool", tool) != nil {
			return tool
		}
	}
	return "pip"
}

// Dependency implements driver.Hooks.
type Dependency struct {
	// Sites returns the site-packages directories of the project's own environments.
	Sites func(ecosystems.Project) []string
	// Docker describes an install in a Dockerfile.
	Docker dockerfile.Need
}

// Running implements driver.Hooks.
func (Dependency) Running(getenv func(string) string) bool {
	return getenv("SOCKET_PATCH_IN_HOOK") != ""
}

// Check implements driver.Hooks.
func (d Dependency) Check(p ecosystems.Project) (named bool, broken *ecosystems.Problem) {
	inPyproject, inRequirements := hookIn(p.Disk, pyproject), hookIn(p.Disk, requirements)
	if inPyproject == none && inRequirements == none {
		return false, nil
	}
	if (inPyproject == inProject || inRequirements == inProject) && !exists(p.Disk, wheelPath) {
		return true, diag.New(codes.HookDependencyMissing, "the install hook's wheel, %s, is missing", wheelPath).
			Fix("run `socket-patch setup`")
	}
	manager := managerOf(p.Disk)
	locked, hasLock := lockHasHook(p.Disk, manager)
	if hasLock && !locked {
		return true, diag.New(codes.HookLockStale, "%s.lock lacks the install hook, so no install from it has one", manager).
			Fix("run `%s lock`, and install", manager)
	}
	sites := d.Sites(p)
	lacking := slices.ContainsFunc(sites, func(site string) bool { return lacksHook(p.Disk, site) })
	if lacking || len(sites) == 0 && !locked && inRequirements == none {
		return true, diag.New(codes.HookDependencyMissing, "the install hook is named, but it is not installed").
			Fix("install the project's dependencies again")
	}
	return true, nil
}

func lockHasHook(fsys fs.FS, manager string) (locked, hasLock bool) {
	text, err := splice.Read(fsys, manager+".lock")
	return strings.Contains(text, "\nname = \"socket-patch") && strings.Contains(text, "hook"), err == nil
}

// lacksHook reports whether an environment has packages, and no hook among them.
func lacksHook(fsys ecosystems.FS, site string) bool {
	entries, _ := fsys.ReadDir(site) // the survey reports one that cannot be listed
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return strings.Contains(entry.Name(), "socket_patch") && strings.HasSuffix(entry.Name(), ".pth")
	})
}

func exists(fsys fs.FS, file string) bool {
	_, err := fs.Stat(fsys, file)
	return err == nil
}
