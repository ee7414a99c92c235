package yarnlock

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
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
func recorded(raw json.RawMessage, eol string) Block {
	var parts []string
	for _, part := range gjson.ParseBytes(raw).Array() {
		parts = append(parts, part.Str)
	}
	text := strings.ReplaceAll(strings.Join(parts, "\n"), "\r\n", "\n")
	one, err := Parse(strings.ReplaceAll(text, "\n", eol))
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
	// Unfinished is set if a block that the user has edited is left alone.
	Unfinished bool

	eol   string
	mark  string
	trail *trail.Trail
}

// Undos are the pins of one call of Unpin.
type Undos struct {
	byMark map[string]*Undo
	trails *trail.Set
	entry  func(Block) ecosystems.Entry
}

// mark stands for all revisions of a release's pin in one mode.
func mark(pkg ecosystems.Package, mode ecosystems.Origin) string {
	return fmt.Sprint(lockkit.ReleaseOf(pkg), " ", mode)
}

// NewUndos reads the pins' edits of blocks from the ledger. f is nil if the lock
// is gone, and entry says what a block locks.
func NewUndos(
	f *File, d *ecosystems.Draft, pins []*ecosystems.Pin, kinds Kinds, entry func(Block) ecosystems.Entry,
) *Undos {
	eol := "\n"
	if f != nil {
		eol = f.eol
	}
	all := &Undos{byMark: map[string]*Undo{}, entry: entry}
	for _, pin := range pins {
		u := &Undo{Pin: pin, eol: eol, mark: mark(pin.Package, pin.Mode)}
		all.byMark[u.mark] = u
	}
	all.trails = trail.NewSet(d.Ledger, func(e ecosystems.Edit) trail.Step {
		switch e.Kind {
		case kinds.Hosted:
			return all.describe(changeOf(e, eol), ecosystems.Hosted)
		case kinds.Vendored:
			return all.describe(changeOf(e, eol), ecosystems.Vendored)
		}
		return trail.Step{}
	})
	for _, u := range all.byMark {
		u.trail = all.trails.Of(u.Pin)
	}
	return all
}

func changeOf(e ecosystems.Edit, eol string) Change {
	return Change{Original: recorded(e.Original, eol), New: recorded(e.New, eol)}
}

func (all *Undos) describe(c Change, mode ecosystems.Origin) trail.Step {
	u := all.byMark[mark(all.entry(c.New).Package, mode)]
	if u == nil {
		return trail.Step{}
	}
	was := all.entry(c.Original)
	if was.Origin != ecosystems.Registry || !lockkit.Same(was.Package, u.Pin.Package) {
		return trail.Step{From: u.mark, To: u.mark}
	}
	u.Changes = append(u.Changes, c)
	return trail.Step{To: u.mark, Key: c.New.Key()}
}

// For returns the Undo that takes e's pin back, or nil. It warns of an entry
// that was pinned and that the user has edited since.
func (all *Undos) For(e ecosystems.Entry) *Undo {
	if lockkit.IsPin(e) {
		return all.byMark[mark(e.Package, e.Origin)]
	}
	for _, mode := range []ecosystems.Origin{ecosystems.Hosted, ecosystems.Vendored} {
		u := all.byMark[mark(e.Package, mode)]
		if u == nil {
			continue
		}
		edit, found := u.trail.At(u.mark, Name, e.Key)
		if found && lockkit.Edited(e, all.entry(recorded(edit.Original, u.eol)).Location) {
			lockkit.LeftAlone(u.Pin, e)
			u.Unfinished = true
		}
	}
	return nil
}

// Finish drops the edits that have served from the ledger.
func (all *Undos) Finish() {
	for _, u := range all.byMark {
		if !u.Unfinished {
			u.trail.Forget(u.mark)
		}
	}
	all.trails.Save()
}

// Revert gives b back the fields that the pin changed. Yarn may since have
// given the block other patterns, so any change to the same package will do.
func (u *Undo) Revert(b Block) (_ Block, recorded bool) {
	e, recorded := u.trail.First(u.mark, Name, b.Key())
	if !recorded {
		return b, false
	}
	c := changeOf(e, u.eol)
	for _, name := range fieldOrder {
		if was := c.Original.Field(name); was != c.New.Field(name) {
			b = b.With(name, was)
		}
	}
	return b, true
}
