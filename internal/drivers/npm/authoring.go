package npm

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/importer"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

func authoring() driver.Authoring {
	return driver.Authoring{
		KeyPrefix:  "package/",
		Edited:     edited,
		Incidental: incidental,
		Locate:     locate,
		Releases:   releases,
		Porting:    porting(),
		Versions:   semver.NPM,
		Importer:   importer.Importer{},
	}
}

func incidental(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(name, nodeModules+"/") || strings.HasPrefix(base, ".bun-tag") ||
		slices.Contains([]string{".gitignore", ".npmignore", ".patch-package.json"}, base)
}

// edited allows for installers, which make each of a package's programs
// executable and take a carriage return off its first line.
func edited(fsys ecosystems.FS, c ecosystems.Copy, published ecosystems.Tree) (ecosystems.Tree, error) {
	files, err := eco{}.Gather(fsys, c)
	m := newManifest(files["package.json"].Data)
	programs := stringsIn(m.get("bin"))
	for name, file := range files {
		original, isPublished := published[name]
		inBin := strings.HasPrefix(name, path.Clean(m.get("directories").Get("bin").Str)+"/")
		if !inBin && !slices.Contains(programs, name) || !isPublished {
			continue
		}
		if bytes.Equal(file.Data, unixShebang(original.Data)) {
			file.Data = original.Data
		}
		files[name] = ecosystems.File{Data: file.Data, Executable: original.Executable}
	}
	return files, err
}

// stringsIn returns the paths in a field of a manifest, however they are nested.
func stringsIn(field gjson.Result) (paths []string) {
	if field.Type == gjson.String {
		return []string{path.Clean(field.Str)}
	}
	if field.IsObject() || field.IsArray() {
		for _, value := range field.ForEach {
			paths = append(paths, stringsIn(value)...)
		}
	}
	return paths
}

func unixShebang(data []byte) []byte {
	first, rest, ok := bytes.Cut(data, []byte("\n"))
	if !ok || !bytes.HasPrefix(first, []byte("#!")) {
		return data
	}
	return slices.Concat(bytes.TrimSuffix(first, []byte("\r")), []byte("\n"), rest)
}

// packument returns the registry's document of a package, and the address below
// which its archives lie. The lock's address of any version shows the registry.
func packument(r driver.Registry, e ecosystems.Entry) (versions gjson.Result, archives string, err error) {
	name := e.Package.Name
	usual := "/" + name + "/-/"
	e.Location = cmp.Or(e.Location, r.Beside)
	if !strings.Contains(e.Location, usual) {
		e.Location = ""
	}
	address, err := eco{}.Published(r.Project, e)
	if err != nil {
		return versions, "", err
	}
	base := address[:max(strings.LastIndex(address, usual), 0)]
	document, err := r.Get(base + "/" + strings.Replace(name, "/", "%2f", 1))
	return gjson.GetBytes(document, "versions"), base + usual, err
}

func releases(r driver.Registry, e ecosystems.Entry) (all []string, err error) {
	versions, _, err := packument(r, e)
	for version := range versions.ForEach {
		all = append(all, version.Str)
	}
	return all, err
}

// locate takes the digest from the registry's document, if the lock has none.
func locate(r driver.Registry, e ecosystems.Entry) (ecosystems.Entry, error) {
	if e.Integrity != "" {
		return e, nil
	}
	versions, archives, err := packument(r, e)
	dist := jsonedit.Get(versions.Raw, e.Package.Version, "dist")
	switch {
	case !dist.Exists() && r.Locked:
		return e, nil // its archive may be there all the same
	case err != nil:
		return e, err
	case !dist.Exists():
		return e, diag.New(codes.PackageNotPublished, "the registry has no %s", e.Package).Fix("check the version")
	}
	e.Integrity = dist.Get("integrity").Str
	if sum, err := hex.DecodeString(dist.Get("shasum").Str); e.Integrity == "" && err == nil && len(sum) > 0 {
		e.Integrity = "sha1-" + base64.StdEncoding.EncodeToString(sum)
	}
	// A mirror may pass on the addresses of the registry behind it.
	e.Location = dist.Get("tarball").Str
	if file := path.Base(e.Package.Name) + "-" + e.Package.Version + ".tgz"; path.Base(e.Location) == file {
		e.Location = archives + file
	}
	return e, nil
}
