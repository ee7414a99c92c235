package pnpm

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/trail"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
)

// The kinds of edit, as the reference client names them, so that either tool
// can undo the other's work.
const (
	kindResolution = "redirect_pnpm_resolution"
	kindTrust      = "redirect_pnpm_workspace_trust"

	kindPackage           = "pnpm_lock_package"
	kindSnapshot          = "pnpm_lock_snapshot"
	kindSnapshotRef       = "pnpm_lock_snapshot_ref"
	kindImporterRef       = "pnpm_lock_importer_dep"
	kindLockOverride      = "pnpm_lock_overrides"
	kindManifestOverride  = "pnpm_pkg_override"
	kindWorkspaceOverride = "pnpm_ws_override"

	// Only the reference client writes these, for version 6 and version 5.
	kindRootRef       = "pnpm_lock_root_dep_pair"
	kindRootSpecifier = "pnpm_lock_specifier"
)

// A pair is an importer's dependency, with the quotes that the lock has.
type pair struct {
	Specifier string `json:"specifier"`
	Version   string `json:"version"`
}

// record adds an edit to the ledger. A nil original means an addition.
func record(ledger *ecosystems.Ledger, pin *ecosystems.Pin, file, kind, key string, original, changed any) {
	e := ecosystems.Edit{File: file, Kind: kind, Action: "added", Key: key, New: encode(changed)}
	if original != nil {
		e.Action, e.Original = "rewritten", encode(original)
	}
	edits := ledger.Edits(pin)
	*edits = append(*edits, e)
}

func encode(value any) json.RawMessage {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // strings and booleans always encode
	return json.RawMessage(strings.TrimSpace(out.String()))
}

func hostedKey(pin *ecosystems.Pin) string { return pin.Package.Name + "@" + pin.Package.Version }

// stepOf reads the edits of an entry's resolution. A hosted one names its
// release; a vendored package has a list of its own, and all of pnpm's go together.
func stepOf(e ecosystems.Edit) trail.Step {
	var step trail.Step
	switch {
	case e.Kind == kindResolution:
		name, rest := lockkit.Split(e.Key)
		version, _, _ := strings.Cut(strings.ReplaceAll(rest, "_", "("), "(")
		step = trail.Step{To: hostedMark(lockkit.Package(name, version)), Key: rest[len(version):]}
	case strings.HasPrefix(e.Kind, "pnpm_"):
		step = trail.Step{To: vendoredMark, Key: e.Key}
	default:
		return step
	}
	if e.Kind != kindResolution && e.Kind != kindPackage || !wasPublished(e) {
		step.From = step.To
	}
	return step
}

const vendoredMark = "vendored"

func hostedMark(pkg ecosystems.Package) string { return lockkit.ReleaseOf(pkg).String() }

// wasPublished is false for the edit of a newer revision, which starts from a pin.
func wasPublished(e ecosystems.Edit) bool {
	was, ok := recordedEntry(e.Original)
	return ok && was.Origin == ecosystems.Registry
}

// recordedEntry returns what the resolution on one side of an edit says.
func recordedEntry(side json.RawMessage) (e ecosystems.Entry, ok bool) {
	doc, n := recorded(side)
	if n != nil {
		(&lock{base: "."}).locate(&e, doc.body(n.get("resolution")))
	}
	return e, n != nil
}

// recorded returns the package that one side of an edit holds, or nils.
func recorded(side json.RawMessage) (*document, *node) {
	value := gjson.ParseBytes(side)
	text := "key:\n  resolution: " + value.Str
	if strings.HasPrefix(value.Str, "\n") {
		text = "key:\n  resolution:" + value.Str
	} else if value.IsArray() {
		text = ""
		for _, line := range value.Array() {
			text += line.Str + "\n"
		}
	}
	doc, err := newDocument("", text)
	if err != nil || doc.root.first.get("resolution") == nil || !value.Exists() {
		return nil, nil
	}
	return doc, doc.root.first
}

// created says which of the settings' containers exist only for pins. Every
// vendored package carries the flags, as any of them may be the last to go.
type created struct {
	OverridesTable     bool `json:"createdOverridesTable,omitempty"`
	PnpmTable          bool `json:"createdPnpmTable,omitempty"`
	WorkspaceFile      bool `json:"createdWorkspaceFile,omitempty"`
	WorkspaceOverrides bool `json:"createdWorkspaceOverrides,omitempty"`
	// InlineOverrides is what followed "overrides:" in the workspace file, if anything did.
	InlineOverrides string `json:"inlineOverrides,omitempty"`
}

func createdBy(ledger *ecosystems.Ledger) (c created) {
	for _, wiring := range ledger.Vendored {
		var own created
		_ = json.Unmarshal(wiring.Extra["pnpm"], &own) // absent for other formats
		c.OverridesTable = c.OverridesTable || own.OverridesTable
		c.PnpmTable = c.PnpmTable || own.PnpmTable
		c.WorkspaceFile = c.WorkspaceFile || own.WorkspaceFile
		c.WorkspaceOverrides = c.WorkspaceOverrides || own.WorkspaceOverrides
		c.InlineOverrides = max(c.InlineOverrides, own.InlineOverrides)
	}
	if i := slices.IndexFunc(ledger.Hosted, isTrustEdit); i >= 0 && ledger.Hosted[i].Action == "created" {
		c.WorkspaceFile = true
	}
	return c
}

// handOn gives the flags to every pin that still has a setting.
func (c created) handOn(ledger *ecosystems.Ledger) {
	for _, wiring := range ledger.Vendored {
		if slices.ContainsFunc(wiring.Edits, func(e ecosystems.Edit) bool { return e.Kind == kindLockOverride }) {
			if wiring.Extra == nil {
				wiring.Extra = map[string]json.RawMessage{}
			}
			wiring.Extra["pnpm"] = encode(c)
		}
	}
	if i := slices.IndexFunc(ledger.Hosted, isTrustEdit); i >= 0 && c.WorkspaceFile {
		ledger.Hosted[i].Action = "created"
	}
}

func isTrustEdit(e ecosystems.Edit) bool { return e.Kind == kindTrust }
