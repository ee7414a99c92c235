package jsr

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
)

const defaultLock = "deno.lock"

// Of each list, the first file that exists counts.
var (
	configNames        = []string{"deno.json", "deno.jsonc"}
	packageConfigNames = []string{"deno.json", "deno.jsonc", "jsr.json", "jsr.jsonc"}
)

// A config is a deno.json. Without a document, it has Deno's defaults.
type config struct{ *document }

func readConfig(fsys fs.FS, dir string, names []string) (config, error) {
	for _, name := range names {
		doc, err := readDocument(fsys, path.Join(dir, name))
		if !errors.Is(err, fs.ErrNotExist) {
			return config{doc}, err
		}
	}
	return config{}, nil
}

// declares returns the package that the config describes. It may have no version.
func (c config) declares() (ecosystems.Package, bool) {
	name := c.get("name").Str
	return ecosystems.NewPackage(purlType, name, c.get("version").Str), strings.HasPrefix(name, "@")
}

func (c config) members() driver.Patterns {
	if c.get("workspace").IsObject() {
		return c.names("workspace", "members")
	}
	return c.names("workspace")
}

// lockName returns "" if the project keeps no lock.
func (c config) lockName() string {
	setting := c.get("lock")
	if setting.Type == gjson.False {
		return ""
	}
	return path.Clean(cmp.Or(setting.Str, setting.Get("path").Str, defaultLock))
}

func (c config) keepsVendorDir() bool { return c.get("vendor").Type == gjson.True }

// linksKey keeps to the list's older name where that is in use, since Deno reads only one of the two.
func (c config) linksKey() string {
	if c.get("patch").Exists() && !c.get("links").Exists() {
		return "patch"
	}
	return "links"
}

// A link is one of our artifacts, as the config names it.
type link struct {
	pkg ecosystems.Package
	// text is the list's item, and dir its clean form.
	text, dir string
}

// links returns ours, and the directories of the user's own.
func (c config) links() (ours []link, own []string) {
	for _, text := range c.names(c.linksKey()) {
		dir := path.Clean(text)
		id := strings.TrimPrefix(dir, patch.VendorDir(purlType, patch.VendoredUUID(dir))+"/")
		if pkg, ok := parseID(id); ok && id != dir {
			ours = append(ours, link{pkg: pkg, text: text, dir: dir})
		} else {
			own = append(own, dir)
		}
	}
	return ours, own
}
