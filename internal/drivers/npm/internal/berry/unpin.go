package berry

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Unpin implements ecosystems.Format.
func (Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	l, err := load(d)
	if err != nil {
		return err
	}
	if l == nil {
		return unpinWithoutLock(d, pins)
	}
	v := vendoring{d: d, lock: l}
	vendored := slices.DeleteFunc(slices.Clone(pins), func(p *ecosystems.Pin) bool { return p.Mode != ecosystems.Vendored })
	if len(vendored) > 0 {
		if err := v.prepare(); err != nil {
			return err
		}
		if err := v.manifest.removeRules(d, vendored); err != nil {
			return err
		}
	}
	undos := yarnlock.NewUndos(l.File, d, pins, kinds, entry)
	var blocks []yarnlock.Block
	for i, b := range l.Blocks {
		switch e, undo := l.entries[i], undos.For(l.entries[i]); {
		case undo == nil:
			blocks = append(blocks, b)
		case e.SelfPatched:
			undo.Pin.Err = diag.New(codes.VendorLockEntryDrifted, "your own Yarn patch of %s builds on its pin (%s in %s)", e.Package, e.Key, yarnlock.Name).
				Fix("take that patch out of package.json and run yarn install first")
		case e.Origin == ecosystems.Hosted:
			blocks = append(blocks, reverted(b, undo))
		default:
			if patterns := v.patternsAfter(b, undo); len(patterns) > 0 {
				blocks = append(blocks, withPatterns(reverted(b, undo), patterns))
			}
		}
	}
	undos.Finish()
	for _, pin := range vendored {
		notes{}.store(d.Ledger, pin)
	}
	return l.save(d, blocks)
}

// unpinWithoutLock takes back the rules of a project that has given up its lock.
func unpinWithoutLock(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	yarnlock.NewUndos(nil, d, pins, kinds, entry).Finish()
	isRule := func(e ecosystems.Edit) bool { return e.Kind == ruleKind }
	pins = slices.DeleteFunc(slices.Clone(pins), func(pin *ecosystems.Pin) bool {
		return !slices.ContainsFunc(*d.Ledger.Edits(pin), isRule)
	})
	if len(pins) == 0 {
		return nil
	}
	m, err := readManifest(d)
	if err != nil {
		return err
	}
	return m.removeRules(d, pins)
}

func reverted(b yarnlock.Block, undo *yarnlock.Undo) yarnlock.Block {
	needsChecksum := hasChecksum(b)
	b, recorded := undo.Revert(b)
	if !recorded {
		b = withField(b, "resolution", published(lockkit.Canonical(undo.Pin.Package))).With("checksum", "")
	}
	if needsChecksum && b.Field("checksum") == "" {
		lockkit.OriginalUnknown(undo.Pin, yarnlock.Name, "run yarn install, or restore the entry from version control")
	}
	return b
}

// removeRules takes the pins' members out of "resolutions", or gives them back
// the user's values. They go after the lock has changed; Pin says why.
func (m *manifest) removeRules(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	byName := index.By(pins, func(pin *ecosystems.Pin) string { return pin.Package.Name })
	removed, keepTable := false, false
	text := jsonedit.Change(m.text, func(key string, value gjson.Result) string {
		r := newRule(key, value.Str)
		for _, name := range namesOf(r.artifact()) {
			for _, pin := range byName[name] {
				if r.vendors(pin.Package) {
					removed = true
					keepTable = keepTable || notesOf(d.Ledger.Vendored[pin.Package]).HadEmptyTable
					return usersValue(key, *d.Ledger.Edits(pin))
				}
			}
		}
		return value.Raw
	}, table)
	if removed && !keepTable && len(jsonedit.Get(text, table).Map()) == 0 {
		text = jsonedit.Delete(text, table)
	}
	m.setText(text)
	for _, pin := range pins {
		edits := d.Ledger.Edits(pin)
		*edits = slices.DeleteFunc(*edits, func(e ecosystems.Edit) bool { return e.Kind == ruleKind })
	}
	return m.save(d, ecosystems.After)
}

// usersValue returns the JSON that a rule had before a pin took it over, or "".
func usersValue(key string, edits []ecosystems.Edit) string {
	for _, e := range edits {
		if original := gjson.ParseBytes(e.Original).Str; e.Kind == ruleKind && e.Key == key && original != "" {
			return jsonedit.Quote(original)
		}
	}
	return ""
}

// patternsAfter returns the key for a vendored block once its rules are gone.
// The rules hid from the lock any range that has come or gone since, so the
// dependents are asked again.
func (v *vendoring) patternsAfter(b yarnlock.Block, undo *yarnlock.Undo) []string {
	name, pin := requested(b), undo.Pin
	var recorded []string
	for _, c := range undo.Changes {
		if requested(c.Original) == name {
			recorded = append(recorded, c.Original.Patterns()...)
		}
	}
	unlisted := notesOf(v.d.Ledger.Vendored[pin.Package]).Unlisted
	patterns := slices.DeleteFunc(slices.Clone(recorded), func(p string) bool { return !slices.Contains(unlisted, p) })
	unanswered := false
	for _, r := range v.requests[name] {
		pattern := v.manifest.pattern(r.parent, name, r.spec)
		if pattern == name+"@"+r.spec {
			pattern = name + "@" + withProtocol(v.catalogs.Resolve(name, r.spec))
		}
		cameHere := strings.HasPrefix(b.Patterns()[0], v.before.pattern(r.parent, name, r.spec)+"::")
		switch {
		case slices.Contains(recorded, pattern), cameHere && admits(pattern, pin.Package):
			patterns = append(patterns, pattern)
		case cameHere && !strings.HasPrefix(pattern, name+"@catalog:"):
			unanswered = true
		}
	}
	if len(patterns) == 0 && !unanswered {
		patterns = recorded // Yarn kept the block for a dependent that it does not list
	}
	if unanswered || len(patterns) == 0 {
		pin.Warn(diag.New(codes.VendorLockIncomplete, "%s is now asked for by a range that %s does not answer", name, yarnlock.Name).Fix("run yarn install"))
	}
	return slices.DeleteFunc(patterns, func(p string) bool { return v.answers[name][p].File != "" })
}
