package fsops

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// ReadFile reads a regular file.
func (d system) ReadFile(name string, limit int64) ([]byte, error) {
	f, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, disk.TooLarge(name, limit)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(f)
	return data.Bytes(), err
}

// ReadChunks reads a regular file through a buffer that is used again.
func (d system) ReadChunks(name string, fn func(chunk []byte) bool) error {
	f, err := d.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	buf := chunks.Get().(*[64 << 10]byte)
	defer chunks.Put(buf)
	for {
		n, err := f.Read(buf[:])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || !fn(buf[:n]) {
			return err
		}
	}
}

// Stat is [os.Stat], but no file is irregular.
func (system) Stat(name string) (fs.FileInfo, error) {
	info, err := os.Stat(name)
	return regularize(name, info), err
}

// Lstat is [os.Lstat], but no file is irregular.
func (system) Lstat(name string) (fs.FileInfo, error) {
	info, err := os.Lstat(name)
	return regularize(name, info), err
}

// ReadDir is [os.ReadDir], but no entry is irregular.
func (system) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(name)
	for i, entry := range entries {
		if entry.Type()&fs.ModeIrregular == 0 {
			continue
		}
		if info, err := entry.Info(); err == nil {
			entries[i] = fs.FileInfoToDirEntry(regularize(filepath.Join(name, entry.Name()), info))
		}
	}
	return entries, err
}

// regularize tells apart what Go calls irregular: a junction is a link, and any
// other reparse point, such as a file that OneDrive keeps, is what it stands for.
func regularize(name string, info fs.FileInfo) fs.FileInfo {
	if info == nil || info.Mode()&fs.ModeIrregular == 0 {
		return info
	}
	if _, err := os.Readlink(name); err == nil {
		return retyped{FileInfo: info, mode: info.Mode().Perm() | fs.ModeSymlink}
	}
	return retyped{FileInfo: info, mode: info.Mode() &^ fs.ModeIrregular}
}

type retyped struct {
	fs.FileInfo
	mode fs.FileMode
}

func (r retyped) Mode() fs.FileMode { return r.mode }
func (r retyped) IsDir() bool       { return r.mode.IsDir() }
