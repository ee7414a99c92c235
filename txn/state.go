package txn

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"syscall"

	"github.com/socketpatch/socket-patch/internal/disk"
)

type kind uint8

const (
	absent kind = iota
	regular
	directory
	symlink
	special // a device, pipe or socket, which no transaction touches
)

func kindOf(mode fs.FileMode) kind {
	switch mode.Type() {
	case 0:
		return regular
	case fs.ModeDir:
		return directory
	case fs.ModeSymlink:
		return symlink
	}
	return special
}

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// A state is what a path holds at one time.
type state struct {
	kind kind
	disk.Attrs
	content
	carry *carry // nil unless a rename or chmod leaves the file what it is
}

// content is the bytes of a file, or the target of a link.
type content struct {
	size int64
	hash [sha256.Size]byte

	source io.ReaderAt // nil if the bytes are not at hand
	offset int64
}

func contentOf(data []byte) content {
	return content{size: int64(len(data)), hash: sha256.Sum256(data), source: bytes.NewReader(data)}
}

func (s state) hasContent() bool { return s.kind == regular || s.kind == symlink }

// holds reports whether s and t are alike but for their attributes.
func (s state) holds(t state) bool { return s.kind == t.kind && s.hash == t.hash }

// is reports whether s and t are alike, as far as their modes are known.
func (s state) is(t state) bool { return s.holds(t) && (s.Mode == t.Mode || s.Fresh || t.Fresh) }

// The modes of new files and directories, before the umask.
const (
	filePerm = 0o666
	dirPerm  = 0o777
)

// fileMode gives the defaults as the usual umask leaves them. A caller who
// copies one to Chmod does not mean to let everybody write.
func (s state) fileMode() fs.FileMode {
	if s.Fresh && (s.kind == regular && s.Mode == filePerm || s.kind == directory && s.Mode == dirPerm) {
		s.Mode &^= 0o022
	}
	switch s.kind {
	case directory:
		return s.Mode | fs.ModeDir
	case symlink:
		return fs.ModePerm | fs.ModeSymlink
	}
	return s.Mode
}

func (c content) reader() *io.SectionReader { return io.NewSectionReader(c.source, c.offset, c.size) }

var errMismatch = errors.New("stored contents do not match their hash")

// writeTo copies the content, and fails if it is not what the hash says.
func (c content) writeTo(w io.Writer) error {
	if c.source == nil {
		return errMismatch
	}
	if inMemory, ok := c.source.(*bytes.Reader); ok {
		unread := *inMemory
		_, err := unread.WriteTo(w)
		return err
	}
	_, sum, err := pour(w, c.reader())
	if err == nil && sum != c.hash {
		return errMismatch
	}
	return err
}

func (c content) bytes() ([]byte, error) {
	var buf bytes.Buffer
	err := c.writeTo(&buf)
	return buf.Bytes(), err
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// copyThrough is [io.Copy] with a buffer that is used again.
func copyThrough(w io.Writer, r io.Reader) (int64, error) {
	buf := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buf)
	// The wrappers hide ReadFrom and WriteTo, which would allocate their own.
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buf[:])
}

// pour copies r to w, and returns the size and the hash.
func pour(w io.Writer, r io.Reader) (size int64, sum [sha256.Size]byte, err error) {
	h := sha256.New()
	size, err = copyThrough(w, io.TeeReader(r, h))
	h.Sum(sum[:0])
	return size, sum, err
}

// stateAt describes what is at path, whose parent must be a real directory. A
// file's bytes stay on disk. One that was seen before is not read again.
func (v *View) stateAt(path string, seen sighting) (state, error) {
	info, err := v.fsys.Lstat(path)
	if disk.Gone(err) {
		return state{}, nil
	} else if err != nil {
		return state{}, err
	}
	s := state{kind: kindOf(info.Mode())}
	s.Attrs, err = v.attrsOf(path, info)
	if err != nil {
		return state{}, err
	}
	switch {
	case s.kind == symlink:
		var target string
		target, err = v.fsys.ReadLink(path)
		s.content = contentOf([]byte(target))
	case s.kind == regular && seen.kind == regular && seen.facets&contentsSeen != 0 && seen.size == info.Size():
		s.content = content{size: seen.size, hash: seen.hash}
	case s.kind == regular:
		s.content, err = v.stream(io.Discard, path)
	}
	return s, err
}

func (v *View) attrsOf(path string, info fs.FileInfo) (attrs disk.Attrs, err error) {
	attrs.Owner = v.fsys.Owner(info)
	if k := kindOf(info.Mode()); k == regular || k == directory {
		attrs.Mode = info.Mode() & modeBits
		attrs.Xattrs, err = v.fsys.Xattrs(path)
	}
	return attrs, err
}

// stream copies the file at path to w and describes what it copied.
func (v *View) stream(w io.Writer, path string) (c content, err error) {
	h := sha256.New()
	readErr := v.fsys.ReadChunks(path, func(chunk []byte) bool {
		h.Write(chunk)
		c.size += int64(len(chunk))
		_, err = w.Write(chunk)
		return err == nil
	})
	h.Sum(c.hash[:0])
	return c, cmp.Or(readErr, err)
}

// copyOld writes a content. Unless it is at hand, it is read from path, or from
// where a rename is to take it.
func (v *View) copyOld(w io.Writer, path string, old state) error {
	if old.carry != nil {
		path = v.path(old.carry.twin)
	} else if old.source != nil {
		return old.writeTo(w)
	}
	got, err := v.stream(w, path)
	if err == nil && got.hash == old.hash {
		return nil
	}
	if err == nil || noDir(err) || errors.Is(err, syscall.EISDIR) { // it may be back by now
		return changed(v.name(path))
	}
	if k, _, lookErr := v.look("", path); lookErr == nil && k != regular {
		return changed(v.name(path))
	}
	return err
}

// linkTarget returns the content of a link.
func (s state) linkTarget() (string, error) {
	var target strings.Builder
	err := s.writeTo(&target)
	return target.String(), err
}
