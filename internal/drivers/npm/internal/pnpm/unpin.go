package pnpm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Unpin implements ecosystems.Format. It follows the lock as it is now, and
// asks the ledger only for what the lock cannot tell.
func (Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	locks, err := load(d)
	if err != nil {
		return err
	}
	trails := trail.NewSet(d.Ledger, stepOf)
	all := newUndos(trails, pins)
	if len(locks) == 0 && !all.any(func(u *undo) bool { return len(u.edits) > 0 }) {
		return nil
	}
	s, err := loadSettings(d)
	if err != nil {
		return err
	}
	s.created = createdBy(d.Ledger)
	hosted := false
	for _, l := range locks {
		if err := l.unpin(d, s, all); err != nil {
			return err
		}
		stays := func(p pkg) bool { return p.Origin == ecosystems.Hosted && all.of(&p) == nil }
		hosted = hosted || slices.ContainsFunc(l.packages, stays)
	}
	all.forget()
	trails.Save()
	if err := s.removeOverrides(all); err != nil {
		return err
	}
	if !hosted && !all.any(func(u *undo) bool { return u.unfinished && u.pin.Mode == ecosystems.Hosted }) {
		unrecorded := all.any(func(u *undo) bool { return u.guessed && u.pin.Mode == ecosystems.Hosted })
		if err := s.distrust(d, unrecorded); err != nil {
			return err
		}
	}
	return s.save(d)
}

func (l *lock) renamesBack(wanted func(*pkg) bool) renames {
	back := renames{}
	for i := range l.packages {
		if p := &l.packages[i]; p.renamed && wanted(p) {
			back[p.id] = rename{p, l.registryID(p.Package.Name, p.Package.Version), p.Package.Version}
		}
	}
	return back
}

func (l *lock) unpin(d *ecosystems.Draft, s *settings, all undos) error {
	back := l.renamesBack(func(p *pkg) bool { return all.of(p) != nil })
	if len(back) > 0 {
		projects := l.readProjects(d, s)
		if err := projects.restoreRespelled(d, s, all); err != nil {
			return err
		}
		l.restoreRefs(projects, all, back)
	}
	keys := keysOf(l.root.get("packages"))
	var moved []*pkg
	for i := range l.packages {
		p := &l.packages[i]
		u := all.of(p)
		if u == nil {
			all.noteEdited(p)
			continue
		}
		if key := back[p.id].to + p.Key[len(p.id):]; p.renamed && keys[key] {
			l.discard(p.node) // pnpm has locked the registry's release beside the artifact
			continue
		} else if p.renamed {
			l.setKey(p.node, key)
			p.node.key, moved = key, append(moved, p)
		}
		l.restorePackage(p, u)
	}
	if l.legacy {
		l.sortIn(moved)
	} else if len(back) > 0 {
		l.restoreSnapshots(back)
	}
	removeFromTable(l.document, kindLockOverride, all, true)
	return l.save(d)
}

func (l *lock) restorePackage(p *pkg, u *undo) {
	doc, original := u.published(p)
	resolution := "{integrity: ''}" // pnpm 12 cannot read an empty mapping
	if original != nil {
		resolution = doc.body(original.get("resolution"))
	}
	if field(resolution, "integrity") == "" && field(resolution, "tarball") == "" && !u.guessed {
		u.guessed = true
		lockkit.OriginalUnknown(u.pin, l.name, "run `pnpm update --recursive "+p.Package.Name+"`, or restore the entry from version control")
	}
	l.setBody(p.resolution, resolution)
	if !p.renamed {
		return
	}
	// An archive's entry says what a registry's key does, and is never deprecated.
	for _, key := range []string{"id", "name", "version"} {
		if n := p.node.get(key); n != nil {
			l.remove(n)
		}
	}
	for n := range original.children() {
		if n.next != nil && n.next.key == "deprecated" && p.node.get("deprecated") == nil {
			l.insert(cmp.Or(p.node.get(n.key), p.resolution), "deprecated:"+doc.text[n.next.colon+1:n.next.end])
		}
	}
}

// restoreSnapshots also renames peers, which pnpm spells out when it rewrites a lock.
func (l *lock) restoreSnapshots(back renames) {
	keys := keysOf(l.snapshots())
	for n := range l.snapshots().children() {
		id, suffix := l.cutSuffix(n.key)
		switch key := cmp.Or(back[id].to, id) + back.inPeers(suffix); {
		case key == n.key:
		case keys[key]:
			l.discard(n)
		default:
			keys[key] = true
			l.setKey(n, key)
		}
	}
}

func (l *lock) restoreRefs(projects *projects, all undos, back renames) {
	forced := map[string]bool{} // the names that the user has an override for
	for key, value := range overridesOf(l.document) {
		if u := all.byArtifact(value); artifactIn(value) == "" || u != nil && u.override(kindLockOverride, key) != "" {
			forced[parseSelector(key, value).name] = true
		}
	}
	for r := range l.refs() {
		to, version, ours := l.follow(back, r)
		version = back.inPeers(version)
		if version != r.version.str() {
			l.setValue(r.version, version)
		}
		if ours && r.specifier != nil && strings.Contains(r.specifier.value, patch.VendorRoot) {
			l.setRaw(r.specifier, all.of(to.pkg).specifier(r, projects.declared(r), forced[r.name]))
		}
	}
	// pnpm 9 writes an override into the range of a peer dependency too.
	for _, p := range l.packages {
		for peer := range p.node.get("peerDependencies").children() {
			if _, rest, ok := strings.Cut(peer.str(), patch.VendorRoot); ok {
				if to, ours := back[peer.key+"@file:"+patch.VendorRoot+rest]; ours {
					l.setValue(peer, "^"+to.version)
				}
			}
		}
	}
}

// specifier returns the raw specifier that r has without our override. The
// project's manifest outranks the ledger, since it may have changed unseen. If
// the version is forced by an override of the user's, the lock has its value.
func (u *undo) specifier(r ref, declared string, forced bool) string {
	raw := cmp.Or(
		u.original(kindImporterRef, r.importer+"|"+r.name).Get("specifier").Str,
		u.original(kindRootRef, r.group+"|"+r.name).Get("specifier").Str,
		u.original(kindRootSpecifier, r.name).Str)
	switch {
	case forced || declared == "":
		return cmp.Or(raw, u.pin.Package.Version)
	case declared == unquote(raw):
		return raw
	}
	return quote(declared, "")
}

// sortIn moves packages of an older lock from its end, where archives sort, back
// among the registry's. Their nodes have the new keys.
func (l *lock) sortIn(moved []*pkg) {
	slices.SortFunc(moved, func(a, b *pkg) int { return strings.Compare(a.node.key, b.node.key) })
	section := l.root.get("packages")
	for _, p := range moved {
		block := strings.Join(l.lines(p.node, l.edits...), "\n")
		l.discard(p.node)
		at := section.valueEnd
		for _, other := range l.packages {
			if other.Key == other.node.key && other.Key < p.node.key {
				at = other.node.end
			}
		}
		l.replace(at, at, "\n\n"+block)
	}
}
