package bun

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Examine finds the pins that Bun would ignore, or that hold a version back.
func Examine(q *lockkit.Inquiry) error {
	claims := q.PinnedIn(lockName)
	if len(claims) == 0 {
		return nil
	}
	// No setting of bunfig.toml does this: with save = false the lock is still read.
	const skip = "BUN_CONFIG_SKIP_LOAD_LOCKFILE"
	if value := q.Getenv(skip); value != "" && value != "0" {
		q.LockIgnored(claims, "bun", "the environment", skip)
	}
	l, err := load(q.Disk)
	if l != nil {
		l.findHeldBack(q)
	}
	return err
}

// findHeldBack goes by the project's own manifests, which may be newer than the lock.
func (l *lock) findHeldBack(q *lockkit.Inquiry) {
	byKey := make(map[string]ecosystems.Entry, len(l.nodes))
	for _, n := range l.nodes {
		byKey[n.Key] = n.Entry
	}
	catalogs := catalogsOf(q.Manifest)
	check := func(dependent, key, manifest string) {
		specs := lockkit.Dependencies(manifest)
		maps.DeleteFunc(specs, func(name, spec string) bool { return !q.MayConcern(name, spec) })
		for _, name := range slices.Sorted(maps.Keys(specs)) {
			if e := resolve(byKey, key, name); lockkit.IsPin(e) && !lockkit.Overridden(q.Manifest, name) {
				q.Asked(e, dependent, catalogs.Resolve(name, specs[name]))
			}
		}
	}
	check("package.json", "", q.Manifest)
	for _, dir := range slices.Sorted(maps.Keys(l.workspaces)) {
		if workspace := l.workspaces[dir]; dir != "" {
			manifest := cmp.Or(lockkit.ManifestIn(q.Disk, dir), workspace.Raw)
			check(path.Join(dir, "package.json"), workspace.Get("name").Str, manifest)
		}
	}
	for _, n := range l.nodes {
		if n.Origin != ecosystems.Local {
			check(n.Package.String(), n.Key, n.meta)
		}
	}
}

// catalogsOf looks at the top of package.json and in its "workspaces".
func catalogsOf(manifest string) lockkit.Catalogs {
	table := func(name string) string {
		return cmp.Or(jsonedit.Get(manifest, "workspaces", name).Raw, jsonedit.Get(manifest, name).Raw, "{}")
	}
	return lockkit.ParseCatalogs(`{"catalog": ` + table("catalog") + `, "catalogs": ` + table("catalogs") + "}")
}

// resolve returns the entry that the package with a key gets for a name.
func resolve(byKey map[string]ecosystems.Entry, key, name string) ecosystems.Entry {
	parents := namesIn(key)
	for depth := len(parents); depth > 0; depth-- {
		if e, found := byKey[strings.Join(parents[:depth], "/")+"/"+name]; found {
			return e
		}
	}
	return byKey[name]
}

// namesIn splits a key, PARENT/…/NAME, into names, which may have scopes.
func namesIn(key string) (names []string) {
	scope := ""
	for part := range strings.SplitSeq(key, "/") {
		if scope == "" && strings.HasPrefix(part, "@") {
			scope = part + "/"
			continue
		}
		names = append(names, scope+part)
		scope = ""
	}
	return names
}

// Place returns the directory in which a hoisted install puts an entry, or ""
// for an entry of another lock.
func Place(e ecosystems.Entry) string {
	if e.File != lockName {
		return ""
	}
	return "node_modules/" + strings.Join(namesIn(e.Key), "/node_modules/")
}
