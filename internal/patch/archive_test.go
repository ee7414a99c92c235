package patch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
)

// archiveOf fills each entry with zeros.
func archiveOf(t testing.TB, headers ...tar.Header) []byte {
	var out bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	archive := tar.NewWriter(zipper)
	for _, h := range headers {
		err = errors.Join(err, archive.WriteHeader(&h))
		_, writeErr := archive.Write(make([]byte, h.Size))
		err = errors.Join(err, writeErr)
	}
	if err := errors.Join(err, archive.Close(), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func sampleArchive(t testing.TB) []byte {
	return archiveOf(t,
		tar.Header{Name: "package/", Typeflag: tar.TypeDir},
		tar.Header{Name: "package/a.js", Size: 3},
		tar.Header{Name: "./lib/b.js"},
		tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "a.js"})
}

func TestReadArchive(t *testing.T) {
	files, err := ReadArchive(sampleArchive(t))
	if err != nil || !maps.EqualFunc(files, map[string][]byte{"a.js": {0, 0, 0}, "lib/b.js": {}}, bytes.Equal) {
		t.Fatalf("got %q, %v", files, err)
	}
	for want, data := range map[string][]byte{
		"not a gzipped":      []byte("plain"),
		"damaged":            sampleArchive(t)[:60],
		`"../a" is not`:      archiveOf(t, tar.Header{Name: "../a"}),
		`"/a" is not`:        archiveOf(t, tar.Header{Name: "/a"}),
		"larger than 16 MiB": archiveOf(t, tar.Header{Name: "a", Size: MaxFileSize + 1}),
		"more than 64 MiB":   archiveOf(t, slices.Repeat([]tar.Header{{Name: "a", Size: 13 << 20}}, 5)...),
		"10000 entries":      archiveOf(t, slices.Repeat([]tar.Header{{Name: "a"}}, maxEntries+1)...),
	} {
		if _, err := ReadArchive(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReadArchive(f *testing.F) {
	f.Add(sampleArchive(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		files, _ := ReadArchive(data)
		for name, content := range files {
			if !IsLocal(name) || len(content) > MaxFileSize {
				t.Fatalf("returned %q with %d bytes", name, len(content))
			}
		}
	})
}
