package simdisk

import (
	"bytes"
	"encoding/binary"
	"io/fs"

	"github.com/socketpatch/socket-patch/internal/disk"
)

type reader struct {
	bytes.Reader
	data []byte
	info info
}

func (r *reader) Stat() (fs.FileInfo, error) { return r.info, nil }
func (r *reader) Close() error               { return nil }

// A writer appends to a file.
type writer struct {
	d    *Disk
	n    *node
	name string
}

func (w *writer) Name() string { return w.name }
func (w *writer) Close() error { return nil }

func (w *writer) Write(data []byte) (int, error) {
	err := w.d.step("write", w.name)
	if err != nil {
		data = data[:len(data)/2]
	}
	w.d.mu.Lock()
	defer w.d.mu.Unlock()
	w.n.data = append(w.n.data, data...)
	return len(data), pathError("write", w.name, err)
}

func (w *writer) Sync() error {
	err := w.d.step("sync", w.name)
	w.d.mu.Lock()
	defer w.d.mu.Unlock()
	if n := w.n; err == nil {
		n.durable, n.clean = n.stored(), len(n.data)
	} else if n.lost[0] == n.lost[1] {
		n.lost = [2]int{n.clean, len(n.data)}
	} else {
		n.lost[1] = len(n.data)
	}
	return pathError("sync", w.name, err)
}

// OpenSegment implements disk.LogHost, making the calls that tidwall/wal makes.
func (d *Disk) OpenSegment(name string) (disk.Appender, error) {
	var n *node
	err := d.existing("read", name, true, func(found *node) error {
		n = found
		return nil
	})
	if disk.Gone(err) {
		n, err = d.create("create", name, 0o600, nil)
	}
	return segment{&writer{d, n, name}}, err
}

type segment struct{ *writer }

func (s segment) Close() error { return s.Sync() }

func (s segment) Append(_ uint64, entries [][]byte) error {
	var data []byte
	for _, entry := range entries {
		data = append(binary.AppendUvarint(data, uint64(len(entry))), entry...)
	}
	_, err := s.Write(data)
	return err
}

// Scratch implements disk.FS. No crash can leave one behind, so it takes no step.
func (d *Disk) Scratch() (disk.Scratch, error) { return new(scratch), nil }

type scratch struct{ bytes.Buffer }

func (s *scratch) Close() error { return nil }

func (s *scratch) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(s.Bytes()).ReadAt(p, offset)
}
