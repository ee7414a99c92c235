package lock

import (
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// MergeConflicts settles those that pins cause: in our repository, in a pinned
// entry, and in the content-hash, which every pin changes. If either file has a
// conflict over anything else, both stay as they are.
func MergeConflicts(tx *txn.Tx) (merged []string, _ error) {
	manifests, manifestOK := readSides(tx, config.Manifest)
	locks, lockOK := readSides(tx, config.Lock)
	if !manifestOK || !lockOK || !manifests.conflicted && !locks.conflicted {
		return nil, nil // reading the lock reports any error
	}
	if !manifests.agree(withoutOurs) || !locks.agree(withoutPins) {
		return nil, nil
	}
	wanted := definitionsIn(manifests.theirs)
	maps.Copy(wanted, definitionsIn(manifests.ours))
	pinned := false
	for _, entry := range Entries(locks.ours) {
		if isPin(entry) {
			wanted[release.Canonical(release.Of(entry))] = define(entry)
			pinned = true
		}
	}
	if !pinned && len(wanted) == 0 {
		return nil, nil
	}
	manifest, lock := withDefinitions(manifests.ours, wanted), locks.ours
	if isAccountedFor(manifest, lockedHash(locks.ours), lockedHash(locks.theirs), manifests) {
		lock = withHashOf(lock, manifest)
	}
	if err := tx.WriteFile(config.Lock, []byte(lock), secrecy(lock)...); err != nil {
		return nil, err
	}
	err := tx.WriteFile(config.Manifest, []byte(manifest), append(secrecy(manifest), txn.InPhase(ecosystems.After))...)
	if manifests.conflicted {
		merged = append(merged, config.Manifest)
	}
	if locks.conflicted {
		merged = append(merged, config.Lock)
	}
	return merged, err
}

// sides are a file as two branches have it.
type sides struct {
	ours, theirs string
	conflicted   bool
}

func (s sides) agree(part func(text string) string) bool { return part(s.ours) == part(s.theirs) }

func readSides(tx *txn.Tx, name string) (s sides, ok bool) {
	text, err := splice.Read(tx, name)
	if c, conflicted := errors.AsType[*conflict.Error](err); conflicted {
		text = c.Text
		s.conflicted = true
	}
	s.ours, s.theirs, ok = conflict.Sides(text)
	return s, ok && gjson.Valid(s.ours) && gjson.Valid(s.theirs)
}

// withoutPins returns the part of a lock that two branches must agree on.
func withoutPins(lock string) string {
	var edits []splice.Edit
	for _, entry := range Entries(lock) {
		if isPin(entry) {
			edits = append(edits, splice.Edit{
				Start: entry.Index, End: entry.Index + len(entry.Raw), Text: jsonedit.Quote(release.Of(entry).String()),
			})
		}
	}
	lock, _ = splice.Apply(lock, edits...) // entries do not overlap
	return jsonedit.Delete(lock, hashKey)
}

// isAccountedFor reports whether one branch's lock was up to date with the merged
// manifest, but for pins. If that cannot be shown, Composer's warning must stay.
func isAccountedFor(manifest, ourHash, theirHash string, branches sides) bool {
	candidates := []string{branches.ours, branches.theirs, withoutOurs(manifest)}
	for key := range definitionsIn(manifest) {
		others := definitionsIn(manifest)
		delete(others, key)
		candidates = append(candidates, withDefinitions(manifest, others))
	}
	return slices.ContainsFunc(candidates, func(candidate string) bool {
		hash := contentHash(candidate)
		return hash == ourHash || hash == theirHash
	})
}
