package pnpm

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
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

// take removes a pin's edits from the ledger and returns them.
func take(ledger *ecosystems.Ledger, pin *ecosystems.Pin) (taken []ecosystems.Edit) {
	edits, key := ledger.Edits(pin), hostedKey(pin)
	*edits = slices.DeleteFunc(*edits, func(e ecosystems.Edit) bool {
		ours := strings.HasPrefix(e.Kind, "pnpm_")
		if pin.Mode == ecosystems.Hosted {
			peers, ok := strings.CutPrefix(e.Key, key)
			ours = e.Kind == kindResolution && ok && (peers == "" || peers[0] == '(' || peers[0] == '_')
		}
		if ours {
			taken = append(taken, e)
		}
		return ours
	})
	return taken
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
}

func createdBy(ledger *ecosystems.Ledger) (c created) {
	for _, wiring := range ledger.Vendored {
		var own created
		_ = json.Unmarshal(wiring.Extra["pnpm"], &own) // absent for other formats
		c.OverridesTable = c.OverridesTable || own.OverridesTable
		c.PnpmTable = c.PnpmTable || own.PnpmTable
		c.WorkspaceFile = c.WorkspaceFile || own.WorkspaceFile
		c.WorkspaceOverrides = c.WorkspaceOverrides || own.WorkspaceOverrides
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
