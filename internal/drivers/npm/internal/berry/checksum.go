package berry

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"

	"github.com/socketpatch/socket-patch/internal/archive/tarball"
)

// Checksum returns the digest of the zip that Yarn makes of a tarball, to
// install it under name. Unlike a list of files, the zip shows the order of the
// members and each directory, empty or not.
func Checksum(archive []byte, name string) (string, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return "", err
	}
	sum := sha512.New()
	z := cacheZip{zip.NewWriter(sum), map[string]bool{".": true}}
	r := tar.NewReader(io.LimitReader(unzipped, 2*tarball.MaxUnpacked))
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		if _, inner, ok := strings.Cut(strings.TrimSuffix(h.Name, "/"), "/"); ok {
			if err := z.addMember(path.Join("node_modules", name, inner), h, r); err != nil {
				return "", err
			}
		}
	}
	err = z.w.Close()
	return fmt.Sprintf("%s/%x", cacheKey, sum.Sum(nil)), err
}

type cacheZip struct {
	w    *zip.Writer
	have map[string]bool
}

func (z cacheZip) addMember(name string, h *tar.Header, r io.Reader) error {
	switch {
	case h.Typeflag == tar.TypeDir:
		return z.addDir(name)
	case h.Typeflag != tar.TypeReg || z.have[name]:
		return fmt.Errorf("the archive member %q is a link, a device or there twice", h.Name)
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	if err := z.addDir(path.Dir(name)); err != nil {
		return err
	}
	z.have[name] = true
	if h.Mode&0o111 != 0 {
		return z.add(name, 0o100755, 10, data)
	}
	return z.add(name, 0o100644, 10, data)
}

func (z cacheZip) addDir(name string) error {
	if z.have[name] {
		return nil
	}
	if err := z.addDir(path.Dir(name)); err != nil {
		return err
	}
	z.have[name] = true
	return z.add(name+"/", 0o040755, 20, nil)
}

// add stores an entry with the header that Yarn's libzip gives it.
func (z cacheZip) add(name string, mode uint32, readerVersion uint16, data []byte) error {
	if len(z.have) >= math.MaxUint16 {
		return errors.New("the archive has more entries than a plain zip holds")
	}
	size := uint64(len(data))
	h := &zip.FileHeader{
		Name: name, CreatorVersion: 0x033F, ReaderVersion: readerVersion, ExternalAttrs: mode << 16,
		CRC32: crc32.ChecksumIEEE(data), CompressedSize64: size, UncompressedSize64: size,
	}
	h.ModifiedDate, h.ModifiedTime = 0x08D6, 0xAE40 //nolint:staticcheck // Modified would add an extra field
	if utf8.RuneCountInString(name) != len(name) {
		h.Flags = 1 << 11 // the name is UTF-8
	}
	w, err := z.w.CreateRaw(h)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
