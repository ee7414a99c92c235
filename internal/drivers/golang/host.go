package golang

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// host makes a module of its own out of a patched one, as the patch service does.
func host(_ ecosystems.Project, pkg ecosystems.Package, uuid string, files ecosystems.Tree) (driver.Hosting, error) {
	// A path with no /vN has only versions 0 and 1.
	version := "v1.0.0"
	if major := semver.Major(pkg.Version); major == "v0" || major == "v1" {
		version, _, _ = strings.Cut(semver.Canonical(pkg.Version), "-")
	}
	m := module.Version{Path: hostedPrefix + strings.ToLower(uuid), Version: version + "-socketpatch.1"}
	var members []zipfile.Member
	for _, name := range slices.Sorted(maps.Keys(files)) {
		members = append(members, zipfile.Member{Name: m.String() + "/" + name, Data: files[name].Data})
	}
	archive, err := zipfile.Write(members)
	if err != nil {
		return driver.Hosting{}, err
	}
	zipHash, goModFile := ZipHash(archive), files[goMod].Data
	registry := func(address string) (ecosystems.Override, map[string][]byte) {
		identifiers := map[string]string{
			"name": pkg.Name, "version": pkg.Version, "goModulePath": m.Path, "goModuleVersion": m.Version,
			"goZipDirhashH1": zipHash, "goModH1": goModHash(goModFile),
		}
		stem := m.Path + "/@v/" + m.Version
		return ecosystems.Override{Kind: "goproxy", IndexURL: address, Identifiers: identifiers}, map[string][]byte{
			m.Path + "/@v/list": []byte(m.Version + "\n"),
			stem + ".info":      []byte(`{"Version":"` + m.Version + `"}`),
			stem + ".mod":       goModFile,
			stem + ".zip":       archive,
		}
	}
	return driver.Hosting{
		Name: m.Version + ".zip", Archive: archive, Digests: ecosystems.Digests{DirhashH1: zipHash},
		Registry: registry, Setting: "GOPROXY",
	}, nil
}
