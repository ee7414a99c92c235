package uv

import (
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// markUnwired finds a vendored wheel that the project's requirements in the
// lock do not lead to, as a merge may leave it.
func (l *lock) markUnwired() {
	var required map[string][]*tomledit.Node
	for i := range l.Sites {
		s := &l.Sites[i]
		if s.Origin != ecosystems.Vendored || s.DigestOptional || s.Stale != "" {
			continue
		}
		if required == nil {
			required = l.ownRequirements()
		}
		own := required[s.Package.Name]
		astray := func(n *tomledit.Node) bool {
			constraint := n.Path()[0] == "manifest" && n.Path()[1] == "constraints"
			return !isVendored(n) || constraint && !l.lists(constraints(), s.Package.Name)
		}
		if len(own) == 0 || slices.ContainsFunc(own, astray) {
			s.Stale = lockfile + " does not agree with " + locks.Pyproject + " that this wheel is required"
		}
	}
}

// ownRequirements returns, by name, what the lock repeats of the workspace's requirements.
func (l *lock) ownRequirements() map[string][]*tomledit.Node {
	byName := map[string][]*tomledit.Node{}
	var visit func(n *tomledit.Node)
	visit = func(n *tomledit.Node) {
		if name := n.Str("name"); name != "" && n.Raw() != "" {
			byName[name] = append(byName[name], n)
			return
		}
		for _, item := range n.Items() {
			visit(item)
		}
	}
	for _, list := range manifestLists() {
		visit(l.doc.Get("manifest", list))
	}
	for i, n := range l.doc.Get("package").Items() {
		if l.isMember(l.Sites[i]) {
			visit(n.Get("metadata"))
		}
	}
	return byName
}

func manifestLists() []string {
	return []string{"constraints", "overrides", "requirements", "dependency-groups"}
}

func (l *lock) isMember(s pinning.Site) bool {
	listed := func(n *tomledit.Node) bool { return n.Str() == s.Package.Name }
	return s.Origin == ecosystems.Local &&
		(s.Location == "." || slices.ContainsFunc(l.doc.Get("manifest", "members").Items(), listed))
}

// lists reports whether an array of requirements in pyproject.toml names a package.
func (l *lock) lists(array []string, name string) bool {
	return len(l.listed(array, name)) > 0
}

// listed returns the requirements for a package among the overrides or the constraints.
func (l *lock) listed(array []string, name string) []*tomledit.Node {
	return index.Filter(l.project.Find(listedByName, name), func(n *tomledit.Node) bool {
		return slices.Equal(n.Path(), append(array, n.Key))
	})
}

var listedByName = &tomledit.Index{
	List: func(project *tomledit.Doc) []*tomledit.Node {
		return slices.Concat(project.Get(overrides()...).Items(), project.Get(constraints()...).Items())
	},
	Name: func(n *tomledit.Node) string {
		r, _ := pep.ParseRequirement(n.Str())
		return pep.Name(r.Name)
	},
}
