package ledger

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	// NativeDir holds the diffs of native mode.
	NativeDir = ".socket/native"
	// NativePath is their ledger, a format of our own.
	NativePath = NativeDir + "/state.json"
)

// Native holds the edits made for native patches, and their records by purl.
type Native struct {
	Edits   []ecosystems.Edit        `json:"edits"`
	Records map[string]*NativeRecord `json:"records"`
	text    string
}

// A NativeRecord is a patch and the diff that was made of it.
type NativeRecord struct {
	patch.Record
	Diff   string `json:"diff"`
	SHA256 string `json:"sha256"`
	// Lifted is set while no setting names the diff, so that an upgrade can go through.
	Lifted bool `json:"lifted,omitempty"`
}

// ReadNative returns an empty ledger if there is no file.
func ReadNative(fsys fs.FS) (*Native, error) {
	const code = codes.NativeStateUnreadable
	n := &Native{}
	var err error
	n.text, err = read(fsys, NativePath, code, n)
	if err != nil {
		return nil, err
	}
	if n.Records == nil {
		n.Records = map[string]*NativeRecord{}
	}
	for purl, r := range n.Records {
		if r == nil || !patch.IsUUID(r.UUID) || !patch.IsLocal(r.Diff) || path.Dir(r.Diff) != NativeDir {
			return nil, damaged(NativePath, code, fmt.Errorf("%s has no uuid, or no diff in %s", purl, NativeDir))
		}
		if err := manifest.Check(purl, r.Record); err != nil {
			return nil, damaged(NativePath, code, err)
		}
	}
	return n, nil
}

// Bytes returns the file, or nil if it has no record.
func (n *Native) Bytes() ([]byte, error) {
	if len(n.Records) == 0 {
		return nil, nil
	}
	text, err := jsonedit.Put(cmp.Or(n.text, "{\n  \"version\": 1\n}\n"), "records", n.Records, "version")
	if err != nil {
		return nil, err
	}
	text, err = jsonedit.Put(text, "edits", append([]ecosystems.Edit{}, n.Edits...), "records")
	return []byte(text), err
}
