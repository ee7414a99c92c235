package golang

import (
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"deps.dev/util/semver"
	"github.com/tidwall/gjson"
	"golang.org/x/mod/modfile"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

func authoring() driver.Authoring {
	return driver.Authoring{
		Incidental: func(name string) bool { return path.Base(name) == "go.sum" },
		Edited:     edited,
		Identity:   func(files ecosystems.Tree) string { return modfile.ModulePath(files[goMod].Data) },
		Locate:     locate,
		Releases:   releases,
		Host:       host,
		Porting:    porting(),
		Versions:   semver.Go,
	}
}

// edited allows for a vendor directory, which has only the packages in use, and
// for the go.mod that a copy of ours gets if the module has none.
func edited(fsys ecosystems.FS, c ecosystems.Copy, published ecosystems.Tree) (ecosystems.Tree, error) {
	files, err := dirtree.Read(fsys, c.Dir)
	if _, has := published[goMod]; !has {
		delete(files, goMod)
	}
	if !strings.HasSuffix("/"+c.Dir, "/vendor/"+c.Package.Name) {
		return files, err
	}
	dirs := map[string]bool{}
	for name := range published {
		dirs[path.Dir(name)] = true
	}
	// The other directories are those of other modules.
	maps.DeleteFunc(files, func(name string, _ ecosystems.File) bool { return !dirs[path.Dir(name)] })
	whole := maps.Clone(published)
	maps.Copy(whole, files)
	return whole, err
}

// askGo runs a query outside the project, whose go.mod and go.sum it must not
// touch. The go command follows the user's proxies and checksum database.
func askGo(r driver.Registry, pkg ecosystems.Package, args ...string) (gjson.Result, error) {
	if r.Offline != nil {
		return gjson.Result{}, r.Offline
	}
	outside := filepath.VolumeName(r.Root) + "/"
	answer, err := r.Ask("go", append([]string{"-C", outside}, args...)...)
	if err != nil {
		return gjson.Result{}, diag.New(codes.DownloadFailed, "go cannot fetch %s: %s (%w)",
			pkg, gjson.Get(answer, "Error").Str, err).Fix("check the version, and GOPROXY")
	}
	return gjson.Parse(answer), nil
}

func locate(r driver.Registry, e ecosystems.Entry) (ecosystems.Entry, error) {
	if _, err := (eco{}).Published(r.Project, e); err == nil && e.Integrity != "" {
		return e, nil
	}
	if _, _, err := escape(moduleOf(e.Package)); err != nil {
		return e, err
	}
	found, err := askGo(r, e.Package, "mod", "download", "-json", moduleOf(e.Package).String())
	e.Location = (&url.URL{Scheme: "file", Path: filepath.ToSlash(found.Get("Zip").Str)}).String()
	if e.Integrity == "" {
		e.Integrity = found.Get("Sum").Str
	}
	return e, err
}

func releases(r driver.Registry, e ecosystems.Entry) (all []string, err error) {
	if _, _, err := escape(moduleOf(e.Package)); err != nil {
		return nil, err
	}
	found, err := askGo(r, e.Package, "list", "-m", "-json", "-versions", "-retracted", moduleOf(e.Package).String())
	for _, version := range found.Get("Versions").Array() {
		all = append(all, version.Str)
	}
	return all, err
}
