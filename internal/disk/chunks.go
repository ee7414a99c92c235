package disk

import "io/fs"

// ReadChunks is FS.ReadChunks on any tree. One without that method is read in
// a single chunk.
func ReadChunks(fsys fs.FS, name string, fn func(chunk []byte) (more bool)) error {
	if tree, ok := fsys.(interface {
		ReadChunks(string, func([]byte) bool) error
	}); ok {
		return tree.ReadChunks(name, fn)
	}
	data, err := fs.ReadFile(fsys, name)
	if err == nil {
		fn(data)
	}
	return err
}
