package cargo

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// ourTable marks the header of a [patch] table that we added to a manifest, and
// may therefore take away.
const ourTable = " # added by socket-patch"

// An override is a [patch] entry of ours.
type override struct {
	doc *tomledit.Doc
	key string
	pkg ecosystems.Package
	// mode is Registry for a copy of the reference client's older releases.
	mode ecosystems.Origin
	uuid string
	// dir is set in vendored mode, and registry unless the entry has a path.
	dir, registry string
}

// patchEntries lists the [patch] entries of a manifest or a configuration.
func patchEntries(doc *tomledit.Doc) (entries []*tomledit.Node) {
	for _, source := range doc.Get("patch").Items() {
		entries = append(entries, source.Items()...)
	}
	return entries
}

// crateName follows the renaming of a dependency or a [patch] entry.
func crateName(entry *tomledit.Node) string { return cmp.Or(entry.Str("package"), entry.Key) }

// asOverride reports false for an entry of the user's.
func asOverride(doc *tomledit.Doc, entry *tomledit.Node) (override, bool) {
	name := crateName(entry)
	o := override{doc: doc, key: entry.Key, registry: entry.Str("registry")}
	if o.registry == "" {
		o.dir = strings.TrimPrefix(entry.Str("path"), "./")
		o.uuid = patch.VendoredUUID(o.dir)
		if o.uuid != "" {
			o.mode = ecosystems.Vendored
		}
		version, named := strings.CutPrefix(path.Base(o.dir), name+"-")
		o.pkg = ecosystems.NewPackage(purlType, name, version)
		isLegacy := patch.IsLocal(o.dir) && strings.HasPrefix(o.dir, legacyRoot)
		return o, named && doc.Name != manifestName && (o.uuid != "" || isLegacy)
	}
	o.pkg = ecosystems.NewPackage(purlType, name, strings.TrimLeft(entry.Str("version"), "= "))
	o.mode = ecosystems.Hosted
	o.uuid = strings.TrimPrefix(o.registry, registryPrefix)
	if uuid, ok := strings.CutPrefix(o.registry, vendoredRegistryPrefix); ok {
		o.mode = ecosystems.Vendored
		o.uuid = uuid
		o.dir = path.Join(patch.VendorDir(purlType, uuid), dirName(canonical(o.pkg)))
	}
	return o, strings.HasPrefix(o.registry, registryPrefix) && patch.IsUUID(o.uuid)
}

func overridesIn(doc *tomledit.Doc) (list []override) {
	for _, entry := range doc.Get("patch", defaultRegistry).Items() {
		if o, ok := asOverride(doc, entry); ok {
			list = append(list, o)
		}
	}
	return list
}

// patchFiles are those whose [patch] tables we edit.
func (w *workspace) patchFiles() []*tomledit.Doc {
	return append([]*tomledit.Doc{w.config}, w.manifests[:min(1, len(w.manifests))]...)
}

func (w *workspace) overrides() (list []override) {
	for _, doc := range w.patchFiles() {
		list = append(list, overridesIn(doc)...)
	}
	return list
}

// overrideOf returns our entry for pkg, in hosted mode or else in vendored mode.
func (w *workspace) overrideOf(pkg ecosystems.Package, hosted bool) (override, bool) {
	for _, doc := range w.patchFiles() {
		for _, entry := range doc.Find(patchesByCrate, pkg.Name) {
			if entry != doc.Get("patch", defaultRegistry, entry.Key) {
				continue
			}
			if o, ok := asOverride(doc, entry); ok && same(o.pkg, pkg) && hosted == (o.mode == ecosystems.Hosted) {
				return o, true
			}
		}
	}
	return override{}, false
}

// set writes o.
func (o *override) set(files []*tomledit.Doc) {
	o.setLater(files)
	o.doc.Flush()
}

// setLater may leave o for the next Flush. An entry in the configuration hides
// the manifest's of the same key, so a new one takes a key that none of the files has.
func (o *override) setLater(files []*tomledit.Doc) {
	taken := func(doc *tomledit.Doc) bool { return doc.Get("patch", defaultRegistry, o.pkg.Name) != nil }
	switch {
	case o.key != "":
	case slices.ContainsFunc(files, taken):
		o.key = strings.NewReplacer(".", "_", "+", "_").Replace(dirName(o.pkg))
	default:
		o.key = o.pkg.Name
	}
	fields := "path = " + tomledit.Quote(o.dir)
	if o.registry != "" {
		fields = "version = " + tomledit.Quote("="+canonical(o.pkg).Version)
		fields += ", registry = " + tomledit.Quote(o.registry)
	}
	if o.key != o.pkg.Name {
		fields += ", package = " + tomledit.Quote(o.pkg.Name)
	}
	isLine := func(entry *tomledit.Node) bool { return entry.Raw() != "" }
	if slices.ContainsFunc(o.doc.Get("patch", defaultRegistry).Items(), isLine) { // so no header is added
		o.doc.SetLater("{ "+fields+" }", "patch", defaultRegistry, o.key)
		return
	}
	o.doc.Flush()
	formerHeader, _ := patchHeader(o.doc)
	o.doc.Set("{ "+fields+" }", "patch", defaultRegistry, o.key)
	if header, end := patchHeader(o.doc); formerHeader == "" && header != "" && o.doc.Name == manifestName {
		o.doc.Splice(end, end, ourTable)
	}
}

func (o override) remove() {
	o.doc.Delete("patch", defaultRegistry, o.key)
	prunePatches(o.doc)
}

// prunePatches removes an empty [patch] table, unless the user wrote it.
func prunePatches(doc *tomledit.Doc) {
	header, _ := patchHeader(doc)
	if doc.Name != manifestName || header == "" || strings.HasSuffix(header, ourTable) {
		doc.Prune("patch", defaultRegistry)
	}
}

// patchHeader returns the line that opens the table, if it has one, and where that ends.
func patchHeader(doc *tomledit.Doc) (line string, end int) {
	// The table itself begins where any of its keys is first named.
	unspaced := strings.NewReplacer(" ", "", "\t", "", `"`, "", "'", "", splice.BOM, "")
	for line := range strings.Lines(doc.Text) {
		end += len(line)
		if strings.HasPrefix(unspaced.Replace(line), "[patch."+defaultRegistry+"]") {
			header := strings.TrimRight(line, "\r\n")
			return header, end - len(line) + len(header)
		}
	}
	return "", 0
}

// userOverride returns the file in which the user patches a crate, or "".
func (w *workspace) userOverride(name string, more settings) string {
	for _, doc := range slices.Concat(w.patchFiles(), more) {
		for _, entry := range doc.Find(patchesByCrate, name) {
			if _, ours := asOverride(doc, entry); !ours {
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
