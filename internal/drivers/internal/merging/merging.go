// Package merging is the common part of the drivers' MergeConflicts.
package merging

import (
	"errors"

	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// A Result is a file without its conflict markers, and how to write it.
type Result struct {
	Text    string
	Options []txn.Option
}

// Settle gives settle each of the files that has conflict markers, stages those that it
// can settle, and returns their names. Whoever needs a file reports any other error in it.
func Settle(
	tx *txn.Tx, names []string, settle func(name, conflicted string) (Result, bool),
) (merged []string, _ error) {
	for _, name := range names {
		_, err := splice.Read(tx, name)
		conflicted, ok := errors.AsType[*conflict.Error](err)
		if !ok {
			continue
		}
		result, ok := settle(name, conflicted.Text)
		if !ok {
			continue
		}
		if err := tx.WriteFile(name, []byte(result.Text), result.Options...); err != nil {
			return nil, err
		}
		merged = append(merged, name)
	}
	return merged, nil
}

// Ours returns our side, and whether the two differ only in pins. `fix` then pins what ours lacks.
func Ours(conflicted string, unpinned func(text string) string) (string, bool) {
	ours, theirs, ok := conflict.Sides(conflicted)
	return ours, ok && unpinned(ours) == unpinned(theirs)
}
