package pypi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/requirements"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// survey finds the copies, and names the requirements that neither they nor a
// lock account for.
func survey(p ecosystems.Project) (driver.Installs, error) {
	copies, err := eco{}.Copies(p)
	installs := driver.Installs{Copies: copies}
	if err != nil || p.Global || p.GlobalPrefix != "" {
		return installs, err
	}
	files, err := requirements.Read(p)
	if err != nil {
		return installs, nil // the format reports it
	}
	installs.Unread = files.Unread
	for _, name := range foreignLocks(p.Disk) {
		installs.Warnings = append(installs.Warnings,
			diag.New(codes.PyPILockUnread, "%s is a kind of lock that is not read", name).
				Fix("scan with its environment activated, and use --mode agent"))
	}

	wanted := declared(p.Disk, files)
	unlisted := slices.DeleteFunc(slices.Clone(wanted), func(a ask) bool {
		return slices.ContainsFunc(copies, func(c ecosystems.Copy) bool {
			return c.Package.Name == a.Name && (c.Owner != ecosystems.Shared || a.allows(c.Package.Version))
		})
	})
	own := slices.ContainsFunc(copies, func(c ecosystems.Copy) bool { return c.Owner != ecosystems.Shared })
	if script := setupScript(p.Disk); !own && script != "" && len(wanted) == 0 && len(p.Entries()) == 0 {
		installs.Unread = append(installs.Unread, diag.New(codes.PyPIPackagesUnlisted,
			"the packages that %s requires are neither locked nor installed", script).Fix(listingRemedy))
	}
	if len(unlisted) == 0 {
		return installs, nil
	}
	problem := unlistedProblem(unlisted)
	if !own && len(unlisted) == len(wanted) && len(p.Entries()) == 0 {
		installs.Unread = append(installs.Unread, problem)
	} else if !own {
		installs.Warnings = append(installs.Warnings, problem)
	}
	return installs, nil
}

const listingRemedy = "install them in .venv or activate their environment, or lock them"

func unlistedProblem(unlisted []ask) *ecosystems.Problem {
	more := ""
	if len(unlisted) > 1 {
		more = fmt.Sprintf(" and %d more", len(unlisted)-1)
	}
	return diag.New(codes.PyPIPackagesUnlisted,
		"%s requires %s%s at no exact version, so what would be installed is not known",
		unlisted[0].by, unlisted[0].Name, more).Fix(listingRemedy)
}

// declared returns the project's requirements whose version no lock fixes.
func declared(fsys ecosystems.FS, files *requirements.Files) (wanted []ask) {
	fixed := map[string]bool{}
	for _, w := range files.Ways {
		for _, l := range w.Lines {
			if l.Site.Package.Version != "" || l.URL != "" {
				fixed[l.Name] = true
			} else if !l.Constraint {
				wanted = append(wanted, ask{Requirement: l.Requirement, by: w.File})
			}
		}
	}
	if !slices.ContainsFunc(projectLocks(), func(pattern string) bool { return len(expand(fsys, ".", pattern)) > 0 }) {
		wanted = slices.Concat(wanted, projectAsks(fsys, locks.Pyproject), pipfileAsks(fsys))
	}
	return slices.DeleteFunc(wanted, func(a ask) bool { return fixed[a.Name] })
}

// projectLocks match the locks that resolve a whole pyproject.toml or Pipfile.
func projectLocks() []string {
	return []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "pylock.*.toml"}
}

// setupScript returns the file in which setuptools is given requirements, or "".
func setupScript(fsys ecosystems.FS) string {
	for _, name := range []string{"setup.py", "setup.cfg"} {
		if text, _ := splice.Read(fsys, name); strings.Contains(text, "install_requires") {
			return name
		}
	}
	return ""
}

// foreignLocks lists the files that install Python packages and that no format reads.
func foreignLocks(fsys ecosystems.FS) []string {
	entries, _ := fsys.ReadDir(".") // a project that cannot be listed fails elsewhere
	patterns := []string{"*conda-lock.y*ml", "environment.y*ml", "pixi.lock", "*.py.lock", "pdm.*.lock"}
	var names []string
	for _, entry := range entries {
		if slices.ContainsFunc(patterns, matcher(entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names
}
