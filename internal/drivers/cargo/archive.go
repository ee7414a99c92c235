package cargo

import (
	"maps"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/archive/tarball"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

func (eco) Unpack(_ ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	return tarball.Unpack(archive)
}

func (eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	return dirtree.Read(fsys, c.Dir, ".cargo-ok", checksumName)
}

// Pack makes a directory, for a [patch] entry to point at.
func (eco) Pack(pkg ecosystems.Package, files ecosystems.Tree, _ *ecosystems.Artifact) (ecosystems.Artifact, error) {
	files = maps.Clone(files)
	delete(files, checksumName)
	return ecosystems.Artifact{Name: dirName(pkg), Files: files}, checkCoordinates(pkg)
}

// checkCoordinates refuses a name or version that is not plain text in a path
// and in a URL.
func checkCoordinates(pkg ecosystems.Package) error {
	const plain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	if pkg.Name == "" || pkg.Version == "" || strings.Trim(pkg.Name, plain) != "" || strings.Trim(pkg.Version, plain+".+") != "" {
		return diag.New(codes.UnsafeCoordinates, "%q is not a crate's name and version", pkg).Fix("remove that patch from the manifest")
	}
	return nil
}

// Published goes by a registry index that cargo has fetched, as the lock does
// not say where archives are.
func (eco) Published(p ecosystems.Project, e ecosystems.Entry) (string, error) {
	pkg := e.Package
	if err := checkCoordinates(pkg); err != nil {
		return "", err
	}
	if base := p.Getenv("SOCKET_CRATES_REGISTRY"); base != "" {
		return strings.TrimSuffix(base, "/") + "/" + pkg.Name + "/" + dirName(pkg) + ".crate", nil
	}
	for _, c := range caches(p) {
		url := c.download
		if !strings.Contains(url, "{") {
			url += "/{crate}/{version}/download"
		}
		url = strings.NewReplacer("{crate}", pkg.Name, "{version}", pkg.Version).Replace(url)
		if !c.servesPatch() && strings.HasPrefix(url, "http") && !strings.Contains(url, "{") {
			return url, nil
		}
	}
	return "", diag.New("", "cargo has not fetched %s", pkg).Fix("run `cargo fetch` first")
}
