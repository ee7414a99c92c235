package cargo

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/internal/merging"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles those that arise when two branches each add a patch,
// as both append to the same tables. A conflict over anything else is the
// user's, and leaves the file as it is.
func mergeConflicts(tx *txn.Tx) ([]string, error) {
	names := []string{manifestName, path.Join(configDir, "config"), path.Join(configDir, configFile)}
	return merging.Settle(tx, names, func(name, conflicted string) (merging.Result, bool) {
		text, ok := mergeSettings(name, conflicted)
		return merging.Result{Text: text, Options: []txn.Option{txn.InPhase(configPhase), txn.Secret()}}, ok
	})
}

// mergeSettings adds to one branch's file the pins that only the other has.
// Git's hunks cut through tables, so joining their lines would not do.
func mergeSettings(name, text string) (string, bool) {
	ourText, theirText, ok := conflict.Sides(text)
	ours, ourErr := tomledit.Parse(name, ourText)
	theirs, theirErr := tomledit.Parse(name, theirText)
	if !ok || ourErr != nil || theirErr != nil || withoutPins(*ours) != withoutPins(*theirs) {
		return "", false
	}
	for _, table := range ourTables(theirs) {
		if ours.Get(table.Path()...) != nil {
			continue
		}
		for _, setting := range table.Items() {
			ours.Set(setting.Raw(), setting.Path()...)
		}
	}
	for _, o := range overridesIn(theirs) {
		if !slices.ContainsFunc(overridesIn(ours), func(held override) bool { return same(held.pkg, o.pkg) }) {
			o.doc = ours
			o.key = ""
			o.set([]*tomledit.Doc{ours})
		}
	}
	return ours.Text, ours.Err == nil
}

// ourTables returns the registries and sources that pins have added.
func ourTables(doc *tomledit.Doc) []*tomledit.Node {
	tables := slices.Concat(doc.Get("registries").Items(), doc.Get("source").Items())
	return slices.DeleteFunc(tables, func(table *tomledit.Node) bool {
		return !strings.HasPrefix(table.Key, registryPrefix)
	})
}

// withoutPins returns the user's part of a file.
func withoutPins(doc tomledit.Doc) string {
	for _, o := range overridesIn(&doc) {
		o.remove()
	}
	for _, table := range ourTables(&doc) {
		doc.Delete(table.Path()...)
	}
	return strings.TrimSpace(doc.Text)
}
