package txn

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/socketpatch/socket-patch/wal"
)

// maxPlan bounds the records of one transaction, and leaves the log room to end it.
const maxPlan = wal.MaxSize / 2

// A committer takes one transaction through the protocol.
type committer struct {
	*Store
	tx      *Tx
	t       *transaction
	moves   []*move
	beside  []string // directories of the project with staged files in them
	log     *wal.Log
	backlog backlog
}

func newID() string {
	var id [idLength / 2]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// commit also returns what has been logged since the last checkpoint.
func (s *Store) commit(ctx context.Context, label string, tx *Tx) (backlog, error) {
	c := committer{Store: s, tx: tx, t: &transaction{id: newID(), label: label, time: time.Now().UnixNano(), notes: tx.notes}}
	s.fsys.ExpectOpen(min(len(tx.edits), maxOpen))
	if err := c.setUp(); err != nil {
		return backlog{}, c.blame(err)
	}
	s.lockIfAble(ctx, gateFile)()
	defer s.lockIfAble(ctx, busyFile)()
	s.unsettled = true
	if err := c.prepare(ctx); err != nil {
		c.abandon()
		return backlog{}, c.blame(err)
	}
	err := c.decide()
	if err == nil {
		err = s.apply(c.moves, false)
	}
	if err != nil {
		return backlog{}, c.rollBack(err)
	}
	// The tree is new and durable. If the rest fails, recovery repeats it.
	s.unsettled = c.retire() != nil
	return c.backlog, nil
}

// blame explains an error from before the commit record. A file that is missing
// or wrong is most likely someone else's doing.
func (c *committer) blame(err error) error {
	switch {
	case errors.Is(err, errMismatch):
		return cmp.Or(c.check(), changed("a file"))
	case noDir(err) || errors.Is(err, syscall.EISDIR):
		return cmp.Or(c.check(), c.explain(err))
	}
	return c.explain(err)
}

// setUp makes the state directory and opens the log.
func (c *committer) setUp() error {
	if err := c.tx.checkSpellings(); err != nil {
		return err
	}
	for _, ch := range c.tx.changes() {
		// The parents of the state directory are about to exist in any case.
		if within(ch.path, c.dir) && (ch.old.kind != directory || ch.new.kind != directory) {
			if ch.old.kind != absent || ch.new.kind != directory {
				return fmt.Errorf("%s holds the journal: %w", ch.name, fs.ErrPermission)
			}
			continue
		}
		c.t.changes = append(c.t.changes, ch)
		c.moves = append(c.moves, &move{change: ch, at: &ch.old, to: &ch.new, needed: true})
	}
	if err := c.pair(); err != nil {
		return err
	}
	for _, ch := range c.t.changes {
		if ch.secret {
			if err := c.view.findSplices(ch); err != nil {
				return err
			}
		}
	}
	if _, err := c.mkdirAll(c.dir); err != nil {
		return err
	}
	for _, step := range []func() error{c.checkLayout, c.ignoreInGit, func() error { return c.mkPrivate(imagesDir) }} {
		if err := step(); err != nil {
			return err
		}
	}
	return c.openLog()
}

// openLog opens the log when nothing is pending. A damaged one then holds only
// history, and is set aside.
func (c *committer) openLog() error {
	log, records, err := wal.Open(c.base, c.own(logDir))
	if err == nil {
		c.backlog.add(records)
		if _, err = splitLog(records); err != nil {
			_ = log.Close() // nothing was appended
		}
	}
	if damaged(err) {
		c.historyErr, c.backlog = c.historyDamaged(err), backlog{}
		if _, err = c.setAside(logDir); err == nil {
			log, _, err = wal.Open(c.base, c.own(logDir))
		}
	}
	c.log = log
	return err
}

// prepare does all that can fail for lack of space, and changes no project
// file. Afterwards the transaction can be finished or undone from the journal.
func (c *committer) prepare(ctx context.Context) (err error) {
	if err := c.fsys.Mkdir(c.own(pendingDir), 0o700); err != nil {
		return err
	}
	if err := c.announce(c.t); err != nil {
		return err
	}
	if err := c.settleDirModes(); err != nil {
		return err
	}
	if c.beside, err = c.place(c.t, c.moves); err != nil {
		return err
	}
	if c.t.movesFiles() {
		if err := c.hold(); err != nil {
			return err
		}
	}
	if err := c.logPlan(); err != nil {
		return err
	}
	stage := func() error { return c.stage(ctx, c.t, c.moves) }
	jobs := []func() error{c.log.Sync, c.syncStateDir, func() error { return c.saveImages(false) }}
	if slices.ContainsFunc(c.t.changes, func(ch *change) bool { return ch.secret }) {
		jobs = append(jobs, func() error { return c.saveImages(true) })
	}
	if len(c.beside) == 0 {
		err = c.round(append(jobs, stage)...)
	} else if err = c.round(jobs...); err == nil {
		// Only the log can lead recovery to files staged in the project.
		err = stage()
	}
	if err != nil {
		return err
	}
	if c.t.stamp, err = c.stamp(c.t); err != nil {
		return err
	}
	if err := c.checkHeld(); err != nil {
		return err
	}
	// As late as can be, to leave other writers the least time.
	if err := c.check(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// settleDirModes finds the exact mode for each new directory that takes the name
// of an old one. That one stays and is given the mode, so no umask would apply.
func (c *committer) settleDirModes() error {
	probe := c.own(pendingDir, "probe")
	for _, ch := range c.t.changes {
		if ch.old.kind != directory || ch.new.kind != directory || !ch.new.Fresh {
			continue
		}
		if err := c.fsys.Mkdir(probe, ch.new.Mode|0o700); err != nil {
			return err
		}
		info, err := c.fsys.Lstat(probe)
		if err := cmp.Or(err, c.fsys.Remove(probe)); err != nil {
			return err
		}
		ch.new.Mode = info.Mode() & modeBits
		ch.new.Fresh = false
	}
	return nil
}

// logPlan appends the records in batches, since the log copies each several times.
func (c *committer) logPlan() error {
	c.t.images(false, func(_ *change, side *state) { c.t.size += side.size })
	var size int64
	if c.t.digest, size = digest(c.t.plan); size > maxPlan {
		return fmt.Errorf("%w: %d changes need more than %d MiB; split the transaction", wal.ErrTooLarge, len(c.t.changes), maxPlan>>20)
	}
	var batch [][]byte
	for record := range c.t.plan {
		if len(batch) == 2048 {
			if err := c.log.Append(batch...); err != nil {
				return err
			}
			batch = batch[:0]
		}
		batch = append(batch, record)
	}
	c.backlog.records += size
	c.backlog.images += c.t.size
	return c.log.Append(batch...)
}

func (c *committer) saveImages(secret bool) error {
	if err := c.writeImages(c.t, secret); err != nil {
		return err
	}
	return c.fsys.SyncDir(filepath.Dir(c.imagesPath(c.t, secret)))
}

// syncStateDir makes the way from the root to the pending directory durable.
// Its parents may be the work of a process that was killed before syncing.
func (c *committer) syncStateDir() error {
	dirs := []string{c.view.root}
	for dir := c.dir; dir != c.view.root; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	for _, dir := range c.madeDirs {
		dirs = append(dirs, filepath.Dir(dir))
	}
	return c.syncDirs(dirs)
}

// check fails if the disk is no longer as the transaction found it.
func (c *committer) check() error { return c.tx.check("." + c.t.stagePrefix()) }

// decide makes the commit record durable.
func (c *committer) decide() error {
	if err := c.log.Append(c.t.record(recCommit, nil)); err != nil {
		return err
	}
	if err := c.log.Sync(); err != nil {
		return err
	}
	// Damage to the last record of a log looks like a torn write. The witness
	// tells recovery that this one was whole.
	witness, err := c.fsys.Create(c.own(pendingDir, witnessPrefix+c.t.id), 0o600)
	if err != nil {
		return err
	}
	return witness.Close()
}

func (c *committer) retire() error {
	// A rename is durable at its target by now, but the staged name could return.
	err := c.syncDirs(c.beside)
	if err == nil && len(c.beside) > 0 && c.t.movesFiles() {
		err = c.sweep(c.t) // a rename onto another name of the same file leaves both
	}
	if err != nil {
		return errors.Join(err, c.log.Close())
	}
	c.t.outcome = Committed
	return c.finish(c.t, c.log)
}

// finish logs the outcome, closes the log and removes what is of no more use.
func (s *Store) finish(t *transaction, log *wal.Log) error {
	if err := errors.Join(log.Append(t.record(recDone, nil)), log.Close()); err != nil {
		return err
	}
	return s.discard(t)
}

func (s *Store) discard(t *transaction) error {
	if t.outcome == Aborted {
		if err := s.fsys.Remove(s.imagesPath(t, false)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.clearPending()
}

// abandon tidies up before any commit record was written. It needs no space,
// and what it cannot do is left to recovery.
func (c *committer) abandon() {
	_ = c.log.Close() // a transaction without a commit record reads as aborted
	c.t.outcome = Aborted
	if len(c.beside) == 0 || c.sweep(c.t) == nil {
		c.unsettled = c.discard(c.t) != nil
	}
}

// rollBack undoes a transaction that may have a commit record.
func (c *committer) rollBack(cause error) error {
	_ = c.log.Close() // recovery goes by what it finds in the log
	if _, err := c.recover(Abort); err != nil {
		return fmt.Errorf("%w: %w, and undoing it failed too: %w; remove the cause, then recover", ErrPending, cause, err)
	}
	c.unsettled = false
	return fmt.Errorf("%w; the transaction was undone", cause)
}
