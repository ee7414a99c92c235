package txn

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"io/fs"
	"strings"
	"sync"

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
	case fs.ModeSymlink, fs.ModeIrregular: // a Windows junction is irregular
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

func (s state) fileMode() fs.FileMode {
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
	if _, inMemory := c.source.(*bytes.Reader); inMemory {
		_, _, err := pour(w, c.reader(), nil)
		return err
	}
	_, sum, err := pour(w, c.reader(), sha256.New())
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

// pour copies r to w, and returns the size and, given h, the hash.
func pour(w io.Writer, r io.Reader, h hash.Hash) (size int64, sum [sha256.Size]byte, err error) {
	buf := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buf)
	if h != nil {
		r = io.TeeReader(r, h)
	}
	// The wrappers hide ReadFrom and WriteTo, which would allocate buffers.
	size, err = io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buf[:])
	if h != nil {
		h.Sum(sum[:0])
	}
	return size, sum, err
}

// maxInMemory is the size of the largest file that is read whole.
const maxInMemory = 8 << 20

// stateAt reads what is at path, whose parent must be a real directory. The
// content is at hand unless the file is large.
func (v *View) stateAt(path string) (state, error) {
	info, err := v.fsys.Lstat(path)
	if disk.Gone(err) {
		return state{}, nil
	} else if err != nil {
		return state{}, err
	}
	s := state{kind: kindOf(info.Mode()), Attrs: disk.Attrs{Mode: info.Mode() & modeBits, Owner: v.fsys.Owner(info)}}
	switch {
	case s.kind == symlink:
		var target string
		target, err = v.fsys.ReadLink(path)
		s.Mode, s.content = 0, contentOf([]byte(target))
	case s.kind == regular && info.Size() <= maxInMemory:
		var data []byte
		data, err = v.fsys.ReadFile(path)
		s.content = contentOf(data)
	case s.kind == regular:
		s.content, err = v.stream(io.Discard, path)
	}
	return s, err
}

// stream copies the file at path to w and describes what it copied.
func (v *View) stream(w io.Writer, path string) (c content, err error) {
	f, err := v.fsys.Open(path)
	if err != nil {
		return c, err
	}
	c.size, c.hash, err = pour(w, f, sha256.New())
	return c, errors.Join(err, f.Close())
}

// copyOld writes the content that was found at path, reading it again if it
// was not kept.
func (v *View) copyOld(w io.Writer, path string, old state) error {
	if old.source != nil {
		return old.writeTo(w)
	}
	got, err := v.stream(w, path)
	if disk.Gone(err) || err == nil && got.hash != old.hash {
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
