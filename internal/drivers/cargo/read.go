package cargo

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// format is Cargo.lock, with the manifests and the configuration.
type format struct{}

// Flavor is empty, as the reference client needs it to be.
func (format) Flavor() string { return "" }

// A workspace is the files that decide where a project's crates come from.
type workspace struct {
	lock      lockfile // empty if the project has none
	config    *tomledit.Doc
	manifests []*tomledit.Doc
}

// load returns nil for a project with neither a manifest nor a lock.
func load(fsys ecosystems.FS) (*workspace, error) {
	lock, err := readOptional(fsys, lockName)
	if err != nil {
		return nil, err
	}
	manifests, err := readManifests(fsys)
	if err != nil || lock == nil && manifests == nil {
		return nil, err
	}
	if lock == nil {
		lock = &tomledit.Doc{Name: lockName}
	}
	config, err := readConfig(fsys, configDir)
	return &workspace{lockfile{lock}, config, manifests}, err
}

func (w *workspace) locked() bool { return w.lock.Node != nil }

func (format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	w, err := load(fsys)
	if w == nil || err != nil {
		return nil, err
	}
	if !w.locked() {
		return &ecosystems.Lock{Files: []string{manifestName}}, nil
	}
	lock := &ecosystems.Lock{Files: []string{lockName}, Opaque: w.lock.unsupported()}
	for _, node := range w.lock.packages() {
		lock.Entries = append(lock.Entries, w.entry(node))
	}
	for _, override := range w.config.Get("patch", defaultRegistry).Items() {
		name, dir := crateName(override), ourPath(override)
		version, ok := strings.CutPrefix(path.Base(dir), name+"-")
		pkg := ecosystems.NewPackage(purlType, name, version)
		if uuid := patch.VendoredUUID(dir); ok && uuid != "" && len(w.lock.find(pkg)) == 0 {
			lock.Entries = append(lock.Entries, ecosystems.Entry{
				Package: pkg, File: w.config.Name, Key: override.Key, Origin: ecosystems.Vendored, UUID: uuid, Location: dir,
				Stale: lockName + " no longer has " + name + " " + version + "; remove that patch and scan again",
			})
		}
	}
	return lock, nil
}

func (w *workspace) entry(node *tomledit.Node) ecosystems.Entry {
	pkg, from := identify(node), originOf(node)
	e := ecosystems.Entry{Package: pkg, File: lockName, Key: ledgerKey(pkg), UUID: w.hostedUUID(from.Source)}
	if from.Checksum != "" {
		e.Integrity = "sha256:" + from.Checksum
	}
	switch {
	case e.UUID != "":
		e.Origin, e.Location, e.Stale = ecosystems.Hosted, from.Source, w.hostedStale(pkg, from.Source)
	case from.Source == "":
		w.locate(&e)
	case !isPublic(from.Source):
		e.Origin = ecosystems.Foreign
	}
	return e
}

func ledgerKey(pkg ecosystems.Package) string { return pkg.Name + "@" + pkg.Version }

// locate classes an entry with no source: it is ours, the user's, or a
// published crate whose source was lost with a ledger.
func (w *workspace) locate(e *ecosystems.Entry) {
	if override := ourOverride(w.config, e.Package); override != nil {
		if e.UUID = patch.VendoredUUID(ourPath(override)); e.UUID != "" {
			e.Origin, e.Location = ecosystems.Vendored, ourPath(override)
		}
		return
	}
	if declared, _ := w.declarationsOf(e.Package); len(declared) == 0 || w.isLocal(e.Package) {
		e.Origin = ecosystems.Local
	}
}

// isLocal reports whether the user asks for a crate of their own by pkg's name.
func (w *workspace) isLocal(pkg ecosystems.Package) bool {
	declared, _ := w.declarationsOf(pkg)
	return slices.ContainsFunc(declared, declaration.elsewhere) || w.userOverride(pkg.Name, nil) != ""
}

// hostedStale catches what a build without --locked would settle by going back
// to the registry.
func (w *workspace) hostedStale(pkg ecosystems.Package, index string) string {
	declared, _ := w.declarationsOf(pkg)
	if len(declared) == 0 {
		return "no " + manifestName + " declares " + pkg.Name + " any more; run `cargo update --workspace`"
	}
	for _, c := range declared {
		if w.config.Str("registries", c.registry(), "index") != index {
			return c.manifest.Name + " does not take " + pkg.Name + " from the patch's registry; run `socket-patch scan --mode hosted`"
		}
	}
	return ""
}

// declarations lists those of every version of a crate.
func (w *workspace) declarations(name string) (list []declaration) {
	for _, m := range w.manifests {
		for _, dep := range dependencies(m) {
			if crateName(dep) == name {
				list = append(list, declaration{m, dep.Path()})
			}
		}
	}
	return list
}

// declarationsOf lists those that the lock may resolve to pkg, and reports
// whether it may resolve one of them to another version too.
func (w *workspace) declarationsOf(pkg ecosystems.Package) (list []declaration, ambiguous bool) {
	for _, c := range w.declarations(pkg.Name) {
		versions := slices.DeleteFunc(w.candidates(c, pkg.Name), func(v string) bool { return !mayAdmit(c.requirement(), v) })
		if slices.Contains(versions, pkg.Version) {
			list = append(list, c)
			ambiguous = ambiguous || slices.ContainsFunc(versions, func(v string) bool { return v != pkg.Version })
		}
	}
	return list, ambiguous
}

// candidates returns the versions of a crate that c's package depends on, or
// for the workspace's declaration all that are locked.
func (w *workspace) candidates(c declaration, name string) (versions []string) {
	for _, entry := range w.lock.named(c.manifest.Str("package", "name")) {
		if c.keys[0] != "workspace" && entry.Get("source") == nil {
			return w.lock.uses(entry, name)
		}
	}
	for _, entry := range w.lock.named(name) {
		versions = append(versions, entry.Str("version"))
	}
	return versions
}

// userOverride returns the file in which the user patches a crate, or "".
func (w *workspace) userOverride(name string, more settings) string {
	for _, doc := range slices.Concat(w.manifests[:min(1, len(w.manifests))], settings{w.config}, more) {
		for _, entry := range overrides(doc) {
			if crateName(entry) == name && (doc.Name == manifestName || ourPath(entry) == "") {
				return doc.Name
			}
		}
		for _, entry := range doc.Get("replace").Items() {
			if strings.HasPrefix(entry.Key, name+":") || strings.HasPrefix(entry.Key, name+"@") {
				return doc.Name
			}
		}
	}
	return ""
}
