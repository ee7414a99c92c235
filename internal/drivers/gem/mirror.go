package gem

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemspec"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/pins"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

// mirror makes the project's own installed and cached gems those that the staged
// lock names, since Bundler would take them as they are.
func mirror(d *ecosystems.Draft, releases []driver.Supply) error {
	project, err := pins.Load(d)
	if err != nil {
		return err
	}
	before, after := d.Project.Entries(), project.Entries()
	for _, release := range releases {
		was, is := entryOf(before, release.Package), entryOf(after, release.Package)
		wasPinned := was.Origin == ecosystems.Hosted || was.Origin == ecosystems.Vendored
		fromRegistry := is.Origin == ecosystems.Hosted || is.Origin == ecosystems.Registry && wasPinned
		if !fromRegistry || is.File != project.LockName || len(release.Files) == 0 || !patch.IsLocal(is.Key) {
			continue
		}
		r := &refresher{Draft: d, release: release, entry: is}
		if err := r.run(after); err != nil {
			return err
		}
	}
	return nil
}

func entryOf(entries []ecosystems.Entry, pkg ecosystems.Package) ecosystems.Entry {
	for _, e := range entries {
		if e.Package.Name == pkg.Name && pins.Canonical(e.Package) == pins.Canonical(pkg) {
			return e
		}
	}
	return ecosystems.Entry{}
}

// A refresher brings the copies and archives of one release in line with its entry.
type refresher struct {
	*ecosystems.Draft
	release driver.Supply
	entry   ecosystems.Entry
}

func (r *refresher) hosted() bool { return r.entry.Origin == ecosystems.Hosted }

// phase has the patched gem there before the pin, and keeps it until the pin is gone.
func (r *refresher) phase() txn.Option {
	if r.hosted() {
		return txn.InPhase(txn.Add)
	}
	return txn.InPhase(ecosystems.After)
}

func (r *refresher) run(locked []ecosystems.Entry) error {
	for _, h := range projectHomes(r.Project) {
		if !h.own {
			continue
		}
		if err := r.refreshHome(h); err != nil {
			return err
		}
	}
	dir, err := r.RealPath(config.Read(r.Project).CachePath())
	if err != nil || !patch.IsLocal(dir) {
		return nil // there is none, or examine tells of it
	}
	name := path.Join(dir, r.entry.Key+".gem")
	if !isStale(r, name, r.entry, r.release.Files) && !r.aloneIsMissing(dir, locked) {
		return nil
	}
	replaced, err := r.replace(name, r.phase())
	if err == nil && !replaced {
		r.Warn(diag.New(codes.RedirectGemStaleInstall, "%s now lacks %s, which could not be downloaded",
			dir, r.entry.Package).Fix("run `bundle cache`"))
	}
	return err
}

// aloneIsMissing reports whether a cache has every locked gem but this one, which
// Bundler drops while it is vendored. A frozen install looks nowhere else.
func (r *refresher) aloneIsMissing(dir string, locked []ecosystems.Entry) bool {
	cached := map[string]bool{}
	for _, e := range locked {
		if e.Origin == ecosystems.Registry {
			cached[e.Package.Name] = cached[e.Package.Name] || exists(r, path.Join(dir, e.Key+".gem"))
		}
	}
	delete(cached, r.entry.Package.Name)
	for _, has := range cached {
		if !has {
			return false
		}
	}
	return len(cached) > 0 && !exists(r, path.Join(dir, r.entry.Key+".gem"))
}

// replace puts the entry's archive at name. If that cannot be had, it leaves none there.
func (r *refresher) replace(name string, opts ...txn.Option) (replaced bool, _ error) {
	archive, err := r.release.Archive(r.entry)
	if err != nil {
		return false, r.RemoveAll(name, opts...)
	}
	return true, r.WriteFile(name, archive, append(opts, txn.ReplaceLink())...)
}

func (r *refresher) refreshHome(h home) error {
	fullName := r.entry.Key
	dir, archive := h.copyOf(fullName), h.archiveOf(fullName)
	opts := []txn.Option{r.phase(), txn.Reinstallable(r.release.Package.String() + " at " + dir)}
	builtFromOther := isStale(r, archive, r.entry, r.release.Files)
	if builtFromOther && r.isReal(path.Dir(archive)) {
		if _, err := r.replace(archive, opts...); err != nil {
			return err
		}
	}
	// On the way back, the core restores the files.
	if !r.hosted() || !h.isInstalled(r, fullName) || !r.isReal(dir) {
		return nil
	}
	patched := holdsPatch(r.release.Files, func(name string) ([]byte, error) { return r.ReadFile(dir + "/" + name) })
	compiles := isCompiled(r, h, fullName, r.release.Files)
	if !patched {
		files, err := r.release.Patched()
		if err != nil {
			r.warnOfReinstall(dir)
			return r.RemoveAll(dir, opts...) // Bundler installs a gem whose directory is missing
		}
		if err := r.writeFiles(dir, files, opts); err != nil {
			return err
		}
	}
	if !compiles || patched && !builtFromOther || !r.isReal(path.Dir(h.specOf(fullName))) {
		return nil
	}
	// Without its specification, the gem is installed and compiled anew.
	r.warnOfReinstall(dir)
	return r.RemoveAll(h.specOf(fullName), opts...)
}

func (r *refresher) warnOfReinstall(dir string) {
	r.Warn(diag.New(codes.RedirectGemStaleInstall, "%s in %s was built without its patch, and is no longer installed",
		r.entry.Package, dir).Fix("run `bundle install`"))
}

// isReal reports whether no link lies on the way to a directory, as far as it exists.
func (r *refresher) isReal(dir string) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		if real, err := r.RealPath(dir); err == nil {
			return real == dir
		}
	}
	return true
}

// writeFiles compares every file, as the copy may hold another revision of the patch.
func (r *refresher) writeFiles(dir string, files ecosystems.Tree, opts []txn.Option) error {
	for name, file := range files {
		target := path.Join(dir, name)
		old, err := r.ReadFile(target)
		if name == gemspec.Metadata || err == nil && bytes.Equal(old, file.Data) || !r.isReal(path.Dir(target)) {
			continue
		}
		if err := r.WriteFile(target, file.Data, slices.Concat(opts, []txn.Option{txn.ReplaceLink()})...); err != nil {
			return err
		}
	}
	for _, f := range r.release.Files {
		if target := path.Join(dir, f.Name); f.Deleted && r.isReal(path.Dir(target)) {
			if err := r.RemoveAll(target, opts...); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdsPatch reports whether each of a patch's files reads as the patch leaves it.
func holdsPatch(files []patch.File, read func(name string) ([]byte, error)) bool {
	return !slices.ContainsFunc(files, func(f patch.File) bool {
		data, err := read(f.Name)
		return (err != nil) != f.Deleted || err == nil && patch.Hash(data) != f.After
	})
}

// isStale reports whether there is an archive at name, and it is not the one that an entry names.
func isStale(fsys fs.FS, name string, e ecosystems.Entry, files []patch.File) bool {
	archive, err := fs.ReadFile(fsys, name)
	if err != nil {
		return exists(fsys, name)
	}
	if e.Integrity != "" && !patch.Satisfies(archive, e.Integrity) {
		return true
	}
	tree, err := gemspec.Unpack(archive)
	patched := holdsPatch(files, func(name string) ([]byte, error) {
		if file, ok := tree[name]; ok {
			return file.Data, nil
		}
		return nil, fs.ErrNotExist
	})
	return err != nil || patched != (e.Origin == ecosystems.Hosted)
}

// isCompiled reports whether a patch changes what an installed gem's binaries were made from.
func isCompiled(fsys fs.FS, h home, fullName string, files []patch.File) bool {
	sources := []string{".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".rs", ".java", ".go", ".s", ".rl", ".y"}
	changesSource := slices.ContainsFunc(files, func(f patch.File) bool {
		return strings.HasPrefix(f.Name, "ext/") || path.Base(f.Name) == "extconf.rb" ||
			slices.Contains(sources, strings.ToLower(path.Ext(f.Name)))
	})
	if !changesSource {
		return false
	}
	spec, _ := fs.ReadFile(fsys, h.specOf(fullName)) // without one, nothing is installed
	return gemspec.Sets(spec, "extensions") || gemspec.Sets(spec, "platform")
}
