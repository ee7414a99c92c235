package npm

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/bun"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/packagelock"
)

// placeOf returns the directory that a lock gives an entry, or "" if it gives none.
func placeOf(e ecosystems.Entry) string { return cmp.Or(packagelock.Place(e), bun.Place(e)) }

// misplaced returns a copy for each directory that lies where a lock puts a
// release, and that calls itself something else or nothing. Node loads what is
// there, so it counts as that release.
func (o *owners) misplaced() (copies []ecosystems.Copy) {
	if o.global() {
		return nil
	}
	byDir := make(map[string]*installed, len(o.found))
	for _, f := range o.found {
		byDir[f.dir] = f
	}
	at := func(place string) *installed { return byDir[cmp.Or(o.links[place], place)] }
	add := func(f *installed, e ecosystems.Entry) {
		if f == nil || f.broken != nil || lockkit.Same(f.pkg, e.Package) || o.accountedFor(f, e) {
			return
		}
		sameCopy := func(c ecosystems.Copy) bool { return c.Dir == f.dir && lockkit.Same(c.Package, e.Package) }
		if c := o.standIn(*f, e); !slices.ContainsFunc(copies, sameCopy) && (f.named() || o.holdsFiles(f.dir)) {
			copies = append(copies, c)
		}
	}
	inPlace := make(map[*installed]bool, len(o.found))
	for _, e := range o.project.Entries() {
		place := placeOf(e)
		if place == "" || e.Origin == ecosystems.Local {
			continue
		}
		if f := at(place); f != nil && lockkit.Same(f.pkg, e.Package) {
			inPlace[f] = true
		} else {
			add(f, e)
		}
	}
	// Other locks say only which releases there are. One that they do not list
	// stands in for one of its name, if it lies at the top or in that one's store entry.
	for _, f := range o.found {
		if f.named() && (inPlace[f] || o.isLocked(f.pkg)) {
			continue
		}
		modules, name := installedAs(f.dir)
		for _, e := range o.lock()[name] {
			atTop := placeOf(e) == "" && at(join(nodeModules, name)) == f
			if e.Origin != ecosystems.Local && (atTop || isEntryOf(path.Base(path.Dir(modules)), e)) {
				add(f, e)
			}
		}
	}
	return copies
}

func (o *owners) isLocked(pkg ecosystems.Package) bool {
	same := func(e ecosystems.Entry) bool { return lockkit.Same(e.Package, pkg) }
	return slices.ContainsFunc(o.lock()[pkg.Name], same)
}

// accountedFor reports whether a directory is the user's source, or was
// installed from another lock than e's.
func (o *owners) accountedFor(f *installed, e ecosystems.Entry) bool {
	return o.sources[f.dir] || slices.ContainsFunc(o.lock()[f.pkg.Name], func(other ecosystems.Entry) bool {
		return other.File != e.File && lockkit.Same(other.Package, f.pkg)
	})
}

// isEntryOf reports whether a directory of pnpm's or Bun's store is named after e.
func isEntryOf(dir string, e ecosystems.Entry) bool {
	rest, ok := strings.CutPrefix(dir, strings.ReplaceAll(e.Package.Name, "/", "+")+"@")
	if e.UUID != "" && strings.Contains(rest, e.UUID) {
		return ok
	}
	version, _, _ := strings.Cut(rest, "_")
	return ok && lockkit.Same(lockkit.Package(e.Package.Name, version), e.Package)
}

// holdsFiles tells a package from the empty directory that an installer may leave.
func (o *owners) holdsFiles(dir string) bool {
	entries, err := o.disk.ReadDir(dir)
	return o.ok(err) && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != nodeModules })
}

// standIn returns f as a copy of e's release. If it claims to be another, it may
// well be, so it is checked and never written.
func (o *owners) standIn(f installed, e ecosystems.Entry) ecosystems.Copy {
	if fits(f.pkg, e.Package) {
		f.pkg = e.Package
		return o.judge(f)
	}
	why := diag.New(codes.CopyMisplaced, "%s has %s, but %s calls itself %s@%s",
		e.File, e.Package, f.dir, f.pkg.Name, f.pkg.Version).Fix("install again from the lockfile")
	return ecosystems.Copy{Package: e.Package, Dir: f.dir, Owner: ecosystems.Shared, Why: why}
}

// fits reports whether what a package.json says, which may be nothing, agrees with a release.
func fits(stated, release ecosystems.Package) bool {
	stated.Name = cmp.Or(stated.Name, release.Name)
	stated.Version = cmp.Or(stated.Version, release.Version)
	return lockkit.Same(stated, release)
}
