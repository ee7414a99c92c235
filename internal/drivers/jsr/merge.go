package jsr

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles those that arise when two branches each add a link. A
// conflict over anything else is the user's, and leaves the file as it is.
func mergeConflicts(tx *txn.Tx) (merged []string, _ error) {
	settle := func(name string, phase txn.Phase, join func(ours, theirs *document) bool) error {
		ours, theirs := sides(tx, name)
		if ours == nil || theirs == nil || !join(ours, theirs) {
			return nil
		}
		merged = append(merged, name)
		return ours.stage(tx, phase)
	}
	for _, name := range configNames {
		if err := settle(name, ecosystems.Before, joinConfigs); err != nil {
			return nil, err
		}
	}
	c, _ := readConfig(tx, ".", configNames) // reading the lock reports that
	err := settle(c.lockName(), txn.Switch, joinLocks)
	return merged, err
}

// sides returns a conflicted file as each branch has it, or nils.
func sides(fsys fs.FS, name string) (ours, theirs *document) {
	_, err := splice.Read(fsys, name)
	conflicted, ok := errors.AsType[*conflict.Error](err)
	if !ok {
		return nil, nil
	}
	if ourText, theirText, ok := conflict.Sides(conflicted.Text); ok {
		ours, _ = parseDocument(name, ourText)
		theirs, _ = parseDocument(name, theirText)
	}
	return ours, theirs
}

// joinConfigs keeps one link for each release. If the ledger settles on the
// other branch's patch, the release is pinned again.
func joinConfigs(ourText, theirText *document) bool {
	ours, theirs := config{ourText}, config{theirText}
	if withoutLinks(*ourText) != withoutLinks(*theirText) {
		return false
	}
	ourLinks, _ := ours.links()
	theirLinks, _ := theirs.links()
	for _, theirs := range theirLinks {
		if !slices.ContainsFunc(ourLinks, func(l link) bool { return l.pkg == theirs.pkg }) {
			ours.add([]string{theirs.text}, ours.linksKey())
			ours.excludeState()
		}
	}
	return true
}

func withoutLinks(doc document) string {
	c := config{&doc}
	links, _ := c.links()
	for _, l := range links {
		c.remove(setOf(l.text), c.linksKey())
	}
	c.remove(setOf(exclusion), "exclude")
	c.prune(c.linksKey())
	c.prune("exclude")
	return c.text
}

func joinLocks(ours, theirs *document) bool {
	rest := func(doc document) string {
		doc.remove(setOf(lockedLinks[1]), lockedLinks[0])
		doc.prune(lockedLinks[0])
		return doc.text
	}
	if rest(*ours) != rest(*theirs) {
		return false
	}
	entries, _ := theirs.get(lockedLinks...).Value().(map[string]any) // they may have none
	ours.addMembers(entries, lockedLinks...)
	return true
}
