package txn

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/socketpatch/socket-patch/internal/disk"
)

const (
	memoryBudget = 8 << 20  // of content that one transaction holds in memory
	spoolChunk   = 64 << 10 // gathered before a write to the spool
)

// A spool holds the new contents of one transaction, first in memory and then
// in a single temporary file.
type spool struct {
	inMemory atomic.Int64 // bytes

	mu     sync.Mutex
	file   disk.Scratch
	size   int64
	closed bool
}

// reserve reports whether size more bytes may be held in memory.
func (s *spool) reserve(size int) bool {
	if s.inMemory.Add(int64(size)) > memoryBudget {
		s.inMemory.Add(-int64(size))
		return false
	}
	return true
}

// append returns the file and the offset at which it stored data.
func (s *spool) append(fsys disk.FS, data []byte) (file io.ReaderAt, offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, 0, errFinished
	}
	if s.file == nil {
		s.file, err = fsys.Scratch()
		if err != nil {
			return nil, 0, err
		}
	}
	offset = s.size
	n, err := s.file.Write(data)
	s.size += int64(n)
	return s.file, offset, err
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.file != nil {
		_ = s.file.Close() // its contents are of no further use
	}
}

// A spooler takes in one content. Several may be at work at once, so it can
// come to lie in pieces.
type spooler struct {
	tx      *Tx
	hash    hash.Hash
	waiting []byte
	stored  pieces
}

func newSpooler(tx *Tx) *spooler { return &spooler{tx: tx, hash: sha256.New()} }

func (s *spooler) Write(data []byte) (int, error) {
	s.hash.Write(data)
	if len(s.waiting)+len(data) < spoolChunk {
		s.waiting = append(s.waiting, data...)
		return len(data), nil
	}
	err := errors.Join(s.store(s.waiting), s.store(data))
	s.waiting = s.waiting[:0]
	return len(data), err
}

func (s *spooler) store(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	file, offset, err := s.tx.spool.append(s.tx.view.fsys, data)
	if err == nil {
		s.stored.add(file, offset, int64(len(data)))
	}
	return err
}

// content ends the writing.
func (s *spooler) content() (content, error) {
	if s.stored.size == 0 && s.tx.spool.reserve(cap(s.waiting)) {
		return contentOf(s.waiting), nil
	}
	err := s.store(s.waiting)
	c := content{size: s.stored.size, source: s.stored}
	if len(s.stored.list) == 1 {
		c.source = s.stored.file
		c.offset = s.stored.list[0].offset
	}
	s.hash.Sum(c.hash[:0])
	return c, err
}

// pieces reads parts of a file as one.
type pieces struct {
	file io.ReaderAt
	list []piece
	size int64
}

// A piece is the bytes from start to end of a content, at an offset in the file.
type piece struct{ start, end, offset int64 }

func (p *pieces) add(file io.ReaderAt, offset, size int64) {
	start := p.size
	p.file = file
	p.size += size
	if n := len(p.list); n > 0 && p.list[n-1].offset+start-p.list[n-1].start == offset {
		p.list[n-1].end = p.size
		return
	}
	p.list = append(p.list, piece{start: start, end: p.size, offset: offset})
}

func (p pieces) ReadAt(buf []byte, at int64) (done int, err error) {
	first := sort.Search(len(p.list), func(i int) bool { return p.list[i].end > at })
	for _, part := range p.list[first:] {
		want := int(min(int64(len(buf)-done), part.end-at))
		n, err := p.file.ReadAt(buf[done:done+want], part.offset+at-part.start)
		done += n
		at += int64(n)
		if n < want {
			return done, err
		}
		if done == len(buf) {
			return done, nil
		}
	}
	return done, io.EOF
}

// keep stores what r yields until the transaction is over.
func (tx *Tx) keep(r io.Reader) (content, error) {
	if sealed, ok := r.(disk.Sealed); ok {
		return content{size: sealed.Size(), hash: sealed.Sum, source: sealed.Reader}, nil
	}
	if known, ok := r.(*bytes.Reader); ok && tx.spool.reserve(known.Len()) {
		data := make([]byte, known.Len())
		_, err := io.ReadFull(known, data)
		return contentOf(data), err
	}
	s := newSpooler(tx)
	if _, err := copyThrough(s, r); err != nil {
		return content{}, err
	}
	return s.content()
}

// keepCopy is keep for a content that lies elsewhere, and checks its hash.
func (tx *Tx) keepCopy(c content) (content, error) {
	kept, err := tx.keep(c.reader())
	if err == nil && kept.hash != c.hash {
		err = errMismatch
	}
	return kept, err
}
