package pnpm

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/npmrc"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Examine finds the pins that pnpm would ignore, that hold a version back, or
// that nothing uses.
func Examine(q *lockkit.Inquiry) error {
	if !exists(q.Disk, lockName) {
		return nil
	}
	s, err := loadSettings(q.Disk)
	if err != nil {
		return err
	}
	findLeftovers(q, manifestName, s.manifestOverrides())
	findLeftovers(q, workspaceName, overridesOf(s.workspace))
	claims := q.PinnedIn(lockName)
	// A vendored release that the lock has moved on from still has its overrides.
	isVendored := func(c *driver.Claim) bool { return c.Mode == driver.Vendored }
	if len(claims) == 0 && !slices.ContainsFunc(q.Claims, isVendored) {
		return nil
	}
	if key, setting := lockSetting(q, s); setting.Value == "false" {
		q.LockIgnored(claims, "pnpm", setting.Where, key+"=false")
	}
	locks, err := load(q.Disk)
	if len(locks) > 0 {
		locks[0].findHeldBack(q, s)
	}
	return err
}

func findLeftovers(q *lockkit.Inquiry, file string, overrides map[string]string) {
	q.Leftover(file, func(claim *driver.Claim) bool {
		for _, value := range overrides {
			if lockkit.Holds(artifactIn(value), claim.Package) {
				return true
			}
		}
		return false
	})
}

// lockSetting returns the setting that says whether pnpm uses its lock. Up to
// version 10, pnpm also takes npm's settings, package-lock among them.
func lockSetting(q *lockkit.Inquiry, s *settings) (key string, _ npmrc.Setting) {
	const own, npms = "lockfile", "package-lock"
	config := cmp.Or(filepath.ToSlash(q.Getenv("XDG_CONFIG_HOME")), path.Join(npmrc.Home(q.Project), ".config"))
	dirs := []string{path.Join(config, "pnpm"), path.Join(npmrc.Home(q.Project), "Library/Preferences/pnpm")}
	if local := q.Getenv("LOCALAPPDATA"); local != "" {
		dirs = append(dirs, path.Join(filepath.ToSlash(local), "pnpm/config"))
	}
	takesNPMs := s.major() <= 10
	inRC := func(key string) (found npmrc.Setting) {
		if !takesNPMs {
			return found
		}
		found = npmrc.Lookup(q.Project, key)
		for _, dir := range dirs {
			found = cmp.Or(found, npmrc.InFiles(q.Project, key, path.Join(dir, "rc")))
		}
		return found
	}
	setting := npmrc.InEnvironment(q.Project, "pnpm_config_", own)
	if takesNPMs {
		setting = cmp.Or(setting, npmrc.InEnvironment(q.Project, "npm_config_", own))
	}
	setting = cmp.Or(setting, s.workspace.setting(own), inRC(own))
	for _, dir := range dirs {
		name := path.Join(dir, "config.yaml")
		text, _ := splice.Read(q.Disk, name) // most are not there
		if doc, err := newDocument(name, text); err == nil {
			setting = cmp.Or(setting, doc.setting(own))
		}
	}
	if setting.Value != "" {
		return own, setting
	}
	return npms, inRC(npms)
}

func (d *document) setting(key string) npmrc.Setting {
	if value := d.root.get(key).str(); value != "" {
		return npmrc.Setting{Value: value, Where: d.name}
	}
	return npmrc.Setting{}
}

// findHeldBack checks the projects' dependencies and the user's overrides. The
// lock has no ranges of other packages, but our selectors for those match only a
// range that has the pinned version, or one release of the dependent.
func (l *lock) findHeldBack(q *lockkit.Inquiry, s *settings) {
	projects, selectors := l.readProjects(q.Disk, s), l.selectorsByName(s)
	pinned := renames{}
	for i := range l.packages {
		p := &l.packages[i]
		if q.RestingOn(p.Entry) == nil {
			continue
		}
		pinned[p.id] = rename{pkg: p}
		if p.renamed {
			for _, s := range outranked(selectors[p.Package.Name], p) {
				q.Asked(p.Entry, "your override "+s.key, projects.catalogs.Resolve(s.name, s.value))
			}
		}
	}
	// Where an override is the user's, or was, what a project asks for does not count.
	byUser, selected := map[string]bool{}, map[string]string{}
	for name, all := range selectors {
		for _, s := range all {
			byUser[name] = byUser[name] || artifactIn(s.value) == ""
			selected[s.key] = name
		}
	}
	for r := range l.importerRefs() {
		to, _, ok := l.follow(pinned, r)
		if !ok {
			findCaptured(q, r, projects, selectors[r.name])
			continue
		}
		tookOver := func(e ecosystems.Edit) bool {
			return lockkit.TakesOver(e, kindLockOverride) && selected[e.Key] == r.name
		}
		if !byUser[r.name] && !slices.ContainsFunc(q.RestingOn(to.Entry).Edits, tookOver) {
			q.Asked(to.Entry, path.Join(r.importer, manifestName), projects.resolved(r))
		}
	}
}

// findCaptured doubts an override of ours that matches a project's range while the
// lock gives the project another version, as after `pnpm add` has widened that
// range. pnpm then takes the lock for outdated.
func findCaptured(q *lockkit.Inquiry, r ref, projects *projects, selectors []selector) {
	for _, s := range selectors {
		claim := q.About(lockkit.Package(s.name, s.spec))
		applies := artifactIn(s.value) != "" && (s.parent == "" || s.parent == projects.names[r.importer])
		if claim == nil || !applies || !lockkit.Admits(projects.resolved(r), claim.Package) {
			continue
		}
		kind, code := driver.HoldsBack, codes.PinHoldsBack
		if len(claim.Entries) == 0 {
			kind = driver.InTheWay
			code = codes.PinLeftover
		}
		q.Doubt(claim, kind, diag.New(code, "the override %s also matches %s@%s in %s, so a frozen install fails",
			s.key, r.name, projects.resolved(r), path.Join(r.importer, manifestName)))
	}
}

// outranked returns the user's overrides that would decide a use of p, were it
// not for ours.
func outranked(selectors []selector, p *pkg) (users []selector) {
	parents := map[string]bool{"": true}
	for _, s := range selectors {
		if artifactIn(s.value) == p.Location {
			parents[s.parent] = true
		}
	}
	for _, s := range selectors {
		if artifactIn(s.value) == "" && parents[s.parent] && (s.spec == "" || lockkit.Admits(s.spec, p.Package)) {
			users = append(users, s)
		}
	}
	return users
}
