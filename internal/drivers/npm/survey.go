package npm

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/members"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// survey returns the copies sorted by directory. With an error, it still returns
// those that it found.
func survey(p ecosystems.Project) (driver.Installs, error) {
	c := explore(p)
	found := driver.Installs{Copies: c.copies()}
	found.Warnings = inOrder(c.unsearched)
	if !c.global() {
		found.InArchives = plugAndPlay(p.Disk, len(found.Copies))
		found.Unread = append(unreadLocks(p.Disk), unlisted(p, found.Copies)...)
	}
	if failure := c.failure(); failure != nil {
		return found, failure
	}
	return found, nil
}

// confirm takes a copy that says nothing of itself, as the survey does where
// the lock puts one.
func confirm(fsys ecosystems.FS, c ecosystems.Copy) error {
	m, err := readManifest(fsys, c.Dir)
	if absent(err) {
		_, err = fsys.Stat(c.Dir)
	}
	if err != nil {
		return err
	}
	if stated, _ := m.release(); !fits(stated, c.Package) {
		return fmt.Errorf("it calls itself %s", stated)
	}
	return nil
}

// plugAndPlay reports packages that the loader takes from somewhere other than
// the copies found. pnpm's loader does use real directories.
func plugAndPlay(fsys ecosystems.FS, copies int) *ecosystems.Problem {
	loaders := []string{".pnp.cjs", ".pnp.js", ".pnp.loader.mjs"}
	switch i := slices.IndexFunc(loaders, func(name string) bool { return exists(fsys, name) }); {
	case i < 0:
	case exists(fsys, "yarn.lock") || !exists(fsys, "pnpm-lock.yaml"):
		return diag.New(codes.YarnPnPUnsupported,
			"%s loads packages from Yarn's zip archives, which cannot be patched in place", loaders[i]).
			Fix("use --mode hosted, or set nodeLinker: node-modules in .yarnrc.yml and run yarn install")
	case copies == 0:
		return diag.New(codes.PNPMPnPUnsupported,
			"%s loads packages that are not in this project's virtual store", loaders[i]).
			Fix("run pnpm install, or use --mode hosted")
	}
	return nil
}

// unreadLocks names the locks at the root that no format reads.
func unreadLocks(fsys ecosystems.FS) (unread []*ecosystems.Problem) {
	files, _ := fsys.ReadDir(".") // the crawl reports a failure
	for _, file := range files {
		if name := file.Name(); isUnread(fsys, name) {
			unread = append(unread, diag.New(codes.LockUnread,
				"%s may install npm packages, and socket-patch cannot read or pin it", name).
				Fix("delete it if nothing installs from it, or use --mode agent"))
		}
	}
	return unread
}

func isUnread(fsys ecosystems.FS, name string) bool {
	switch name {
	case "vlt-lock.json":
		return true
	case "deno.lock": // it may list only Deno's own modules
		text, err := splice.Read(fsys, name)
		return err != nil || strings.Contains(text, `"npm`)
	case "bun.lockb": // alone, each of these two is its format's to refuse
		return exists(fsys, "bun.lock")
	case "shrinkwrap.yaml":
		return exists(fsys, "pnpm-lock.yaml")
	}
	ofABranch, _ := path.Match("pnpm-lock.*.yaml", name) // pnpm's gitBranchLockfile
	return ofABranch
}

// unlisted reports a project that has dependencies, none of which can be seen.
func unlisted(p ecosystems.Project, copies []ecosystems.Copy) []*ecosystems.Problem {
	installed := func(c ecosystems.Copy) bool { return c.Owner != ecosystems.Source }
	locked := func(e ecosystems.Entry) bool { return e.Origin != ecosystems.Local }
	if slices.ContainsFunc(copies, installed) || slices.ContainsFunc(p.Entries(), locked) {
		return nil
	}
	if _, err := jsonedit.Read(p.Disk, "package.json"); err != nil && !absent(err) {
		return []*ecosystems.Problem{diag.New(codes.PackagesUnlisted, "%w", err)}
	}
	dirs, _ := members.Dirs(p.Disk, members.Patterns(p.Disk)) // the crawl reports a failure
	dirs = append([]string{"."}, dirs...)
	own := map[string]bool{}
	for _, dir := range dirs {
		own[jsonedit.Get(lockkit.ManifestIn(p.Disk, dir), "name").Str] = true
	}
	for _, dir := range dirs {
		for name, spec := range lockkit.Dependencies(lockkit.ManifestIn(p.Disk, dir)) {
			if own[name] || isPath(spec) {
				continue
			}
			return []*ecosystems.Problem{diag.New(codes.PackagesUnlisted,
				"%s has dependencies, but no lockfile lists them and none is installed", join(dir, "package.json")).
				Fix("run your package manager's install, then run this again")}
		}
	}
	return nil
}

// ownsItsInstall reports whether the files of a directory make it a project of
// its own, unless it is a member of the workspace.
func ownsItsInstall(files []fs.DirEntry) bool {
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		return file.Name() == ".socket" || slices.Contains(lockNames, file.Name())
	})
}
