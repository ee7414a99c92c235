package txn

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/socketpatch/socket-patch/internal/base/parallel"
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
		return backlog{}, s.explain(err)
	}
	s.unsettled = true
	if err := c.prepare(ctx); err != nil {
		c.abandon()
		if noDir(err) { // most likely someone took away a target's directory
			err = cmp.Or(c.check(), err)
		}
		return backlog{}, s.explain(err)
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

// setUp makes the state directory and opens the log.
func (c *committer) setUp() error {
	for _, ch := range c.tx.changes() {
		if ch.secret {
			if err := c.view.findSplices(ch); err != nil {
				return err
			}
		}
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
	if c.beside, err = c.place(c.t, c.moves); err != nil {
		return err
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
	// As late as can be, to leave other writers the least time.
	if err := c.check(); err != nil {
		return err
	}
	return context.Cause(ctx)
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
func (c *committer) check() error {
	tree, seen := c.view.survey(), slices.Sorted(maps.Keys(c.tx.seen))
	changes := c.t.changes
	return parallel.Try(len(changes)+len(seen), min(parallel.Cores(), c.fsys.Workers()), func(i int) (err error) {
		var path string
		var same bool
		if i < len(changes) {
			path = changes[i].path
			same, err = c.stillOld(tree, changes[i])
		} else {
			path = seen[i-len(changes)]
			same, err = c.stillAsSeen(tree, path)
		}
		if err == nil && !same {
			return changed(c.view.name(path))
		}
		return err
	})
}

func (c *committer) stillOld(tree survey, ch *change) (bool, error) {
	found, err := tree.observe(ch.path)
	same := found.is(ch.old)
	if same && err == nil && ch.reshapes() && found.kind == directory {
		return tree.emptied(ch.path, func(path string) bool { return c.tx.edits[path] != nil })
	}
	return same, err
}

func (c *committer) stillAsSeen(tree survey, path string) (bool, error) {
	seen := c.tx.seen[path]
	if edit := c.tx.edits[path]; edit != nil {
		return edit.old.kind == seen.kind && edit.old.hash == seen.hash, nil
	}
	if seen.kind == directory {
		k, err := tree.dirKind(path)
		return k == directory, err
	}
	found, err := tree.observe(path)
	return found.kind == seen.kind && found.hash == seen.hash, err
}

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
	if err := c.syncDirs(c.beside); err != nil {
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
