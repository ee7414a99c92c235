// Package config reads Composer's settings: the project's, the user's and the environment's.
package config

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// The usual names of a project's files.
const (
	Manifest = "composer.json"
	Lock     = "composer.lock"
	Auth     = "auth.json"
)

// ManifestName returns the manifest that Composer would read, from the project's root.
func ManifestName(p ecosystems.Project) string {
	return Resolve(p, ".", cmp.Or(strings.TrimSpace(p.Getenv("COMPOSER")), Manifest))
}

// LockOf returns the name of a manifest's lock.
func LockOf(manifest string) string { return strings.TrimSuffix(manifest, ".json") + ".lock" }

// Homes returns the directories that Composer may keep the user's files in, the preferred one first.
func Homes(p ecosystems.Project) (homes []string) {
	if home := p.Getenv("COMPOSER_HOME"); home != "" {
		return []string{Resolve(p, ".", home)}
	}
	if data := p.Getenv("APPDATA"); data != "" {
		homes = append(homes, path.Join(filepath.ToSlash(data), "Composer"))
	}
	if base := cmp.Or(filepath.ToSlash(p.Getenv("XDG_CONFIG_HOME")), login.Home(p, ".config")); base != "" {
		homes = append(homes, path.Join(base, "composer"))
	}
	if old := login.Home(p, ".composer"); old != "" {
		homes = append(homes, old)
	}
	return homes
}

// A Config is the texts that settings come from. A file that cannot be read is
// empty here: Composer stops at it, and so does the reader of the lock.
type Config struct {
	p                    ecosystems.Project
	Manifest, UserConfig string
}

// Read returns the settings of a project.
func Read(p ecosystems.Project) Config {
	c := Config{p: p}
	c.Manifest, _ = jsonedit.Read(p.Disk, ManifestName(p))
	c.UserConfig = c.userFile("config.json")
	return c
}

func (c Config) userFile(name string) string {
	for _, home := range Homes(c.p) {
		if _, err := c.p.Disk.Stat(home); err == nil {
			text, _ := jsonedit.Read(c.p.Disk, path.Join(home, name))
			return text
		}
	}
	return ""
}

// Get returns a setting: the project's, or else the user's.
func (c Config) Get(name string) gjson.Result {
	if value := jsonedit.Get(c.Manifest, "config", name); value.Exists() {
		return value
	}
	return jsonedit.Get(c.UserConfig, "config", name)
}

// VendorDir returns the install directory. It is absolute if it is not in the project.
func (c Config) VendorDir() string {
	dir := cmp.Or(c.p.Getenv("COMPOSER_VENDOR_DIR"), c.Get("vendor-dir").Str, "vendor")
	for _, home := range []string{"~/", "$HOME/"} {
		if rest, ok := strings.CutPrefix(dir, home); ok {
			dir = login.Home(c.p, rest)
		}
	}
	return Resolve(c.p, ".", dir)
}

// Logins returns the objects that may hold credentials, those that count most first.
func (c Config) Logins() []string {
	own, _ := jsonedit.Read(c.p.Disk, path.Join(path.Dir(ManifestName(c.p)), Auth))
	return []string{
		c.p.Getenv("COMPOSER_AUTH"),
		own, jsonedit.Get(c.Manifest, "config").Raw,
		c.userFile(Auth), jsonedit.Get(c.UserConfig, "config").Raw,
	}
}

// Repositories returns the project's, and then the user's.
func (c Config) Repositories() []gjson.Result {
	return append(RepositoriesIn(c.Manifest), RepositoriesIn(c.UserConfig)...)
}

// RepositoriesIn returns those of one file, which may have a list or an object of them.
func RepositoriesIn(text string) (repositories []gjson.Result) {
	for _, repository := range jsonedit.Get(text, "repositories").ForEach {
		if repository.IsObject() {
			repositories = append(repositories, repository)
		}
	}
	return repositories
}

// Resolve returns the clean name of a path that is absolute or starts at dir. The
// result is relative if it lies in the project.
func Resolve(p ecosystems.Project, dir, name string) string {
	name = filepath.ToSlash(name)
	if !filepath.IsAbs(name) {
		name = path.Join(dir, name)
	}
	if !filepath.IsAbs(name) {
		name = path.Join(p.Root, name)
	}
	name = path.Clean(name)
	if name == p.Root {
		return "."
	}
	return strings.TrimPrefix(name, cmp.Or(p.Root, ".")+"/")
}
