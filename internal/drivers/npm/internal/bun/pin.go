package bun

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// hostedCodes are this format's own.
var hostedCodes = lockkit.Codes{
	NotFound:      codes.RedirectBunEntryNotFound,
	MissingSHA512: codes.RedirectBunMissingSHA512,
	Bundled:       codes.RedirectBunBundledInstanceSkipped,
	Local:         codes.RedirectBunLinkEntrySkipped,
	Foreign:       codes.RedirectBunForeignEntrySkipped,
}

// Pin implements ecosystems.Format.
func (Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	l, err := load(d)
	if l == nil {
		return err
	}
	if l.unsupported(ecosystems.Hosted) != nil {
		for _, pin := range pins {
			pin.Refuse(l.unsupported(pin.Mode))
		}
		return nil
	}
	selected := lockkit.Select(pins, l.entries(), lockName, hostedCodes)
	members := l.unreachable()
	for _, n := range l.nodes {
		if pin := selected.For(n.Package); pin != nil && lockkit.Pinnable(n.Entry) {
			if problem := obstacle(n, pin, members[n.Key]); problem != nil {
				selected.Refuse(pin, problem)
			}
		}
	}
	for _, pin := range selected {
		if pin.Mode == ecosystems.Vendored && slices.Contains(pin.Changed, "package.json") {
			pin.Warn(diag.New(codes.VendorDepManifestStale, "the patch changes the package.json of %s, and %s keeps the old dependencies", pin.Package, lockName).
				Fix("check whether it needs others"))
		}
	}
	return l.rewrite(d, func(n node) string {
		pin := selected.For(n.Package)
		if pin == nil || !lockkit.Pinnable(n.Entry) || n.Location == pin.Location && n.Integrity == pin.Digests.SHA512 {
			return n.tuple
		}
		pinned := tuple(jsonedit.Quote(n.Package.Name+"@"+pin.Location), n.meta, jsonedit.Quote(pin.Digests.SHA512))
		edits := d.Ledger.Edits(pin)
		*edits = append(*edits, ecosystems.Edit{
			File: lockName, Kind: lockkit.ByMode(pin.Mode, kindHosted, kindVendored), Action: "rewritten", Key: n.Key,
			Original: l.line(n, n.tuple), New: l.line(n, pinned),
		})
		return pinned
	})
}

func obstacle(n node, pin *ecosystems.Pin, member string) *ecosystems.Problem {
	switch {
	case n.SelfPatched:
		// Bun looks the patch up by NAME@VERSION, and says nothing if none matches.
		code := lockkit.ByMode(pin.Mode, codes.RedirectBunLockEntryUnsupported, codes.VendorLockEntryUnsupported)
		return diag.New(code,
			"patchedDependencies holds your own patch for %s, which Bun would stop applying to a pinned archive", n.Package).
			Fix("fold the fix into your patch with --mode agent and `bun patch`, or remove your patch")
	case member != "" && pin.Mode == ecosystems.Vendored:
		return diag.New(codes.VendorLockEntryUnsupported, "the workspace %s depends on %s, and Bun 1.3 would look for the vendored archive in that directory", member, n.Package).
			Fix("use --mode hosted, or write a version 2 %s with a newer Bun", lockName)
	}
	return nil
}

// unreachable returns by key a workspace that depends on the entry directly.
// The releases that write version 1 take such an entry's path from that
// workspace, and later ones from the root, so no path suits both.
func (l *lock) unreachable() map[string]string {
	if l.version > 1 || len(l.workspaces) < 2 {
		return nil
	}
	keys := map[string]bool{}
	for _, n := range l.nodes {
		keys[n.Key] = true
	}
	members := map[string]string{}
	for _, dir := range slices.Sorted(maps.Keys(l.workspaces)) {
		workspace := l.workspaces[dir]
		for _, group := range []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"} {
			for key := range workspace.Get(group).Map() {
				if nested := workspace.Get("name").Str + "/" + key; keys[nested] {
					key = nested
				}
				members[key] = dir // the root is "", and comes first
			}
		}
	}
	return members
}

func tuple(elements ...string) string { return "[" + strings.Join(elements, ", ") + "]" }

// The kinds of edit, as the reference client names them.
const (
	kindHosted   = "redirect_bun_lock_package"
	kindVendored = "bun_lock_package"
)

// line returns n's line with the given tuple, as the ledgers record it.
func (l *lock) line(n node, tuple string) json.RawMessage {
	line := l.text[len(strings.TrimRight(l.text[:n.keyAt], " \t")):n.start] + tuple
	if strings.HasPrefix(l.text[n.start+len(n.tuple):], ",") {
		line += ","
	}
	return json.RawMessage(jsonedit.Quote(line))
}

// rewrite replaces each node's tuple with what change returns.
func (l *lock) rewrite(d *ecosystems.Draft, change func(node) string) error {
	var edits []splice.Edit
	for _, n := range l.nodes {
		if text := change(n); text != n.tuple {
			edits = append(edits, splice.Edit{Start: n.start, End: n.start + len(n.tuple), Text: text})
		}
	}
	if len(edits) == 0 {
		return nil
	}
	text, err := splice.Apply(l.text, edits...)
	if err != nil {
		return err
	}
	return d.WriteFile(lockName, []byte(text))
}
