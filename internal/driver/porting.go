package driver

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/source"
)

// Porting is what `backport` needs of an ecosystem whose packages are source. It
// also needs Authoring's Locate, Releases and Versions.
type Porting struct {
	// Language returns the rules for a release's code. Without it there is no backport.
	Language func(r Registry, files ecosystems.Tree) *source.Language
	// Needs returns the range of each package that a release needs in order to run.
	Needs func(files ecosystems.Tree) map[string]string

	// Each of the rest may be left out.

	// Entrypoints returns the files that loading or running the package starts from.
	Entrypoints func(files ecosystems.Tree) []string
	// Asks returns every range in which the project or one of its packages asks for
	// a package, or none if that cannot be told. copies are all that are installed.
	Asks func(p ecosystems.Project, copies []ecosystems.Copy, name string) []string
	// Build is a command that fails if the project does not compile.
	Build []string
}
