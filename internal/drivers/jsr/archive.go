package jsr

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/archive/tarball"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	// exportsFile carries the registry's word on a release's exports from Collect to Pack.
	exportsFile = ".jsr-exports"
	linkConfig  = "deno.json"
	npmManifest = "package.json"
)

// localSettings are ignored in a published package, whose imports the registry
// has resolved. In a link they would change what is loaded, and the lock.
var localSettings = []string{
	"imports", "scopes", "importMap", "compilerOptions", "workspace", "links", "patch",
	"lock", "vendor", "nodeModulesDir", "unstable",
}

// isRewritten reports whether Pack may change a file.
func isRewritten(name string) bool { return name == linkConfig || name == npmManifest }

// Unpack reads a tarball from the patch service. The registry has no archives.
func (eco) Unpack(pkg ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	files, err := tarball.Unpack(archive)
	if err == nil {
		_, err = configFor(pkg, files)
	}
	return files, err
}

func (eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	files, err := dirtree.Read(fsys, c.Dir)
	for name, file := range files {
		file.Data = bytes.TrimPrefix(file.Data, []byte(noCheck))
		files[name] = file
	}
	return files, err
}

// Pack makes a directory that Deno loads just as it would the published package.
func (eco) Pack(pkg ecosystems.Package, files ecosystems.Tree, _ *ecosystems.Artifact) (ecosystems.Artifact, error) {
	if err := checkRelease(pkg); err != nil {
		return ecosystems.Artifact{}, err
	}
	text, err := configFor(pkg, files)
	if err != nil {
		return ecosystems.Artifact{}, err
	}
	whole := maps.Clone(files)
	delete(whole, exportsFile)
	whole[linkConfig] = ecosystems.File{Data: []byte(text)}
	// With a name in package.json, the directory would be linked as an npm package too.
	if manifest, ok := whole[npmManifest]; ok {
		whole[npmManifest] = ecosystems.File{Data: []byte(jsonedit.Delete(string(manifest.Data), "name"))}
		if !codeMentions(whole, npmManifest) {
			delete(whole, npmManifest)
		}
	}
	return ecosystems.Artifact{Name: idOf(pkg), Files: dirtree.Committable(whole)}, nil
}

// configFor returns the deno.json of a link. It keeps the rest of the package's
// own, which the code may import.
func configFor(pkg ecosystems.Package, files ecosystems.Tree) (string, error) {
	exports := string(files[exportsFile].Data)
	text := "{}\n"
	for _, name := range packageConfigNames {
		own, _ := parseDocument(name, string(files[name].Data)) // then the registry has not used it either
		exports = cmp.Or(exports, own.get("exports").Raw)
		if name == linkConfig && own.get().IsObject() {
			text = own.plain
		}
	}
	if !gjson.Valid(exports) {
		return "", fmt.Errorf("nothing in %s says what it exports", pkg)
	}
	for _, key := range localSettings {
		text = jsonedit.Delete(text, key)
	}
	pkg = canonical(pkg)
	for _, member := range [][2]string{
		{"name", jsonedit.Quote(pkg.Name)}, {"version", jsonedit.Quote(pkg.Version)}, {"exports", exports},
	} {
		if key, value := member[0], member[1]; !jsonedit.Equal(jsonedit.Get(text, key), gjson.Parse(value)) {
			text = jsonedit.Insert(text, key, value, "")
		}
	}
	return text, nil
}

func codeMentions(files ecosystems.Tree, word string) bool {
	for name, file := range files {
		if isModule(name) && bytes.Contains(file.Data, []byte(word)) {
			return true
		}
	}
	return false
}
