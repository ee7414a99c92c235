package pnpm

import (
	"iter"
	"slices"
	"strings"
)

// A ref is a dependency of a workspace project or of a package.
type ref struct {
	importer  string // the project's directory, or ""
	owner     *node  // the importer or the snapshot
	group     string
	name      string // the package's, or an alias
	version   *node
	specifier *node // only in an importer
}

var dependencyGroups = []string{"dependencies", "devDependencies", "optionalDependencies"}

func (l *lock) importerRefs() iter.Seq[ref] {
	return func(yield func(ref) bool) {
		importers := l.root.get("importers")
		if importers == nil { // an older lock of one project
			refsOf(l.root, ".")(yield)
		}
		for importer := range importers.children() {
			for r := range refsOf(importer, importer.key) {
				if !yield(r) {
					return
				}
			}
		}
	}
}

func (l *lock) refs() iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for r := range l.importerRefs() {
			if !yield(r) {
				return
			}
		}
		for snapshot := range l.snapshots().children() {
			for r := range refsOf(snapshot, "") {
				if !yield(r) {
					return
				}
			}
		}
	}
}

func refsOf(owner *node, importer string) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for group := range owner.children() {
			if !slices.Contains(dependencyGroups, group.key) {
				continue
			}
			for n := range group.children() {
				r := ref{importer: importer, owner: owner, group: group.key, name: n.key, version: n}
				if n.first != nil {
					r.version, r.specifier = n.get("version"), n.get("specifier")
				} else if importer != "" {
					r.specifier = owner.get("specifiers").get(n.key)
				}
				if r.version != nil && !yield(r) {
					return
				}
			}
		}
	}
}

// A rename gives a package another id.
type rename struct {
	*pkg
	to      string
	version string // how a ref under the package's own name spells to
}

// renames are keyed by the old id.
type renames map[string]rename

// follow returns the rename of the package that r leads to, and r's new version.
func (l *lock) follow(all renames, r ref) (rename, string, bool) {
	head, suffix := l.cutSuffix(r.version.str())
	to, ok := all[r.name+"@"+head]
	if !ok {
		to, ok = all[head]
	}
	switch {
	case !ok:
		return to, head + suffix, false
	case r.name == to.Package.Name:
		return to, to.version + suffix, true
	}
	return to, to.to + suffix, true
}

// inPeers renames the packages that a key or a version names as peers.
func (all renames) inPeers(s string) string {
	if !strings.Contains(s, "(") || !strings.Contains(s, "@file:") {
		return s
	}
	parts := strings.Split(s, "(")
	for i, part := range parts[1:] {
		id := strings.TrimRight(part, ")")
		if to, ok := all[id]; ok {
			parts[i+1] = to.to + part[len(id):]
		}
	}
	return strings.Join(parts, "(")
}
