package txn

import (
	"cmp"
	"errors"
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
func (s *Store) Prune() (Pruned, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opts.ReadOnly {
		return s.previewPrune()
	}
	if err := s.readyToTidy(); err != nil {
		return Pruned{}, err
	}
	if _, err := s.fsys.Lstat(s.own(imagesDir)); errors.Is(err, fs.ErrNotExist) {
		return Pruned{}, nil
	}
	return s.checkpoint(0)
}

func (s *Store) previewPrune() (Pruned, error) {
	var all []summary
	runs, err := s.loggedRuns()
	if err == nil {
		err = s.readArchive(func(a archive) (err error) {
			all, err = a.summaries()
			return err
		})
	}
	if err != nil {
		return Pruned{}, s.historyDamaged(err)
	}
	archived := idsOf(all)
	slices.Reverse(all)
	for _, run := range runs {
		t, err := decode(run)
		if err != nil {
			return Pruned{}, s.historyDamaged(err)
		} else if !archived[t.id] {
			all = append(all, summarize(t, run))
		}
	}
	slices.Reverse(all)
	_, expired := s.opts.Retention.split(all, 0)
	return total(expired), nil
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
	// Pebble allocates outside Go's heap, which a huge commit has left large.
	if b.records > 8<<20 {
		debug.FreeOSMemory()
	}
	if _, s.historyErr = s.checkpoint(1); s.historyErr != nil && b.records > wal.MaxSize/8 {
		// Left to grow, the log would slow every commit and then stop them.
		_, err := s.setAside(logDir)
		s.historyErr = errors.Join(s.historyErr, err)
	}
}

// checkpoint moves the log into the archive and enforces retention. Nothing may
// be pending.
func (s *Store) checkpoint(atLeast int) (Pruned, error) {
	s.historyMu.Lock()
	defer s.historyMu.Unlock()
	runs, err := s.loggedRuns()
	if err != nil {
		return Pruned{}, s.historyDamaged(err)
	}
	if err := s.makeArchive(); err != nil {
		return Pruned{}, s.explain(err)
	}
	// Also for the last pending directory, which must not outlast its log.
	if err := s.fsys.SyncDir(s.dir); err != nil {
		return Pruned{}, err
	}
	var kept, expired []summary
	err = s.writeArchive(func(a archive) error {
		if err := s.moveLog(a, runs); err != nil {
			return err
		}
		all, err := a.summaries()
		if err != nil {
			return err
		}
		kept, expired = s.opts.Retention.split(all, atLeast)
		return a.drop(expired)
	})
	if err != nil {
		return Pruned{}, s.historyDamaged(err)
	}
	return total(expired), s.dropImages(idsOf(kept))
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
