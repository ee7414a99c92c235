package golang

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/diag"
)

// Unpack reads a module zip, whose members lie under one PATH@VERSION. The
// patch server's has a path and a version of its own.
func (eco) Unpack(pkg ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	members, err := zipfile.Read(archive)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pkg, err)
	}
	files := ecosystems.Tree{}
	top := ""
	for _, m := range members {
		_, versioned, _ := strings.Cut(m.Name, "@")
		_, name, _ := strings.Cut(versioned, "/")
		top = cmp.Or(top, strings.TrimSuffix(m.Name, name))
		if m.Name != top+name || module.CheckFilePath(name) != nil {
			return nil, fmt.Errorf("the archive of %s has the member %q, which no module may have", pkg, m.Name)
		}
		files[name] = ecosystems.File{Data: m.Data}
	}
	return files, nil
}

func (eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	if c.Dir == "vendor/"+c.Package.Name {
		return nil, c.Why
	}
	return dirtree.Read(fsys, c.Dir)
}

// Pack makes a directory. As a replacement it must have a go.mod.
func (eco) Pack(pkg ecosystems.Package, files ecosystems.Tree, _ *ecosystems.Artifact) (ecosystems.Artifact, error) {
	if _, _, err := escape(moduleOf(pkg)); err != nil {
		return ecosystems.Artifact{}, err
	}
	whole := ecosystems.Tree{goMod: {Data: []byte("module " + modfile.AutoQuote(pkg.Name) + "\n")}}
	maps.Copy(whole, files)
	return ecosystems.Artifact{Name: moduleOf(pkg).String(), Files: dirtree.Committable(whole)}, nil
}

// Published uses the first module proxy, if the go command would.
func (eco) Published(p ecosystems.Project, e ecosystems.Entry) (string, error) {
	name, version, err := escape(moduleOf(e.Package))
	if err != nil {
		return "", err
	}
	proxy := withoutUser(firstProxy(p))
	private := cmp.Or(goSetting(p, "GONOPROXY"), goSetting(p, "GOPRIVATE"))
	if !strings.HasPrefix(proxy, "http") || module.MatchPrefixPatterns(private, e.Package.Name) {
		return "", diag.New("", "no module proxy serves %s", e.Package).Fix("run `go mod download %s` first", e.Package.Name)
	}
	return proxy + "/" + name + "/@v/" + version + ".zip", nil
}
