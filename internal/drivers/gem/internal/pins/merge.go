package pins

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/version"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/merging"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// MergeConflicts settles those that arise when two branches each add a pin. Each
// side is given the other's pins, and if the two are then the same, nothing
// else was in conflict. Any other conflict is the user's, and stays.
func MergeConflicts(tx *txn.Tx) ([]string, error) {
	manifest, lock := Names(tx)
	// The ledgers may have conflicts too, so they are only searched.
	vendored, _ := tx.ReadFile(ledger.VendoredPath)
	hosted, _ := tx.ReadFile(ledger.HostedPath)
	ledgers := wayBack(slices.Concat(vendored, hosted))
	return merging.Settle(tx, []string{manifest, lock}, func(name, conflicted string) (merging.Result, bool) {
		merge, phase := mergeLocks, txn.Switch
		if name == manifest {
			merge = ledgers.mergeGemfiles
			phase = ecosystems.Before
		}
		ours, theirs, whole := conflict.Sides(conflicted)
		text, settled := merge(ours, theirs)
		return merging.Result{Text: text, Options: append(pinning.Secrecy(text), txn.InPhase(phase))}, whole && settled
	})
}

// A wayBack is the text of the ledgers.
type wayBack string

func (w wayBack) mergeGemfiles(ourText, theirText string) (string, bool) {
	ours, theirs := gemfile.Parse(ourText), gemfile.Parse(theirText)
	if ours.Unclear || theirs.Unclear {
		return "", false
	}
	if !w.adoptDeclarations(ours, theirs) || !w.adoptDeclarations(theirs, ours) {
		return "", false
	}
	merged := ours.String()
	return merged, withoutAdditions(ours) == withoutAdditions(theirs)
}

func isPinned(d *gemfile.Declaration) bool { return declaredAt(d).isPin() && d.CanUnpin() }

// adoptDeclarations gives f the pins of the gems that only other pins. It reports
// false if one would replace a line that no ledger has, which is the user's edit.
func (w wayBack) adoptDeclarations(f, other *gemfile.File) bool {
	for _, pinned := range other.Gems() {
		switch own := f.Named(pinned.Name); {
		case !isPinned(pinned):
		case len(own) == 0 && pinned.Added:
			f.Append(other.Pinned(pinned))
		case len(own) == 1 && !declaredAt(own[0]).isPin() && own[0].Awkward == "":
			to := gemfile.Target{Version: version.Exact(pinned.Requirements), Path: pinned.Path}
			if to.Path == "" {
				to.Index = pinned.Source
			}
			if original, _ := f.Pin(own[0], to); !strings.Contains(string(w), jsonedit.Quote(original)) {
				return false
			}
		}
	}
	return true
}

// withoutAdditions returns the text less the declarations that we added, whose order differs between branches.
func withoutAdditions(f *gemfile.File) string {
	isAddition := func(d *gemfile.Declaration) bool { return d.Added && isPinned(d) }
	for _, added := range index.Filter(f.Gems(), isAddition) {
		named := f.Named(added.Name) // each edit outdates the declarations
		if i := slices.IndexFunc(named, isAddition); i >= 0 {
			f.Remove(named[i])
		}
	}
	return f.String()
}

func mergeLocks(ourText, theirText string) (string, bool) {
	ours, theirs := lockfile.Parse(ourText), lockfile.Parse(theirText)
	adoptSpecs(ours, lockfile.Parse(theirText))
	adoptSpecs(theirs, lockfile.Parse(ourText))
	return ours.String(), ours.String() == theirs.String()
}

// adoptSpecs gives l the pins that other has in full. Git merges a file's parts
// one by one, so l may have some lines of such a pin already.
func adoptSpecs(l, other *lockfile.Lock) {
	for _, spec := range other.Specs() {
		at, line := lockedAt(spec.Source), other.Dependencies.Get(spec.Name)
		if !at.isPin() || !lockfile.ParseRequirement(line).OwnSource || len(other.Named(spec.Name)) > 1 {
			continue
		}
		own := l.Named(spec.Name)
		if len(own) == 1 && at.locks(own[0]) && l.Dependencies.Get(spec.Name) == line {
			continue
		}
		for _, s := range slices.Backward(own) {
			if s.Version == spec.Version && lockedAt(s.Source).origin == ecosystems.Registry {
				l.RemoveSpec(s)
			}
		}
		if slices.ContainsFunc(l.Named(spec.Name), func(s *lockfile.Spec) bool { return !at.locks(s) }) {
			continue // this branch has another version or another patch
		}
		l.AddSpec(spec.Source.Kind, spec.Source.Remote(), spec)
		l.Set(l.Dependencies, spec.Name, line)
		l.Set(l.Checksums, spec.Label(), other.Checksums.Get(spec.Label()))
	}
}
