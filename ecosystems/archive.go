package ecosystems

// An Archiver knows an ecosystem's package archives.
type Archiver interface {
	// Unpack reads an archive as a registry or the patch service serves it.
	Unpack(pkg Package, archive []byte) (Tree, error)
	// Gather reads an installed copy, less what the installer added.
	Gather(fsys FS, c Copy) (Tree, error)
	// Pack makes the artifact to vendor from the patched files; the same
	// files give the same bytes. If they were unpacked from the patch
	// service's archive, served is that archive under its download name.
	Pack(pkg Package, files Tree, served *Artifact) (Artifact, error)
	// Published returns the address of the registry's archive for an entry,
	// from the lock or from the package manager's configuration.
	Published(p Project, e Entry) (url string, err error)
}

// A Tree holds a package's regular files by the names that patches use.
type Tree map[string]File

// A File is a member of a Tree.
type File struct {
	Data       []byte
	Executable bool
}

// An Artifact is a vendored package: an archive, or else a directory.
type Artifact struct {
	// Name is relative to the patch's directory under .socket/vendor.
	Name string
	// Archive is nil for a directory.
	Archive []byte
	// Files is the content, in either case.
	Files Tree
	// PlatformLocked marks an artifact that installs on one platform only.
	PlatformLocked bool
}
