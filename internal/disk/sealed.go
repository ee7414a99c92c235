package disk

import (
	"bytes"
	"crypto/sha256"
)

// Sealed is a content that nobody changes any more. A transaction that is given
// one neither copies nor hashes it, so that work can be done beforehand.
type Sealed struct {
	*bytes.Reader
	Sum [sha256.Size]byte
}

// Seal takes data over.
func Seal(data []byte) Sealed { return Sealed{bytes.NewReader(data), sha256.Sum256(data)} }
