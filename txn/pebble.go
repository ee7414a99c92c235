package txn

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// readArchive calls fn on the archive, if there is one.
func (s *Store) readArchive(fn func(archive) error) error {
	if _, err := s.fsys.Lstat(s.own(historyDir)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.withPebble(s.own(historyDir), &pebble.Options{ReadOnly: true}, fn)
}

// writeArchive calls fn on the archive, which must exist.
func (s *Store) writeArchive(fn func(archive) error) error {
	return s.withPebble(s.own(historyDir), &pebble.Options{ErrorIfNotExists: true}, func(a archive) error {
		if err := fn(a); err != nil {
			return err
		}
		// Pebble reports damage to a table, but takes damage to its log for the end.
		return a.db.Flush()
	})
}

// makeArchive makes an empty archive unless there is one. It does so under
// another name, since Pebble cannot open a store that it was killed making.
func (s *Store) makeArchive() error {
	if _, err := s.fsys.Lstat(s.own(historyDir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.removeDraft(); err != nil {
		return err
	}
	if err := s.mkPrivate(draftDir); err != nil {
		return err
	}
	if err := s.withPebble(s.own(draftDir), &pebble.Options{}, func(archive) error { return nil }); err != nil {
		return err
	}
	return s.fsys.Rename(s.own(draftDir), s.own(historyDir))
}

func (s *Store) removeDraft() error {
	if err := s.removeTree(s.own(draftDir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// checkArchiveFiles refuses what would send Pebble's writes elsewhere, and what
// it would read into memory whatever the size.
func checkArchiveFiles(entries []fs.DirEntry) error {
	const maxOptions = 1 << 20
	for _, entry := range entries {
		if k := kindOf(entry.Type()); k != regular && k != directory {
			return errors.New("it holds a link or special file")
		}
		if !strings.HasPrefix(entry.Name(), "OPTIONS-") && entry.Name() != "CURRENT" {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Size() > maxOptions {
			return disk.TooLarge(entry.Name(), maxOptions)
		}
	}
	return nil
}

// withPebble opens a store for the length of fn.
func (s *Store) withPebble(dir string, opts *pebble.Options, fn func(archive) error) error {
	entries, err := s.fsys.ReadDir(dir)
	if err != nil {
		return err
	}
	if err := checkArchiveFiles(entries); err != nil {
		return err
	}
	files := pebbleFS{vfs.Default, s.fsys}
	if host, ok := s.fsys.(interface{ PebbleFS() vfs.FS }); ok {
		files.FS = host.PebbleFS()
	}
	// Pebble meets a failed write by ending the process or by retrying for
	// ever, so it runs in a goroutine that can be left behind.
	result := make(alarm, 1)
	opts.FS, opts.Logger = files, result
	opts.EventListener = &pebble.EventListener{BackgroundError: result.halt}
	opts.FormatMajorVersion = pebble.FormatVirtualSSTables
	opts.MaxOpenFiles = 100
	opts.MemTableSize = 1 << 20
	go func() {
		defer func() {
			if r := recover(); r != nil {
				result.raise(complaint("%v", r))
			}
		}()
		result.raise(runPebble(dir, opts, fn))
	}()
	return <-result
}

func runPebble(dir string, opts *pebble.Options, fn func(archive) error) error {
	db, err := pebble.Open(dir, opts)
	if err != nil {
		return err
	}
	a := archive{db}
	version, err := a.get([]byte("v"))
	if len(version) > 0 && version[0] > archiveVersion {
		err = fmt.Errorf("%w (format %d); upgrade to use it", ErrNewerFormat, version[0])
	}
	if err == nil {
		err = fn(a)
	}
	return errors.Join(err, db.Close())
}

// An alarm carries the first result of a use of Pebble.
type alarm chan error

func (a alarm) raise(err error) {
	select {
	case a <- err:
	default:
	}
}

func (a alarm) halt(err error) {
	a.raise(err)
	select {}
}

func (a alarm) Infof(string, ...any)              {}
func (a alarm) Fatalf(format string, args ...any) { a.halt(complaint(format, args...)) }

// complaint makes an error of what Pebble would print, and keeps its cause, so
// that callers can tell a full disk.
func complaint(format string, args ...any) error {
	text := fmt.Sprintf(format, args...)
	for _, arg := range args {
		if cause, ok := arg.(error); ok {
			return fmt.Errorf("%s%w", strings.TrimSuffix(text, cause.Error()), cause)
		}
	}
	return errors.New(text)
}

type pebbleFS struct {
	vfs.FS
	disk disk.FS
}

// Lock does without Pebble's lock file: writers hold the store's lock, and
// readers may create nothing.
func (pebbleFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

// Create makes the new name durable at once. Pebble makes a manifest, makes a
// marker for it and removes the old marker under one sync, and so relies on
// the filesystem to keep them in order.
func (p pebbleFS) Create(name string) (vfs.File, error) {
	f, err := p.FS.Create(name)
	if err != nil {
		return nil, err
	}
	err = p.disk.Adopt(name)
	if err == nil {
		err = p.disk.SyncDir(filepath.Dir(name))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
