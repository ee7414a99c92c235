package disk

import (
	"encoding/hex"
	"iter"
	"strings"
)

// Xattrs is a list of extended attributes. It is a string so that [Attrs] can be
// compared: for each, the name, NUL, the value in hexadecimal and NUL.
type Xattrs string

// With returns the list with one more attribute at its end.
func (x Xattrs) With(name string, value []byte) Xattrs {
	return x + Xattrs(name+"\x00"+hex.EncodeToString(value)+"\x00")
}

// All yields each name and value, up to the first that is malformed.
func (x Xattrs) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for parts := strings.Split(string(x), "\x00"); len(parts) > 2; parts = parts[2:] {
			value, err := hex.DecodeString(parts[1])
			if err != nil || !yield(parts[0], value) {
				return
			}
		}
	}
}

// Unprivileged returns the list without the attributes that only root may set.
func (x Xattrs) Unprivileged() (kept Xattrs) {
	for name, value := range x.All() {
		if !strings.HasPrefix(name, "security.") && !strings.HasPrefix(name, "trusted.") {
			kept = kept.With(name, value)
		}
	}
	return kept
}
