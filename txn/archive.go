package txn

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble"
)

// An archive is the Pebble store of finished transactions. Each has a number,
// in the order of the log. The keys are:
//
//	v                     the format version
//	t <number>            its records
//	s <number>            its id, time and size, for retention
//	i <id>                its number
//	p <path> NUL <number> nothing
type archive struct{ db *pebble.DB }

const archiveVersion = 1

func numbered(prefix string, n uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(prefix), n)
}

func numberOf(b []byte) uint64 { return binary.BigEndian.Uint64(b[len(b)-8:]) }

// get returns nil for a key that is not there.
func (a archive) get(key []byte) ([]byte, error) {
	value, closer, err := a.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return slices.Clone(value), closer.Close()
}

// scan calls fn for each key with a prefix, last first, until it returns false.
func (a archive) scan(prefix string, fn func(key, value []byte) bool) error {
	end := []byte(prefix)
	end[len(end)-1]++ // no prefix ends in 0xFF
	iter, err := a.db.NewIter(&pebble.IterOptions{LowerBound: []byte(prefix), UpperBound: end})
	if err != nil {
		return err
	}
	for ok := iter.Last(); ok && fn(iter.Key(), iter.Value()); {
		ok = iter.Prev()
	}
	return iter.Close()
}

// verify reads every block, so that Pebble checks every checksum.
func (a archive) verify() error {
	iter, err := a.db.NewIter(nil)
	if err != nil {
		return err
	}
	for ok := iter.First(); ok && err == nil; ok = iter.Next() {
		_, err = iter.ValueAndErr()
	}
	return errors.Join(err, iter.Close())
}

// run returns the records of transaction n.
func (a archive) run(n uint64) (run [][]byte, err error) {
	value, err := a.get(numbered("t", n))
	if err != nil {
		return nil, err
	}
	k := codec{data: value, reading: true}
	list(&k, &run, k.blob)
	if runs, err := splitLog(run); err != nil || k.failed || len(runs) != 1 {
		return nil, errors.Join(errMalformed, err)
	}
	return run, nil
}

// A summary is what retention needs to know of a transaction.
type summary struct {
	number     uint64
	id         string
	time, size int64
}

func (s *summary) fields(k *codec) {
	k.text(&s.id)
	number(k, &s.time)
	number(k, &s.size)
}

func summarize(t *transaction, run [][]byte) summary {
	s := summary{id: t.id, time: t.time}
	if t.ending() != Aborted {
		s.size = t.size
	}
	for _, record := range run {
		s.size += int64(len(record))
	}
	return s
}

// summaries lists the transactions, newest first.
func (a archive) summaries() (all []summary, err error) {
	k := codec{reading: true}
	err = a.scan("s", func(key, value []byte) bool {
		s := summary{number: numberOf(key)}
		k.data = value
		s.fields(&k)
		all = append(all, s)
		return true
	})
	if k.failed {
		return nil, errMalformed
	}
	return all, err
}

// keys calls fn with each key and value that stand for transaction n.
func keys(n uint64, run [][]byte, t *transaction, fn func(key, value []byte, _ *pebble.WriteOptions) error) error {
	records, brief := codec{data: make([]byte, 0, encodedSize(run))}, codec{}
	list(&records, &run, records.blob)
	s := summarize(t, run)
	s.fields(&brief)
	err := errors.Join(
		fn(numbered("t", n), records.data, nil),
		fn(numbered("s", n), brief.data, nil),
		fn([]byte("i"+t.id), numbered("", n), nil),
	)
	for _, c := range t.changes {
		if err == nil {
			err = fn(numbered("p"+c.name+"\x00", n), nil, nil)
		}
	}
	return err
}

// encodedSize is about what a list of records takes. Growing a buffer to the
// size of a large transaction would take several times as much.
func encodedSize(run [][]byte) (size int) {
	for _, record := range run {
		size += len(record) + 3
	}
	return size
}

// add stores runs in one synced batch. It skips those that are there already,
// as after a crash between the batch and the clearing of the log.
func (a archive) add(runs [][][]byte) error {
	last := uint64(0)
	if err := a.scan("s", func(key, _ []byte) bool { last = numberOf(key); return false }); err != nil {
		return err
	}
	size := 0
	for _, run := range runs {
		size += encodedSize(run)
	}
	batch := a.db.NewBatchWithSize(2 * size)
	for _, run := range runs {
		t, err := decode(run)
		if err != nil {
			return err
		}
		known, err := a.get([]byte("i" + t.id))
		if known == nil && err == nil {
			last++
			err = keys(last, run, t, batch.Set)
		}
		if err != nil {
			return err
		}
	}
	if err := batch.Set([]byte("v"), []byte{archiveVersion}, nil); err != nil {
		return err
	}
	return batch.Commit(pebble.Sync)
}

// drop removes transactions in one synced batch.
func (a archive) drop(expired []summary) error {
	batch := a.db.NewBatch()
	remove := func(key, _ []byte, _ *pebble.WriteOptions) error { return batch.Delete(key, nil) }
	for _, s := range expired {
		run, err := a.run(s.number)
		if err != nil {
			return err
		}
		t, err := decode(run)
		if err == nil {
			err = keys(s.number, run, t, remove)
		}
		if err != nil {
			return err
		}
	}
	return batch.Commit(pebble.Sync)
}

// find returns the numbers of the transactions that may match q, newest first.
func (a archive) find(q Query, limit int) (numbers []uint64, err error) {
	fromKey := func(key, _ []byte) bool {
		numbers = append(numbers, numberOf(key))
		return true
	}
	switch {
	case q.ID != "":
		err = a.scan("i"+q.ID, func(_, value []byte) bool { return fromKey(value, nil) })
	case q.Path != "":
		err = errors.Join(a.scan("p"+q.Path+"\x00", fromKey), a.scan("p"+q.Path+"/", fromKey))
	default:
		err = a.scan("s", func(key, _ []byte) bool { return fromKey(key, nil) && len(numbers) < limit })
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	return slices.Compact(numbers), err
}
