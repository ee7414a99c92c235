package patch

import (
	"archive/zip"
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"
	modzip "golang.org/x/mod/zip"
)

// SRI returns the subresource integrity string that npm writes for data.
func SRI(data []byte) string {
	sum := sha512.Sum512(data)
	return "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
}

// SHA256 returns the plain digest of data in hex.
func SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// SHA1 returns the digest in hex that older lockfiles use.
func SHA1(data []byte) string {
	sum := sha1.Sum(data)
	return hex.EncodeToString(sum[:])
}

// DirHash returns the "h1:" hash that go.sum has for a module's zip, or "" if
// data is not one that the go command would unpack.
func DirHash(data []byte) string {
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return ""
	}
	var names []string
	members, room := map[string]*zip.File{}, uint64(modzip.MaxZipFile)
	for _, f := range r.File {
		if members[f.Name] != nil || f.UncompressedSize64 > room {
			return ""
		}
		names, members[f.Name], room = append(names, f.Name), f, room-f.UncompressedSize64
	}
	hash, _ := dirhash.Hash1(names, func(name string) (io.ReadCloser, error) { return members[name].Open() })
	return hash
}

// Satisfies reports whether data has one of the space-separated digests in
// integrity, each "sha512-BASE64", "sha1-BASE64", "sha256:HEX" or a DirHash. As
// in npm, only the strongest algorithm present counts.
func Satisfies(data []byte, integrity string) bool {
	digests := strings.Fields(integrity)
	switch {
	case strings.HasPrefix(integrity, "h1:"):
		return slices.Contains(digests, DirHash(data))
	case strings.Contains(integrity, "sha512-"):
		return slices.Contains(digests, SRI(data))
	case strings.Contains(integrity, "sha256:"):
		return slices.Contains(digests, "sha256:"+SHA256(data))
	}
	sum := sha1.Sum(data)
	return slices.Contains(digests, "sha1-"+base64.StdEncoding.EncodeToString(sum[:]))
}
