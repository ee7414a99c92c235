// Package zipfile reads and writes the zip archives that registries serve,
// such as wheels and Go modules. Its limits are those of package tarball.
package zipfile

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/socketpatch/socket-patch/internal/archive/tarball"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// The marks that begin a member and its line in the table of contents.
const (
	memberMark = "PK\x03\x04"
	entryMark  = "PK\x01\x02"
)

// A Member is a file, under its whole name in the archive.
type Member struct {
	Name       string
	Data       []byte
	Executable bool
}

// Entries returns the table of contents, directories included, and unpacks
// nothing. It refuses an archive that is cut short or past a limit, a name that
// would escape the package, and one that comes twice: we could check one of
// the two and the installer keep the other.
func Entries(archive []byte) ([]*zip.File, error) {
	if len(archive) > tarball.MaxPacked {
		return nil, fmt.Errorf("the archive is larger than the limit of %d MiB", tarball.MaxPacked>>20)
	}
	// Counted first, as the reader holds the whole table in memory.
	if bytes.Count(archive, []byte(entryMark)) > tarball.MaxEntries {
		return nil, fmt.Errorf("the archive has more than the limit of %d entries", tarball.MaxEntries)
	}
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("the archive is not a whole zip file: %w", err)
	}
	if !listsFirstMember(archive, r.File) {
		return nil, errors.New("the archive is not a whole zip file: its table of contents is missing")
	}
	seen := map[string]bool{}
	room := uint64(tarball.MaxUnpacked)
	for _, entry := range r.File {
		switch {
		case isDir(entry):
			continue
		case !patch.IsLocal(entry.Name):
			return nil, unsafeName(entry.Name)
		case seen[entry.Name]:
			return nil, fmt.Errorf("the archive holds %q twice", entry.Name)
		case entry.UncompressedSize64 > room:
			return nil, fmt.Errorf("the archive unpacks to more than the limit of %d MiB", tarball.MaxUnpacked>>20)
		}
		seen[entry.Name] = true
		room -= entry.UncompressedSize64
	}
	return r.File, nil
}

// listsFirstMember catches an archive that was cut short after a member that
// is itself a zip. The reader searches from the end, and takes that member's
// table of contents for the archive's.
func listsFirstMember(archive []byte, entries []*zip.File) bool {
	const headerSize = 30 // it ends with the lengths of the name and of the extra field
	if len(archive) < headerSize || !bytes.HasPrefix(archive, []byte(memberMark)) {
		return true // empty, or behind a launcher script
	}
	nameSize := int64(binary.LittleEndian.Uint16(archive[headerSize-4:]))
	extraSize := int64(binary.LittleEndian.Uint16(archive[headerSize-2:]))
	return slices.ContainsFunc(entries, func(entry *zip.File) bool {
		offset, err := entry.DataOffset()
		return err == nil && offset == headerSize+nameSize+extraSize
	})
}

func isDir(entry *zip.File) bool { return strings.HasSuffix(entry.Name, "/") }

// Read returns the files in archive order. It refuses what Entries does, and a
// member that fails its checksum.
func Read(archive []byte) ([]Member, error) {
	entries, err := Entries(archive)
	if err != nil {
		return nil, err
	}
	var members []Member
	for _, entry := range slices.DeleteFunc(entries, isDir) {
		data, err := unpack(entry)
		if err != nil {
			return nil, fmt.Errorf("the archive member %q is damaged: %w", entry.Name, err)
		}
		members = append(members, Member{Name: entry.Name, Data: data, Executable: entry.Mode()&0o111 != 0})
	}
	return members, nil
}

func unpack(entry *zip.File) ([]byte, error) {
	r, err := entry.Open()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r) // fails past the size that the entry gives
	return data, errors.Join(err, r.Close())
}

// Write packs members in the order given, since formats prescribe one: a wheel
// ends with its RECORD. The bytes depend on nothing but that order, the names,
// the contents and the execute bits. A name that ends in a slash is a directory.
func Write(members []Member) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	// The standard library's compressor may change with the Go release; this one is pinned.
	deflater, _ := flate.NewWriter(nil, flate.DefaultCompression) // fails only for a bad level
	w.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		deflater.Reset(w)
		return deflater, nil
	})
	modified := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, m := range members {
		dir, isDir := strings.CutSuffix(m.Name, "/")
		if !patch.IsLocal(dir) {
			return nil, unsafeName(m.Name)
		}
		header := &zip.FileHeader{Name: m.Name, Method: zip.Deflate, Modified: modified}
		header.SetMode(0o644)
		if m.Executable {
			header.SetMode(0o755)
		}
		if isDir {
			header.SetMode(fs.ModeDir | 0o755)
		}
		file, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(m.Data); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func unsafeName(name string) error {
	return fmt.Errorf("the archive member %q is not inside its package", name)
}
