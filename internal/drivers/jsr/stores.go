package jsr

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// This file knows where Deno keeps what it has downloaded: in vendor/, and in its cache.

const (
	vendorDir = "vendor"
	// listSuffix follows the version in the name of the list of a release's files.
	listSuffix = "_meta.json"
)

// A store is what Deno has of one registry.
type store struct {
	// registry is the address, with no final slash.
	registry string
	dir      string
	isCache  bool
}

// stores returns one for each host that Deno has fetched from. Those of JSR
// are told by what they hold, since only Deno knows its default registry.
func stores(p ecosystems.Project) []store {
	all := vendorStores(p)
	for _, scheme := range []string{"https", "http"} {
		dir := path.Join(cacheDir(p), "remote", scheme)
		hosts, _ := p.Disk.ReadDir(dir) // then nothing is cached
		for _, host := range hosts {
			origin := scheme + "://" + strings.Replace(host.Name(), "_PORT", ":", 1)
			all = append(all, store{registry: registryAt(p, origin), dir: path.Join(dir, host.Name()), isCache: true})
		}
	}
	return all
}

func vendorStores(p ecosystems.Project) (all []store) {
	hosts, _ := p.Disk.ReadDir(vendorDir) // then nothing is installed
	for _, host := range hosts {
		origin := "https://" + strings.Replace(host.Name(), "_", ":", 1)
		if rest, ok := strings.CutPrefix(host.Name(), "http_"); ok {
			origin = "http://" + strings.Replace(rest, "_", ":", 1)
		}
		all = append(all, store{registry: registryAt(p, origin), dir: path.Join(vendorDir, host.Name())})
	}
	return all
}

func chosenRegistry(p ecosystems.Project) string { return strings.TrimRight(p.Getenv("JSR_URL"), "/") }

// registryAt allows for a registry that lies below its host's root.
func registryAt(p ecosystems.Project, origin string) string {
	if chosen := chosenRegistry(p); login.SameOrigin(chosen, origin) {
		return chosen
	}
	return origin
}

func cacheDir(p ecosystems.Project) string {
	usual := login.Home(p, ".cache/deno")
	switch {
	case p.Getenv("XDG_CACHE_HOME") != "":
		usual = p.Getenv("XDG_CACHE_HOME") + "/deno"
	case runtime.GOOS == "darwin":
		usual = login.Home(p, "Library/Caches/deno")
	case runtime.GOOS == "windows":
		usual = p.Getenv("LOCALAPPDATA") + "/deno"
	}
	return path.Clean(filepath.ToSlash(cmp.Or(p.Getenv("DENO_DIR"), usual)))
}

// listName and fileName say where a registry serves something, below its address.
func listName(pkg ecosystems.Package) string { return pkg.Name + "/" + pkg.Version + listSuffix }

func fileName(pkg ecosystems.Package, name string) string {
	return pkg.Name + "/" + pkg.Version + "/" + name
}

// escape spells a name as Deno does in an address, which leaves more as it is than Go would.
func escape(name string) string {
	var out strings.Builder
	for _, b := range []byte(name) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"#<>?`{}", b) >= 0 {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}

// pathOf returns where the store keeps what the registry serves under a name.
func (s store) pathOf(name string) string {
	below := ""
	if address, err := url.Parse(s.registry); err == nil {
		below = address.Path
	}
	if s.isCache {
		return path.Join(s.dir, patch.SHA256([]byte(escape(below+"/"+name))))
	}
	return path.Join(s.dir, storedName(strings.TrimPrefix(below+"/"+name, "/")))
}

// dirOf returns the directory of a release in vendor/.
func (s store) dirOf(pkg ecosystems.Package) string {
	return path.Dir(s.pathOf(fileName(pkg, "any.ts")))
}

func (s store) read(fsys ecosystems.FS, name string) ([]byte, error) {
	data, err := fsys.ReadFile(s.pathOf(name))
	if end := bytes.LastIndex(data, []byte("\n// denoCacheMetadata=")); s.isCache && end >= 0 {
		data = data[:end]
	}
	return data, err
}

// storeOf returns the first store that knows a release.
func storeOf(p ecosystems.Project, pkg ecosystems.Package) (store, bool) {
	for _, s := range stores(p) {
		if _, err := p.Disk.Stat(s.pathOf(listName(pkg))); err == nil {
			return s, true
		}
	}
	return store{}, false
}

// plainExtensions are those with which a file keeps its name in vendor/.
var plainExtensions = []string{".js", ".ts", ".jsx", ".tsx", ".mts", ".mjs", ".json", ".wasm"}

// extensionOf returns the one that Deno stores a file with.
func extensionOf(name string) string {
	others := []string{".cjs", ".cts", ".css", ".jsonc", ".json5", ".md", ".html", ".sql"}
	for _, extension := range slices.Concat([]string{".d.ts", ".d.mts", ".d.cts"}, plainExtensions, others) {
		if strings.HasSuffix(strings.ToLower(name), extension) {
			return extension
		}
	}
	return ".js"
}

// storedName returns the name of a file in vendor/. Deno replaces each part of
// it that some file system might not take, or might confuse with another.
func storedName(name string) string {
	parts := strings.Split(escape(name), "/")
	for i, part := range parts {
		lower := strings.ToLower(part)
		looksLikeFile := slices.Contains(plainExtensions, path.Ext(lower))
		awkward := len(part) > 30 || part != lower || strings.ContainsAny(part, unsafeInNames) ||
			strings.HasSuffix(part, ".")
		if i == len(parts)-1 && (awkward || !looksLikeFile) {
			parts[i] = hashedName(part, extensionOf(part))
		} else if i < len(parts)-1 && (awkward || looksLikeFile || windowsDevice().MatchString(part)) {
			parts[i] = hashedName(part, "")
		}
	}
	return strings.Join(parts, "/")
}

const unsafeInNames = `:*|\'`

var windowsDevice = lazy(`^(con|prn|aux|nul|(com|lpt)\d)$`)

func hashedName(part, extension string) string {
	safe := func(r rune) rune {
		if strings.ContainsRune(unsafeInNames, r) {
			return '_'
		}
		return r
	}
	stem := strings.TrimSuffix(strings.Map(safe, strings.ToLower(part[:min(len(part), 20)])), extension)
	hash := patch.SHA256([]byte(part))
	if stem == "" {
		return "#" + hash[:7] + extension
	}
	return "#" + stem + "_" + hash[:5] + extension
}
