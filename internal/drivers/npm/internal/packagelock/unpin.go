package packagelock

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Unpin implements ecosystems.Format.
func (Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	files, err := load(d)
	if err != nil {
		return err
	}
	patches := patchesByDigest{}
	trails := trail.NewSet(d.Ledger, patches.describe)
	undos := map[lockkit.Release][]*undo{}
	for _, pin := range pins {
		release := lockkit.ReleaseOf(pin.Package)
		u := &undo{pin: pin, trail: trails.Of(pin), patches: patches, uuids: []string{pin.UUID}}
		undos[release] = append(undos[release], u)
	}
	hosted, unrecorded := false, false
	for _, f := range files {
		err := f.rewrite(d, func(n node) string {
			for _, u := range undos[lockkit.ReleaseOf(n.Package)] {
				n = u.restore(n)
				unrecorded = unrecorded || u.unrecorded && u.pin.Mode == ecosystems.Hosted
				hosted = hosted || u.unfinished && u.pin.Mode == ecosystems.Hosted
			}
			hosted = hosted || n.Origin == ecosystems.Hosted
			return n.text
		})
		if err != nil {
			return err
		}
	}
	for _, list := range undos {
		for _, u := range list {
			u.forget()
		}
	}
	trails.Save()
	if hosted {
		return nil
	}
	return disallowRemote(d, unrecorded)
}

// patchesByDigest has the patch of each archive that the ledger names. It tells
// a pin whose "resolved" npm has dropped.
type patchesByDigest map[string]string

func (patches patchesByDigest) describe(e ecosystems.Edit) trail.Step {
	if !slices.Contains(editKinds, e.Kind) || len(e.Original) == 0 {
		return trail.Step{}
	}
	was, is := node{}.with(string(e.Original)), node{}.with(string(e.New))
	if is.Integrity != "" {
		patches[is.Integrity] = is.UUID
	}
	step := trail.Step{To: mark(e.Kind, is.UUID), Key: e.Key}
	if was.Origin == is.Origin {
		step.From = mark(e.Kind, was.UUID)
	}
	return step
}

// mark keeps the kinds apart, since the two trees of a lock differ in shape. A
// vendored package has a list of its own, in which any patch's edit will do: a
// merge may have kept one branch's pin and the other's ledger entry.
func mark(kind, uuid string) string {
	if kind == kindVendored || kind == kindVendoredLegacy {
		return kind
	}
	return kind + " " + strings.ToLower(uuid)
}

// An undo walks one package's entries back through the ledger.
type undo struct {
	pin     *ecosystems.Pin
	trail   *trail.Trail
	patches patchesByDigest
	uuids   []string // of the pin and of its entries
	// unrecorded is set if an entry had no way back in the ledger.
	unrecorded bool
	// unfinished is set if an entry that the user has edited was left alone.
	unfinished bool
}

func (u *undo) restore(n node) node {
	kind, key := n.ledgerName(u.pin.Mode)
	uuid := n.UUID
	if n.Origin != u.pin.Mode {
		e, recorded := u.trail.At(mark(kind, u.pin.UUID), n.File, key)
		if recorded && lockkit.Edited(n.Entry, node{}.with(string(e.Original)).Location) {
			lockkit.LeftAlone(u.pin, n.Entry)
			u.unfinished = true
			return n
		}
		uuid = u.patches[n.Integrity]
		if n.Origin != ecosystems.Registry || uuid == "" {
			return n
		}
	}
	if !slices.Contains(u.uuids, uuid) {
		u.uuids = append(u.uuids, uuid)
	}
	before := n.text
	edits, _ := u.trail.Back(mark(kind, uuid), n.File, key)
	for _, e := range edits {
		n = n.with(revert(n, e))
	}
	if n.Origin == u.pin.Mode {
		u.unrecorded = true
		n = n.with(jsonedit.Delete(jsonedit.Delete(n.text, "resolved"), "integrity"))
	}
	if n.text != before && n.Integrity == "" {
		remedy := "run `npm update " + n.Package.Name + "`, or restore the entry from version control"
		lockkit.OriginalUnknown(u.pin, n.File, remedy)
	}
	return n
}

func (u *undo) forget() {
	if u.unfinished {
		return
	}
	for _, uuid := range u.uuids {
		for _, kind := range editKinds {
			u.trail.Forget(mark(kind, uuid))
		}
	}
}

func (n node) with(text string) node {
	entry := readFields(gjson.Parse(text))
	n.text = text
	n.Integrity = entry.integrity
	lockkit.Locate(&n.Entry, entry.resolved)
	return n
}

// revert gives each member that e changed its original value. A null one was absent.
func revert(n node, e ecosystems.Edit) string {
	text, original, changed := n.text, string(e.Original), string(e.New)
	for key := range jsonedit.Members(changed) {
		if jsonedit.Get(original, key).Type == gjson.Null {
			text = jsonedit.Delete(text, key)
		}
	}
	after := "version"
	for key, value := range jsonedit.Members(original) {
		if value.Type == gjson.Null || n.legacy && key == "dependencies" {
			continue
		}
		if !jsonedit.Equal(value, jsonedit.Get(changed, key)) {
			text = jsonedit.Insert(text, key, value.Raw, after)
		}
		after = key
	}
	return text
}
