package txn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"slices"
	"time"

	"github.com/socketpatch/socket-patch/wal"
)

// The default bounds on the history.
const (
	DefaultMaxAge   = 90 * 24 * time.Hour
	DefaultMaxBytes = 256 << 20
)

// Retention bounds the history; the oldest transactions go first. A zero field
// takes its default. The bounds are enforced by [Store.Prune], and by the
// commit that takes the log past 1 MiB or its contents past 64 MiB, which
// always keeps its own transaction.
type Retention struct {
	MaxAge   time.Duration
	MaxBytes int64 // of records and stored contents
}

// split divides transactions, given newest first, into kept and expired.
func (r Retention) split(all []summary, atLeast int) (kept, expired []summary) {
	oldest := time.Now().Add(-cmp.Or(r.MaxAge, DefaultMaxAge)).UnixNano()
	room := cmp.Or(r.MaxBytes, DefaultMaxBytes)
	for i, s := range all {
		if room -= s.size; i >= atLeast && (room < 0 || s.time < oldest) {
			return all[:i], all[i:]
		}
	}
	return all, nil
}

// Pruned is what [Store.Prune] dropped.
type Pruned struct {
	Transactions int
	Bytes        int64
}

func total(expired []summary) Pruned {
	p := Pruned{Transactions: len(expired)}
	for _, s := range expired {
		p.Bytes += s.size
	}
	return p
}

// Prune drops the transactions that Options.Retention does not keep. On a
// read-only store it only reports them. What [Force] saved is never dropped.
//
// It first deletes their stored contents, which takes no free space and works
// with a damaged history. An error after that comes with what was freed.
func (s *Store) Prune() (Pruned, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opts.ReadOnly {
		found, err := s.takeStock(0)
		return total(found.expired), cmp.Or(err, found.damage)
	}
	if err := s.readyToTidy(); err != nil {
		return Pruned{}, err
	}
	if _, err := s.fsys.Lstat(s.own(imagesDir)); errors.Is(err, fs.ErrNotExist) {
		return Pruned{}, nil
	}
	return s.checkpoint(0)
}

// A stock is the whole history, as retention sees it.
type stock struct {
	runs          [][][]byte // those of the log
	kept, expired []summary
	damage        error
}

// takeStock reads all of the history, and writes nothing.
func (s *Store) takeStock(atLeast int) (found stock, err error) {
	var all []summary
	archiveErr := s.readArchive(func(a archive) (err error) {
		if err := a.verify(); err != nil {
			return err
		}
		all, err = a.summaries()
		return err
	})
	runs, logErr := s.loggedRuns()
	archived := idsOf(all)
	slices.Reverse(all)
	for _, run := range runs {
		if t, err := decode(run); err != nil {
			logErr = err
		} else if !archived[t.id] {
			all = append(all, summarize(t, run))
		}
	}
	slices.Reverse(all)
	for _, err := range []error{s.historyDamaged(logErr), s.historyDamaged(archiveErr)} {
		if errors.Is(err, ErrHistoryDamaged) {
			found.damage = err
		} else if err != nil {
			return stock{}, err
		}
	}
	if found.damage != nil {
		if all, err = s.withUnlisted(all); err != nil {
			return stock{}, s.explain(err)
		}
	}
	found.runs = runs
	found.kept, found.expired = s.opts.Retention.split(all, atLeast)
	return found, nil
}

// withUnlisted adds the transactions whose records are lost to damage. Their
// images tell their age and size well enough.
func (s *Store) withUnlisted(all []summary) ([]summary, error) {
	entries, err := s.fsys.ReadDir(s.own(imagesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listed := idsOf(all)
	for _, entry := range entries {
		if !validID(entry.Name()) || listed[entry.Name()] {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		// Even a transaction without contents had records, and so a size.
		all = append(all, summary{id: entry.Name(), time: info.ModTime().UnixNano(), size: info.Size() + 2})
	}
	slices.SortStableFunc(all, func(a, b summary) int { return cmp.Compare(b.time, a.time) })
	return all, nil
}

func idsOf(list []summary) map[string]bool {
	ids := map[string]bool{}
	for _, s := range list {
		ids[s.id] = true
	}
	return ids
}

// A backlog is what has been logged since the last checkpoint, in bytes.
type backlog struct{ records, images int64 }

func (b *backlog) add(records [][]byte) {
	for _, record := range records {
		b.records += int64(len(record))
		if len(record) > 1 && record[1] == recBegin {
			var t transaction
			t.fields(&codec{data: record[2:], reading: true}, recBegin, nil)
			b.images += t.size
		}
	}
}

func (b backlog) due() bool { return b.records > 1<<20 || b.images > 64<<20 }

// checkpointAfterCommit cannot fail: the commit stands whatever happens here.
func (s *Store) checkpointAfterCommit(b backlog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsettled || s.cantWrite != nil {
		return
	}
	// Pebble allocates outside Go's heap, which a huge commit has left large.
	if b.records > 8<<20 {
		debug.FreeOSMemory()
	}
	_, s.historyErr = s.checkpoint(1)
	if errors.Is(s.historyErr, ErrHistoryDamaged) && b.records > wal.MaxSize/8 {
		// With nowhere to go, the log would slow every commit and then stop them.
		_, err := s.setDamagedAside()
		s.historyErr = errors.Join(s.historyErr, err)
	}
}

// checkpoint enforces retention and moves the log into the archive. Nothing may
// be pending.
func (s *Store) checkpoint(atLeast int) (Pruned, error) {
	s.historyMu.Lock()
	defer s.historyMu.Unlock()
	found, err := s.takeStock(atLeast)
	if err != nil {
		return Pruned{}, err
	}
	// First, as this frees the space that the rest may need.
	if err := s.dropImages(idsOf(found.kept)); err != nil {
		return Pruned{}, s.explain(err)
	}
	switch {
	case len(found.kept) == 0:
		err = s.forgetAll()
	case found.damage != nil:
		return total(found.expired), found.damage
	default:
		err = s.archiveLog(found)
	}
	// All of it could be read a moment ago, so this is no damage.
	if err != nil {
		err = fmt.Errorf("tidy the history in %s: %w", s.view.name(s.dir), s.explain(err))
	}
	return total(found.expired), err
}

// forgetAll deletes the log and the archive, damaged or not, and writes nothing.
func (s *Store) forgetAll() error {
	if err := s.removeDraft(); err != nil {
		return err
	}
	// Half an archive would look damaged.
	if err := s.fsys.Rename(s.own(historyDir), s.own(draftDir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Also for the last pending directory, which must not outlast its log.
	if err := s.syncDirs([]string{s.dir}); err != nil {
		return err
	}
	if err := wal.Clear(s.base, s.own(logDir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.removeDraft()
}

func (s *Store) archiveLog(found stock) error {
	if err := s.makeArchive(); err != nil {
		return err
	}
	// Also for the last pending directory, which must not outlast its log.
	if err := s.fsys.SyncDir(s.dir); err != nil {
		return err
	}
	return s.writeArchive(func(a archive) error {
		if err := s.moveLog(a, found.runs); err != nil {
			return err
		}
		all, err := a.summaries()
		if err != nil {
			return err
		}
		kept := idsOf(found.kept)
		return a.drop(slices.DeleteFunc(all, func(s summary) bool { return kept[s.id] }))
	})
}

func (s *Store) moveLog(a archive, runs [][][]byte) error {
	if len(runs) == 0 {
		return nil
	}
	if err := a.add(runs); err != nil {
		return err
	}
	return wal.Clear(s.base, s.own(logDir))
}

// dropImages removes the images of all other transactions, and so also those
// that a crash left behind.
func (s *Store) dropImages(kept map[string]bool) error {
	entries, err := s.fsys.ReadDir(s.own(imagesDir))
	for _, entry := range entries {
		if err == nil && validID(entry.Name()) && !kept[entry.Name()] {
			err = s.fsys.Remove(s.own(imagesDir, entry.Name()))
		}
	}
	return err
}
