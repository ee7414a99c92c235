package packagelock

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Unpin implements ecosystems.Format.
func (Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	files, err := load(d)
	if err != nil {
		return err
	}
	undos := map[ecosystems.Package][]*undo{}
	for _, pin := range pins {
		undos[pin.Package] = append(undos[pin.Package], &undo{pin: pin, edits: d.Ledger.Edits(pin), used: map[int]bool{}, uuids: []string{pin.UUID}})
	}
	hosted, unrecorded := false, false
	for _, f := range files {
		err := f.rewrite(d, func(n node) string {
			for _, u := range undos[n.Package] {
				n = u.restore(n)
				unrecorded = unrecorded || u.unrecorded && u.pin.Mode == ecosystems.Hosted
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
			*u.edits = slices.DeleteFunc(*u.edits, u.covers)
		}
	}
	if hosted {
		return nil
	}
	return disallowRemote(d, unrecorded)
}

// An undo walks one package's entries back through the ledger.
type undo struct {
	pin        *ecosystems.Pin
	edits      *[]ecosystems.Edit
	used       map[int]bool
	uuids      []string // every revision met on the way
	unrecorded bool
}

func (u *undo) restore(n node) node {
	before := n.text
	// The reference client stacks an edit for each newer revision.
	for range len(*u.edits) {
		i := u.find(n)
		if i < 0 {
			break
		}
		e := (*u.edits)[i]
		u.used[i], u.uuids = true, append(u.uuids, written(n, e).UUID)
		if n = n.with(revert(n, e)); n.Origin != u.pin.Mode {
			break
		}
	}
	if n.Origin == u.pin.Mode {
		u.unrecorded = true
		n = n.with(jsonedit.Delete(jsonedit.Delete(n.text, "resolved"), "integrity"))
	}
	if n.text != before && n.Integrity == "" {
		lockkit.OriginalUnknown(u.pin, n.File, "run `npm update "+n.Package.Name+"`, or restore the entry from version control")
	}
	return n
}

// find returns the edit that wrote n's pin, or -1. It prefers one made at the
// same place, but npm may since have moved the entry or dropped "resolved".
func (u *undo) find(n node) int {
	kind, key := n.ledgerName(u.pin.Mode)
	found := -1
	for i, e := range *u.edits {
		if e.Kind != kind || len(e.Original) == 0 {
			continue
		}
		w := written(n, e)
		pinned := n.Origin == u.pin.Mode && n.UUID == w.UUID
		stripped := n.Origin == ecosystems.Registry && n.Integrity != "" && n.Integrity == w.Integrity
		switch {
		case !pinned && !stripped:
		case e.File == n.File && e.Key == key && !u.used[i]:
			return i
		case found < 0:
			found = i
		}
	}
	return found
}

func (u *undo) covers(e ecosystems.Edit) bool {
	return strings.Contains(e.Kind, "npm_lock_") && slices.Contains(u.uuids, written(node{}, e).UUID)
}

// written returns n as e left it.
func written(n node, e ecosystems.Edit) node { return n.with(string(e.New)) }

func (n node) with(text string) node {
	entry := readFields(gjson.Parse(text))
	n.text, n.Integrity = text, entry.integrity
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
