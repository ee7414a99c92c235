package pnpm

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
)

// vendor renames packages of a version 9 lock and adds their overrides.
func (l *lock) vendor(d *ecosystems.Draft, s *settings, moving []*pkg, selected lockkit.Selection) error {
	if len(moving) == 0 {
		return nil
	}
	all := renames{}
	for _, p := range moving {
		source := "file:" + selected.For(p.Package).Location
		all[p.id] = rename{p, p.Package.Name + "@" + source, source}
	}
	if _, problem := s.inlineMembers(); problem != nil {
		for _, p := range moving {
			selected.For(p.Package).Err = problem
		}
		return nil
	}
	chooser := l.newChooser(d, s, all)
	var overrides []override
	chosen := map[string]bool{}
	for _, p := range moving {
		pin := selected.For(p.Package)
		keys, problem := chooser.choose(p, pin)
		if problem != nil {
			pin.Err = problem
			continue
		}
		slices.Sort(keys)
		for _, key := range keys {
			if !chosen[key] {
				chosen[key] = true
				overrides = append(overrides, override{selector: key, pin: pin})
			}
		}
	}
	// The rest go on, so that the lock is right for them when the caller reads it again.
	maps.DeleteFunc(all, func(_ string, to rename) bool { return selected.For(to.Package).Err != nil })
	overrides = slices.DeleteFunc(overrides, func(o override) bool { return o.pin.Err != nil })
	if len(all) == 0 {
		return nil
	}
	if err := l.addOverrides(d.Ledger, s, overrides); err != nil {
		return err
	}
	l.renamePackages(d.Ledger, all, selected)
	l.renameSnapshots(d.Ledger, all, selected)
	l.renameRefs(d.Ledger, all, selected)
	return nil
}

func (l *lock) renamePackages(ledger *ecosystems.Ledger, all renames, selected lockkit.Selection) {
	for i := range l.packages {
		to, ok := all[l.packages[i].id]
		if !ok {
			continue
		}
		p, pin, first := to.pkg, selected.For(to.Package), len(l.edits)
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
func (l *lock) renameSnapshots(ledger *ecosystems.Ledger, all renames, selected lockkit.Selection) {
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
		record(ledger, selected.For(to.Package), l.name, kindSnapshot, n.key, original, l.lines(n, l.edits[first:]...))
	}
}

func keysOf(section *node) map[string]bool {
	keys := map[string]bool{}
	for n := range section.children() {
		keys[n.key] = true
	}
	return keys
}

func (l *lock) renameRefs(ledger *ecosystems.Ledger, all renames, selected lockkit.Selection) {
	for r := range l.refs() {
		to, version, ok := l.follow(all, r)
		if !ok || to.id == to.to {
			continue
		}
		pin, raw := selected.For(to.Package), quote(version, r.version.value)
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
