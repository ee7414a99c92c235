// Package receipt keeps what agent mode wrote over which installed file. That
// tells an earlier revision of a patch from the user's edit, and keeps the edit.
//
// A receipt lies in the install directory, so that it travels with a cached
// install and goes with a reinstall. An entry counts only while its file still
// has the hash that it names.
package receipt

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const version = 1

// A Receipt covers the copies of one install directory.
type Receipt struct {
	Version int `json:"version"`
	// Copies maps a copy's Key to its entries by file name.
	Copies map[string]map[string]*Entry `json:"copies"`
}

// An Entry is one file that a patch wrote.
type Entry struct {
	Published string  `json:"published"`
	Patched   string  `json:"patched"`
	Displaced *[]byte `json:"displaced,omitempty"`
	// Earlier is the hash that an earlier revision gave the file. It goes with
	// Displaced, for a crash that leaves the receipt new and the file old.
	Earlier string `json:"earlier,omitempty"`
	// Link is where the file led, if it was a symbolic link.
	Link string `json:"link,omitempty"`
	// Mode is the published one, if the patch changed it.
	Mode patch.Mode `json:"mode,omitempty"`
}

// Path returns the file of an install directory's receipt.
func Path(home string) string { return path.Join(home, ".socket-patch.json") }

// Key names a copy within its receipt.
func Key(c ecosystems.Copy) string {
	return c.Package.String() + " at " + path.Join(".", strings.TrimPrefix(c.Dir, c.Home))
}

// Read returns an empty receipt if there is no file.
func Read(fsys fs.FS, home string) (*Receipt, error) {
	r := &Receipt{}
	name := Path(home)
	if _, err := jsonedit.Decode(fsys, name, r); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, diag.New("", "%s is damaged (%w)", name, err).Fix("delete it, or install again")
	}
	if r.Version > version {
		return nil, diag.New("", "%s has format version %d, and the newest known is %d", name, r.Version, version).
			Fix("upgrade socket-patch")
	}
	return r, nil
}

// Clone returns a receipt that Set may change.
func (r *Receipt) Clone() *Receipt {
	clone := &Receipt{Version: version, Copies: map[string]map[string]*Entry{}}
	maps.Copy(clone.Copies, r.Copies)
	return clone
}

// Set replaces a copy's entries.
func (r *Receipt) Set(c ecosystems.Copy, entries map[string]*Entry) {
	if len(entries) == 0 {
		delete(r.Copies, Key(c))
	} else {
		r.Copies[Key(c)] = entries
	}
}
