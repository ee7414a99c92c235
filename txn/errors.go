package txn

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// Errors, for [errors.Is].
var (
	// ErrLocked means that another process held a lock for all of LockTimeout.
	ErrLocked = errors.New("another process is changing this project")
	// ErrChanged means that something that the transaction had seen or was to
	// replace changed before it could commit. Nothing was written.
	ErrChanged = errors.New("changed by another process")
	// ErrCorrupt means that a pending transaction cannot be read back.
	ErrCorrupt = errors.New("the journal is damaged")
	// ErrUntrusted means that the journal asks for a write that it may not.
	ErrUntrusted = errors.New("the journal is not trusted")
	// ErrNewerFormat means that a later release wrote the journal or history.
	ErrNewerFormat = errors.New("the journal was written by a newer release")
	// ErrPending means that a commit failed and could not be undone or, from
	// Snapshot, that it was interrupted. The next Open finishes or undoes it.
	ErrPending = errors.New("the transaction is still pending")
	// ErrHistoryDamaged means that finished transactions cannot be read back.
	// It never stops a commit or a recovery; see [Store.SetHistoryAside].
	ErrHistoryDamaged = errors.New("the history is damaged")
	// ErrTooLarge means that a file is past Options.MaxFileSize.
	ErrTooLarge = disk.ErrTooLarge
)

var (
	errReadOnly = errors.New("the store was opened read-only")
	errFinished = errors.New("the transaction is over")
	errNested   = errors.New("an update cannot run inside another on the same store; use Tx.Savepoint")
)

// A ConflictError names files that hold someone else's changes. Nothing was
// written.
type ConflictError struct {
	Paths []string
}

func (e *ConflictError) Error() string {
	const shown = 10
	list := strings.Join(e.Paths[:min(len(e.Paths), shown)], ", ")
	if len(e.Paths) > shown {
		list += fmt.Sprintf(" and %d more", len(e.Paths)-shown)
	}
	return "changed since the transaction: " + list
}

func changed(name string) error {
	return fmt.Errorf("%s was %w, so nothing was written; try again once it is done", name, ErrChanged)
}

// pathError restates err in terms of the name that the caller used.
func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if disk.Gone(err) && !errors.Is(err, fs.ErrNotExist) {
		err = notDir{err}
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// notDir makes a name below a file count as one that does not exist.
type notDir struct{ error }

func (e notDir) Unwrap() []error { return []error{e.error, fs.ErrNotExist} }
