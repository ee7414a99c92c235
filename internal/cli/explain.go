package cli

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/txn"
)

// explain gives the engine's errors their codes and this program's remedies.
func explain(err error) error {
	_, conflict := errors.AsType[*txn.ConflictError](err)
	switch {
	case errors.Is(err, txn.ErrLocked):
		return diag.New(codes.LockHeld, "%w, or pass --lock-timeout", err)
	case concernsLock(err):
		return diag.New(codes.LockIO, "%w", err).
			Fix("%s/%s must be a file that this user can write", project.StateDir, project.LockName)
	case errors.Is(err, txn.ErrHistoryDamaged):
		return diag.New(codes.HistoryDamaged, "%w", err).Fix("start a new one with `socket-patch history --set-aside`")
	case errors.Is(err, txn.ErrPending):
		return diag.New(codes.RecoveryPending, "%w", err).Fix("mend the cause and run `socket-patch recover`")
	case conflict:
		return diag.New(codes.RecoveryConflict, "%w", err).
			Fix("`socket-patch recover --abort` undoes the interrupted run, " +
				"and `recover --force` saves your version and finishes it")
	case errors.Is(err, txn.ErrUntrusted):
		return diag.New(codes.RecoveryUntrusted, "%w", err).
			Fix("if that run was yours, use `socket-patch recover --trust`; if not, delete %s", project.JournalDir)
	case errors.Is(err, txn.ErrCorrupt):
		return diag.New(codes.JournalCorrupt, "%w", err)
	case errors.Is(err, txn.ErrNewerFormat):
		return diag.New(codes.StateTooNew, "%w", err)
	case errors.Is(err, txn.ErrChanged):
		return diag.New(codes.ProjectChanged, "%w", err)
	case errors.Is(err, txn.ErrTooLarge):
		return diag.New(diag.Code(err, codes.FileTooLarge), "%w", diag.Bare(err)).
			Fix("restore the file from version control, or delete it")
	case errors.Is(err, syscall.ENOSPC):
		return diag.New("", "%w", err).Fix("nothing was changed, so free some space and run this again")
	case errors.As(err, new(Interrupt)):
		return diag.New(codes.Interrupted, "%w", err)
	}
	return err
}

// concernsLock reports whether the lock file, or its directory, could not be made or opened.
func concernsLock(err error) bool {
	file, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return false
	}
	name := filepath.Base(file.Path)
	return name == project.LockName || file.Op == "mkdir" && name == project.StateDir
}
