package packagelock

import (
	"iter"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
)

const modules = "node_modules/"

// Place returns the directory in which npm installs an entry, or "" for an
// entry of another lock.
func Place(e ecosystems.Entry) string {
	if e.File != lockName && e.File != shrinkwrapName {
		return ""
	}
	if !strings.HasPrefix(e.Key, "/dependencies/") {
		return e.Key
	}
	// A JSON pointer, in which every other part is a name.
	var place []string
	for i, part := range strings.Split(e.Key[1:], "/") {
		if i%2 == 1 {
			place = append(place, modules+strings.ReplaceAll(strings.ReplaceAll(part, "~1", "/"), "~0", "~"))
		}
	}
	return strings.Join(place, "/")
}

// holders yields the directories of the packages that a place lies in, nearest first.
func holders(place string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			i := strings.LastIndex(place, "/"+modules)
			if i < 0 || !yield(place[:i]) {
				return
			}
			place = place[:i]
		}
	}
}

// resolve returns the node that Node.js finds for a name from a directory.
func resolve(nodes map[string]*node, dir, name string) *node {
	for {
		if n, found := nodes[path.Join(dir, modules, name)]; found {
			return n
		}
		if dir == "." || dir == "/" {
			return nil
		}
		dir = path.Dir(dir)
	}
}

func (f *file) byPlace() map[string]*node {
	nodes := make(map[string]*node, len(f.nodes))
	for i := range f.nodes {
		n := &f.nodes[i]
		if place := Place(n.Entry); nodes[place] == nil || !n.legacy {
			nodes[place] = n
		}
	}
	for _, link := range f.links {
		nodes[link] = nil // the search ends there, at the user's own source
	}
	return nodes
}

// markBundled finds the entries that come inside another package's archive. The
// lock marks what the project itself bundles alike, but npm downloads that.
func (f *file) markBundled() {
	var nodes map[string]*node
	for i := range f.nodes {
		n := &f.nodes[i]
		if !n.inBundle {
			continue
		}
		if nodes == nil {
			nodes = f.byPlace()
		}
		if !f.bundles || !inRootsBundle(nodes, Place(n.Entry)) {
			n.Origin = ecosystems.Bundled
			n.UUID = ""
		}
	}
}

func inRootsBundle(nodes map[string]*node, place string) bool {
	for dir := range holders(place) {
		if holder := nodes[dir]; holder == nil || holder.bundles || !holder.inBundle {
			return false
		}
	}
	return true
}
