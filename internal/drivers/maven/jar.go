package maven

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

const jarManifest = "META-INF/MANIFEST.MF"

func (eco) WholeName(pkg ecosystems.Package) string { return releaseOf(pkg).file(".jar") }

func (eco) Unpack(pkg ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	members, err := zipfile.Read(archive)
	if err != nil {
		return nil, fmt.Errorf("the jar of %s: %w", pkg, err)
	}
	files := ecosystems.Tree{}
	for _, m := range members {
		files[m.Name] = ecosystems.File{Data: m.Data, Executable: m.Executable}
	}
	return files, nil
}

func (e eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	archive, err := fsys.ReadFile(jarOf(c))
	if err != nil {
		return nil, err
	}
	return e.Unpack(c.Package, archive)
}

func (e eco) ReadCopy(fsys ecosystems.FS, c ecosystems.Copy, name string) ([]byte, error) {
	r := releaseOf(c.Package)
	switch {
	case name == r.file(".jar"):
		return fsys.ReadFile(jarOf(c))
	case isBesideJar(r, name) && exists(fsys, path.Join(c.Dir, name)):
		return fsys.ReadFile(path.Join(c.Dir, name))
	case strings.HasPrefix(name, r.artifact+"-") && path.Ext(name) == ".jar" && path.Dir(name) == ".":
		return nil, diag.New(codes.PatchLeftBehind,
			"the patch replaces all of %s, so it cannot tell if %s has the flaw", name, r).
			Fix("run `socket-patch fix`; if that version is sound, drop the patch with `socket-patch remove`")
	}
	files, err := e.Gather(fsys, c)
	if _, has := files[name]; err == nil && !has {
		return nil, fs.ErrNotExist
	}
	return files[name].Data, err
}

// isBesideJar reports whether a patch's name is that of a file of the release, not of a member.
func isBesideJar(r release, name string) bool {
	return strings.HasPrefix(name, r.file("")) && !strings.Contains(name, "/")
}

func (eco) IsMember(pkg ecosystems.Package, name string) bool {
	return !isBesideJar(releaseOf(pkg), name)
}

// Pack keeps the bytes of a jar that the patch gives whole, and those of the service's if it is unsigned.
func (e eco) Pack(
	pkg ecosystems.Package, files ecosystems.Tree, served *ecosystems.Artifact,
) (a ecosystems.Artifact, err error) {
	r := releaseOf(pkg)
	if err := r.check(); err != nil {
		return a, err
	}
	a = ecosystems.Artifact{Name: r.path(".jar"), Files: maps.Clone(files)}
	if whole, ok := files[r.file(".jar")]; ok && len(files) == 1 {
		a.Archive = whole.Data
		members, err := e.Unpack(pkg, whole.Data)
		if len(withoutSignature(members)) < len(members) {
			a.Name = path.Join(signedDir, r.file(".jar"))
		}
		return a, err
	}
	for name := range files {
		if isBesideJar(r, name) {
			return a, diag.New(codes.ChangeUnsupported, "the patch for %s changes files beside its jar", pkg).
				Fix("upgrade the package instead")
		}
	}
	a.Files = withoutSignature(files)
	if served != nil && len(a.Files) == len(files) {
		a.Archive = served.Archive
		return a, nil
	}
	a.Archive, err = packUnsigned(files)
	return a, err
}

// jarMembers puts the manifest first, where streaming readers look for it, and
// lists directories, by which frameworks scan a class path.
func jarMembers(files ecosystems.Tree) (members []zipfile.Member) {
	names := slices.Sorted(maps.Keys(files))
	if i := slices.Index(names, jarManifest); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, jarManifest)
	}
	listed := map[string]bool{}
	for _, name := range names {
		for i := range len(name) {
			if dir := name[:i+1]; name[i] == '/' && !listed[dir] {
				listed[dir] = true
				members = append(members, zipfile.Member{Name: dir})
			}
		}
		file := files[name]
		members = append(members, zipfile.Member{Name: name, Data: file.Data, Executable: file.Executable})
	}
	return members
}

// Published knows only the repository that the user names: a build may have many.
func (eco) Published(p ecosystems.Project, e ecosystems.Entry) (string, error) {
	r := releaseOf(e.Package)
	if err := r.check(); err != nil {
		return "", err
	}
	registry := p.Getenv("SOCKET_MAVEN_REGISTRY")
	if registry == "" {
		return "", diag.New("", "%s is not in the cache, and SOCKET_MAVEN_REGISTRY names no repository", r).
			Fix("build once")
	}
	return strings.TrimSuffix(registry, "/") + "/" + r.path(".jar"), nil
}
