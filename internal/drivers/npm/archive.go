package npm

import (
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/archive/tarball"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/berry"
	"github.com/socketpatch/socket-patch/internal/patch"
)

func (eco) Unpack(_ ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	return tarball.Unpack(archive)
}

// Gather leaves out the package's dependencies.
func (eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	return dirtree.Read(fsys, c.Dir, nodeModules)
}

// Pack keeps a served archive's bytes, whose digest the patch service knows.
func (eco) Pack(pkg ecosystems.Package, files ecosystems.Tree, served *ecosystems.Artifact) (ecosystems.Artifact, error) {
	a := ecosystems.Artifact{Name: pkg.Name + "-" + pkg.Version + ".tgz", Files: files}
	if err := checkCoordinates(pkg); err != nil {
		return a, err
	}
	if newManifest(files["package.json"].Data).bundles() {
		return a, diag.New(codes.VendorBundledDepsUnsupported, "%s bundles its dependencies, which a vendored archive leaves out", pkg).
			Fix("use --mode hosted or --mode agent")
	}
	if served != nil {
		a.Archive = served.Archive
		return a, nil
	}
	var err error
	a.Archive, err = tarball.Pack("package", files)
	return a, err
}

// BerryChecksum is for a patch server, which must tell Yarn Berry the digest
// of the zip that it will make of an archive.
func (eco) BerryChecksum(pkg ecosystems.Package, archive []byte) (string, error) {
	return berry.Checksum(archive, pkg.Name)
}

func (m manifest) bundles() bool {
	for _, field := range []string{"bundleDependencies", "bundledDependencies"} {
		if list := m.get(field); list.Get("#").Int() > 0 || list.Bool() && len(m.needs()) > 0 {
			return true
		}
	}
	return false
}

// checkCoordinates refuses a name or version that is not plain text in a path
// and in a URL.
func checkCoordinates(pkg ecosystems.Package) error {
	slashes := 0
	if strings.HasPrefix(pkg.Name, "@") {
		slashes = 1
	}
	both := pkg.Name + "/" + pkg.Version
	odd := func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"#%:?`, r) }
	if !patch.IsLocal(both) || strings.Count(both, "/") != slashes+1 || strings.ContainsFunc(both, odd) {
		return diag.New(codes.UnsafeCoordinates, "%q is not an npm package's name and version", pkg).
			Fix("remove that patch from the manifest")
	}
	return nil
}
