package pnpm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// projects are the manifests of a lock's importers, which may be newer than it.
type projects struct {
	manifests map[string]string // by directory
	names     map[string]string // by directory
	specs     map[declaration]string
	peers     map[string][]peer // by name
	catalogs  lockkit.Catalogs
}

// A declaration is the place of a dependency in a project's package.json.
type declaration struct{ dir, group, name string }

// A peer is a range in the peerDependencies of one of the user's projects.
type peer struct{ dir, spec string }

func (l *lock) readProjects(fsys ecosystems.FS, s *settings) *projects {
	all := &projects{
		manifests: map[string]string{},
		names:     map[string]string{},
		specs:     map[declaration]string{},
		peers:     map[string][]peer{},
		catalogs:  lockkit.ParseCatalogs(s.workspace.text),
	}
	all.read(".", s.manifest)
	for importer := range l.root.get("importers").children() {
		if importer.key != "." {
			all.read(importer.key, lockkit.ManifestIn(fsys, l.fromRoot(importer.key)))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(all.manifests)) {
		for name, spec := range jsonedit.Members(jsonedit.Get(all.manifests[dir], "peerDependencies").Raw) {
			all.peers[name] = append(all.peers[name], peer{dir: dir, spec: spec.Str})
		}
	}
	return all
}

// read takes in a project's package.json, or a new text for it.
func (all *projects) read(dir, manifest string) {
	all.manifests[dir] = manifest
	all.names[dir] = jsonedit.Get(manifest, "name").Str
	for _, group := range append([]string{"peerDependencies"}, dependencyGroups...) {
		for name, spec := range jsonedit.Members(jsonedit.Get(manifest, group).Raw) {
			all.specs[declaration{dir: dir, group: group, name: name}] = spec.Str
		}
	}
}

// declared returns what a project's package.json asks for, or "".
func (all *projects) declared(r ref) string {
	return cmp.Or(
		all.specs[declaration{dir: r.importer, group: r.group, name: r.name}],
		all.specs[declaration{dir: r.importer, group: "peerDependencies", name: r.name}])
}

// written is declared, or else the lock's word.
func (all *projects) written(r ref) string { return cmp.Or(all.declared(r), r.specifier.str()) }

// resolved is written, with a catalog's range in place of its name.
func (all *projects) resolved(r ref) string { return all.catalogs.Resolve(r.name, all.written(r)) }
