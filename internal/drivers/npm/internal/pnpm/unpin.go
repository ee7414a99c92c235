package pnpm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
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
	flags, all := createdBy(d.Ledger), undos{}
	for _, pin := range pins {
		all[pin.Package] = append(all[pin.Package], &undo{pin: pin, edits: take(d.Ledger, pin)})
	}
	if len(locks) == 0 && !all.any(func(u *undo) bool { return len(u.edits) > 0 }) {
		return nil
	}
	s, err := loadSettings(d)
	if err != nil {
		return err
	}
	s.created = flags
	hosted := false
	for _, l := range locks {
		l.unpin(d, all)
		if err := l.save(d); err != nil {
			return err
		}
		hosted = hosted || slices.ContainsFunc(l.packages, func(p pkg) bool { return p.Origin == ecosystems.Hosted && all.of(&p) == nil })
	}
	if err := s.removeOverrides(all); err != nil {
		return err
	}
	if !hosted {
		if err := s.distrust(d, all.any(func(u *undo) bool { return u.guessed && u.pin.Mode == ecosystems.Hosted })); err != nil {
			return err
		}
	}
	return s.save(d)
}

// An undo is a pin with what the ledger knew of it.
type undo struct {
	pin     *ecosystems.Pin
	edits   []ecosystems.Edit
	guessed bool // an entry had no recorded original
}

type undos map[ecosystems.Package][]*undo

func (all undos) any(is func(*undo) bool) bool {
	for _, list := range all {
		if slices.ContainsFunc(list, is) {
			return true
		}
	}
	return false
}

// of returns the undo that covers p, or nil. A rewrite by pnpm may have
// dropped the pin's address and kept its digest.
func (all undos) of(p *pkg) *undo {
	for _, u := range all[p.Package] {
		wrote := func(e ecosystems.Edit) bool {
			return strings.Contains(string(e.New), p.Integrity) && !strings.Contains(string(e.Original), p.Integrity)
		}
		if p.Origin == u.pin.Mode || p.Origin == ecosystems.Registry && p.Integrity != "" && slices.ContainsFunc(u.edits, wrote) {
			return u
		}
	}
	return nil
}

// byArtifact returns the undo whose artifact an override's value names, or nil.
func (all undos) byArtifact(value string) *undo {
	artifact := artifactIn(value)
	if artifact == "" {
		return nil
	}
	uuid := patch.VendoredUUID(artifact)
	file := strings.TrimPrefix(artifact, patch.VendorDir("npm", uuid)+"/")
	for p, list := range all {
		for _, u := range list {
			if u.pin.Mode == ecosystems.Vendored && (u.pin.UUID == uuid || file == p.Name+"-"+p.Version+".tgz") {
				return u
			}
		}
	}
	return nil
}

func (u *undo) original(kind, key string) gjson.Result {
	for _, e := range slices.Backward(u.edits) {
		if e.Kind == kind && e.Key == key && len(e.Original) > 0 {
			return gjson.ParseBytes(e.Original)
		}
	}
	return gjson.Result{}
}

// override returns the user's value that an override replaced, or "". Only a
// takeover has the bare name as its selector.
func (u *undo) override(kind, selector string) string {
	if len(u.edits) == 0 && selector == u.pin.Package.Name {
		return u.pin.Package.Version
	}
	return unquote(u.original(kind, selector).Str)
}

// published returns the registry's entry for p as the ledger has it, or nils.
// The reference client stacks an edit for each revision of a hosted patch.
func (u *undo) published(l *lock, p *pkg) (doc *document, entry *node) {
	for _, e := range u.edits {
		if e.Kind != kindPackage && e.Kind != kindResolution {
			continue
		}
		was := ecosystems.Entry{Package: p.Package}
		candidate, n := recorded(e.Original)
		if n != nil {
			l.locate(&was, candidate.body(n.get("resolution")))
		}
		if n != nil && was.Origin == ecosystems.Registry && (entry == nil || e.File == l.name) {
			doc, entry = candidate, n
		}
	}
	return doc, entry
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

func (l *lock) unpin(d *ecosystems.Draft, all undos) {
	back := l.renamesBack(func(p *pkg) bool { return all.of(p) != nil })
	if len(back) > 0 {
		l.restoreRefs(d, all, back)
	}
	keys := keysOf(l.root.get("packages"))
	var moved []*pkg
	for i := range l.packages {
		p := &l.packages[i]
		u := all.of(p)
		if u == nil {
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
}

func (l *lock) restorePackage(p *pkg, u *undo) {
	doc, original := u.published(l, p)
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

func (l *lock) restoreRefs(fsys ecosystems.FS, all undos, back renames) {
	for r := range l.refs() {
		to, version, ours := l.follow(back, r)
		if version = back.inPeers(version); version != r.version.str() {
			l.setValue(r.version, version)
		}
		if ours && r.specifier != nil && strings.Contains(r.specifier.value, patch.VendorRoot) {
			l.setRaw(r.specifier, all.of(to.pkg).specifier(fsys, l, r))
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
// project's manifest outranks the ledger, since it may have changed unseen.
func (u *undo) specifier(fsys ecosystems.FS, l *lock, r ref) string {
	raw := cmp.Or(
		u.original(kindImporterRef, r.importer+"|"+r.name).Get("specifier").Str,
		u.original(kindRootRef, r.group+"|"+r.name).Get("specifier").Str,
		u.original(kindRootSpecifier, r.name).Str)
	takenOver := slices.ContainsFunc([]string{r.name, r.name + "@" + u.pin.Package.Version}, func(selector string) bool {
		return l.root.get("overrides").get(selector) != nil && u.override(kindLockOverride, selector) != ""
	})
	declared := r.declared(fsys)
	switch {
	case takenOver || declared == "":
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
