package bun

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Unpin implements ecosystems.Format.
func (Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	l, err := load(d)
	if err != nil {
		return err
	}
	byName := map[string][]*ecosystems.Pin{}
	for _, pin := range pins {
		byName[pin.Package.Name] = append(byName[pin.Package.Name], pin)
	}
	owner := func(n node) *ecosystems.Pin {
		for _, pin := range byName[n.Package.Name] {
			if n.fetched == pin.Mode && (n.Package == pin.Package || n.UUID == pin.UUID) {
				return pin
			}
		}
		return nil
	}
	changes := takeChanges(d.Ledger, pins, owner)
	if l == nil {
		return nil
	}
	return l.rewrite(d, func(n node) string {
		if pin := owner(n); pin != nil {
			return restore(n, pin, changes[pin])
		}
		return n.tuple
	})
}

// A change is a ledger's edit, parsed.
type change struct{ before, after node }

// takeChanges drops the pins' edits from the ledger and returns those that
// started from a registry entry.
func takeChanges(ledger *ecosystems.Ledger, pins []*ecosystems.Pin, owner func(node) *ecosystems.Pin) map[*ecosystems.Pin][]change {
	changes := map[*ecosystems.Pin][]change{}
	seen := map[*[]ecosystems.Edit]bool{}
	for _, pin := range pins {
		edits, kind := ledger.Edits(pin), editKind(pin)
		if seen[edits] {
			continue
		}
		seen[edits] = true
		*edits = slices.DeleteFunc(*edits, func(e ecosystems.Edit) bool {
			if e.Kind != kind {
				return false
			}
			c := change{recorded(e.Original), recorded(e.New)}
			pin := owner(c.after)
			if pin != nil && c.before.host != "" && c.before.meta != "" {
				changes[pin] = append(changes[pin], c)
			}
			return pin != nil
		})
	}
	return changes
}

// recorded parses a line that a ledger holds.
func recorded(line json.RawMessage) node {
	l, err := parse(`{"lockfileVersion": 1, "packages": {` + gjson.ParseBytes(line).Str + "}}")
	if err != nil || len(l.nodes) != 1 {
		return node{}
	}
	return l.nodes[0]
}

// restore returns the registry's tuple for n. Bun may have moved or copied the
// entry since, so the record of any entry of the package will do.
func restore(n node, pin *ecosystems.Pin, changes []change) string {
	original := node{host: `""`}
	for _, c := range changes {
		if c.after.Key == n.Key && c.after.tuple == n.tuple {
			return c.before.tuple
		}
		original = c.before
	}
	if original.Integrity == "" {
		lockkit.OriginalUnknown(pin, lockName, "restore the entry from version control, or delete it and run `bun install`")
	}
	return tuple(jsonedit.Quote(pin.Package.Name+"@"+pin.Package.Version), original.host, n.meta, jsonedit.Quote(original.Integrity))
}
