// Package native has pnpm, Bun, Yarn 2 and later, and npm 12 apply a patch themselves.
//
// Only settings are written on the way in. The lock is the package manager's to
// update, since Yarn's records the digest of a zip that only Yarn can make. On
// the way out the lock is put back here: another mode's pin needs a plain entry,
// and Yarn would resolve the ranges anew.
package native

import (
	"io/fs"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// Patcher implements driver.Patcher.
type Patcher struct{}

// A tool is one package manager's lock.
type tool interface {
	// name is the program's.
	name() string
	// settings returns all that a patch needs, or why the tool cannot apply it.
	settings(p *driver.NativePatch) ([]setting, *ecosystems.Problem)
	// locked reports whether every way to the release in the lock has the diff.
	locked(p *driver.NativePatch) bool
	// remember records what unlock will need of the lock as it is now.
	remember(p *driver.NativePatch)
	// unlock takes diffs out of the lock, while the settings still name them.
	unlock(patches []*driver.NativePatch) error
	text() string
}

// A project is the files that native mode reads, and the edits made to them so far.
type project struct {
	ecosystems.Project
	*tables
	// tools has one for each lockfile that is there, by its name.
	tools map[string]tool
}

func load(p ecosystems.Project, fsys ecosystems.FS, edits *[]ecosystems.Edit) (*project, error) {
	p.Disk = fsys
	t, err := loadTables(fsys, edits)
	if err != nil {
		return nil, err
	}
	loaded := &project{Project: p, tables: t, tools: map[string]tool{}}
	for name, open := range map[string]func(*project) (tool, error){
		pnpmLock: openPNPM, yarnLock: openYarn, bunLock: openBun, npmLock: openNPM,
	} {
		if _, err := fs.Stat(fsys, name); err != nil {
			continue
		}
		lock, err := open(loaded)
		if err != nil {
			return nil, err
		}
		if lock != nil {
			loaded.tools[name] = lock
		}
	}
	return loaded, nil
}

func unsupported(format string, args ...any) *ecosystems.Problem {
	return diag.New(codes.NativeUnsupported, format, args...).Fix("use --mode vendored")
}

func ownPatch(p *driver.NativePatch, where string) *ecosystems.Problem {
	return diag.New(codes.NativeOwnPatch, "%s has a patch of your own in %s, and a package takes only one",
		p.Package, where).
		Fix("run `socket-patch import --switch` and then this again, which merges the two")
}

// plan returns the tool that installs a release and the settings that it needs,
// or sets the patch's Refusal and returns nil.
func (j *project) plan(p *driver.NativePatch) (tool, []setting) {
	var locks []string
	for _, e := range p.Entries {
		switch {
		case e.Origin == ecosystems.Foreign:
			p.Refusal = unsupported("%s gets %s from outside the registry", e.File, p.Package).Fix("use --mode agent")
			return nil, nil
		case e.Origin != ecosystems.Local && e.Origin != ecosystems.Bundled && !slices.Contains(locks, e.File):
			locks = append(locks, e.File)
		}
	}
	switch {
	case len(locks) == 0:
		p.Refusal = unsupported("no lockfile gets %s from the registry", p.Package).
			Fix("install first, or use --mode agent")
	case len(locks) > 1:
		p.Refusal = unsupported("both %s and %s install %s, and native mode serves one package manager",
			locks[0], locks[1], p.Package).Fix("delete the lockfile that is not in use, or use --mode vendored")
	case j.tools[locks[0]] == nil:
		p.Refusal = unsupported("%s is not a lockfile of pnpm, Bun, Yarn 2 or later, or npm 12 that can hold "+
			"a patch for %s", locks[0], p.Package)
	default:
		var wanted []setting
		wanted, p.Refusal = j.tools[locks[0]].settings(p)
		if p.Refusal == nil {
			return j.tools[locks[0]], wanted
		}
	}
	return nil, nil
}

// Inspect implements driver.Patcher.
func (Patcher) Inspect(p ecosystems.Project, edits []ecosystems.Edit, patches []*driver.NativePatch) error {
	j, err := load(p, p.Disk, &edits)
	if err != nil {
		return err
	}
	requests := newRequests(p)
	for _, patch := range patches {
		lock, wanted := j.plan(patch)
		if lock == nil {
			continue
		}
		// The others pass over a setting that matches nothing. These two fail the install.
		if lock.name() == "pnpm" || lock.name() == "npm" {
			patch.HoldsBack = requests.blockedBy(patch, lock.name())
		}
		patch.Unwired = j.compare(patch, wanted)
		if !lock.locked(patch) {
			patch.Pending = diag.New(codes.NativeInstallNeeded, "%s has not taken in the patch for %s yet",
				patch.Entries[0].File, patch.Package).Fix("run `%s install`, and commit the lockfile", lock.name())
		}
	}
	return nil
}

// Wire implements driver.Patcher.
func (Patcher) Wire(d *ecosystems.Draft, edits *[]ecosystems.Edit, patches []*driver.NativePatch) error {
	j, err := load(d.Project, d, edits)
	if err != nil {
		return err
	}
	var settings []setting
	for _, p := range patches {
		lock, wanted := j.plan(p)
		if lock == nil {
			continue
		}
		lock.remember(p)
		settings = append(settings, wanted...)
	}
	if err := j.putAll(settings); err != nil {
		return err
	}
	// With a setting that the lock lacks, a frozen install fails and a plain one is patched.
	return j.save(d, ecosystems.Before)
}

// Unwire implements driver.Patcher.
func (Patcher) Unwire(d *ecosystems.Draft, edits *[]ecosystems.Edit, patches []*driver.NativePatch) error {
	j, err := load(d.Project, d, edits)
	if err != nil {
		return err
	}
	for _, lock := range j.tools {
		if err := lock.unlock(patches); err != nil {
			return err
		}
	}
	if err := j.takeBack(patches...); err != nil {
		return err
	}
	for _, p := range patches {
		if err := untag(d, p); err != nil {
			return err
		}
	}
	for name, lock := range j.tools {
		if err := d.WriteFile(name, []byte(lock.text())); err != nil {
			return err
		}
	}
	return j.save(d, ecosystems.After)
}
