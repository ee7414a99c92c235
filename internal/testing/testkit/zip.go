package testkit

import (
	"archive/zip"
	"bytes"
	"maps"
	"slices"
	"testing"
)

// Zip returns a zip of files, each name behind prefix.
func Zip(t testing.TB, prefix string, files Files) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		member, err := archive.Create(prefix + name)
		check(t, err)
		_, err = member.Write([]byte(files[name]))
		check(t, err)
	}
	check(t, archive.Close())
	return out.Bytes()
}
