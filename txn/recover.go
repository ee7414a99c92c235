package txn

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/wal"
)

// A Policy says what recovery does with a transaction that was committed but
// not finished. One that was not committed is always discarded, and one whose
// undoing has begun is always undone.
type Policy int

const (
	// Finish completes it, or fails with a [*ConflictError] and writes nothing
	// if someone else has changed one of its files. If no file shows a trace of
	// it, it is undone instead: someone may have thrown the work away. Files in
	// Reinstallable groups count as traces only if it has no others.
	Finish Policy = iota
	// Abort undoes it. Files that someone else has changed stay, and so does
	// what they may point at: whatever came before both their phase and Switch.
	Abort
	// Force saves files that someone else has changed, then completes it. A
	// directory in place of a file, or a link in place of a directory, is still
	// a conflict.
	Force
)

// An Outcome is how a transaction ended.
type Outcome int

// The outcomes.
const (
	Committed Outcome = iota + 1 // by the process that began it
	Replayed                     // by recovery
	Aborted
)

func (o Outcome) String() string {
	switch o {
	case Committed:
		return "committed"
	case Replayed:
		return "replayed"
	case Aborted:
		return "aborted"
	}
	return "unknown"
}

// A Recovery describes what became of an interrupted transaction. It is zero
// if a read-only store finds one that this user may not read.
type Recovery struct {
	ID, Label string
	Outcome   Outcome
	Files     int      // files and links in the transaction
	Dropped   []string // reinstallable groups that were left alone
	Conflicts []string // files that someone else had changed
	Saved     []string // where Force put their contents, and any moved file that had no place left
	Changed   []string // files and links that recovery wrote or removed
}

// isPending takes one system call, and needs no access to the journal.
func (s *Store) isPending() (bool, error) {
	_, err := s.fsys.Lstat(s.own(pendingDir))
	if disk.Gone(err) {
		return false, nil
	}
	return err == nil, err
}

// stillPending is false if a writer of an earlier release, which does not tell
// readers that it is alive, has finished meanwhile.
func (s *Store) stillPending() bool {
	pending, err := s.isPending()
	return pending || err != nil
}

// pending returns the last transaction in the log, if there is one.
func (s *Store) pending() (*transaction, error) {
	if err := s.checkLayout(); err != nil {
		return nil, err
	}
	// Listed first: a writer that is at work logs Commit before the witness.
	entries, err := s.fsys.ReadDir(s.own(pendingDir))
	if err != nil {
		return nil, err
	}
	records, err := wal.Read(s.base, s.own(logDir))
	if err != nil {
		return nil, err
	}
	runs, err := splitLog(records)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry.Name(), witnessPrefix); ok && validID(id) && !hasCommit(runs, id) {
			return nil, fmt.Errorf("%w: its commit record is missing", wal.ErrCorrupt)
		}
	}
	if len(runs) == 0 {
		return nil, nil
	}
	t, err := s.load(runs[len(runs)-1])
	if err == nil && t.committed && t.outcome == 0 {
		err = s.vet(t)
	}
	return t, err
}

func hasCommit(runs [][][]byte, id string) bool {
	for i := len(runs) - 1; i >= 0; i-- {
		if t, err := decode(runs[i]); err == nil && t.id == id {
			return t.committed
		}
	}
	return false
}

// preview returns what recover would do.
func (s *Store) preview() (*Recovery, error) {
	var found *Recovery
	_, err := s.ifInterrupted(func() error {
		t, err := s.pending()
		if errors.Is(err, fs.ErrPermission) {
			found = &Recovery{}
			return nil
		}
		if err != nil || t == nil || t.outcome != 0 {
			return s.explain(err)
		}
		r, err := s.inspect(t, s.opts.Recovery)
		if err == nil {
			found = &r.Recovery
		}
		return err
	})
	if found != nil && !s.stillPending() {
		return nil, nil
	}
	return found, err
}

// recoverAlone is recover outside a commit. Snapshots wait for it, too.
func (s *Store) recoverAlone(policy Policy) (*Recovery, error) {
	if pending, err := s.isPending(); !pending {
		return nil, s.explain(err)
	}
	if s.cantWrite == nil {
		defer s.lockIfAble(s.base, busyFile)()
	}
	return s.recover(policy)
}

// recover ends the pending transaction, if there is one.
func (s *Store) recover(policy Policy) (*Recovery, error) {
	if pending, err := s.isPending(); !pending {
		return nil, s.explain(err)
	}
	if s.cantWrite != nil {
		return nil, fmt.Errorf("an interrupted transaction needs recovery: %w", s.cantWrite)
	}
	t, err := s.pending()
	if err != nil {
		return nil, s.explain(err)
	}
	if t == nil {
		return nil, s.explain(s.clearPending())
	}
	if t.outcome != 0 {
		return nil, s.explain(s.retireAgain(t))
	}
	r, err := s.inspect(t, policy)
	if err != nil {
		return nil, err
	}
	if len(r.blocking) > 0 {
		return nil, &ConflictError{r.blocking}
	}
	if err := s.carryOut(t, r); err != nil {
		return nil, s.explain(err)
	}
	return &r.Recovery, nil
}

// retireAgain tidies up after a transaction whose Done may not be durable yet.
func (s *Store) retireAgain(t *transaction) error {
	log, _, err := wal.Open(s.base, s.own(logDir))
	if err != nil {
		return err
	}
	if err := log.Close(); err != nil {
		return err
	}
	return s.discard(t)
}

func (s *Store) carryOut(t *transaction, r *remedy) error {
	log, _, err := wal.Open(s.base, s.own(logDir))
	if err != nil {
		return err
	}
	if t.committed {
		err = s.replay(t, r, log)
	}
	if err == nil {
		err = s.sweep(t)
	}
	if err != nil {
		_ = log.Close() // the transaction stays pending whatever this says
		return err
	}
	t.outcome, t.dropped = r.Outcome, r.Dropped
	return s.finish(t, log)
}

// replay stages anew from the images, which checks them all before any file
// changes, and makes the moves.
func (s *Store) replay(t *transaction, r *remedy, log *wal.Log) error {
	// What was staged before is of no use, and may be what fills the disk.
	if err := s.unstage(t, s.own(pendingDir)); err != nil {
		return err
	}
	if err := s.saveForeign(t, r); err != nil {
		return err
	}
	if _, err := s.place(t, r.moves); err != nil {
		return err
	}
	if err := s.stage(s.base, t, r.moves); err != nil {
		return err
	}
	undo := r.Outcome == Aborted
	if undo && !t.aborting {
		if err := log.Append(t.record(recAbort, nil)); err != nil {
			return err
		}
	}
	// A killed process may have left its decision in the page cache only.
	if err := log.Sync(); err != nil {
		return err
	}
	return s.apply(r.moves, undo)
}

// saveForeign durably copies the files that would otherwise be lost, and makes
// the directories that someone removed.
func (s *Store) saveForeign(t *transaction, r *remedy) error {
	var dirs []string
	for _, m := range r.toSave {
		if err := s.mkPrivate(savedDir); err != nil {
			return err
		}
		// The hash in the name keeps a rerun from replacing an earlier copy.
		base := filepath.Base(m.name)
		path := s.own(savedDir, fmt.Sprintf("%s-%x-%s", t.id, m.hash[:6], base[max(0, len(base)-100):]))
		if err := s.saveCopy(t, m, path); err != nil {
			return err
		}
		r.Saved = append(r.Saved, s.view.name(path))
		dirs = append(dirs, s.dir, s.own(savedDir))
	}
	for _, dir := range r.missing {
		made, err := s.mkdirAll(dir)
		if err != nil {
			return err
		}
		for _, dir := range made {
			dirs = append(dirs, filepath.Dir(dir))
		}
	}
	return s.syncDirs(dirs)
}

// saveCopy saves a file's contents, or a link's target, at path.
func (s *Store) saveCopy(t *transaction, file endangered, path string) error {
	found, err := s.view.stateAt(file.path, sighting{})
	if err != nil {
		return err
	}
	if !found.hasContent() || found.hash != file.hash {
		return changed(file.name)
	}
	if found.source == nil {
		found.source = imageFile{fsys: s.fsys, path: file.path}
	}
	found.Attrs = disk.Attrs{Mode: 0o600}
	err = s.putCopy(t, path, found)
	if errors.Is(err, errMismatch) {
		return changed(file.name)
	}
	return err
}
