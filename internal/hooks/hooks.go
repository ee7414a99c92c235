// Package hooks knows the install hooks that apply agent-mode patches again
// after each install.
package hooks

import (
	"io/fs"
	"strings"

	"github.com/socketpatch/socket-patch/internal/jsonedit"
)

// Installed reports whether the project has the hook of an ecosystem.
func Installed(fsys fs.FS, ecosystem string) bool {
	if ecosystem != "npm" {
		return false
	}
	text, err := jsonedit.Read(fsys, "package.json")
	script := jsonedit.Get(text, "scripts", "postinstall").Str
	return err == nil && (strings.Contains(script, "socket-patch apply") || strings.Contains(script, "socket patch apply"))
}
