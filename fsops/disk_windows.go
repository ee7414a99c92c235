package fsops

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sys/windows"

	"github.com/socketpatch/socket-patch/internal/base/disk"
)

const noFollow, noWait = 0, 0

// ReadFile is [os.ReadFile].
func (system) ReadFile(name string) ([]byte, error) { return os.ReadFile(name) }

// ReadChunks reads a file in one chunk.
func (d system) ReadChunks(name string, fn func(chunk []byte) bool) error {
	data, err := d.ReadFile(name)
	if err == nil {
		fn(data)
	}
	return err
}

// Owner is unknown: a file inherits its access from its directory.
func (system) Owner(fs.FileInfo) disk.Owner { return disk.Owner{} }

// Stamp is empty, since an archive can set every time that Stat reports.
func (system) Stamp(fs.FileInfo) string { return "" }

// ExpectOpen has nothing to prepare.
func (system) ExpectOpen(int) {}

// Domain differs for every directory, since each has its own inheritable ACL.
func (system) Domain(dir string) (string, error) { return dir, nil }

// SyncDir does nothing: Windows has no such call, so Rename writes through.
func (system) SyncDir(string) error { return nil }

// Stage makes a file that a later Rename puts in place.
func (d system) Stage(dir, prefix string, attrs disk.Attrs) (disk.Writer, error) {
	return d.Create(filepath.Join(dir, "."+prefix+rand.Text()), attrs.Mode)
}

// Rename replaces to, waiting briefly for a virus scanner to let go of it.
func (system) Rename(from, to string) error {
	source, err1 := windows.UTF16PtrFromString(from)
	target, err2 := windows.UTF16PtrFromString(to)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	_, err := backoff.Retry(context.Background(), func() (any, error) {
		err := windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
		if errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			return nil, err
		}
		return nil, backoff.Permanent(err)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxTries(40))
	if err != nil {
		return &fs.PathError{Op: "replace", Path: to, Err: err}
	}
	return nil
}

func replace(name string, r io.Reader, perm fs.FileMode) error {
	f, err := system{}.Stage(filepath.Dir(name), filepath.Base(name), disk.Attrs{Mode: perm})
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = system{}.Rename(f.Name(), name)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
