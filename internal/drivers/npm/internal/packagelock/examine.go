package packagelock

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/npmrc"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Examine finds the pins that npm would ignore, or that hold a version back.
func Examine(q *lockkit.Inquiry) error {
	claims := q.PinnedIn(lockName, shrinkwrapName)
	if len(claims) == 0 {
		return nil
	}
	// Up to npm 11, the second is another name for the first.
	for _, key := range []string{"package-lock", "shrinkwrap"} {
		if setting := npmrc.Lookup(q.Project, key); setting.Value == "false" {
			q.LockIgnored(claims, "npm", setting.Where, key+"=false")
		}
	}
	files, err := load(q.Disk)
	if len(files) == 0 {
		return err
	}
	if files[0].name == shrinkwrapName {
		examineShrinkwrap(q, claims, len(files) > 1)
	}
	for _, f := range files {
		nodes := f.byPlace()
		f.findShrinkwrapped(q, nodes)
		f.findHeldBack(q, nodes)
	}
	return nil
}

// examineShrinkwrap knows that npm 11 and older read only npm-shrinkwrap.json
// where there is one, and that later releases never do.
func examineShrinkwrap(q *lockkit.Inquiry, claims []*driver.Claim, hasLock bool) {
	tool, major := lockkit.PackageManager(q.Manifest)
	unread := tool == "npm" && major >= 12
	inShrinkwrap := func(e ecosystems.Entry) bool { return e.File == shrinkwrapName }
	for _, claim := range claims {
		switch {
		case unread && !hasLock:
			q.Doubt(claim, driver.Ignored, diag.New(codes.PinIgnored,
				"npm %d does not read %s, which has the pin of %s", major, shrinkwrapName, claim.Package).
				Fix("rename it to %s", lockName))
		case !unread && !slices.ContainsFunc(claim.Entries, inShrinkwrap):
			q.Doubt(claim, driver.Ignored, diag.New(codes.PinIgnored,
				"only %s pins %s, and npm installs from %s instead", lockName, claim.Package, shrinkwrapName).
				Fix("delete one of the two and run `npm install`"))
		}
	}
}

// findShrinkwrapped finds the pins below a package that ships a lock of its own.
func (f *file) findShrinkwrapped(q *lockkit.Inquiry, nodes map[string]*node) {
	for _, n := range f.nodes {
		claim := q.RestingOn(n.Entry)
		if claim == nil {
			continue
		}
		for dir := range holders(Place(n.Entry)) {
			if holder := nodes[dir]; holder != nil && holder.shipsLock(q.Disk, dir) {
				q.Doubt(claim, driver.Ignored, diag.New(codes.PinIgnored,
					"%s ships its own %s, from which npm installs %s whatever %s pins",
					holder.Package, shrinkwrapName, claim.Package, f.name).Fix("use --mode agent"))
			}
		}
	}
}

func (n *node) shipsLock(fsys ecosystems.FS, dir string) bool {
	if n.Origin == ecosystems.Local {
		return false
	}
	if !n.legacy {
		return jsonedit.Get(n.text, "hasShrinkwrap").Bool()
	}
	_, err := fsys.Stat(path.Join(dir, shrinkwrapName)) // version 1 does not say
	return err == nil
}

// findHeldBack goes by the project's own manifests, which may be newer than the lock. A published package's
// range is no concern of a pin's: npm gives that package another version, pinned or not.
func (f *file) findHeldBack(q *lockkit.Inquiry, nodes map[string]*node) {
	check := func(dependent, dir, manifest string) {
		specs := lockkit.Dependencies(manifest)
		maps.DeleteFunc(specs, func(name, spec string) bool { return !q.MayConcern(name, spec) })
		for _, name := range slices.Sorted(maps.Keys(specs)) {
			n := resolve(nodes, dir, name)
			if n != nil && lockkit.IsPin(n.Entry) && !lockkit.Overridden(q.Manifest, name) {
				q.Asked(n.Entry, dependent, specs[name])
			}
		}
	}
	check("package.json", ".", q.Manifest)
	for _, dir := range f.unversioned {
		check(path.Join(dir, "package.json"), dir, lockkit.ManifestIn(q.Disk, dir))
	}
	for _, n := range f.nodes {
		if n.Origin == ecosystems.Local && n.Location == n.Key {
			check(path.Join(n.Key, "package.json"), n.Key, cmp.Or(lockkit.ManifestIn(q.Disk, n.Key), n.text))
		}
	}
}
