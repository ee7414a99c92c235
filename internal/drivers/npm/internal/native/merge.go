package native

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/pnpm"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Merge settles a file in which two branches differ only by native patches. It
// leaves those out: `fix` writes the settings again from the merged ledger, and
// the next install updates the lock. In the locks of Yarn and npm each patch has
// lines of its own, which git merges.
func Merge(fsys fs.FS, name, text string) (merged string, ok bool) {
	ours, theirs, ok := conflict.Sides(text)
	if !ok {
		return "", false
	}
	switch name {
	case manifestName:
		if jsonedit.Unmarshal(name, ours, new(any)) != nil || jsonedit.Unmarshal(name, theirs, new(any)) != nil {
			return "", false
		}
		a, b := shared(tables{manifest: ours}, tables{manifest: theirs})
		return a.manifest, jsonedit.Equal(jsonedit.Get(a.manifest), jsonedit.Get(b.manifest))
	case workspaceName:
		a, b := shared(tables{workspace: ours}, tables{workspace: theirs})
		return a.workspace, a.workspace == b.workspace
	case bunLock:
		isOurs := func(diff string) bool { return strings.HasPrefix(diff, ledger.NativeDir) }
		merged = withoutBunPatches(ours, isOurs)
		return merged, merged == withoutBunPatches(theirs, isOurs)
	case pnpmLock:
		var hashes []string
		diffs, _ := fs.Glob(fsys, path.Join(ledger.NativeDir, "*"+diffSuffix)) // the pattern is valid
		for _, diff := range diffs {
			hashes = append(hashes, pnpmHashes(fsys, diff)...)
		}
		merged, err := pnpm.WithoutHashes(ours, hashes)
		other, otherErr := pnpm.WithoutHashes(theirs, hashes)
		return merged, err == nil && otherErr == nil && merged == other
	}
	return "", false
}

// shared takes out of each side the native settings that the other lacks.
func shared(ours, theirs tables) (tables, tables) {
	without := func(side, other tables) tables {
		side.edits = new([]ecosystems.Edit)
		for _, s := range side.members(everyTable()...) {
			switch {
			case !strings.Contains(s.value, ledger.NativeDir+"/") || slices.Contains(other.members(s.table), s):
			case s.table == workspaceTable:
				_ = side.removeFromWorkspace(s) // then the sides stay different
			default:
				side.removeFromManifest(s)
			}
		}
		return side
	}
	return without(ours, theirs), without(theirs, ours)
}
