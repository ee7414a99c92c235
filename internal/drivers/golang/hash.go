package golang

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"io"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// ZipHash returns the "h1:" hash that go.sum has for a module's zip, or "" if
// the archive is not one that we would unpack.
func ZipHash(archive []byte) string {
	entries, err := zipfile.Entries(archive)
	if err != nil {
		return ""
	}
	var names []string
	byName := map[string]*zip.File{}
	for _, entry := range entries {
		names = append(names, entry.Name)
		byName[entry.Name] = entry
	}
	hash, _ := dirhash.Hash1(names, func(name string) (io.ReadCloser, error) { return byName[name].Open() })
	return hash
}

func goModHash(data []byte) string {
	open := func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	hash, _ := dirhash.Hash1([]string{goMod}, open) // reading from memory cannot fail
	return hash
}

func satisfies(archive []byte, integrity string) bool {
	if strings.HasPrefix(integrity, "h1:") {
		return slices.Contains(strings.Fields(integrity), ZipHash(archive))
	}
	return patch.Satisfies(archive, integrity)
}

func isH1(hash string) bool {
	encoded, ok := strings.CutPrefix(hash, "h1:")
	sum, err := base64.StdEncoding.DecodeString(encoded)
	return ok && err == nil && len(encoded) == 44 && len(sum) == 32
}

// sumLines spells a module's two lines of go.sum.
func sumLines(m module.Version, zipHash, modHash string) string {
	return spell(m) + " " + zipHash + "\n" + spell(m) + "/go.mod " + modHash
}
