// Package manifest reads and writes .socket/manifest.json, the list of the
// patches that a project has chosen. The format is the reference client's.
package manifest

import (
	"cmp"
	"errors"
	"io/fs"
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// DefaultPath is where a project keeps its manifest.
const DefaultPath = ".socket/manifest.json"

// A Manifest holds records by purl, spelled as their source spelled it.
type Manifest struct {
	Patches map[string]patch.Record `json:"patches"`
	Setup   struct {
		Exclude []string `json:"exclude"`
		Manual  []string `json:"manual"`
	} `json:"setup"`

	Path string `json:"-"`
	text string
}

// Read returns an empty manifest if there is no file.
func Read(fsys fs.FS, name string) (*Manifest, error) {
	m := &Manifest{Path: name}
	var err error
	m.text, err = jsonedit.Decode(fsys, name, m)
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		m.Patches = map[string]patch.Record{}
		return m, nil
	case unreadable:
		return nil, diag.New(codes.ManifestUnreadable, "%w", err).Fix("check the file's permissions")
	case err != nil && !isRegular(fsys, name):
		return nil, diag.New(codes.ManifestUnreadable, "%w", err)
	case err != nil:
		return nil, diag.New(codes.ManifestInvalid, "%w", err)
	case m.Patches == nil:
		return nil, diag.New(codes.ManifestInvalid, `%s has no "patches" object`, name).Fix("restore it from version control")
	}
	for purl, record := range m.Patches {
		if err := Check(purl, record); err != nil {
			return nil, diag.New(codes.ManifestInvalid, "%s: %w", name, err).Fix("delete that record and get the patch again")
		}
	}
	return m, nil
}

func isRegular(fsys fs.FS, name string) bool {
	info, err := fs.Stat(fsys, name)
	return err == nil && info.Mode().IsRegular()
}

// Check refuses a stored record that names no package or is unsafe to apply.
func Check(purl string, record patch.Record) error {
	if _, err := ecosystems.ParsePURL(purl); err != nil {
		return err
	}
	if record.UUID == "" || record.Files == nil {
		return errors.New("the record of " + purl + ` lacks "uuid" or "files"`)
	}
	return record.CheckNames()
}

// Exists reports whether the manifest was read from a file.
func (m *Manifest) Exists() bool { return m.text != "" }

// With returns the file with other patches, in the form it was read in.
func (m *Manifest) With(patches map[string]patch.Record) ([]byte, error) {
	text, err := jsonedit.Put(cmp.Or(m.text, "{}"), "patches", patches, "")
	return []byte(text), err
}

// The directories beside the manifest that hold patched contents.
const (
	Blobs    = "blobs"
	Diffs    = "diffs"
	Packages = "packages"
	// OwnDiffs has each own patch as a diff, for review.
	OwnDiffs = "own"
)

// Beside returns a path in the manifest's directory.
func (m *Manifest) Beside(elem ...string) string {
	return path.Join(path.Dir(m.Path), path.Join(elem...))
}
