package ledger

import (
	"io/fs"
	"path"

	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// A Label describes an artifact's directory for people. No verdict trusts it.
type Label struct {
	Version         int      `json:"schemaVersion"`
	PURL            string   `json:"purl"`
	UUID            string   `json:"patchUuid"`
	Ecosystem       string   `json:"ecosystem"`
	Vulnerabilities []string `json:"vulnerabilities,omitempty"`
	VendoredAt      string   `json:"vendoredAt"`
}

// LabelName is the label's file in that directory.
const LabelName = "socket-patch.vendor.json"

// ReadLabel returns as much of a label as can be read.
func ReadLabel(fsys fs.FS, dir string) (label Label) {
	_, _ = jsonedit.Decode(fsys, path.Join(dir, LabelName), &label) // the label is optional
	return label
}
