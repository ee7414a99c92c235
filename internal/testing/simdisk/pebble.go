package simdisk

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// PebbleFS lets the real Pebble keep the history on this disk.
func (d *Disk) PebbleFS() vfs.FS { return pebbleFS{vfs.NewMem(), d} }

// pebbleFS takes only the handling of paths from the FS that it embeds.
type pebbleFS struct {
	vfs.FS
	d *Disk
}

func (p pebbleFS) Remove(name string) error              { return p.d.Remove(name) }
func (p pebbleFS) Rename(from, to string) error          { return p.d.Rename(from, to) }
func (p pebbleFS) Stat(name string) (os.FileInfo, error) { return p.d.Stat(name) }

func (p pebbleFS) MkdirAll(name string, _ os.FileMode) error {
	_, err := p.d.Stat(name)
	return err
}

func (p pebbleFS) List(dir string) (names []string, err error) {
	entries, err := p.d.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (p pebbleFS) Create(name string) (vfs.File, error) {
	w, err := p.d.Create(name, 0o666)
	if errors.Is(err, fs.ErrExist) {
		if err = p.d.Remove(name); err == nil {
			w, err = p.d.Create(name, 0o666)
		}
	}
	if err != nil {
		return nil, err
	}
	return &pebbleFile{Writer: w, sync: w.Sync}, nil
}

func (p pebbleFS) ReuseForWrite(old, name string) (vfs.File, error) {
	if err := p.d.Remove(old); err != nil {
		return nil, err
	}
	return p.Create(name)
}

func (p pebbleFS) Open(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	r, err := p.d.Open(name)
	if err != nil {
		return nil, err
	}
	return &pebbleFile{Reader: r}, nil
}

func (p pebbleFS) OpenDir(name string) (vfs.File, error) {
	if _, err := p.d.Stat(name); err != nil {
		return nil, err
	}
	return &pebbleFile{sync: func() error { return p.d.SyncDir(name) }}, nil
}

type pebbleFile struct {
	disk.Reader
	io.Writer
	sync func() error
}

func (f pebbleFile) Close() error                       { return nil }
func (f pebbleFile) Sync() error                        { return f.sync() }
func (f pebbleFile) SyncData() error                    { return f.sync() }
func (f pebbleFile) SyncTo(int64) (bool, error)         { return false, nil }
func (f pebbleFile) Preallocate(_, _ int64) error       { return nil }
func (f pebbleFile) Prefetch(_, _ int64) error          { return nil }
func (f pebbleFile) Fd() uintptr                        { return vfs.InvalidFd }
func (f pebbleFile) WriteAt([]byte, int64) (int, error) { return 0, errors.ErrUnsupported }
