package patch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
)

// The limits of a patch's archive, unpacked.
const (
	MaxFileSize    = 16 << 20
	maxArchiveSize = 64 << 20
	maxEntries     = 10_000
	// maxHeaders leaves each entry room for a long name and padding.
	maxHeaders = maxEntries * 4096
)

// ReadArchive returns the regular files of an archive from .socket/packages
// or .socket/diffs, by FileName.
func ReadArchive(data []byte) (map[string][]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("not a gzipped archive: %w", err)
	}
	archive := tar.NewReader(io.LimitReader(unzipped, maxArchiveSize+maxHeaders))
	files := map[string][]byte{}
	var total int64
	for count := 1; ; count++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, fmt.Errorf("damaged archive: %w", err)
		}
		name := FileName(path.Clean(header.Name))
		total += header.Size
		switch {
		case count > maxEntries:
			return nil, fmt.Errorf("the archive has more than %d entries", maxEntries)
		case header.Size > MaxFileSize:
			return nil, fmt.Errorf("the archive's %q is larger than %d MiB", header.Name, MaxFileSize>>20)
		case total > maxArchiveSize:
			return nil, fmt.Errorf("the archive holds more than %d MiB", maxArchiveSize>>20)
		case header.Typeflag != tar.TypeReg:
			continue
		case !IsLocal(name):
			return nil, fmt.Errorf("the archive's %q is not inside its package", header.Name)
		}
		if files[name], err = io.ReadAll(archive); err != nil {
			return nil, fmt.Errorf("damaged archive: %w", err)
		}
	}
}
