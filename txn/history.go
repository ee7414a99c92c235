package txn

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/wal"
)

// A Query selects finished transactions. The zero Query selects them all.
type Query struct {
	ID    string // the id, or its first digits
	Path  string // a name that was changed, or a directory above one
	Limit int    // at most this many, if positive
}

// An Entry is a finished transaction.
type Entry struct {
	ID, Label   string
	Time        time.Time
	Annotations map[string][]string
	Outcome     Outcome
	// Changes leaves out groups that recovery dropped. The bytes of a Secret
	// change are only those that were removed or added, a line for each place.
	// An aborted transaction has no bytes. Those of a file that was only renamed
	// or given another mode can be read for as long as it stays as it is.
	Changes []Change
}

// History returns the transactions that match q, newest first. It works on a
// read-only store. With [ErrHistoryDamaged] it returns what it could read.
func (s *Store) History(q Query) ([]Entry, error) {
	found, err := s.search(q)
	entries := make([]Entry, len(found))
	for i, t := range found {
		entries[i] = s.entry(t)
	}
	return entries, err
}

func (s *Store) entry(t *transaction) Entry {
	e := Entry{ID: t.id, Label: t.label, Time: time.Unix(0, t.time), Outcome: t.ending(), Annotations: map[string][]string{}}
	for _, n := range t.notes {
		e.Annotations[n.key] = append(e.Annotations[n.key], n.value)
	}
	for _, c := range t.kept() {
		e.Changes = append(e.Changes, c.describe(func(side *state) ([]byte, error) {
			if e.Outcome == Aborted {
				return nil, nil
			} else if c.secret {
				return c.excerpt(side == &c.new), nil
			}
			if side.carry != nil {
				return s.carriedBytes(c, side)
			}
			data, err := side.bytes()
			if err != nil {
				return nil, s.unreadable(t, err)
			}
			return data, nil
		}))
	}
	return e
}

// carriedBytes reads a file that was carried from where the transaction left it.
func (s *Store) carriedBytes(c *change, side *state) ([]byte, error) {
	name := c.name
	if side == &c.old {
		name = side.carry.twin
	}
	data, err := s.view.ReadFile(name)
	if disk.Gone(err) || err == nil && sha256.Sum256(data) != side.hash {
		return nil, fmt.Errorf("%s has changed since, and %w: %w", name, errOnlyMoved, fs.ErrNotExist)
	}
	return data, err
}

// unreadable classes an error from reading the images of t. Retention deletes
// them first, and may then be stopped before it drops the records.
func (s *Store) unreadable(t *transaction, err error) error {
	if errors.Is(err, errNoImage) {
		return fmt.Errorf("the contents of transaction %s are no longer stored: %w", t.id, fs.ErrNotExist)
	}
	return s.historyDamaged(err)
}

// ending returns the outcome of a transaction that is not pending. One without
// Done was abandoned, or lost that record to damage.
func (t *transaction) ending() Outcome {
	switch {
	case t.outcome != 0:
		return t.outcome
	case t.committed && !t.aborting:
		return Committed
	}
	return Aborted
}

// kept returns the changes that recovery did not drop.
func (t *transaction) kept() []*change {
	return slices.DeleteFunc(slices.Clone(t.changes), func(c *change) bool { return slices.Contains(t.dropped, c.group) })
}

func (q Query) matches(t *transaction) bool {
	touches := func(c *change) bool { return c.name == q.Path || strings.HasPrefix(c.name, q.Path+"/") }
	return strings.HasPrefix(t.id, q.ID) && (q.Path == "" || slices.ContainsFunc(t.kept(), touches))
}

// A searcher collects the matches of a query.
type searcher struct {
	*Store
	Query
	found []*transaction
	seen  map[string]bool
}

func (s *Store) search(q Query) ([]*transaction, error) {
	if q.Limit <= 0 {
		q.Limit = math.MaxInt32
	}
	if strings.Trim(q.ID, "0123456789abcdef") != "" {
		return nil, nil
	}
	s.historyMu.RLock()
	defer s.historyMu.RUnlock()
	if err := s.checkLayout(); err != nil {
		return nil, s.explain(err)
	}
	// The log comes first, as another process may be moving it to the archive.
	search := &searcher{Store: s, Query: q, seen: map[string]bool{}}
	logErr := search.inLog()
	recent := slices.Clip(search.found)
	if len(recent) == q.Limit || len(recent) > 0 && len(q.ID) == idLength {
		return recent, s.historyDamaged(logErr)
	}
	if err := s.readArchive(search.inArchive); err != nil {
		return recent, s.historyDamaged(err)
	}
	return search.found, s.historyDamaged(logErr)
}

// loggedRuns returns the finished transactions in the log, oldest first.
func (s *Store) loggedRuns() ([][][]byte, error) {
	records, err := wal.Read(s.base, s.own(logDir))
	if err != nil {
		return nil, err
	}
	runs, err := splitLog(records)
	if err != nil || len(runs) == 0 || records[len(records)-1][1] == recDone {
		return runs, err
	}
	pending, err := s.isPending()
	if pending {
		runs = runs[:len(runs)-1]
	}
	return runs, err
}

func (s *searcher) inLog() error {
	runs, err := s.loggedRuns()
	for i := len(runs) - 1; i >= 0 && err == nil && len(s.found) < s.Limit; i-- {
		err = s.consider(runs[i])
	}
	return err
}

func (s *searcher) inArchive(a archive) error {
	numbers, err := a.find(s.Query, s.Limit)
	for i := 0; i < len(numbers) && err == nil && len(s.found) < s.Limit; i++ {
		var run [][]byte
		if run, err = a.run(numbers[i]); err == nil {
			err = s.consider(run)
		}
	}
	return err
}

func (s *searcher) consider(run [][]byte) error {
	t, err := s.load(run)
	if err == nil && !s.seen[t.id] && s.matches(t) {
		s.seen[t.id], s.found = true, append(s.found, t)
	}
	return err
}

// isNoDamage reports whether err is about this machine, this user or this
// release rather than about what is stored.
func isNoDamage(err error) bool {
	return slices.ContainsFunc([]error{
		fs.ErrPermission, ErrNewerFormat, wal.ErrNewerFormat,
		syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM,
	}, func(cause error) bool { return errors.Is(err, cause) })
}

// historyDamaged classes an error from reading the history.
func (s *Store) historyDamaged(err error) error {
	if err == nil || isNoDamage(err) {
		return s.explain(err)
	}
	return fmt.Errorf("%w in %s: %v", ErrHistoryDamaged, s.view.name(s.dir), err) //nolint:errorlint // a missing file inside it is not ErrNotExist
}

// HistoryErr returns what an update on this store found wrong with the history,
// if anything. The update itself was not affected.
func (s *Store) HistoryErr() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.historyErr
}

// SetHistoryAside renames the parts of the history that cannot be read, so that
// new ones can start, and returns their new names.
func (s *Store) SetHistoryAside() (moved []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.readyToTidy(); err != nil {
		return nil, err
	}
	if moved, err = s.setDamagedAside(); err == nil {
		s.historyErr = nil
	}
	return moved, err
}

func (s *Store) setDamagedAside() (moved []string, err error) {
	s.historyMu.Lock()
	defer s.historyMu.Unlock()
	all := func() *searcher {
		return &searcher{Store: s, Query: Query{Limit: math.MaxInt32}, seen: map[string]bool{}}
	}
	for _, part := range []string{logDir, historyDir} {
		if part == logDir {
			err = all().inLog()
		} else {
			err = s.readArchive(func(a archive) error { return errors.Join(a.verify(), all().inArchive(a)) })
		}
		err = s.historyDamaged(err)
		if errors.Is(err, ErrHistoryDamaged) {
			var name string
			if name, err = s.setAside(part); err == nil {
				moved = append(moved, name)
			}
		}
		if err != nil {
			return moved, err
		}
	}
	return moved, nil
}

func (s *Store) readyToTidy() error {
	if err := s.readyToWrite(context.Background()); err != nil {
		return err
	}
	return s.explain(s.checkLayout())
}

func (s *Store) setAside(part string) (string, error) {
	aside := s.own(part + ".damaged-" + newID())
	if err := s.fsys.Rename(s.own(part), aside); err != nil {
		return "", err
	}
	return s.view.name(aside), s.fsys.SyncDir(s.dir)
}
