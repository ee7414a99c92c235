package berry

import (
	"io/fs"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// admits reports whether a pattern plainly asks for pkg. For a tag it says no,
// which leaves the choice to Yarn.
func admits(pattern string, pkg ecosystems.Package) bool {
	name, spec := lockkit.Split(pattern)
	spec, fromRegistry := strings.CutPrefix(spec, "npm:")
	if aliased, rest := lockkit.Split(spec); rest != "" {
		name = aliased
		spec = rest
	}
	return fromRegistry && name == pkg.Name && spec != "" && lockkit.Admits(spec, pkg)
}

func readCatalogs(fsys fs.FS) lockkit.Catalogs {
	text, _ := splice.Read(fsys, settings) // without the file there are none
	return lockkit.ParseCatalogs(text)
}
