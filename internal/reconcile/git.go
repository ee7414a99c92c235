package reconcile

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// stageGitSettings makes what a plan leaves in .socket safe to commit.
func (p *planner) stageGitSettings() error {
	dir := path.Dir(patch.VendorRoot)
	changes := p.tx.Changes()
	if len(changes) == 0 {
		return nil
	}
	// This file ignores itself, so that it never shows up as work to commit. It
	// also lifts the usual rule against vendor/, which would hide the artifacts.
	if err := p.stageLines(dir+"/.gitignore", "/apply.lock", "/.gitignore", "!/vendor/", "!/vendor/**"); err != nil {
		return err
	}
	adds := func(dir string) bool {
		return slices.ContainsFunc(changes, func(c txn.Change) bool {
			return c.New.Exists && strings.HasPrefix(c.Path, dir+"/")
		})
	}
	if adds(dir) || adds(p.Manifest.Beside(manifest.Blobs)) {
		return KeepLineEnds(p.State, p.tx)
	}
	return nil
}

// KeepLineEnds tells git not to convert the stored contents, whose hashes name
// them, and puts right the blobs that it has converted in this checkout.
func KeepLineEnds(s *survey.State, tx *txn.Tx) error {
	p := &planner{State: s, tx: tx}
	blobs := s.Manifest.Beside(manifest.Blobs)
	entries, err := tx.ReadDir(blobs)
	if absent(err) || err == nil && len(entries) == 0 {
		return nil // a vendored artifact brings its own settings
	}
	if err != nil {
		return err
	}
	name, lines := blobs+"/.gitattributes", []string{"* -text"}
	if dir := path.Dir(blobs); path.Base(dir) == path.Dir(patch.VendorRoot) {
		name = dir + "/.gitattributes"
		lines = []string{"/*/** -text", "/vendor/*.json !text"}
	}
	if _, err := tx.Lstat(name); !absent(err) {
		return cmp.Or(err, p.stageLines(name, lines...))
	}
	for _, entry := range entries {
		file := path.Join(blobs, entry.Name())
		data, err := s.Env.Disk.ReadFile(file)
		if err != nil {
			continue // it is new in this transaction, or no blob
		}
		if whole, ok := unconvert(data, entry.Name()); ok && len(whole) != len(data) {
			if err := tx.WriteFile(file, whole, txn.InPhase(txn.Add)); err != nil {
				return err
			}
		}
	}
	return p.stageLines(name, lines...)
}

// unconvert returns the contents that have a hash, if data is those or what
// git makes of them by converting line ends.
func unconvert(data []byte, hash string) ([]byte, bool) {
	if patch.Hash(data) == hash {
		return data, true
	}
	unix := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	for _, candidate := range [][]byte{unix, bytes.ReplaceAll(unix, []byte("\n"), []byte("\r\n"))} {
		if patch.Hash(candidate) == hash {
			return candidate, true
		}
	}
	return nil, false
}

// stageLines adds to a file the lines that it lacks. A file of the user's own
// may be committed, so it is not made to ignore itself.
func (p *planner) stageLines(name string, lines ...string) error {
	old, err := splice.Read(p.tx, name)
	if err != nil && !absent(err) {
		return err
	}
	text := old
	for _, line := range lines {
		ignoresItself := line == "/"+path.Base(name)
		if !strings.Contains(old, line) && (old == "" || !ignoresItself) {
			text = splice.AppendLine(text, line)
		}
	}
	if text == old {
		return nil
	}
	return p.tx.WriteFile(name, []byte(text), txn.InPhase(txn.Add))
}
