package fsops

import (
	"errors"
	"os"

	"github.com/gofrs/flock"

	"github.com/socketpatch/socket-patch/internal/disk"
)

type lock struct{ *flock.Flock }

// TryLock takes an exclusive lock on a file, which it makes if need be. It
// returns nil if another holds a lock.
func (d system) TryLock(name string) (disk.Lock, error) {
	l := lock{flock.New(name, flock.SetFlag(os.O_CREATE|os.O_RDONLY|noFollow|noWait), flock.SetPermissions(0o666))}
	if ok, err := l.TryLock(); !ok {
		return nil, err
	}
	if err := d.Adopt(name); err != nil && !disk.Gone(err) {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// TryShare is TryLock for a shared lock, and makes nothing.
func (system) TryShare(name string) (disk.Lock, error) {
	l := lock{flock.New(name, flock.SetFlag(os.O_RDONLY|noFollow|noWait))}
	if ok, err := l.TryRLock(); !ok {
		return nil, err
	}
	return l, nil
}

// InPlace reports whether the locked file is still the one at its path.
func (l lock) InPlace() bool {
	locked, err := l.Stat()
	if err != nil {
		return false
	}
	named, err := os.Lstat(l.Path())
	return err == nil && os.SameFile(locked, named)
}
