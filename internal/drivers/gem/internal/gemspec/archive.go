// Package gemspec reads and writes .gem archives, and the gemspec that makes a
// directory a gem to Bundler.
//
// A gem's specification lies beside its files, not among them. In a tree it
// travels as one more file, Metadata.
package gemspec

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/tarball"
)

// Metadata is the name of the specification in a tree. It holds the archive's
// YAML or, for want of an archive, the Ruby that RubyGems wrote at the install.
const Metadata = ".gem-metadata"

const (
	metadataMember = "metadata.gz"
	dataMember     = "data.tar.gz"
	maxMetadata    = 16 << 20
)

// Unpack returns a gem's files and its Metadata.
func Unpack(archive []byte) (ecosystems.Tree, error) {
	metadata, err := ReadMetadata(archive)
	if err != nil {
		return nil, err
	}
	data, err := member(archive, dataMember)
	if err != nil {
		return nil, err
	}
	files, err := tarball.UnpackFlat(data)
	if err != nil {
		return nil, err
	}
	files[Metadata] = ecosystems.File{Data: metadata}
	return files, nil
}

// ReadMetadata returns the specification in an archive.
func ReadMetadata(archive []byte) ([]byte, error) {
	zipped, err := member(archive, metadataMember)
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, damaged(metadataMember, err)
	}
	metadata, err := io.ReadAll(io.LimitReader(r, maxMetadata+1))
	if err != nil {
		return nil, damaged(metadataMember, err)
	}
	if len(metadata) > maxMetadata {
		return nil, fmt.Errorf("the gem's specification is larger than the limit of %d MiB", maxMetadata>>20)
	}
	return metadata, nil
}

// member returns one file of the outer archive. RubyGems refuses a name that
// comes twice, so that no two readers can see different gems.
func member(archive []byte, name string) (data []byte, err error) {
	r := tar.NewReader(bytes.NewReader(archive))
	for {
		h, err := r.Next()
		switch {
		case errors.Is(err, io.EOF) && data != nil:
			return data, nil
		case err != nil:
			return nil, damaged(name, err)
		case h.Name != name:
			continue
		case data != nil || h.Size > int64(len(archive)):
			return nil, damaged(name, tar.ErrHeader)
		}
		data, err = io.ReadAll(r)
		if err != nil {
			return nil, damaged(name, err)
		}
	}
}

func damaged(name string, err error) error {
	return fmt.Errorf("the archive is not a gem with one whole %s: %w", name, err)
}

// Pack inverts Unpack. The same files give the same bytes.
func Pack(files ecosystems.Tree) ([]byte, error) {
	metadata := files[Metadata].Data
	if !isYAML(metadata) {
		return nil, errors.New("the specification of the published gem is not at hand")
	}
	files = maps.Clone(files)
	delete(files, Metadata)
	data, err := tarball.Pack("", files)
	if err != nil {
		return nil, err
	}
	var zipped, archive bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	zipper.ModTime = time.Unix(0, 0)
	_, err = zipper.Write(metadata)
	err = errors.Join(err, zipper.Close())
	w := tar.NewWriter(&archive)
	for _, m := range []tarball.Member{{Name: metadataMember, Data: zipped.Bytes()}, {Name: dataMember, Data: data}} {
		headerErr := w.WriteHeader(&tar.Header{Name: m.Name, Size: int64(len(m.Data)), Mode: 0o444})
		_, writeErr := w.Write(m.Data)
		err = errors.Join(err, headerErr, writeErr)
	}
	err = errors.Join(err, w.Close())
	return archive.Bytes(), err
}
