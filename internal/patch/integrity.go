package patch

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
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

// SHA1Integrity respells a SHA-1 in hex as Satisfies takes it, or returns "" if it is none.
func SHA1Integrity(digits string) string {
	sum, err := hex.DecodeString(digits)
	if err != nil || len(sum) != sha1.Size {
		return ""
	}
	return "sha1-" + base64.StdEncoding.EncodeToString(sum)
}

// Satisfies reports whether data has one of the space-separated digests in
// integrity, each "sha512-BASE64", "sha1-BASE64" or "sha256:HEX". As
// in npm, only the strongest algorithm present counts.
func Satisfies(data []byte, integrity string) bool {
	digests := strings.Fields(integrity)
	switch {
	case strings.Contains(integrity, "sha512-"):
		return slices.Contains(digests, SRI(data))
	case strings.Contains(integrity, "sha256:"):
		return slices.Contains(digests, "sha256:"+SHA256(data))
	}
	sum := sha1.Sum(data)
	return slices.Contains(digests, "sha1-"+base64.StdEncoding.EncodeToString(sum[:]))
}
