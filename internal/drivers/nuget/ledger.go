package nuget

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/graph"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// The names that the reference client uses in the ledgers.
const (
	kindVendoredSource = "nuget_config_source"
	kindVendoredHash   = "nuget_lock_entry"
	kindHostedSource   = "redirect_nuget_source"
	kindHostedHash     = "redirect_nuget_lock"
)

// locked is the part of a lockfile's entry that a pin may change.
type locked struct {
	Resolved string `json:"resolved"`
	Hash     string `json:"contentHash"`
}

// lockedIn reads one side of an edit. A vendored one has only the hash.
func lockedIn(side json.RawMessage) locked {
	value := gjson.ParseBytes(side)
	return locked{Resolved: value.Get("resolved").Str, Hash: cmp.Or(value.Get("contentHash").Str, value.Str)}
}

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // it holds only strings
	return data
}

// recordSource keeps none of the file's text, which may hold credentials. Its comments are the way back.
func (e editor) recordSource(pin *ecosystems.Pin, want nugetconfig.Pin) {
	edit := ecosystems.Edit{
		File: e.config.Path, Kind: kindVendoredSource, Action: "added", Key: want.Key(),
		New: encode(map[string]string{"source": want.Source, "pattern": want.ID}),
	}
	if pin.Mode == ecosystems.Hosted {
		edit.Kind = kindHostedSource
	}
	edits := e.d.Ledger.Edits(pin)
	*edits = append(*edits, edit)
}

func (e editor) recordHash(pin *ecosystems.Pin, file string, use graph.Use, hash string) {
	edit := ecosystems.Edit{
		File: file, Kind: kindVendoredHash, Action: "rewritten", Key: use.Package.Name,
		Original: encode(use.Hash.Str), New: encode(hash),
	}
	if pin.Mode == ecosystems.Hosted {
		edit.Kind = kindHostedHash
		edit.Original = encode(locked{Resolved: use.Resolved.Str, Hash: use.Hash.Str})
		edit.New = encode(locked{Resolved: use.Resolved.Str, Hash: hash})
	}
	edits := e.d.Ledger.Edits(pin)
	*edits = append(*edits, edit)
}

// isHashOf reports whether an edit gave a release a patched hash.
func isHashOf(edit ecosystems.Edit, pkg ecosystems.Package) bool {
	version := cmp.Or(lockedIn(edit.New).Resolved, pkg.Version)
	return (edit.Kind == kindVendoredHash || edit.Kind == kindHostedHash) &&
		release.Same(release.New(edit.Key, version), pkg)
}

// idOf returns, in lower case, the package that a hosted edit is for. It is "" for another ecosystem's.
func idOf(edit ecosystems.Edit) string {
	switch edit.Kind {
	case kindHostedHash:
		return strings.ToLower(edit.Key)
	case kindHostedSource:
		return strings.ToLower(gjson.GetBytes(edit.New, "pattern").Str)
	}
	return ""
}

// lockChanges gathers the edits to one lockfile.
type lockChanges struct {
	*graph.Graph
	edits []splice.Edit
}

func (c *lockChanges) set(use graph.Use, to locked) {
	replace := func(value gjson.Result, text string) {
		c.edits = append(c.edits, splice.Edit{Start: value.Index, End: value.Index + len(value.Raw), Text: text})
	}
	resolved := jsonedit.Quote(cmp.Or(to.Resolved, use.Resolved.Str))
	if use.Hash.Exists() {
		replace(use.Hash, jsonedit.Quote(to.Hash))
	} else {
		resolved += `, "contentHash": ` + jsonedit.Quote(to.Hash)
	}
	replace(use.Resolved, resolved)
}

// save stages the lockfile after the configuration. Between the two, a restore fails on the hash.
func (c *lockChanges) save(tx *txn.Tx) error {
	if len(c.edits) == 0 {
		return nil
	}
	text, err := splice.Apply(c.Text, c.edits...)
	if err != nil {
		return err
	}
	return tx.WriteFile(c.Path, []byte(text), txn.InPhase(txn.Switch+1))
}
