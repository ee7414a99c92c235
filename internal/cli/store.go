package cli

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// open opens the project's store and, unless it is read-only, locks it and
// recovers. It sets a.project.
func (a *app) open(ctx context.Context, opts txn.Options) (*txn.Store, error) {
	if err := a.locate(ctx); err != nil {
		return nil, err
	}
	return a.project.Open(ctx, opts)
}

// openToWrite locks the project and recovers, saying so if there was anything
// to recover. A dry run gets a read-only store.
func (a *app) openToWrite(ctx context.Context) (*txn.Store, error) {
	if a.dryRun {
		return a.openToAudit(ctx)
	}
	store, err := a.open(ctx, txn.Options{})
	if err == nil && store.Recovered() != nil {
		a.printer.Note("%s", report.DescribeRecovery(store.Recovered(), false))
	}
	return store, err
}

// openToRead takes the lock only if there is something to recover.
func (a *app) openToRead(ctx context.Context) (*txn.Store, error) {
	store, err := a.openToAudit(ctx)
	if diag.Code(err, "") == recoveryPending {
		return a.openToWrite(ctx)
	}
	return store, err
}

const recoveryPending = codes.RecoveryPending

// openToAudit writes nothing, so an interrupted transaction is an error.
func (a *app) openToAudit(ctx context.Context) (*txn.Store, error) {
	store, err := a.open(ctx, txn.Options{ReadOnly: true})
	if err != nil || store.Recovered() == nil {
		return store, err
	}
	return nil, errors.Join(pending(store.Recovered()), store.Close())
}

func pending(r *txn.Recovery) error {
	return diag.New(recoveryPending, "%s is unfinished", report.NameTransaction(r)).Fix("if it is not still running, run `socket-patch recover`")
}

// observe reads the project as it is, with the store that open gives.
func (a *app) observe(ctx context.Context, open func(context.Context) (*txn.Store, error), scope survey.Scope) (*survey.State, error) {
	store, err := open(ctx)
	if err != nil {
		return nil, err
	}
	state, err := a.project.Observe(store.Disk(), scope)
	return state, errors.Join(err, store.Close())
}

// transact runs fn in one transaction, and commits it unless this is a dry
// run. It returns the files outside .socket that change.
func (a *app) transact(ctx context.Context, label string, fn func(*txn.Tx) error) (changed []string, err error) {
	store, err := a.openToWrite(ctx)
	if err != nil {
		return nil, err
	}
	var changes []txn.Change
	plan := func(tx *txn.Tx) error {
		err := fn(tx)
		if err != nil {
			return err
		}
		if changes = tx.Changes(); a.dryRun && !a.json {
			a.preview, err = report.FileChanges(changes, a.worthPreview)
		}
		return err
	}
	if a.dryRun {
		err = store.Plan(plan)
	} else if err = store.Update(ctx, label, plan); err == nil {
		a.committed = a.committed || len(changes) > 0
	}
	if damage := store.HistoryErr(); damage != nil {
		a.printer.Warn("this command is not affected, but %v", explain(damage))
	}
	for _, c := range changes {
		if !strings.HasPrefix(c.Path, project.StateDir+"/") && !c.Old.Mode.IsDir() && !c.New.Mode.IsDir() {
			changed = append(changed, c.Path)
		}
	}
	if err != nil && ctx.Err() != nil && !errors.Is(err, txn.ErrPending) {
		err = context.Cause(ctx)
	}
	return changed, errors.Join(err, store.Close())
}

// worthPreview picks the files that the user would commit and review.
func (a *app) worthPreview(name string) bool {
	installed := slices.ContainsFunc(strings.Split(name, "/"), func(dir string) bool { return dir == "node_modules" || dir == "site-packages" })
	return !a.isBookkeeping(name) && (a.verbose || !installed)
}

// explain gives the engine's errors their codes and this program's remedies.
func explain(err error) error {
	_, conflict := errors.AsType[*txn.ConflictError](err)
	file, _ := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, txn.ErrLocked):
		return diag.New(codes.LockHeld, "%w, or pass --lock-timeout", err)
	case file != nil && (filepath.Base(file.Path) == project.LockName || file.Op == "mkdir" && filepath.Base(file.Path) == project.StateDir):
		return diag.New(codes.LockIO, "%w", err).Fix("%s/%s must be a file that this user can write", project.StateDir, project.LockName)
	case errors.Is(err, txn.ErrHistoryDamaged):
		return diag.New(codes.HistoryDamaged, "%w", err).Fix("start a new one with `socket-patch history --set-aside`")
	case errors.Is(err, txn.ErrPending):
		return diag.New(recoveryPending, "%w", err).Fix("mend the cause and run `socket-patch recover`")
	case conflict:
		return diag.New(codes.RecoveryConflict, "%w", err).
			Fix("`socket-patch recover --abort` undoes the interrupted run, and `recover --force` saves your version and finishes it")
	case errors.Is(err, txn.ErrUntrusted):
		return diag.New(codes.RecoveryUntrusted, "%w", err).Fix("if that run was yours, use `socket-patch recover --trust`; if not, delete %s", project.JournalDir)
	case errors.Is(err, txn.ErrCorrupt):
		return diag.New(codes.JournalCorrupt, "%w", err)
	case errors.Is(err, txn.ErrNewerFormat):
		return diag.New(codes.StateTooNew, "%w", err)
	case errors.Is(err, txn.ErrChanged):
		return diag.New(codes.ProjectChanged, "%w", err)
	case errors.Is(err, syscall.ENOSPC):
		return diag.New("", "%w", err).Fix("nothing was changed, so free some space and run this again")
	case errors.As(err, new(Interrupt)):
		return diag.New(codes.Interrupted, "%w", err)
	}
	return err
}
