package locks

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// Pyproject is the project's own description.
const Pyproject = "pyproject.toml"

// SetFiles makes the pin the only archive, as Poetry and PDM list them.
func SetFiles(s pinning.Section, pin *ecosystems.Pin) {
	file := tomledit.Quote(pep.Filename(pin.Location))
	s.Set("[\n    {file = "+file+", hash = "+tomledit.Quote(Digest(pin))+"},\n]", pinning.At("files")...)
}

// ReadFiles begins the description of a package as Poetry and PDM list them.
func ReadFiles(s *pinning.Site, n *tomledit.Node) {
	s.Package = pep.Package(n.Str("name"), n.Str("version"))
	for _, file := range n.Get("files").Items() {
		List(s, pinning.Archive{Name: file.Str("file"), Location: file.Str("url"), Digest: file.Str("hash")})
	}
}

// NoFiles stands in for an original that no ledger holds.
const NoFiles = "[[package]]\nfiles = []"

// DepClass says whether the project itself asks for a package. The ledger
// needs the answer and nothing depends on it, so project may be nil.
func DepClass(project *tomledit.Doc, name string) string {
	if project != nil && mentions(project.Node, name, false) {
		return "direct"
	}
	return "transitive"
}

func mentions(n *tomledit.Node, name string, listed bool) bool {
	r, _ := pep.ParseRequirement(n.Str())
	if listed && (pep.Name(r.Name) == name || pep.Name(n.Key) == name) {
		return true
	}
	listed = listed || strings.Contains(n.Key, "dependenc")
	return slices.ContainsFunc(n.Items(), func(item *tomledit.Node) bool { return mentions(item, name, listed) })
}
