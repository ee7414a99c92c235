package yarnlock

import (
	"io/fs"
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Identify gives a Local entry the name and version in its directory's
// package.json. The lock has only the name that it was asked for by, and for a
// link no version. If the directory is gone, the lock's word stands.
func Identify(fsys fs.FS, e *ecosystems.Entry) {
	if e.Origin != ecosystems.Local {
		return
	}
	manifest, _ := jsonedit.Read(fsys, path.Join(e.Location, "package.json"))
	if name, version := jsonedit.Get(manifest, "name").Str, jsonedit.Get(manifest, "version").Str; name != "" && version != "" {
		e.Package = lockkit.Package(name, version)
	}
}
