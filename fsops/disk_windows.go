package fsops

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sys/windows"

	"github.com/socketpatch/socket-patch/internal/disk"
)

const (
	noFollow, noWait = 0, 0
	writable         = 0o200 // the one bit of a mode that Windows stores
)

// Owner is unknown: a file inherits its access from its directory.
func (system) Owner(fs.FileInfo) disk.Owner { return disk.Owner{} }

// Adopt has nothing to do, for the same reason.
func (system) Adopt(string) error { return nil }

// Xattrs finds none.
func (system) Xattrs(string) (disk.Xattrs, error) { return "", nil }

// Stamp is empty, since an archive can set every time that Stat reports.
func (system) Stamp(fs.FileInfo) string { return "" }

func spareDescriptors() int { return 1 << 20 }

// ExpectOpen has nothing to prepare.
func (system) ExpectOpen(n int) int { return max(1, n) }

// Storable keeps only whether mode is read-only.
func (system) Storable(mode fs.FileMode) fs.FileMode {
	stored := mode.Type() | 0o444
	if mode&writable != 0 {
		stored |= 0o222
	}
	if mode.IsDir() {
		stored |= 0o111
	}
	return stored
}

func describe(name string) (info windows.ByHandleFileInformation, err error) {
	f, err := os.Open(name)
	if err != nil {
		return info, err
	}
	defer f.Close()
	if err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info); err != nil {
		return info, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return info, nil
}

// Private reports whether a file has no other name.
func (system) Private(name string) (bool, error) {
	info, err := describe(name)
	return info.NumberOfLinks == 1, err
}

// Domain describes a directory's volume and its access list. A directory whose
// list cannot be read is like no other.
func (system) Domain(dir string) (disk.Domain, error) {
	info, err := describe(dir)
	if err != nil {
		return disk.Domain{}, err
	}
	// No rename leads from a drive to a share, even of the same volume.
	mount := fmt.Sprint(strings.ToLower(filepath.VolumeName(dir)), info.VolumeSerialNumber)
	domain := disk.Domain{Mount: mount, HandsDown: dir}
	access, err := windows.GetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err == nil && access != nil {
		domain.HandsDown = access.String()
	}
	return domain, nil
}

// SyncDir does nothing: Windows has no such call, so Rename writes through.
func (system) SyncDir(string) error { return nil }

// SyncFile makes durable what any program has written to a file.
func (system) SyncFile(name string) error {
	return patiently(func() error {
		f, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	})
}

// Stage makes a file that a later Rename puts in place.
func (d system) Stage(dir, prefix string, attrs disk.Attrs) (disk.Writer, error) {
	return d.Create(filepath.Join(dir, "."+prefix+rand.Text()), attrs.Mode)
}

// SetAttrs marks a directory as read-only or not.
func (system) SetAttrs(dir string, attrs disk.Attrs) error { return os.Chmod(dir, attrs.Mode) }

// Chmod marks a file as read-only or not, which cannot be synced.
func (system) Chmod(name string, mode fs.FileMode) error { return os.Chmod(name, mode) }

// Link refuses a read-only file: removing one of its names would make it
// writable under the others.
func (system) Link(from, to string) error {
	if info, err := os.Lstat(from); err == nil && info.Mode()&writable == 0 {
		return &fs.PathError{Op: "link", Path: from, Err: errors.ErrUnsupported}
	}
	return os.Link(from, to)
}

// Scratch makes a file that goes with its handle, even after a kill.
func (system) Scratch() (disk.Scratch, error) {
	name := filepath.Join(os.TempDir(), "txn-"+rand.Text())
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// patiently repeats call for two seconds while a reader or a virus scanner may
// be holding the file open.
func patiently(call func() error) error {
	_, err := backoff.Retry(context.Background(), func() (any, error) {
		err := call()
		if errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			return nil, err
		}
		return nil, backoff.Permanent(err)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(10*time.Millisecond)), backoff.WithMaxTries(200))
	return err
}

// Remove removes a file, a link or an empty directory.
func (system) Remove(name string) error { return patiently(func() error { return os.Remove(name) }) }

// Rename replaces to, even where MoveFileEx alone refuses.
func (d system) Rename(from, to string) error {
	target, err := d.Lstat(to)
	switch {
	case err != nil || target.IsDir():
		return moveFile(from, to)
	case isDirLink(to) || isDirLink(from):
		// This takes two steps, and recovery expects the gap.
		if err := d.Remove(to); err != nil {
			return err
		}
	case target.Mode()&writable == 0:
		if err := os.Chmod(to, target.Mode()|writable); err != nil {
			return err
		}
		if err := moveFile(from, to); err != nil {
			return errors.Join(err, os.Chmod(to, target.Mode()))
		}
		return nil
	}
	return moveFile(from, to)
}

func moveFile(from, to string) error {
	source, err1 := windows.UTF16PtrFromString(from)
	target, err2 := windows.UTF16PtrFromString(to)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	const flags = windows.MOVEFILE_REPLACE_EXISTING | windows.MOVEFILE_WRITE_THROUGH
	if err := patiently(func() error { return windows.MoveFileEx(source, target, flags) }); err != nil {
		return &fs.PathError{Op: "replace", Path: to, Err: err}
	}
	return nil
}

func replace(name string, r io.Reader, attrs disk.Attrs) error {
	f, err := system{}.Stage(filepath.Dir(name), filepath.Base(name), attrs)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	err = errors.Join(err, f.Sync(), f.Close())
	if err == nil {
		err = system{}.Rename(f.Name(), name)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
