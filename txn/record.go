package txn

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
)

const (
	// A record has the lowest version that can express it, so that an earlier
	// release can still read the log of a project that needs nothing newer.
	firstVersion  = 1
	formatVersion = 2 // a Change may carry a file, or have extended attributes

	idLength = 12   // hexadecimal digits
	maxName  = 4096 // bytes in a name or a link's target
)

// Each record starts with the format version and one of these.
const (
	recBegin  = 'B'
	recChange = 'F'
	recCommit = 'C'
	recAbort  = 'A'
	recDone   = 'D'
)

// A transaction is what the log says about one.
type transaction struct {
	id, label string
	time      int64 // Unix nanoseconds
	size      int64 // of the images file
	notes     []note
	changes   []*change

	digest    [sha256.Size]byte // of the Begin and Change records
	stamp     string            // of the images file, as proof of authorship
	committed bool
	aborting  bool

	outcome Outcome // zero until Done
	dropped []string
}

// fields walks the fields of a record of the given type. For a Change, c is
// the change.
func (t *transaction) fields(k *codec, typ byte, c *change) {
	switch typ {
	case recBegin:
		k.text(&t.id)
		k.text(&t.label)
		number(k, &t.time)
		number(k, &t.size)
		list(k, &t.notes, func(n *note) { k.text(&n.key); k.text(&n.value) })
	case recChange:
		k.text(&c.name)
		number(k, &c.phase)
		k.text(&c.group)
		k.flag(&c.secret)
		c.old.fields(k)
		c.new.fields(k)
		list(k, &c.splices, func(s *splice) { number(k, &s.at); k.text(&s.old); k.text(&s.new) })
		if k.version > firstVersion {
			c.old.laterFields(k)
			c.new.laterFields(k)
		}
	case recCommit:
		k.fixed(t.digest[:])
		k.text(&t.stamp)
	case recDone:
		number(k, &t.outcome)
		list(k, &t.dropped, k.text)
	}
}

func (s *state) fields(k *codec) {
	if number(k, &s.kind); s.kind == absent {
		return
	}
	number(k, &s.Mode)
	k.flag(&s.Fresh)
	k.flag(&s.Owner.Known)
	number(k, &s.Owner.UID)
	number(k, &s.Owner.GID)
	if s.hasContent() {
		number(k, &s.size)
		k.fixed(s.hash[:])
	}
}

// laterFields walks what version 2 added to a state.
func (s *state) laterFields(k *codec) {
	var twin string
	if s.carry != nil {
		twin = s.carry.twin
	}
	k.text(&twin)
	k.text((*string)(&s.Xattrs))
	if k.reading && twin != "" {
		s.carry = &carry{twin: twin}
	}
}

func (s state) fitsFirstVersion() bool { return s.carry == nil && s.Xattrs == "" }

func (t *transaction) record(typ byte, c *change) []byte {
	k := codec{version: firstVersion}
	if c != nil && (!c.old.fitsFirstVersion() || !c.new.fitsFirstVersion()) {
		k.version = formatVersion
	}
	k.data = append(make([]byte, 0, 160), k.version, typ)
	t.fields(&k, typ, c)
	return k.data
}

// plan yields the Begin and Change records.
func (t *transaction) plan(yield func([]byte) bool) {
	more := yield(t.record(recBegin, nil))
	for i := 0; more && i < len(t.changes); i++ {
		more = yield(t.record(recChange, t.changes[i]))
	}
}

// digest returns the hash and the total size of records.
func digest(records iter.Seq[[]byte]) (sum [sha256.Size]byte, size int64) {
	h := sha256.New()
	for record := range records {
		h.Write(record)
		size += int64(len(record))
	}
	h.Sum(sum[:0])
	return sum, size
}

var errMalformed = errors.New("malformed record")

// splitLog divides records into transactions without decoding them.
func splitLog(records [][]byte) ([][][]byte, error) {
	var runs [][][]byte
	start := 0
	for i, record := range records {
		if len(record) > 0 && record[0] > formatVersion {
			return nil, fmt.Errorf("%w (format %d); upgrade to use it", ErrNewerFormat, record[0])
		}
		if len(record) < 2 || i == 0 && record[1] != recBegin {
			return nil, errMalformed
		}
		if record[1] == recBegin {
			start, runs = i, append(runs, nil)
		}
		runs[len(runs)-1] = records[start : i+1]
	}
	return runs, nil
}

// decode reads one run of splitLog.
func decode(run [][]byte) (*transaction, error) {
	t := new(transaction)
	for i, record := range run {
		typ, c := record[1], (*change)(nil)
		if typ == recChange {
			c = new(change)
			t.changes = append(t.changes, c)
		}
		expected := t.outcome == 0 && t.expects(typ)
		k := codec{data: record[2:], version: record[0], reading: true}
		t.fields(&k, typ, c)
		if !expected || k.failed || len(k.data) > 0 {
			return nil, errMalformed
		}
		if typ == recCommit && !t.covers(run[:i]) {
			return nil, fmt.Errorf("%w: the commit does not match the changes", errMalformed)
		}
		if typ == recDone && (t.outcome < Committed || t.outcome > Aborted) {
			return nil, errMalformed
		}
		t.committed = t.committed || typ == recCommit
		t.aborting = t.aborting || typ == recAbort
	}
	if !t.wellFormed() {
		return nil, errMalformed
	}
	return t, nil
}

func (t *transaction) covers(records [][]byte) bool {
	sum, _ := digest(slices.Values(records))
	return sum == t.digest
}

func (t *transaction) expects(typ byte) bool {
	switch typ {
	case recBegin, recChange, recCommit:
		return !t.committed
	case recAbort:
		return t.committed
	}
	return typ == recDone
}

func validID(id string) bool {
	_, err := hex.DecodeString(id)
	return err == nil && len(id) == idLength
}

func (t *transaction) wellFormed() bool {
	for i, c := range t.changes {
		if !c.old.wellFormed() || !c.new.wellFormed() || i > 0 && t.changes[i-1].name >= c.name {
			return false
		}
	}
	// Without a Commit, a crash may have cut off the other end of a carry.
	return validID(t.id) && (!t.committed || t.carriesPair())
}

func (s state) wellFormed() bool {
	const maxFile = 1 << 42 // keeps the sum of all sizes from overflowing
	return s.kind < special && s.Mode&^modeBits == 0 && s.size >= 0 && s.size <= maxFile &&
		(s.kind != symlink || s.size <= maxName)
}
