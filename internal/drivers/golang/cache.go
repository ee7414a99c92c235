package golang

import (
	"cmp"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A modCache is the go command's module cache.
type modCache struct {
	disk ecosystems.FS
	root string
}

// goSetting returns a variable, or what `go env -w` has stored for it. It starts no process.
func goSetting(p ecosystems.Project, name string) string {
	if value := p.Getenv(name); value != "" || p.Getenv("GOENV") == "off" {
		return value
	}
	config := cmp.Or(disk.Name(p.Getenv("XDG_CONFIG_HOME")), login.Home(p, ".config"))
	switch runtime.GOOS {
	case "darwin":
		config = login.Home(p, "Library/Application Support")
	case "windows":
		config = disk.Name(p.Getenv("AppData"))
	}
	text, _ := splice.Read(p.Disk, cmp.Or(disk.Name(p.Getenv("GOENV")), config+"/go/env")) // most have none
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), name+"="); ok {
			return value
		}
	}
	return ""
}

// goEnv also knows the toolchain's defaults. It asks outside the project, whose
// go.mod could start a toolchain download.
func goEnv(p ecosystems.Project, name string) string {
	value := goSetting(p, name)
	if value == "" {
		value, _ = p.Ask("go", "-C", "/", "env", name) // Go need not be installed
	}
	return value
}

func cacheOf(p ecosystems.Project) modCache {
	dir := goSetting(p, "GOMODCACHE")
	if dir == "" {
		gopath, _, _ := strings.Cut(goSetting(p, "GOPATH"), string(filepath.ListSeparator))
		dir = filepath.Join(cmp.Or(gopath, login.Home(p, "go")), "pkg", "mod")
	}
	return modCache{disk: p.Disk, root: path.Clean(disk.Name(dir))}
}

// download names one of the files that were fetched for m, such as ".mod".
func (c modCache) download(m module.Version, suffix string) string {
	name, version, err := escape(m)
	if err != nil {
		return ""
	}
	return path.Join(c.root, "cache/download", name, "@v", version+suffix)
}

// dir returns the real path of the unpacked m, or "". The go command marks a
// module that it has not finished unpacking.
func (c modCache) dir(m module.Version) string {
	name, version, err := escape(m)
	if err != nil {
		return ""
	}
	if _, err := c.disk.Lstat(c.download(m, ".partial")); err == nil {
		return ""
	}
	dir, err := c.disk.RealPath(path.Join(c.root, name+"@"+version))
	if err != nil {
		return ""
	}
	return dir
}

// sums returns the lines of go.sum that the go command checked m by when it
// downloaded it, or "".
func (c modCache) sums(m module.Version) string {
	zipHash, zipErr := c.disk.ReadFile(c.download(m, ".ziphash"))
	mod, modErr := c.disk.ReadFile(c.download(m, ".mod"))
	hash := strings.TrimSpace(string(zipHash))
	if zipErr != nil || modErr != nil || !isH1(hash) {
		return ""
	}
	return sumLines(m, hash, goModHash(mod))
}
