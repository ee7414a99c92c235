package pnpm

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// An undo is a pin with what the ledger knows of it.
type undo struct {
	pin   *ecosystems.Pin
	mark  string
	trail *trail.Trail
	edits []ecosystems.Edit
	// originals has the newest original of each kind and key.
	originals map[editName]json.RawMessage
	// digests are those that the pin wrote.
	digests map[string]bool
	// guessed is set if an entry had no recorded original.
	guessed bool
	// unfinished is set if an entry that the user has edited was left alone.
	unfinished bool
}

type editName struct{ kind, key string }

// undos are the pins of one call of Unpin.
type undos struct {
	list      []*undo
	byRelease map[lockkit.Release][]*undo
	byUUID    map[string]*undo // the vendored ones
}

func newUndos(trails *trail.Set, pins []*ecosystems.Pin) undos {
	all := undos{byRelease: map[lockkit.Release][]*undo{}, byUUID: map[string]*undo{}}
	for _, pin := range pins {
		u := &undo{
			pin: pin, mark: hostedMark(pin.Package), trail: trails.Of(pin),
			originals: map[editName]json.RawMessage{}, digests: map[string]bool{},
		}
		if pin.Mode == ecosystems.Vendored {
			u.mark = vendoredMark
			all.byUUID[pin.UUID] = u
		}
		u.edits = u.trail.All(u.mark)
		for _, e := range u.edits {
			if len(e.Original) > 0 {
				u.originals[editName{kind: e.Kind, key: e.Key}] = e.Original
			}
			if e.Kind != kindResolution && e.Kind != kindPackage {
				continue
			}
			if written, _ := recordedEntry(e.New); written.Integrity != "" {
				u.digests[written.Integrity] = true
			}
		}
		release := lockkit.ReleaseOf(pin.Package)
		all.list = append(all.list, u)
		all.byRelease[release] = append(all.byRelease[release], u)
	}
	return all
}

func (all undos) any(is func(*undo) bool) bool { return slices.ContainsFunc(all.list, is) }

// of returns the undo that covers p, or nil. A rewrite by pnpm may have
// dropped the pin's address and kept its digest.
func (all undos) of(p *pkg) *undo {
	for _, u := range all.byRelease[lockkit.ReleaseOf(p.Package)] {
		if p.Origin == u.pin.Mode || p.Origin == ecosystems.Registry && u.digests[p.Integrity] && !u.edited(p) {
			return u
		}
	}
	return nil
}

// edited reports whether p was pinned, and now has a source of the user's.
func (u *undo) edited(p *pkg) bool {
	e, found := u.trail.At(u.mark, p.File, u.keyOf(p))
	was, _ := recordedEntry(e.Original)
	renamed := u.pin.Mode == ecosystems.Vendored && strings.Contains(p.id, u.pin.UUID)
	return (found || renamed) && lockkit.Edited(p.Entry, was.Location)
}

// noteEdited warns of an entry that no undo covers because it was edited.
func (all undos) noteEdited(p *pkg) {
	for _, u := range all.byRelease[lockkit.ReleaseOf(p.Package)] {
		if u.edited(p) {
			lockkit.LeftAlone(u.pin, p.Entry)
			u.unfinished = true
		}
	}
}

// forget drops the edits that have served.
func (all undos) forget() {
	for _, u := range all.list {
		if !u.unfinished {
			u.trail.Forget(u.mark)
		}
	}
}

// byArtifact returns the undo whose artifact an override's value names, or nil.
// The overrides of an edited entry stay with it.
func (all undos) byArtifact(value string) *undo {
	artifact := artifactIn(value)
	if artifact == "" {
		return nil
	}
	u := all.byUUID[patch.VendoredUUID(artifact)]
	for i := 0; u == nil && i < len(all.list); i++ { // it may be another revision's
		if pin := all.list[i].pin; pin.Mode == ecosystems.Vendored && lockkit.Holds(artifact, pin.Package) {
			u = all.list[i]
		}
	}
	if u == nil || u.unfinished {
		return nil
	}
	return u
}

func (u *undo) original(kind, key string) gjson.Result {
	return gjson.ParseBytes(u.originals[editName{kind: kind, key: key}])
}

// override returns the user's value that an override replaced, or "". Only a
// takeover has the bare name as its selector.
func (u *undo) override(kind, selector string) string {
	if len(u.edits) == 0 && selector == u.pin.Package.Name {
		return u.pin.Package.Version
	}
	return unquote(u.original(kind, selector).Str)
}

// keyOf returns p's key as stepOf gives it.
func (u *undo) keyOf(p *pkg) string {
	if u.pin.Mode == ecosystems.Hosted {
		return p.Key[len(p.id):]
	}
	return p.Key
}

// published returns the registry's entry for p as the ledger has it, or nils.
func (u *undo) published(p *pkg) (doc *document, entry *node) {
	e, _ := u.trail.First(u.mark, p.File, u.keyOf(p))
	return recorded(e.Original)
}
