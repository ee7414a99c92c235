package bun

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Unpin implements ecosystems.Format.
func (Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	l, err := load(d)
	if err != nil {
		return err
	}
	u := &undo{
		byName:     index.By(pins, func(pin *ecosystems.Pin) string { return pin.Package.Name }),
		unfinished: map[*ecosystems.Pin]bool{},
	}
	u.trails = trail.NewSet(d.Ledger, u.describe)
	if l != nil {
		if err := l.rewrite(d, u.restore); err != nil {
			return err
		}
	}
	for _, pin := range pins {
		if !u.unfinished[pin] {
			u.trails.Of(pin).Forget(mark(pin))
		}
	}
	u.trails.Save()
	return nil
}

// An undo is the work of one call of Unpin.
type undo struct {
	byName map[string][]*ecosystems.Pin
	trails *trail.Set
	// unfinished has the pins of entries that the user has edited.
	unfinished map[*ecosystems.Pin]bool
}

// mark stands for all revisions of a release's pin in one mode.
func mark(pin *ecosystems.Pin) string { return fmt.Sprint(pin.Package, " ", pin.Mode) }

// pinOf returns the pin that n is, or nil.
func (u *undo) pinOf(n node) *ecosystems.Pin {
	for _, pin := range u.byName[n.Package.Name] {
		if n.fetched == pin.Mode && (lockkit.Same(n.Package, pin.Package) || n.UUID == pin.UUID) {
			return pin
		}
	}
	return nil
}

func (u *undo) describe(e ecosystems.Edit) trail.Step {
	if e.Kind != kindHosted && e.Kind != kindVendored {
		return trail.Step{}
	}
	was, is := recorded(e.Original), recorded(e.New)
	pin := u.pinOf(is)
	switch {
	case pin == nil:
		return trail.Step{}
	case was.host == "" || was.meta == "": // an earlier revision
		return trail.Step{From: mark(pin), To: mark(pin)}
	}
	return trail.Step{To: mark(pin), Key: is.Key}
}

// recorded parses a line that a ledger holds.
func recorded(line json.RawMessage) node {
	l, err := parse(`{"lockfileVersion": 1, "packages": {` + gjson.ParseBytes(line).Str + "}}")
	if err != nil || len(l.nodes) != 1 {
		return node{}
	}
	return l.nodes[0]
}

// restore returns the registry's tuple for a pinned entry. Bun may have moved or
// copied the entry since, so the record of any entry of the package will do.
func (u *undo) restore(n node) string {
	pin := u.pinOf(n)
	if pin == nil {
		u.noteEdited(n)
		return n.tuple
	}
	original := node{host: `""`}
	original.Package = lockkit.Canonical(pin.Package)
	if e, found := u.trails.Of(pin).First(mark(pin), lockName, n.Key); found {
		original = recorded(e.Original)
		if recorded(e.New).tuple == n.tuple {
			return original.tuple
		}
	}
	if original.Integrity == "" {
		lockkit.OriginalUnknown(pin, lockName, "restore the entry from version control, or delete it and run `bun install`")
	}
	id := original.Package.Name + "@" + original.Package.Version
	return tuple(jsonedit.Quote(id), original.host, n.meta, jsonedit.Quote(original.Integrity))
}

func (u *undo) noteEdited(n node) {
	for _, pin := range u.byName[n.Package.Name] {
		if _, found := u.trails.Of(pin).At(mark(pin), lockName, n.Key); found && n.Origin == ecosystems.Foreign {
			lockkit.LeftAlone(pin, n.Entry)
			u.unfinished[pin] = true
		}
	}
}
