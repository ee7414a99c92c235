package tarball

import "github.com/socketpatch/socket-patch/ecosystems"

// Unpack is Read into a Tree. Of two members with one name, the later wins.
func Unpack(archive []byte) (ecosystems.Tree, error) { return unpack(archive, true) }

// UnpackFlat is Unpack for an archive that has no top-level directory.
func UnpackFlat(archive []byte) (ecosystems.Tree, error) { return unpack(archive, false) }

func unpack(archive []byte, hasTop bool) (ecosystems.Tree, error) {
	members, err := read(archive, hasTop)
	if err != nil {
		return nil, err
	}
	tree := make(ecosystems.Tree, len(members))
	for _, m := range members {
		tree[m.Name] = ecosystems.File{Data: m.Data, Executable: m.Executable}
	}
	return tree, nil
}

// Pack is Write from a Tree.
func Pack(top string, tree ecosystems.Tree) ([]byte, error) {
	members := make([]Member, 0, len(tree))
	for name, f := range tree {
		members = append(members, Member{name, f.Data, f.Executable})
	}
	return Write(top, members)
}
