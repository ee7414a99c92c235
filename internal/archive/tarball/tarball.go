// Package tarball reads and writes the gzipped tar archives that registries
// serve, in which one top-level directory holds the package.
package tarball

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/socketpatch/socket-patch/internal/patch"
)

// An archive past any of these limits is refused.
const (
	MaxPacked   = 256 << 20
	MaxUnpacked = 512 << 20
	MaxEntries  = 200_000
)

// blockSize is tar's unit. An archive ends in blocks of zeros.
const blockSize = 512

// modTime is the date that npm gives every packed file.
const modTime = 499162500

// A Member is a regular file, named from the package's root.
type Member struct {
	Name       string
	Data       []byte
	Executable bool
}

// Read returns the regular files in archive order, without the top-level
// directory, whatever its name. Links and devices are left out, as installers
// leave them out. A name that would escape the package is an error.
func Read(archive []byte) ([]Member, error) { return read(archive, true) }

func read(archive []byte, hasTop bool) ([]Member, error) {
	if len(archive) > MaxPacked {
		return nil, fmt.Errorf("the archive is larger than the limit of %d MiB", MaxPacked>>20)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, damaged(err)
	}
	var members []Member
	room := int64(MaxUnpacked)
	stream := &counter{r: unzipped}
	r := tar.NewReader(stream)
	var dataEnd int64 // of the last member, in the stream
	for range MaxEntries + 1 {
		h, err := r.Next()
		switch {
		case errors.Is(err, io.EOF) && stream.n < dataEnd+blockSize:
			// Only the closing block tells the end from a cut between two members.
			return nil, damaged(io.ErrUnexpectedEOF)
		case errors.Is(err, io.EOF):
			if err := readTrailer(unzipped, room); err != nil {
				return nil, err
			}
			return members, nil
		case err != nil:
			return nil, damaged(err)
		case h.Size > room:
			return nil, errTooLarge()
		}
		room -= max(h.Size, 0)
		dataEnd = stream.n
		if h.Typeflag != tar.TypeReg {
			continue
		}
		m, err := readMember(r, h, hasTop)
		if err != nil {
			return nil, err
		}
		dataEnd = stream.n
		if m.Name != "" {
			members = append(members, m)
		}
	}
	return nil, fmt.Errorf("the archive has more than the limit of %d entries", MaxEntries)
}

// A counter counts the bytes that are read through it.
type counter struct {
	r io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	return n, err
}

// readTrailer reads past the last member, since only gzip's length and checksum
// show that an archive is whole. Installers pass over what follows them.
func readTrailer(unzipped io.Reader, room int64) error {
	padding, err := io.Copy(io.Discard, io.LimitReader(unzipped, room+1))
	switch {
	case padding > room:
		return errTooLarge()
	case err != nil && !errors.Is(err, gzip.ErrHeader):
		return damaged(err)
	}
	return nil
}

func errTooLarge() error {
	return fmt.Errorf("the archive unpacks to more than the limit of %d MiB", MaxUnpacked>>20)
}

// readMember leaves Name empty for a file beside the top-level directory.
func readMember(r io.Reader, h *tar.Header, hasTop bool) (Member, error) {
	clean := path.Clean(h.Name)
	_, name, nested := strings.Cut(clean, "/")
	if !hasTop {
		name = clean
	}
	if slices.Contains(strings.Split(h.Name, "/"), "..") || !patch.IsLocal(clean) || nested && !patch.IsLocal(name) {
		return Member{}, unsafeName(h.Name)
	}
	data := make([]byte, h.Size)
	if _, err := io.ReadFull(r, data); err != nil {
		return Member{}, damaged(err)
	}
	return Member{name, data, h.Mode&0o111 != 0}, nil
}

// Write packs members under the directory top, which may be "". The bytes depend
// on nothing but the names, contents and execute bits, in whatever order they come.
func Write(top string, members []Member) ([]byte, error) {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	zipped.ModTime = time.Unix(0, 0)
	w := tar.NewWriter(zipped)
	byName := func(a, b Member) int { return strings.Compare(a.Name, b.Name) }
	for _, m := range slices.SortedFunc(slices.Values(members), byName) {
		if !patch.IsLocal(m.Name) {
			return nil, unsafeName(m.Name)
		}
		name := strings.TrimPrefix(top+"/"+m.Name, "/")
		h := &tar.Header{Name: name, Size: int64(len(m.Data)), Mode: 0o644, ModTime: time.Unix(modTime, 0)}
		if m.Executable {
			h.Mode = 0o755
		}
		if err := w.WriteHeader(h); err != nil {
			return nil, err
		}
		if _, err := w.Write(m.Data); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(w.Close(), zipped.Close()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func damaged(err error) error {
	return fmt.Errorf("the archive is not a whole gzipped tar file: %w", err)
}

func unsafeName(name string) error {
	return fmt.Errorf("the archive member %q is not inside its package", name)
}
