package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/socketpatch/socket-patch/fsops"
	"github.com/socketpatch/socket-patch/internal/disk"
)

// Options configure [Open].
type Options struct {
	// Dir is the state directory, under the root. It ignores itself in git,
	// and the first commit makes it. The default is ".txn".
	Dir string
	// Locks are files to hold with flock while the store is open, relative to
	// the root or absolute. The default is one file in Dir, which Open makes.
	Locks []string
	// LockTimeout is how long to wait for the locks. Zero means not at all.
	LockTimeout time.Duration
	// Recovery says what to do with an interrupted transaction.
	Recovery Policy
	// Trust lets recovery and undo write outside the root without proof that
	// this user wrote the journal here.
	Trust bool
	// ReadOnly takes no lock, recovers nothing and creates nothing.
	ReadOnly bool
	// Retention bounds the history.
	Retention Retention
	// MaxFileSize, if positive, makes ReadFile refuse a larger file unread, with
	// [ErrTooLarge]. Open and ReadChunks, which hold no file in memory, ignore it.
	MaxFileSize int64
}

// A Store is a directory tree that is changed in transactions. It is safe for
// concurrent use; updates run one at a time. The function of an update may call
// any method of the store but Update itself, which fails.
type Store struct {
	opts Options
	view *View
	fsys disk.FS
	base context.Context // carries fsys to package wal, and is never cancelled
	dir  string          // the state directory

	lockPaths []string
	recovered *Recovery

	turn turn // held for the whole of an update

	mu        sync.Mutex // held to change the disk, never while a caller's function runs
	locks     []disk.Lock
	cantWrite error    // why no update can commit
	madeDirs  []string // made to hold the locks, and not yet synced
	unsettled bool     // a transaction of ours may be pending

	historyErr error        // what a commit found wrong with the history
	historyMu  sync.RWMutex // held, after mu, to move or drop history
}

// Open locks the tree at root, then finishes or undoes an interrupted
// transaction. On a read-only checkout it succeeds without the lock, and only
// an update that changes something fails.
func Open(ctx context.Context, root string, opts Options) (*Store, error) {
	fsys := disk.From(ctx, fsops.System())
	s := &Store{
		opts: opts,
		fsys: fsys,
		view: &View{fsys: fsys, maxFileSize: disk.NoLimit},
		base: disk.With(context.Background(), fsys),
		turn: turn{taken: make(chan struct{}, 1)},
	}
	if opts.MaxFileSize > 0 {
		s.view.maxFileSize = opts.MaxFileSize
	}
	if err := s.locate(root); err != nil {
		return nil, err
	}
	s.view.inRoot = disk.StaysIn(ctx, s.view.root)
	var err error
	if opts.ReadOnly {
		s.cantWrite = errReadOnly
		s.recovered, err = s.preview()
	} else if err = s.lock(ctx); err == nil {
		s.recovered, err = s.recoverAlone(opts.Recovery)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// locate finds the real paths of the root, the state directory and the locks.
func (s *Store) locate(root string) error {
	path, err := filepath.Abs(root)
	k := absent
	if err == nil {
		path, k, err = s.view.resolve(s.view.look, path, true)
	}
	if err == nil && k != directory {
		err = fmt.Errorf("no such directory: %w", fs.ErrNotExist)
	}
	if err != nil {
		return pathError("open", root, err)
	}
	s.view.root = path

	dir := cmp.Or(s.opts.Dir, ".txn")
	if !validName(dir) || filepath.IsAbs(dir) || dir == "." {
		return fmt.Errorf("state directory %q is not a name under the root: %w", dir, fs.ErrInvalid)
	}
	locks := s.opts.Locks
	if len(locks) == 0 {
		locks = []string{dir + "/lock"}
	}
	if s.dir, err = s.locateOwn(dir); err != nil {
		return err
	}
	for _, name := range locks {
		path, err := s.locateOwn(filepath.ToSlash(filepath.Clean(name)))
		if err != nil {
			return err
		}
		s.lockPaths = append(s.lockPaths, path)
	}
	// In one order, so that two processes cannot each hold half.
	slices.Sort(s.lockPaths)
	s.lockPaths = slices.Compact(s.lockPaths)
	s.view.ownPaths = new(append([]string{s.dir}, s.lockPaths...))
	return nil
}

// locateOwn resolves the name of one of the store's own files. A repository
// can ship links, so one that leads astray makes the store unwritable.
func (s *Store) locateOwn(name string) (string, error) {
	given := s.view.path(name)
	path, k, err := s.view.resolve(s.view.look, given, false)
	if err != nil {
		return "", pathError("open", name, err)
	}
	if root := s.view.root; k == symlink || within(root, given) && (!within(root, path) || inGit(s.view.name(path))) {
		s.cantWrite = fmt.Errorf("%w: %s is reached through a link; replace the link with a copy", ErrUntrusted, name)
	}
	return path, nil
}

// checkTarget refuses the names that no transaction may write.
func (s *Store) checkTarget(name string) error {
	if !validName(name) || name == "." || len(name) > maxName {
		return fs.ErrInvalid
	}
	if inGit(name) {
		return fmt.Errorf("%s is git's own: %w", name, fs.ErrPermission)
	}
	path := s.view.path(name)
	if s.view.isOwn(path) || s.view.name(path) != name {
		return fmt.Errorf("%s is the journal's own: %w", name, fs.ErrPermission)
	}
	return nil
}

// Close releases the locks. It waits for a commit that is under way; an update
// whose function is still running will fail with [fs.ErrClosed].
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cantWrite = fs.ErrClosed
	return s.unlock()
}

// Recovered returns what Open finished or undid, or nil if nothing was pending.
// For a read-only store it returns what recovery would do, which is nothing if
// the writer is still at work.
func (s *Store) Recovered() *Recovery { return s.recovered }

// Disk returns the tree as it is, without the edits of any transaction.
func (s *Store) Disk() *View { return s.view }

// Plan runs fn and discards its edits. It fails with [ErrChanged] if two of fn's
// reads contradicted each other.
func (s *Store) Plan(fn func(*Tx) error) error {
	tx := s.begin()
	defer tx.end()
	return tx.run(fn)
}

// Update runs fn and, if it returns nil, commits its edits under a label for
// the history. Without a net change it writes and syncs nothing. It fails with
// [ErrChanged] unless all that fn learned from tx still holds.
//
// A nil error means that the tree is new and durable. Any other but
// [ErrPending] means that it is as it was. Cancelling ctx ends the wait for
// another update, aborts this one until the commit record is written, and is
// ignored from then on.
func (s *Store) Update(ctx context.Context, label string, fn func(*Tx) error) error {
	if s.opts.ReadOnly {
		return errReadOnly
	}
	if err := s.turn.take(ctx); err != nil {
		return err
	}
	defer s.turn.release()
	s.mu.Lock()
	err := s.settle()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	logged, err := s.update(ctx, label, fn)
	// By now the transaction's memory is free for the checkpoint.
	if logged.due() {
		s.checkpointAfterCommit(logged)
	}
	return err
}

func (s *Store) update(ctx context.Context, label string, fn func(*Tx) error) (backlog, error) {
	tx := s.begin()
	defer tx.end()
	if err := tx.run(fn); err != nil {
		return backlog{}, err
	}
	if err := cmp.Or(context.Cause(ctx), tx.writersErr()); err != nil {
		return backlog{}, err
	}
	if len(tx.edits) == 0 {
		return backlog{}, tx.check("")
	}
	tx.children = nil // only reads needed it, and a huge commit needs the memory
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.readyToWrite(ctx); err != nil {
		return backlog{}, err
	}
	return s.commit(ctx, label, tx)
}

// readyToWrite makes sure that the locks are ours and that nothing is pending.
func (s *Store) readyToWrite(ctx context.Context) error {
	if s.cantWrite == nil && !s.stillLocked() {
		// Someone deleted a lock file, as git clean does, so another writer may
		// have come and even died since.
		s.unsettled = true
		if err := cmp.Or(s.unlock(), s.lock(ctx)); err != nil {
			return err
		}
	}
	if s.cantWrite != nil {
		return s.cantWrite
	}
	return s.settle()
}

// settle recovers from an earlier update on this store that did not end well.
func (s *Store) settle() error {
	if !s.unsettled || !s.stillLocked() {
		return nil
	}
	_, err := s.recoverAlone(Finish)
	s.unsettled = err != nil
	return err
}
