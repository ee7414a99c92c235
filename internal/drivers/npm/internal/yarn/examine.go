package yarn

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/members"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/npmrc"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// Examine finds the pins that Yarn would ignore, or that hold a version back.
func Examine(q *lockkit.Inquiry) error {
	claims := q.PinnedIn(yarnlock.Name)
	if len(claims) == 0 {
		return nil
	}
	f, entries, err := load(q.Disk)
	if f == nil {
		return err
	}
	if where, flag := lockTurnedOff(q.Project); flag != "" {
		q.LockIgnored(claims, "yarn", where, flag)
	}
	if tool, major := lockkit.PackageManager(q.Manifest); tool == "yarn" && major > 1 {
		for _, claim := range claims {
			q.Doubt(claim, driver.Ignored, diag.New(codes.PinIgnored,
				"package.json names Yarn %d, which converts this %s and drops the pin of %s",
				major, yarnlock.Name, claim.Package).Fix("run `yarn install`, then `socket-patch fix`"))
		}
	}
	return findHeldBack(q, f, entries)
}

// lockTurnedOff looks for --no-lockfile among the flags that a .yarnrc gives to
// every install. The nearest file that speaks of it decides.
func lockTurnedOff(p ecosystems.Project) (where, flag string) {
	names := []string{".yarnrc"}
	for dir := p.Root; dir != path.Dir(dir); dir = path.Dir(dir) {
		names = append(names, path.Join(path.Dir(dir), ".yarnrc"))
	}
	home := npmrc.Home(p)
	names = append(names, path.Join(home, ".yarnrc"), path.Join(home, ".config/yarn/config"), "/etc/yarnrc")
	flags := []string{"--no-lockfile", "--*.no-lockfile", "--install.no-lockfile"}
	for _, name := range names {
		text, _ := splice.Read(p.Disk, name) // most are not there
		for line := range strings.Lines(strings.TrimPrefix(text, splice.BOM)) {
			words := strings.Fields(strings.ReplaceAll(line, `"`, ""))
			if len(words) < 2 || !slices.Contains(flags, strings.TrimSuffix(words[0], ":")) {
				continue
			}
			if words[1] != "true" {
				return "", ""
			}
			return name, words[0] + " true"
		}
	}
	return "", ""
}

// A dependency is one in one of the project's own manifests.
type dependency struct{ manifest, name, spec string }

// findHeldBack checks the patterns of each pinned block. A manifest that has
// changed since the last install has a pattern that the lock lacks, and has left
// its former one unused.
func findHeldBack(q *lockkit.Inquiry, f *yarnlock.File, entries []ecosystems.Entry) error {
	requests, err := ownRequests(q)
	if err != nil {
		return err
	}
	locked, used := map[string]bool{}, map[string]bool{}
	for _, b := range f.Blocks {
		for _, pattern := range b.Patterns() {
			locked[pattern] = true
		}
		for _, table := range []string{"dependencies", "optionalDependencies"} {
			for name, spec := range b.Table(table) {
				used[name+"@"+spec] = true
			}
		}
	}
	unlocked := map[string][]dependency{}
	for _, r := range requests {
		used[r.name+"@"+r.spec] = true
		if !locked[r.name+"@"+r.spec] {
			unlocked[r.name] = append(unlocked[r.name], r)
		}
	}
	for i, e := range entries {
		if q.RestingOn(e) == nil {
			continue
		}
		for _, pattern := range f.Blocks[i].Patterns() {
			switch name, spec := lockkit.Split(pattern); {
			case lockkit.Overridden(q.Manifest, name):
			case used[pattern]:
				q.Asked(e, "a dependent in "+yarnlock.Name, spec)
			default:
				for _, r := range unlocked[name] {
					q.Asked(e, r.manifest, r.spec)
				}
			}
		}
	}
	return nil
}

func ownRequests(q *lockkit.Inquiry) (requests []dependency, err error) {
	dirs, err := members.Dirs(q.Disk, members.Patterns(q.Disk))
	for _, dir := range append(dirs, ".") {
		manifest := path.Join(dir, "package.json")
		specs := lockkit.Dependencies(lockkit.ManifestIn(q.Disk, dir))
		for _, name := range slices.Sorted(maps.Keys(specs)) {
			requests = append(requests, dependency{manifest: manifest, name: name, spec: specs[name]})
		}
	}
	return requests, err
}
