package cli

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// An opener opens the project's store in one of the ways below.
type opener func(context.Context) (*txn.Store, error)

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
	return a.openAndRecover(ctx, txn.Options{})
}

func (a *app) openAndRecover(ctx context.Context, opts txn.Options) (*txn.Store, error) {
	store, err := a.open(ctx, opts)
	if err != nil || store.Recovered() == nil {
		return store, err
	}
	a.project.Forget()
	say := a.printer.Note
	if len(store.Recovered().Changed) > 0 {
		say = a.printer.Announce // files changed that the user did not ask this command to change
	}
	say("%s", report.DescribeRecovery(store.Recovered(), false))
	return store, nil
}

// openToRead takes the lock only if there is something to recover.
func (a *app) openToRead(ctx context.Context) (*txn.Store, error) {
	store, err := a.openToAudit(ctx)
	if diag.Code(err, "") == codes.RecoveryPending {
		return a.openToWrite(ctx)
	}
	return store, err
}

// openToAudit writes nothing, so an interrupted transaction is an error.
func (a *app) openToAudit(ctx context.Context) (*txn.Store, error) {
	store, err := a.open(ctx, txn.Options{ReadOnly: true})
	if err != nil || store.Recovered() == nil {
		return store, err
	}
	return nil, errors.Join(pending(store.Recovered()), store.Close())
}

func pending(r *txn.Recovery) error {
	return diag.New(codes.RecoveryPending, "%s is unfinished", report.NameTransaction(r)).
		Fix("if it is not still running, run `socket-patch recover`")
}

// snapshot calls fn with the project as it stands between two commits. fn may
// run again, so it starts afresh and prints nothing.
func (a *app) snapshot(ctx context.Context, store *txn.Store, fn func() error) error {
	again := false
	return store.Snapshot(ctx, func(fs.FS) error {
		if again {
			a.project.Forget()
		}
		again = true
		return fn()
	})
}

// inspect observes the project and calls look, both in one snapshot.
func (a *app) inspect(ctx context.Context, open opener, scope survey.Scope, look func(*survey.State) error) error {
	store, err := open(ctx)
	if err != nil {
		return err
	}
	err = a.snapshot(ctx, store, func() error {
		s, err := a.project.Observe(store.Disk(), scope)
		if err != nil {
			return err
		}
		return look(s)
	})
	return errors.Join(err, store.Close())
}

// observe is inspect for a caller that reads nothing more, or confirms it later.
func (a *app) observe(ctx context.Context, open opener, scope survey.Scope) (state *survey.State, err error) {
	err = a.inspect(ctx, open, scope, func(s *survey.State) error {
		state = s
		return nil
	})
	return state, err
}

// errNoChange ends a transaction without the checks that a commit needs.
var errNoChange = errors.New("nothing to commit")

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
		changes = tx.Changes()
		if len(changes) == 0 {
			return errNoChange
		}
		if a.dryRun && !a.json {
			a.preview, err = report.FileChanges(changes, a.worthPreview)
		}
		return err
	}
	if a.dryRun {
		err = a.snapshot(ctx, store, func() error { return store.Plan(plan) })
	} else {
		err = store.Update(ctx, label, plan)
	}
	switch {
	case errors.Is(err, errNoChange):
		err = nil
	case err == nil && !a.dryRun:
		a.noteCommit(changes)
	case err != nil && ctx.Err() != nil && !errors.Is(err, txn.ErrPending):
		err = context.Cause(ctx)
	}
	if damage := store.HistoryErr(); damage != nil {
		a.printer.Warn("this command is not affected, but %v", explain(damage))
	}
	for _, c := range changes {
		if !strings.HasPrefix(c.Path, project.StateDir+"/") && !c.Old.Mode.IsDir() && !c.New.Mode.IsDir() {
			changed = append(changed, c.Path)
		}
	}
	return changed, errors.Join(err, store.Close())
}

// noteCommit outdates what was known of the project. The walk of its installs
// still holds if only records and the files of packages changed.
func (a *app) noteCommit(changes []txn.Change) {
	a.committed = true
	a.changed = true
	a.judged = false
	if slices.ContainsFunc(changes, a.mayMoveCopies) {
		a.project.Forget()
	}
}

func (a *app) mayMoveCopies(c txn.Change) bool {
	if a.isOnlyARecord(c) {
		return false
	}
	return !c.Old.Mode.IsRegular() || !c.New.Mode.IsRegular() || !a.isInstalled(c.Path) ||
		a.isManifest(path.Base(c.Path))
}

// isManifest reports whether a file of this base name declares dependencies.
func (r *run) isManifest(name string) bool {
	return slices.ContainsFunc(r.drivers, func(d *driver.Driver) bool {
		return driver.MatchName(d.Files.Manifests, name)
	})
}

// isOnlyARecord reports whether a change is one that no driver can see. That a
// manifest comes or goes is not, since it marks a project.
func (a *app) isOnlyARecord(c txn.Change) bool {
	blobs := path.Join(path.Dir(a.project.ManifestPath), manifest.Blobs)
	switch c.Path {
	case a.project.ManifestPath:
		return c.Old.Exists && c.New.Exists
	case blobs, project.StateDir + "/.gitignore", project.StateDir + "/.gitattributes":
		return true
	}
	return path.Dir(c.Path) == blobs
}

func (r *run) isInstalled(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), r.drivers.IsInstallDir)
}

// worthPreview picks the files that the user would commit and review.
func (a *app) worthPreview(name string) bool {
	return !a.isBookkeeping(name) && (a.verbose || !a.isInstalled(name))
}
