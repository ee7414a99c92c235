package pypi

import (
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/merging"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/requirements"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/uv"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles what two branches leave that have each pinned a
// package. The other formats keep their entries too far apart to conflict.
func mergeConflicts(tx *txn.Tx) ([]string, error) {
	resolvers := map[string]func(text string) (string, bool){locks.Pyproject: uv.Merge, "uv.lock": uv.Merge}
	noOptions := func(string) string { return "" }
	for _, name := range requirements.Names(ecosystems.Project{Disk: tx, Getenv: noOptions}) {
		resolvers[name] = requirements.Merge
	}
	names := slices.Sorted(maps.Keys(resolvers))
	return merging.Settle(tx, names, func(name, conflicted string) (merging.Result, bool) {
		text, ok := resolvers[name](conflicted)
		return merging.Result{Text: text, Options: pinning.Secrecy(text)}, ok
	})
}
