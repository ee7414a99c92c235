package nuget

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/xmledit"
)

const (
	signatureName    = ".signature.p7s"
	contentTypesName = "[Content_Types].xml"
)

// Unpack names the members as a restore does, which undoes their URL escapes.
func (eco) Unpack(pkg ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	members, err := zipfile.Read(archive)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pkg, err)
	}
	files := ecosystems.Tree{}
	for _, m := range members {
		name, err := url.PathUnescape(m.Name)
		if err != nil {
			name = m.Name
		}
		if _, twice := files[name]; twice || !patch.IsLocal(name) {
			return nil, fmt.Errorf("the archive of %s has %q twice, or outside the package", pkg, name)
		}
		files[name] = ecosystems.File{Data: m.Data, Executable: m.Executable}
	}
	return files, nil
}

// Gather prefers the archive that lies in a copy, since a restore may leave files out, such as documentation.
func (e eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	archive, err := fsys.ReadFile(archiveIn(fsys, c))
	if err != nil {
		return installedFiles(fsys, c)
	}
	return e.Unpack(c.Package, archive)
}

// archiveIn returns the path of a copy's archive. For a packages.config it is named after the directory.
func archiveIn(fsys ecosystems.FS, c ecosystems.Copy) string {
	name := path.Join(c.Dir, path.Base(c.Dir)+".nupkg")
	if _, err := fsys.Stat(name); err == nil {
		return name
	}
	return path.Join(c.Dir, release.FileName(c.Package))
}

func installedFiles(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	archive := path.Base(archiveIn(fsys, c))
	return dirtree.Read(fsys, c.Dir, metadataName, archive, archive+".sha512")
}

// Pack drops the signature, for which NuGet would refuse a patched archive.
func (eco) Pack(
	pkg ecosystems.Package, files ecosystems.Tree, served *ecosystems.Artifact,
) (a ecosystems.Artifact, err error) {
	if problem := release.Check(pkg); problem != nil {
		return a, problem
	}
	a = ecosystems.Artifact{Name: release.FileName(pkg), Files: maps.Clone(files)}
	delete(a.Files, signatureName)
	if served != nil && len(a.Files) == len(files) {
		a.Archive = served.Archive
		return a, nil
	}
	var members []zipfile.Member
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		member := zipfile.Member{Name: name, Data: files[name].Data, Executable: files[name].Executable}
		if name != contentTypesName {
			member.Name = strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
		}
		members = append(members, member)
	}
	a.Archive, err = zipfile.Write(members)
	return a, err
}

// Published has no address to give: only a feed's index says where its archives are, and NuGet has the credentials.
func (eco) Published(_ ecosystems.Project, e ecosystems.Entry) (string, error) {
	return "", diag.New("", "no package folder has the published %s", e.Package).Fix(runRestore)
}

// declaredIn returns the release that a .nuspec names. It is empty if that cannot be read.
func declaredIn(nuspec []byte) ecosystems.Package {
	root, _ := xmledit.Parse(string(nuspec))
	return release.New(root.Get("metadata", "id").Value(), root.Get("metadata", "version").Value())
}
