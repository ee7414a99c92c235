//go:build unix

package fsops

import (
	"cmp"
	"io/fs"
	"slices"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// Most commands read thousands of small files. These calls take three or four
// system calls for one, half of what package os makes.

// ReadFile reads a regular file.
func (system) ReadFile(name string, limit int64) ([]byte, error) {
	fd, err := open(name)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	size, err := regularSize(fd, name)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, disk.TooLarge(name, limit)
	}
	// The spare byte shows that the file has not grown, without a second read.
	for data := make([]byte, 0, size+1); ; data = slices.Grow(data, 1) {
		n, err := readAt(fd, name, data[len(data):cap(data)], int64(len(data)))
		if err != nil {
			return nil, err
		}
		data = data[:len(data)+n]
		if int64(len(data)) > limit {
			return nil, disk.TooLarge(name, limit)
		}
		if n == 0 || int64(len(data)) == size {
			return data, nil
		}
	}
}

// ReadChunks reads a regular file through a buffer that is used again.
func (system) ReadChunks(name string, fn func(chunk []byte) bool) error {
	fd, err := open(name)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	buf := chunks.Get().(*[64 << 10]byte)
	defer chunks.Put(buf)
	// A directory, pipe or terminal fails this read, so a caller that wants
	// only the start needs no other call. A short read need not be the end.
	n, readErr := readAt(fd, name, buf[:], 0)
	if n > 0 && !fn(buf[:n]) {
		return nil
	}
	size, err := regularSize(fd, name)
	for done := int64(n); err == nil && n > 0 && done != size; done += int64(n) {
		if n, readErr = readAt(fd, name, buf[:], done); n > 0 && !fn(buf[:n]) {
			break
		}
	}
	return cmp.Or(err, readErr)
}

func open(name string) (int, error) {
	fd, err := uninterrupted(func() (int, error) {
		return syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC|noWait, 0)
	})
	if err != nil {
		return 0, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return fd, nil
}

func regularSize(fd int, name string) (int64, error) {
	var st syscall.Stat_t
	if err := syscall.Fstat(fd, &st); err != nil {
		return 0, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	if kind := st.Mode & syscall.S_IFMT; kind != syscall.S_IFREG {
		return 0, notRegular(name, kind == syscall.S_IFDIR)
	}
	return st.Size, nil
}

func readAt(fd int, name string, buf []byte, offset int64) (int, error) {
	n, err := uninterrupted(func() (int, error) { return syscall.Pread(fd, buf, offset) })
	if err != nil {
		return 0, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return n, nil
}
