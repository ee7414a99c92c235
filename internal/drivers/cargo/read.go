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
	lock      *lockfile // empty if the project has none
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
	return &workspace{&lockfile{Doc: lock}, config, manifests}, err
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
	// An entry that cargo passes over is still a pin to take back.
	for _, o := range w.overrides() {
		if o.uuid != "" && len(w.lock.find(o.pkg)) == 0 {
			lock.Entries = append(lock.Entries, ecosystems.Entry{
				Package: o.pkg, File: o.doc.Name, Key: o.key, Origin: o.mode, UUID: o.uuid, Location: o.dir,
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
		e.Origin = ecosystems.Hosted
		e.Location = from.Source
		e.Stale = w.hostedStale(pkg, from.Source)
	case standInUUID(from.Source) != "":
		e.Origin = ecosystems.Vendored
		e.UUID = standInUUID(from.Source)
		e.Location = path.Join(patch.VendorDir(purlType, e.UUID), dirName(canonical(pkg)))
		e.Stale = w.standInStale(pkg, e.UUID)
	case from.Source == "":
		w.locate(&e, node)
	case !isPublic(from.Source):
		e.Origin = ecosystems.Foreign
	}
	return e
}

func ledgerKey(pkg ecosystems.Package) string { return pkg.Name + "@" + pkg.Version }

// isKeyOf reports whether a key of the ledger names pkg, in any spelling.
func isKeyOf(key string, pkg ecosystems.Package) bool {
	name, version, _ := strings.Cut(key, "@")
	return same(ecosystems.NewPackage(purlType, name, version), pkg)
}

// locate classes an entry with no source: it is ours, the user's, or a
// published crate whose source was lost with a ledger.
func (w *workspace) locate(e *ecosystems.Entry, node *tomledit.Node) {
	if o, ok := w.overrideOf(e.Package, false); ok && o.registry == "" {
		e.Origin = o.mode
		e.UUID = o.uuid
		if o.uuid != "" {
			e.Location = o.dir
		}
		return
	}
	if len(w.declarationsOf(e.Package)) == 0 || w.isLocal(e.Package) || w.hasManifest(node) {
		e.Origin = ecosystems.Local
	}
}

func (w *workspace) hasManifest(entry *tomledit.Node) bool {
	return slices.ContainsFunc(w.manifests, func(m *tomledit.Doc) bool {
		version := m.Str("package", "version") // none if it is the workspace's
		return m.Str("package", "name") == entry.Str("name") && (version == "" || version == entry.Str("version"))
	})
}

// isLocal reports whether the user asks for a crate of their own by pkg's name.
func (w *workspace) isLocal(pkg ecosystems.Package) bool {
	return slices.ContainsFunc(w.declarationsOf(pkg), declaration.elsewhere) || w.userOverride(pkg.Name, nil) != ""
}

// hostedStale catches what a build without --locked would settle by going back
// to the registry, or would stop at.
func (w *workspace) hostedStale(pkg ecosystems.Package, index string) string {
	serves := func(registry string) bool { return w.config.Str("registries", registry, "index") == index }
	if o, ok := w.overrideOf(pkg, true); ok {
		if serves(o.registry) {
			return ""
		}
		return w.config.Name + " lacks the registry of the patched " + pkg.Name
	}
	declared := slices.DeleteFunc(w.declarations(pkg.Name), func(c declaration) bool {
		return !serves(c.registry()) && !admits(c.requirement(), pkg.Version)
	})
	if len(declared) == 0 {
		return "no " + manifestName + " takes " + pkg.Name + " from the patch's registry"
	}
	for _, c := range declared {
		if !serves(c.registry()) && w.mayResolve(c, pkg) {
			return c.manifest.Name + " does not take " + pkg.Name + " from the patch's registry"
		}
	}
	return ""
}

func (w *workspace) standInStale(pkg ecosystems.Package, uuid string) string {
	o, _ := w.overrideOf(pkg, false)
	lacks := func(setting []string) bool { return w.config.Str(setting[1:]...) != setting[0] }
	if o.registry != vendoredRegistryPrefix+uuid || slices.ContainsFunc(standIn(uuid), lacks) {
		return w.config.Name + " does not lead to the vendored " + pkg.Name
	}
	return ""
}

// declarations lists those of every version of a crate.
func (w *workspace) declarations(name string) (list []declaration) {
	for _, m := range w.manifests {
		for _, dep := range m.Find(dependenciesByCrate, name) {
			list = append(list, declaration{m, dep.Path()})
		}
	}
	return list
}

// declarationsOf lists those that the lock may resolve to pkg.
func (w *workspace) declarationsOf(pkg ecosystems.Package) []declaration {
	return slices.DeleteFunc(w.declarations(pkg.Name), func(c declaration) bool { return !w.mayResolve(c, pkg) })
}

func (w *workspace) mayResolve(c declaration, pkg ecosystems.Package) bool {
	return admits(c.requirement(), pkg.Version) && w.isCandidate(c, pkg)
}

func (w *workspace) isCandidate(c declaration, pkg ecosystems.Package) bool {
	return slices.ContainsFunc(w.candidates(c, pkg.Name), func(version string) bool {
		return same(ecosystems.NewPackage(purlType, pkg.Name, version), pkg)
	})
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
