// Package patch describes a security patch, wherever it comes from.
package patch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// A Record is a patch as the manifest and the ledgers store it.
type Record struct {
	UUID            string                   `json:"uuid"`
	ExportedAt      string                   `json:"exportedAt"`
	Files           map[string]Change        `json:"files"`
	Vulnerabilities map[string]Vulnerability `json:"vulnerabilities"`
	Description     string                   `json:"description"`
	License         string                   `json:"license"`
	Tier            string                   `json:"tier"`

	// The rest is for own patches.

	// HasDiff is set if the patch is also committed as a diff.
	HasDiff bool `json:"hasDiff,omitzero"`
	// From is empty if it was made from the user's edits or diff.
	From Source `json:"from,omitempty"`
	// Parts are the patches that it was merged from, if it is a stack.
	Parts []Record `json:"parts,omitempty"`
}

// A Change is one patched file. Before is empty if the patch adds it, and
// After if it deletes it.
type Change struct {
	Before     string `json:"beforeHash"`
	After      string `json:"afterHash"`
	BeforeMode Mode   `json:"beforeMode,omitempty"`
	AfterMode  Mode   `json:"afterMode,omitempty"`
}

// A Vulnerability is an advisory that a patch fixes.
type Vulnerability struct {
	CVEs        []string `json:"cves"`
	Summary     string   `json:"summary"`
	Severity    string   `json:"severity"`
	Description string   `json:"description"`
	Backport    Backport `json:"backport,omitzero"`
}

// A Patch is a record with its package and whichever contents came with it.
type Patch struct {
	// PURL keeps the spelling of the patch's source, qualifiers included.
	PURL string
	Record
	// Blobs holds verified file contents by Hash.
	Blobs map[string][]byte
}

// A File is a Change with its names.
type File struct {
	Key  string // as the record spells it
	Name string // relative to the package root
	Change
	Deleted bool
}

// List returns the record's files, sorted by key.
func (r Record) List() []File {
	files := make([]File, 0, len(r.Files))
	_, mayDelete := r.Files[FormatKey]
	for _, key := range slices.Sorted(maps.Keys(r.Files)) {
		if c := r.Files[key]; key != FormatKey {
			files = append(files, File{Key: key, Name: FileName(key), Change: c, Deleted: mayDelete && c.After == ""})
		}
	}
	return files
}

// FileName returns the path within its package that a file key stands for.
func FileName(key string) string { return strings.TrimPrefix(key, "package/") }

// Validate refuses a record whose values would be unsafe in a path or a URL.
func (r Record) Validate() error {
	if !IsUUID(r.UUID) {
		return fmt.Errorf("%q is not a patch uuid", r.UUID)
	}
	for _, f := range r.List() {
		if !f.Deleted && !IsHash(f.After) || (f.Deleted || f.Before != "") && !IsHash(f.Before) {
			return fmt.Errorf("patch %s has a hash for %q that is not 64 lowercase hex digits", r.UUID, f.Key)
		}
	}
	return r.CheckNames()
}

// CheckNames refuses a record that would write outside its package.
func (r Record) CheckNames() error {
	names := make(map[string]bool, len(r.Files))
	for key := range r.Files {
		name := FileName(key)
		switch {
		case key == FormatKey:
		case strings.HasPrefix(key, formatPrefix):
			return fmt.Errorf("patch %s has a newer format than this program reads; upgrade socket-patch", r.UUID)
		case !IsLocal(name):
			return fmt.Errorf("patch %s names the file %q, which is not inside its package", r.UUID, key)
		case names[name]:
			return fmt.Errorf("patch %s names the file %q twice", r.UUID, name)
		}
		names[name] = true
	}
	for _, part := range r.Parts {
		if err := part.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// IsLocal reports whether name stays below its directory on every system.
func IsLocal(name string) bool {
	drive := len(name) > 1 && name[1] == ':'
	return name != "." && fs.ValidPath(name) && !drive && !strings.ContainsAny(name, "\\\x00")
}

// Hash returns the name of a file's contents: its SHA-256 id as a git blob.
func Hash(data []byte) string {
	h := newHash(int64(len(data)))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

// HashFile is Hash for a file, which it does not hold in memory.
func HashFile(fsys fs.FS, name string) (string, error) {
	// The hash begins with the size, which for most files is that of their only chunk.
	const smallFile = 32 << 10
	var h hash.Hash
	var size, read int64
	feed := func(chunk []byte) bool {
		if h == nil {
			size = int64(len(chunk))
			if size >= smallFile {
				size = sizeOr(size, fsys, name)
			}
			h = newHash(size)
		}
		h.Write(chunk)
		read += int64(len(chunk))
		return true
	}
	err := disk.ReadChunks(fsys, name, feed)
	if err == nil && read != size { // the first chunk was short, and not the last
		h = newHash(read)
		err = disk.ReadChunks(fsys, name, feed)
	}
	if err != nil {
		return "", err
	}
	if h == nil {
		return Hash(nil), nil
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

func sizeOr(guess int64, fsys fs.FS, name string) int64 {
	if info, err := fs.Stat(fsys, name); err == nil {
		return info.Size()
	}
	return guess
}

func newHash(size int64) hash.Hash {
	h := sha256.New()
	h.Write([]byte("blob " + strconv.FormatInt(size, 10) + "\x00"))
	return h
}

// IsHash reports whether s has the form that Hash returns.
func IsHash(s string) bool { return len(s) == 2*sha256.Size && isHex(s) }

// IsUUID reports whether s is 8-4-4-4-12 hex digits, in either case.
func IsUUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' &&
		isHex(strings.ToLower(s[:8]+s[9:13]+s[14:18]+s[19:23]+s[24:]))
}

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }
