package cargo

import (
	"maps"
	"strconv"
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
	files = dirtree.Committable(files)
	name := dirName(pkg)
	if deniesWarnings(files) {
		files[checksumName] = checksumList(files)
		name = dirName(canonical(pkg)) // as its [patch] entry spells it
	}
	return ecosystems.Artifact{Name: name, Files: files}, checkCoordinates(pkg)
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

// indexPrefix is the directory in which a registry's index lists a crate.
func indexPrefix(name string) string {
	switch len(name) {
	case 1, 2:
		return strconv.Itoa(len(name))
	case 3:
		return "3/" + name[:1]
	}
	return name[:2] + "/" + name[2:4]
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
	s, err := readSettings(p)
	if err != nil {
		return "", err
	}
	_, mirror := s.mirror(p.Getenv)
	for _, c := range caches(p) {
		if mirror != "" && !c.isOf(mirror) {
			continue
		}
		url := c.download
		if !strings.Contains(url, "{") {
			url += "/{crate}/{version}/download"
		}
		url = strings.NewReplacer("{crate}", pkg.Name, "{version}", pkg.Version,
			"{prefix}", indexPrefix(pkg.Name), "{lowerprefix}", strings.ToLower(indexPrefix(pkg.Name)),
			"{sha256-checksum}", strings.TrimPrefix(e.Integrity, "sha256:")).Replace(url)
		if !c.servesPatch() && strings.HasPrefix(url, "http") && !strings.Contains(url, "{") {
			return url, nil
		}
	}
	return "", diag.New("", "cargo has not fetched %s", pkg).Fix("run `cargo fetch` first")
}
