package npm

import (
	"path"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
)

// home visits an install directory of the project and notes its stores.
func (c *crawl) home(name string) {
	dir, err := c.follow(name)
	if !c.ok(err) {
		return
	}
	c.add(modulesStep, dir)
	if dir != name && isAbs(dir) {
		return // a link to a node_modules that other projects may share
	}
	stores := []string{join(dir, ".pnpm"), join(dir, ".bun"), join(dir, ".vlt"), join(dir, ".deno")}
	settings, err := c.disk.ReadFile(join(dir, ".modules.yaml"))
	if c.ok(err) {
		store := c.virtualStore(dir, pnpmSettings(settings))
		stores = append(stores, store)
		if pnpmSettings(settings).get("nodeLinker") == "pnp" {
			c.linkless(store, "")
		}
	}
	if exists(c.disk, join(dir, ".deno")) {
		lock, _ := c.disk.ReadFile(join(path.Dir(name), "deno.lock"))
		c.linkless(join(dir, ".deno"), string(lock))
	}
	c.locked(func() {
		c.homes[dir] = true
		for _, store := range stores {
			c.spares = append(c.spares, join(store, nodeModules))
		}
	})
}

// pnpmSettings is the text of .modules.yaml, which later releases write as
// JSON. It lists every hoisted package, so only the lines needed are parsed.
type pnpmSettings string

func (s pnpmSettings) get(key string) string {
	for _, lead := range []string{"\n" + key + ":", `"` + key + `":`} {
		if _, rest, ok := strings.Cut("\n"+string(s), lead); ok {
			line, _, _ := strings.Cut(rest, "\n")
			var value string
			if yaml.Unmarshal([]byte(strings.TrimRight(line, ",\r")), &value) == nil {
				return value
			}
		}
	}
	return ""
}

// virtualStore returns the directory of pnpm's entries for home. If the user
// moved it, it is still the project's, unless pnpm's own store holds it or
// the project is itself one of its entries.
func (c *crawl) virtualStore(home string, settings pnpmSettings) string {
	store, err := c.real(c.from(home, settings.get("virtualStoreDir")))
	if !c.ok(err) || store == home {
		return join(home, ".pnpm")
	}
	shared, err := c.real(c.from(home, settings.get("storeDir")))
	inShared := err == nil && shared != home && within(store, shared)
	if !inShared && !within(store, home) && !within(c.abs(home), c.abs(store)) {
		c.locked(func() { c.stores[store] = true })
	}
	return store
}

// linkless visits a store whose loader needs no links, as Deno's and pnpm's
// Plug'n'Play do. If there is a deno.lock, it tells entries from leftovers.
func (c *crawl) linkless(store, denoLock string) {
	entries, err := c.disk.ReadDir(store)
	if !c.ok(err) {
		return
	}
	for _, e := range entries {
		if e.IsDir() && e.Name() != nodeModules && !leftByDeno(e.Name(), denoLock) {
			c.enter(path.Join(store, e.Name(), nodeModules))
		}
	}
}

// leftByDeno reads an entry's name, [@SCOPE+]NAME@VERSION[_N]. One that starts
// with an underscore encodes capital letters, and is kept.
func leftByDeno(entry, lock string) bool {
	at := strings.LastIndexByte(entry, '@')
	if lock == "" || at <= 0 || entry[0] == '_' {
		return false
	}
	version, _, _ := strings.Cut(entry[at:], "_")
	key := `"` + strings.Replace(entry[:at], "+", "/", 1) + version
	return !strings.Contains(lock, key+`"`) && !strings.Contains(lock, key+"_")
}

// spare follows the links in a store's fallback directory. A reinstall leaves
// old ones there, so a package that only they lead to must still be locked.
func (c *crawl) spare(dir string) {
	entries, err := c.disk.ReadDir(dir)
	if !c.ok(err) {
		return
	}
	for _, e := range entries {
		name := join(dir, e.Name())
		if e.IsDir() && strings.HasPrefix(e.Name(), "@") {
			c.spare(name)
		} else if isLink(e.Type()) {
			c.add(spareStep, name)
		}
	}
}

func (c *crawl) spareLink(name string) {
	dir, isSource, ok := c.resolve(name)
	c.locked(func() { ok = ok && !c.seen[step{packageStep, dir}] })
	if ok && (isSource || c.stillLocked(dir)) {
		c.reach(dir, isSource)
	}
}

func (c *crawl) stillLocked(dir string) bool {
	m, _ := readManifest(c.disk, dir)
	pkg, named := m.release()
	lock := c.lock()
	if !named || len(lock) == 0 {
		return true
	}
	for _, e := range lock[pkg.Name] {
		if lockkit.Same(e.Package, pkg) && e.Origin == ecosystems.Registry {
			return true
		}
	}
	return false
}

// A globalEntry is a package's place in a store that a machine's projects share.
type globalEntry struct {
	store   string // the links directory
	dir     string // holds node_modules, with the package and links to its dependencies
	setting string // what turns the store off
}

// inGlobalStore recognises a global store by its shape, since it may lie
// anywhere and configuration does not prove how a tree was installed.
func inGlobalStore(fsys ecosystems.FS, name string) (globalEntry, bool) {
	if !strings.Contains(name, "links/") {
		return globalEntry{}, false
	}
	for store := range upward(name) {
		key, _, ok := strings.Cut(strings.TrimPrefix(name, store)+"/", "/"+nodeModules+"/")
		if !ok || path.Base(store) != "links" || key == "" {
			continue
		}
		parent := path.Dir(store)
		if isNumbered(path.Base(parent)) && exists(fsys, join(parent, "files")) {
			return globalEntry{store, store + key, "pnpm's enableGlobalVirtualStore"}, true
		}
		if strings.Count(key, "/") == 1 && isBunEntry(key[1:]) {
			return globalEntry{store, store + key, "Bun's globalStore (and BUN_INSTALL_GLOBAL_STORE)"}, true
		}
	}
	return globalEntry{}, false
}

// isNumbered matches the versioned directory of a store or a cache, such as v10.
func isNumbered(name string) bool {
	digits, ok := strings.CutPrefix(name, "v")
	_, err := strconv.Atoi(digits)
	return ok && err == nil
}

// isBunEntry matches NAME@VERSION-HASH.
func isBunEntry(name string) bool {
	at, dash := strings.LastIndexByte(name, '@'), strings.LastIndexByte(name, '-')
	_, err := strconv.ParseUint(name[dash+1:], 16, 64)
	return 0 < at && at < dash && err == nil
}
