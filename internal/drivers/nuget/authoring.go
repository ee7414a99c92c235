package nuget

import (
	"maps"
	"net/url"
	"path"
	"strings"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/patch"
)

func authoring() driver.Authoring {
	return driver.Authoring{
		Edited: edited, Incidental: isIncidental, Identity: identity,
		Locate: locate, Versions: semver.NuGet, Host: host,
	}
}

func isNuspec(name string) bool { return path.Dir(name) == "." && path.Ext(name) == ".nuspec" }

// isIncidental matches the files that describe the archive, which a restore drops or renames.
func isIncidental(name string) bool {
	return isNuspec(name) || name == signatureName || name == contentTypesName ||
		name == "_rels/.rels" || path.Ext(name) == ".psmdcp"
}

// edited sees no deletion and no change of mode, since a restore leaves files out and sets modes as it likes.
func edited(fsys ecosystems.FS, c ecosystems.Copy, published ecosystems.Tree) (ecosystems.Tree, error) {
	installed, err := installedFiles(fsys, c)
	files := maps.Clone(published)
	for name, file := range installed {
		files[name] = ecosystems.File{Data: file.Data, Executable: published[name].Executable}
	}
	return files, err
}

func identity(files ecosystems.Tree) string {
	for name, file := range files {
		if isNuspec(name) {
			return declaredIn(file.Data).String()
		}
	}
	return ""
}

// locate takes the archive that a restore has kept for the published one.
func locate(r driver.Registry, e ecosystems.Entry) (ecosystems.Entry, error) {
	b, err := load(r.Disk)
	if b == nil || err != nil {
		return e, err
	}
	dir, hash := b.publishedCopy(r.Project, e.Package)
	for _, c := range r.Copies {
		isListed := !strings.HasSuffix(c.Dir, "/"+release.Dir(c.Package)) && c.Owner != ecosystems.Source
		if dir == "" && isListed && release.Same(c.Package, e.Package) {
			dir = c.Dir // of a packages.config, which takes no pin
		}
	}
	if dir == "" {
		return e, nil
	}
	name := archiveIn(r.Disk, ecosystems.Copy{Package: e.Package, Dir: dir})
	if patch.IsLocal(name) {
		name = path.Join(r.Root, name)
	}
	e.Location = (&url.URL{Scheme: "file", Path: name}).String()
	// The lock's hash leaves a signature out. If the restore noted the same, its digest of the whole file stands in.
	whole, err := r.Disk.ReadFile(name + ".sha512")
	if err == nil && (e.Integrity == "" || e.Integrity == hashPrefix+hash) {
		e.Integrity = hashPrefix + strings.TrimSpace(string(whole))
	}
	return e, nil
}

// host makes a feed with one release, as the patch service does.
func host(_ ecosystems.Project, pkg ecosystems.Package, _ string, files ecosystems.Tree) (driver.Hosting, error) {
	a, err := eco{}.Pack(pkg, files, nil)
	canonical := release.Canonical(pkg)
	registry := func(address string) (ecosystems.Override, map[string][]byte) {
		identifiers := map[string]string{
			"name": pkg.Name, "version": pkg.Version,
			"nugetIdLower": canonical.Name, "nugetVersionNorm": canonical.Version,
		}
		override := ecosystems.Override{Kind: overrideKind, IndexURL: address + "/index.json", Identifiers: identifiers}
		resources := []map[string]string{{"@id": address + "/flat/", "@type": "PackageBaseAddress/3.0.0"}}
		index := encode(map[string]any{"version": "3.0.0", "resources": resources})
		return override, map[string][]byte{
			"index.json":                              index,
			"flat/" + canonical.Name + "/index.json":  encode(map[string]any{"versions": []string{canonical.Version}}),
			"flat/" + release.Dir(pkg) + "/" + a.Name: a.Archive,
		}
	}
	digests := ecosystems.Digests{SHA512: patch.SRI(a.Archive)}
	return driver.Hosting{Name: a.Name, Archive: a.Archive, Digests: digests, Registry: registry}, err
}
