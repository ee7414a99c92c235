package tarball

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// headers packs entries without their contents.
func headers(t *testing.T, entries ...tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	w := tar.NewWriter(zipped)
	for _, h := range entries {
		if err := w.WriteHeader(&h); err != nil {
			t.Fatal(err)
		}
	}
	_ = w.Close() // it fails after an entry that claims to have contents
	if err := zipped.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestWriteIsSortedAndReadsBack(t *testing.T) {
	members := []Member{
		{"Z.md", []byte("z"), false},
		{"bin/run", []byte("#!/bin/sh\n"), true},
		{strings.Repeat("long/", 60) + "é.js", []byte{}, false},
	}
	archive, err := Write("package", members)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Read(archive); err != nil || !reflect.DeepEqual(got, members) {
		t.Errorf("read %v, %v", got, err)
	}
	if stamp := archive[4:8]; !bytes.Equal(stamp, make([]byte, 4)) {
		t.Errorf("gzip time is %x", stamp)
	}
	slices.Reverse(members)
	if again, _ := Write("package", members); !bytes.Equal(again, archive) {
		t.Error("the order of members changed the bytes")
	}
	if _, err := Write("package", []Member{{Name: "../x"}}); err == nil {
		t.Error("packed a name outside the package")
	}
}

func TestReadKeepsOnlyThePackagesFiles(t *testing.T) {
	got, err := Read(headers(t,
		tar.Header{Name: "node/", Typeflag: tar.TypeDir},
		tar.Header{Name: "./node/./b.js"},
		tar.Header{Name: "node/link", Typeflag: tar.TypeSymlink, Linkname: "b.js"},
		tar.Header{Name: "stray"},
		tar.Header{Name: "node/a.js", Mode: 0o744},
	))
	want := []Member{{"b.js", []byte{}, false}, {"a.js", []byte{}, true}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %v, %v", got, err)
	}
}

func TestReadRefuses(t *testing.T) {
	many := slices.Repeat([]tar.Header{{Name: "p/", Typeflag: tar.TypeDir}}, MaxEntries+1)
	for name, c := range map[string]struct {
		archive []byte
		want    string
	}{
		"not gzip":  {[]byte("<html>not found</html>"), "not a whole"},
		"cut short": {headers(t, tar.Header{Name: "p/a", Size: 9}), "not a whole"},
		"parent":    {headers(t, tar.Header{Name: "p/../q/a"}), "not inside"},
		"absolute":  {headers(t, tar.Header{Name: "/p/a"}), "not inside"},
		"backslash": {headers(t, tar.Header{Name: `p/..\a`}), "not inside"},
		"drive":     {headers(t, tar.Header{Name: "p/c:a"}), "not inside"},
		"packed":    {make([]byte, MaxPacked+1), "256 MiB"},
		"unpacked":  {headers(t, tar.Header{Name: "p/a", Size: MaxUnpacked + 1}), "512 MiB"},
		"entries":   {headers(t, many...), "200000 entries"},
	} {
		if _, err := Read(c.archive); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestReadRefusesEveryCut(t *testing.T) {
	archive, _ := Write("package", []Member{{Name: "a", Data: []byte("one")}, {Name: "b", Data: []byte("two")}})
	for length := range len(archive) {
		if _, err := Read(archive[:length]); err == nil {
			t.Errorf("took %d of the archive's %d bytes", length, len(archive))
		}
	}
	unzipped, _ := gzip.NewReader(bytes.NewReader(archive))
	stream, _ := io.ReadAll(unzipped)
	for _, length := range []int{0, 100, blockSize, blockSize + 3, blockSize + 100, 2 * blockSize, 4 * blockSize} {
		var cut bytes.Buffer
		w := gzip.NewWriter(&cut)
		_, _ = w.Write(stream[:length])
		_ = w.Close()
		if _, err := Read(cut.Bytes()); err == nil {
			t.Errorf("took a tar stream of %d bytes in a whole gzip file", length)
		}
	}
	archive[len(archive)-8] ^= 1
	if _, err := Read(archive); err == nil {
		t.Error("took an archive with the wrong checksum")
	}
}

func TestReadTakesPaddingAfterTheArchive(t *testing.T) {
	archive, _ := Write("package", []Member{{Name: "a"}})
	if _, err := Read(append(archive, make([]byte, blockSize)...)); err != nil {
		t.Error(err)
	}
}
