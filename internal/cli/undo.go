package cli

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/txn"
)

const undoLabel = "undo "

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Reverse the last command that changed files, or an earlier one",
		Long: `Put back every file that a transaction changed. It needs no network, and is a
transaction itself, so it can be undone. If one of the files has changed since,
it names the file and changes nothing.`,
		Example: `  socket-patch undo --dry-run    # see what would go back
  socket-patch undo 3f9a         # an ID from socket-patch history`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r := report.NewHistory("undo", a.dryRun)
			return a.finish(cmd, r, a.undo(cmd.Context(), r, args))
		},
	}
	cmd.Flags().BoolVar(&a.trust, "trust", false,
		"allow writes outside the project from a history that was moved or copied")
	return cmd
}

func (a *app) undo(ctx context.Context, r *report.History, ids []string) error {
	store, err := a.openToRead(ctx)
	if err != nil {
		return err
	}
	if recoveryUndid(store.Recovered(), ids) {
		r.Closing = "That leaves nothing more to undo."
		return store.Close()
	}
	last, err := lastChange(store)
	entry := last
	if len(ids) > 0 {
		entry, err = findTransaction(store, ids[0])
	}
	if err := errors.Join(err, store.Close()); err != nil {
		return err
	}
	if entry.Outcome == txn.Aborted {
		return diag.New(codes.NothingToUndo, "transaction %s was aborted, so it changed nothing", entry.ID).
			Fix("see `socket-patch history`")
	}
	if err := r.AddEntry(entry, nil); err != nil {
		return err
	}
	name := r.Transactions[0].String()
	if !a.confirm(ctx, "Undo "+name+"?") {
		return nil
	}
	changed, err := a.transact(ctx, undoLabel+entry.ID, func(tx *txn.Tx) error {
		tx.Annotate("packages", entry.Annotations["packages"]...)
		return explainUndo(tx.Undo(entry.ID), entry.ID, entry.ID == last.ID)
	})
	r.Closing = "Undid " + name + "."
	// What a package manager has written since, such as checksums, may not fit the old lock.
	locks := func(file string) bool {
		name := path.Base(file)
		// A manifest in which pins came or went serves as a lock.
		return a.drivers.IsLock(name) || a.isManifest(name) && len(entry.Annotations["packages"]) > 0
	}
	if slices.ContainsFunc(changed, locks) {
		r.Closing += " That changed a lockfile, so install again."
	}
	if a.dryRun {
		r.Closing = "Would undo " + name + "."
	}
	return err
}

// recoveryUndid reports whether recovery has just done what the user asks for:
// finished this very undo, or taken back the last command. To go on would
// reverse a change that was meant to stay.
func recoveryUndid(r *txn.Recovery, ids []string) bool {
	if r == nil {
		return false
	}
	undone, wasUndo := strings.CutPrefix(r.Label, undoLabel)
	if r.Outcome == txn.Aborted {
		return len(ids) == 0 && !wasUndo && r.Label != ""
	}
	return wasUndo && (len(ids) == 0 || strings.HasPrefix(undone, ids[0]))
}

// lastChange reads no more of the history than it must.
func lastChange(store *txn.Store) (txn.Entry, error) {
	for limit := 1; ; limit *= 8 {
		entries, err := store.History(txn.Query{Limit: limit})
		if err != nil {
			return txn.Entry{}, err
		}
		if i := slices.IndexFunc(entries, func(e txn.Entry) bool { return e.Outcome != txn.Aborted }); i >= 0 {
			return entries[i], nil
		}
		if len(entries) < limit {
			return txn.Entry{}, diag.New(codes.NothingToUndo, "the history of this checkout has nothing to undo").
				Fix("for a patch made elsewhere, use `rollback`, `remove` or `vendor --revert`")
		}
	}
}

func explainUndo(err error, id string, isLast bool) error {
	if conflict, ok := errors.AsType[*txn.ConflictError](err); ok {
		remedy := "use `socket-patch remove`, `socket-patch rollback` or `socket-patch vendor --revert`"
		if !isLast {
			remedy = "undo the later transactions first, or " + remedy
		}
		return diag.New(codes.UndoConflict, "nothing is undone, as these have changed since %s: %s",
			id, strings.Join(conflict.Paths, ", ")).Fix("%s", remedy)
	}
	if errors.Is(err, txn.ErrUntrusted) {
		return diag.New(codes.UndoUntrusted, "%v", err).Fix("if that transaction was yours, add --trust")
	}
	return err
}
