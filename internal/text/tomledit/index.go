package tomledit

import "github.com/socketpatch/socket-patch/internal/base/index"

// An Index finds some of a document's nodes by a name, without a search for each.
type Index struct {
	List func(*Doc) []*Node
	Name func(*Node) string
}

// Find returns the nodes of the index that have a name. The document remembers
// the index until it changes, so this is not safe for concurrent use.
func (d *Doc) Find(x *Index, name string) []*Node {
	if d.indexes == nil {
		d.indexes = map[*Index]map[string][]*Node{}
	}
	if d.indexes[x] == nil {
		d.indexes[x] = index.By(x.List(d), x.Name)
	}
	return d.indexes[x][name]
}
