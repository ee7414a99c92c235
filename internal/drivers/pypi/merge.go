package pypi

import (
	"errors"
	"maps"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/requirements"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/uv"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles what two branches leave that have each pinned a
// package. The other formats keep their entries too far apart to conflict.
func mergeConflicts(tx *txn.Tx) (merged []string, err error) {
	resolvers := map[string]func(text string) (string, bool){locks.Pyproject: uv.Merge, "uv.lock": uv.Merge}
	noOptions := func(string) string { return "" }
	for _, name := range requirements.Names(ecosystems.Project{Disk: tx, Getenv: noOptions}) {
		resolvers[name] = requirements.Merge
	}
	for _, name := range slices.Sorted(maps.Keys(resolvers)) {
		_, err := splice.Read(tx, name)
		conflicted, ok := errors.AsType[*conflict.Error](err)
		if !ok {
			continue // whoever needs the file reports any other error
		}
		text, ok := resolvers[name](conflicted.Text)
		if !ok {
			continue
		}
		if err := tx.WriteFile(name, []byte(text), pinning.Secrecy(text)...); err != nil {
			return nil, err
		}
		merged = append(merged, name)
	}
	return merged, nil
}
