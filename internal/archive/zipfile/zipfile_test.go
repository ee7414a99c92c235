package zipfile

import (
	"archive/zip"
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/archive/tarball"
)

// stored packs each name, uncompressed, with the same content.
func stored(t *testing.T, content []byte, names ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range names {
		file, err := w.CreateHeader(&zip.FileHeader{Name: name})
		check(t, err)
		if !strings.HasSuffix(name, "/") {
			_, err = file.Write(content)
			check(t, err)
		}
	}
	check(t, w.Close())
	return out.Bytes()
}

func TestReadInvertsWrite(t *testing.T) {
	members := []Member{{Name: "z/run", Data: []byte("#!"), Executable: true}, {Name: "a", Data: []byte{}}}
	archive, err := Write(members)
	check(t, err)
	again, err := Write(members)
	check(t, err)
	if !bytes.Equal(archive, again) {
		t.Error("the same members gave other bytes")
	}
	read, err := Read(archive)
	check(t, err)
	if !reflect.DeepEqual(read, members) {
		t.Errorf("got %v, want %v", read, members)
	}

	_, err = Write([]Member{{Name: "../a"}})
	refused(t, err, "not inside its package")
}

func TestEveryCutIsRefused(t *testing.T) {
	archive := stored(t, stored(t, []byte("text"), "inner"), "lib/", "lib/a.jar", "lib/b.jar")
	members, err := Read(archive)
	check(t, err)
	if len(members) != 2 {
		t.Errorf("got %d members, want the two files", len(members))
	}
	for size := range len(archive) {
		_, err := Read(archive[:size])
		refused(t, err, "not a whole zip file")
	}
}

func TestRefusals(t *testing.T) {
	var bomb bytes.Buffer
	w := zip.NewWriter(&bomb)
	_, err := w.CreateRaw(&zip.FileHeader{Name: "a", UncompressedSize64: tarball.MaxUnpacked + 1})
	check(t, err)
	check(t, w.Close())

	for want, archive := range map[string][]byte{
		"twice":                  stored(t, nil, "a", "a"),
		"not inside its package": stored(t, nil, "a/../../b"),
		"is damaged":             bytes.Replace(stored(t, []byte("text"), "a"), []byte("text"), []byte("next"), 1),
		"limit of 512 MiB":       bomb.Bytes(),
		"200000 entries":         bytes.Repeat([]byte(entryMark), tarball.MaxEntries+1),
	} {
		_, err := Read(archive)
		refused(t, err, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
