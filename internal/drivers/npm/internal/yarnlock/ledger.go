package yarnlock

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Kinds names a dialect's edits of a block in the two ledgers.
type Kinds struct{ Hosted, Vendored string }

// Record adds the change of the file's block i to the ledger, in the form that
// the reference client undoes. It keeps a vendored block as a list of lines. A
// hosted block is a text, as it lies between two blank lines.
func (f *File) Record(d *ecosystems.Draft, pin *ecosystems.Pin, kinds Kinds, i int, was, is Block) {
	e := ecosystems.Edit{File: Name, Action: "rewritten"}
	if pin.Mode == ecosystems.Hosted {
		before, after := f.margins(i)
		e.Kind, e.Key = kinds.Hosted, pin.Package.Name+"@"+pin.Package.Version
		e.Original = json.RawMessage(jsonedit.Quote(before + string(was) + after))
		e.New = json.RawMessage(jsonedit.Quote(before + string(is) + after))
	} else {
		e.Kind, e.Key, e.Original, e.New = kinds.Vendored, is.Key(), lines(was), lines(is)
	}
	edits := d.Ledger.Edits(pin)
	*edits = append(*edits, e)
}

func (f *File) margins(i int) (before, after string) {
	if strings.HasSuffix(f.gaps[i], f.eol+f.eol+f.eol) {
		before = f.eol
	}
	if i == len(f.Blocks)-1 && f.tail == f.eol {
		after = f.eol
	}
	return before, after
}

func lines(b Block) json.RawMessage {
	var quoted []string
	for line := range strings.Lines(string(b)) {
		quoted = append(quoted, jsonedit.Quote(strings.TrimRight(line, "\r\n")))
	}
	return json.RawMessage("[" + strings.Join(quoted, ",") + "]")
}

// recorded reads either form back, with the line endings that the file has now.
func (f *File) recorded(raw json.RawMessage) Block {
	var parts []string
	for _, part := range gjson.ParseBytes(raw).Array() {
		parts = append(parts, part.Str)
	}
	text := strings.ReplaceAll(strings.Join(parts, "\n"), "\r\n", "\n")
	one, err := Parse(strings.ReplaceAll(text, "\n", f.eol))
	if err != nil || len(one.Blocks) != 1 {
		return ""
	}
	return one.Blocks[0]
}

// A Change is a registry block and what a pin made of it.
type Change struct{ Original, New Block }

// An Undo is one pin that is being taken back.
type Undo struct {
	Pin *ecosystems.Pin
	// Changes are oldest first. A later revision's start from a pinned block
	// and lead nowhere, so they are left out.
	Changes []Change
}

type target struct {
	pkg  ecosystems.Package
	mode ecosystems.Origin
}

// Undos are the pins of one call of Unpin.
type Undos map[target]*Undo

// For returns the Undo that takes e's pin back, or nil.
func (u Undos) For(e ecosystems.Entry) *Undo { return u[target{e.Package, e.Origin}] }

// TakeEdits moves the pins' edits of blocks out of the ledger.
func (f *File) TakeEdits(d *ecosystems.Draft, pins []*ecosystems.Pin, kinds Kinds, entry func(Block) ecosystems.Entry) Undos {
	undos := Undos{}
	lists := map[*[]ecosystems.Edit]ecosystems.Origin{}
	for _, pin := range pins {
		undos[target{pin.Package, pin.Mode}] = &Undo{Pin: pin}
		lists[d.Ledger.Edits(pin)] = pin.Mode
	}
	for edits, mode := range lists {
		*edits = slices.DeleteFunc(*edits, func(e ecosystems.Edit) bool {
			if e.Kind != kinds.Hosted && e.Kind != kinds.Vendored {
				return false
			}
			c := Change{f.recorded(e.Original), f.recorded(e.New)}
			u := undos[target{entry(c.New).Package, mode}]
			if was := entry(c.Original); u != nil && was.Origin == ecosystems.Registry && was.Package == u.Pin.Package {
				u.Changes = append(u.Changes, c)
			}
			return u != nil
		})
	}
	return undos
}

// Revert gives b back the fields that the pin changed. Yarn may since have
// given the block other patterns, so any change to the same package will do.
func (u *Undo) Revert(b Block) (_ Block, recorded bool) {
	if len(u.Changes) == 0 {
		return b, false
	}
	c := u.Changes[len(u.Changes)-1]
	for _, other := range u.Changes {
		if other.New.Key() == b.Key() {
			c = other
		}
	}
	for _, name := range fieldOrder {
		if was := c.Original.Field(name); was != c.New.Field(name) {
			b = b.With(name, was)
		}
	}
	return b, true
}
