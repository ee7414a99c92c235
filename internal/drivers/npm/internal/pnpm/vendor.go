package pnpm

import (
	"path/filepath"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// vendor renames packages of a version 9 lock and adds their overrides.
func (l *lock) vendor(d *ecosystems.Draft, s *settings, moving []*pkg, selected selection) error {
	if len(moving) == 0 {
		return nil
	}
	all := renames{}
	for _, p := range moving {
		source := "file:" + selected[p.Package].Location
		all[p.id] = rename{p, p.Package.Name + "@" + source, source}
	}
	overrides := l.selectors(d, s, moving, selected)
	overrides = append(overrides, l.parentSelectors(d, all, selected, overrides)...)
	if slices.ContainsFunc(moving, func(p *pkg) bool { return selected[p.Package].Err != nil }) {
		return nil // the caller plans again
	}
	if err := l.addOverrides(d.Ledger, s, overrides); err != nil {
		return err
	}
	l.renamePackages(d.Ledger, all, selected)
	l.renameSnapshots(d.Ledger, all, selected)
	l.renameRefs(d.Ledger, all, selected)
	return nil
}

func (l *lock) renamePackages(ledger *ecosystems.Ledger, all renames, selected selection) {
	for i := range l.packages {
		to, ok := all[l.packages[i].id]
		if !ok {
			continue
		}
		p, pin, first := to.pkg, selected[to.Package], len(l.edits)
		_, twice := all[to.to]
		switch {
		case p.id == to.to && p.pinnedTo(pin):
		case p.id == to.to:
			l.repoint(ledger, p, pin)
		case twice: // pnpm has locked the registry's release beside the artifact
			l.remove(p.node)
		default:
			l.setKey(p.node, to.to)
			l.setBody(p.resolution, l.resolutionFor(p, pin))
			if !p.renamed {
				l.insert(p.resolution, "version: "+p.Package.Version)
			}
			if deprecated := p.node.get("deprecated"); deprecated != nil {
				l.remove(deprecated)
			}
			record(ledger, pin, l.name, kindPackage, p.Key, l.lines(p.node), l.lines(p.node, l.edits[first:]...))
		}
	}
}

// renameSnapshots leaves the names of peers in a key alone. To pnpm they only
// tell one variant from another.
func (l *lock) renameSnapshots(ledger *ecosystems.Ledger, all renames, selected selection) {
	keys, back := keysOf(l.snapshots()), l.renamesBack(func(*pkg) bool { return true })
	for n := range l.snapshots().children() {
		id, suffix := l.cutSuffix(n.key)
		to, ok := all[id]
		if !ok || id == to.to {
			continue
		}
		if keys[to.to+suffix] {
			l.remove(n)
			n.first = nil // its refs go with it
			continue
		}
		// The reference client puts the whole block back, so the record must
		// not lead to artifacts that may be gone by then.
		first := len(l.edits)
		for r := range refsOf(n, "") {
			if _, version, ok := l.follow(back, r); ok {
				l.setValue(r.version, version)
			}
		}
		original := l.lines(n, l.edits[first:]...)
		l.edits = l.edits[:first]
		l.setKey(n, to.to+suffix)
		record(ledger, selected[to.Package], l.name, kindSnapshot, n.key, original, l.lines(n, l.edits[first:]...))
	}
}

func keysOf(section *node) map[string]bool {
	keys := map[string]bool{}
	for n := range section.children() {
		keys[n.key] = true
	}
	return keys
}

func (l *lock) renameRefs(ledger *ecosystems.Ledger, all renames, selected selection) {
	for r := range l.refs() {
		to, version, ok := l.follow(all, r)
		if !ok || to.id == to.to {
			continue
		}
		pin, raw := selected[to.Package], quote(version, r.version.value)
		l.setRaw(r.version, raw)
		if r.specifier == nil {
			record(ledger, pin, l.name, kindSnapshotRef, l.ownerKey(all, r, to)+"|"+r.name, r.version.value, raw)
			continue
		}
		relative, _ := filepath.Rel(r.importer, pin.Location) // both are relative to the root
		specifier := quote("file:"+filepath.ToSlash(relative), "")
		l.setRaw(r.specifier, specifier)
		record(ledger, pin, l.name, kindImporterRef, r.importer+"|"+r.name, pair{r.specifier.value, r.version.value}, pair{specifier, raw})
	}
}

// ownerKey returns the key that r's snapshot will have when the reference
// client comes to undo r, for it reverts packages in the order of their names.
func (l *lock) ownerKey(all renames, r ref, target rename) string {
	id, suffix := l.cutSuffix(r.owner.key)
	if owner, renamed := all[id]; renamed && target.id < id {
		return owner.to + suffix
	}
	return r.owner.key
}
