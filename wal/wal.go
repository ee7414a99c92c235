// Package wal is an append-only log of checksummed records.
//
// It adds to github.com/tidwall/wal what a crash calls for: checksums, repair
// of a torn tail, and directory syncs. A log is a directory with one segment
// file, a sequence of entries. Integers are little-endian.
//
//	length   uvarint  of the rest of the entry
//	magic    3 bytes  F7 57 4C
//	version  1 byte   1
//	index    8 bytes  counts from 1
//	synced   8 bytes  how many records were durable when this one was written
//	sum      4 bytes  CRC-32C of the record
//	check    4 bytes  CRC-32C of the 24 bytes from magic to sum
//	record
//
// Reading stops at the first broken entry. If a later header says that it had
// been synced, the log is corrupt. Otherwise the rest is an interrupted write.
//
// The caller keeps other writers away.
package wal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"strconv"

	tidwall "github.com/tidwall/wal"

	"github.com/socketpatch/socket-patch/fsops"
	"github.com/socketpatch/socket-patch/internal/disk"
)

// Limits, in bytes. A log is read into memory whole.
const (
	MaxRecord = 4 << 20
	MaxSize   = 256 << 20
)

// Errors, for [errors.Is].
var (
	ErrCorrupt     = errors.New("the log is damaged")
	ErrNewerFormat = errors.New("the log was written by a newer release")
	ErrTooLarge    = errors.New("too large for the log")
)

const segmentName = "00000000000000000001"

// A Log is open for appending. It is not safe for concurrent use.
//
// Once a call has failed, the log is cut back to its last synced record and
// every later call fails too: after a failed sync the kernel may have dropped
// the data and would report success for a second one.
type Log struct {
	fsys disk.FS
	dir  string
	out  disk.Appender
	err  error

	count, synced uint64 // records
	size, safe    int64  // bytes written, and bytes that a failure leaves alone
	dirSynced     bool
}

// Read returns the intact records of the log in dir, and changes nothing. A
// log that does not exist is empty.
func Read(ctx context.Context, dir string) ([][]byte, error) {
	c, _, err := load(disk.From(ctx, fsops.System()), dir)
	return c.records, err
}

// load also reports whether a torn tail follows the contents.
func load(fsys disk.FS, dir string) (c contents, torn bool, err error) {
	entries, err := fsys.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return c, false, nil
	} else if err != nil {
		return c, false, err
	}
	var data []byte
	for _, entry := range entries {
		if looksLikeSegment(entry) {
			if data, err = readSegment(fsys, dir, entry); err != nil {
				return c, false, err
			}
		}
	}
	c, err = parse(data)
	return c, c.size < int64(len(data)), err
}

// looksLikeSegment reports whether tidwall/wal would load or rename a file. Any
// other, such as what macOS or a backup leaves beside the segment, does no harm.
func looksLikeSegment(entry fs.DirEntry) bool {
	name := entry.Name()
	if name == segmentName {
		return true
	}
	if entry.IsDir() || len(name) < len(segmentName) {
		return false
	}
	index, err := strconv.ParseUint(name[:len(segmentName)], 10, 64)
	suffix := name[len(segmentName):]
	return err == nil && index > 0 && (suffix == "" || suffix == ".START" || suffix == ".END")
}

func readSegment(fsys disk.FS, dir string, entry fs.DirEntry) ([]byte, error) {
	info, err := entry.Info()
	if err != nil {
		return nil, err
	}
	if entry.Name() != segmentName || !info.Mode().IsRegular() || info.Size() > MaxSize {
		return nil, fmt.Errorf("%w: %q is not a segment", ErrCorrupt, entry.Name())
	}
	return fsys.ReadFile(filepath.Join(dir, segmentName), MaxSize)
}

// Open opens the log in dir, cuts off a torn tail and returns the records. It
// makes dir if need be, but not its parent.
func Open(ctx context.Context, dir string) (*Log, [][]byte, error) {
	fsys := disk.From(ctx, fsops.System())
	c, torn, err := load(fsys, dir)
	if err != nil {
		return nil, nil, err
	}
	l := &Log{fsys: fsys, dir: dir, count: uint64(len(c.records)), synced: c.synced, size: c.size, safe: c.size}
	// Sync syncs the directories first, so a synced record vouches for them.
	l.dirSynced = c.synced > 0
	if torn {
		err = fsys.Truncate(l.segment(), c.size)
	} else if c.size == 0 {
		if err = fsys.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	// If an earlier writer's sync failed, these bytes may be in the cache only
	// and marked clean, where no sync would look for them.
	if err == nil && c.size > 0 {
		err = fsys.Rewrite(l.segment(), c.doubted, c.size-int64(len(c.doubted)))
	}
	if err != nil {
		return nil, nil, err
	}
	if l.out, err = openSegment(fsys, l.segment()); err != nil {
		return nil, nil, err
	}
	// Were the cut lost, old records could line up behind new ones.
	if torn {
		if err := l.Sync(); err != nil {
			return nil, nil, errors.Join(err, l.out.Close())
		}
	}
	return l, c.records, nil
}

// Clear durably empties the log in dir, which must not be open.
func Clear(ctx context.Context, dir string) error {
	fsys := disk.From(ctx, fsops.System())
	if err := fsys.Remove(filepath.Join(dir, segmentName)); err != nil {
		return err
	}
	return fsys.SyncDir(dir)
}

func (l *Log) segment() string { return filepath.Join(l.dir, segmentName) }

// Append adds records in one write. They are durable after Sync or Close.
func (l *Log) Append(records ...[]byte) error {
	if l.err != nil {
		return l.err
	}
	entries, size := make([][]byte, len(records)), l.size
	for i, record := range records {
		entries[i] = seal(record, l.count+uint64(i)+1, l.synced)
		var prefix [binary.MaxVarintLen64]byte
		size += int64(binary.PutUvarint(prefix[:], uint64(len(entries[i]))) + len(entries[i]))
		if len(record) > MaxRecord || size > MaxSize {
			return fmt.Errorf("%w: the limits are %d MiB a record and %d MiB in all", ErrTooLarge, MaxRecord>>20, MaxSize>>20)
		}
	}
	if err := l.out.Append(l.count+1, entries); err != nil {
		return l.fail(err)
	}
	l.count, l.size = l.count+uint64(len(records)), size
	return nil
}

// Sync makes every record durable, those of earlier writers included.
func (l *Log) Sync() error { return l.flush(l.out.Sync) }

// Close syncs the log and closes it.
func (l *Log) Close() error {
	closed := false
	err := l.flush(func() error {
		closed = true
		return l.out.Close()
	})
	if !closed {
		_ = l.out.Close() // only to release the file; err says what went wrong
	}
	l.err = fs.ErrClosed
	return err
}

func (l *Log) flush(sync func() error) error {
	if l.err != nil {
		return l.err
	}
	if !l.dirSynced {
		for _, dir := range []string{l.dir, filepath.Dir(l.dir)} {
			if err := l.fsys.SyncDir(dir); err != nil {
				return l.fail(err)
			}
		}
		l.dirSynced = true
	}
	if err := sync(); err != nil {
		return l.fail(err)
	}
	l.synced, l.safe = l.count, l.size
	return nil
}

func (l *Log) fail(err error) error {
	l.err = err
	_ = l.fsys.Truncate(l.segment(), l.safe) // if this fails too, the next Open repairs the tail
	return err
}

func openSegment(fsys disk.FS, name string) (disk.Appender, error) {
	if host, ok := fsys.(disk.LogHost); ok {
		return host.OpenSegment(name)
	}
	log, err := tidwall.Open(filepath.Dir(name), &tidwall.Options{
		NoSync: true, AllowEmpty: true, SegmentSize: math.MaxInt32, DirPerms: 0o700, FilePerms: 0o600,
	})
	if err != nil {
		return nil, err
	}
	if err := fsys.Adopt(name); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return appender{log}, nil
}

type appender struct{ *tidwall.Log }

func (a appender) Append(first uint64, entries [][]byte) error {
	var batch tidwall.Batch
	for i, entry := range entries {
		batch.Write(first+uint64(i), entry)
	}
	return a.WriteBatch(&batch)
}
