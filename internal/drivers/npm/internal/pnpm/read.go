// Package pnpm reads and pins pnpm-lock.yaml, versions 5, 6 and 9, at the
// project's root and where Rush keeps it.
//
// A hosted pin changes only an entry's resolution, and so does a vendored pin
// in the older locks. Current releases of pnpm refuse a local archive under a
// registry's key, so in version 9 a vendored package is renamed to
// NAME@file:PATH throughout, and an override makes pnpm arrive at the same.
package pnpm

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const (
	lockName      = "pnpm-lock.yaml"
	ancientName   = "shrinkwrap.yaml"
	rushConfig    = "common/config/rush"
	rushSubspaces = "common/config/subspaces"
)

// Format is the ecosystems.Format of pnpm.
type Format struct{}

// Flavor implements ecosystems.Format.
func (Format) Flavor() string { return "pnpm" }

// Read implements ecosystems.Format.
func (Format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	locks, err := load(fsys)
	if len(locks) == 0 {
		return nil, err
	}
	result := &ecosystems.Lock{}
	for _, l := range locks {
		if err := l.markStale(fsys); err != nil {
			return nil, err
		}
		result.Files = append(result.Files, l.name)
		result.Entries = l.appendEntries(result.Entries)
		result.Opaque = cmp.Or(result.Opaque, l.unsupported(ecosystems.Vendored))
	}
	if locks[0].legacy {
		result.Flavor = "pnpm-legacy"
	}
	return result, nil
}

// A lock is one lockfile.
type lock struct {
	*document
	base     string // the directory that its paths start from
	version  string
	legacy   bool // before version 9: no snapshots, and a package for each set of peers
	packages []pkg
	links    []ecosystems.Entry
}

// A pkg is a member of "packages".
type pkg struct {
	ecosystems.Entry
	id               string // the key, less peers and patch
	renamed          bool   // id names a vendored archive
	node, resolution *node
}

func load(fsys ecosystems.FS) ([]*lock, error) {
	places := [][2]string{{lockName, "."}}
	if exists(fsys, "rush.json") {
		places = append(places, [2]string{path.Join(rushConfig, lockName), "common/temp"})
		subspaces, _ := fsys.ReadDir(rushSubspaces) // most have none
		for _, s := range subspaces {
			if s.IsDir() {
				places = append(places, [2]string{path.Join(rushSubspaces, s.Name(), lockName), path.Join("common/temp", s.Name())})
			}
		}
	}
	var locks []*lock
	for _, place := range places {
		text, err := splice.Read(fsys, place[0])
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		l, err := parse(place[0], place[1], text)
		if err != nil {
			return nil, err
		}
		l.identifySources(fsys)
		locks = append(locks, l)
	}
	if len(locks) == 0 && exists(fsys, ancientName) {
		locks = append(locks, &lock{document: &document{name: ancientName}})
	}
	return locks, nil
}

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return err == nil
}

func parse(name, base, text string) (*lock, error) {
	doc, err := newDocument(name, text)
	if err != nil {
		return nil, err
	}
	l := &lock{document: doc, base: base, version: doc.root.get("lockfileVersion").str()}
	l.legacy = strings.HasPrefix(l.version, "5") || strings.HasPrefix(l.version, "6")
	section := doc.root.get("packages")
	switch {
	case l.version == "" && doc.root.first != nil:
		return nil, l.damaged(doc.root.first, "has no lockfileVersion")
	case section != nil && section.value != "" && section.value != "{}":
		return nil, l.damaged(section, "has no block of packages")
	}
	count := 0
	for range section.children() {
		count++
	}
	l.packages = make([]pkg, 0, count)
	patched := l.selfPatched()
	for n := range section.children() {
		resolution := n.get("resolution")
		if resolution == nil || resolution.first == nil && !strings.HasSuffix(resolution.value, "}") {
			if l.unsupported(ecosystems.Hosted) != nil {
				continue
			}
			return nil, l.damaged(n, "has no whole resolution for "+n.key)
		}
		p := l.readPackage(n, resolution)
		p.SelfPatched = patched[p.id]
		l.packages = append(l.packages, p)
	}
	return l, nil
}

func (l *lock) damaged(n *node, how string) error {
	return diag.New(codes.RedirectPNPMLockUnparseable, "%s %s at line %d", l.name, how, splice.Line(l.text, n.start)).
		Fix("restore it from version control, or run `pnpm install`")
}

// selfPatched returns the ids that the user's patchedDependencies apply to.
func (l *lock) selfPatched() map[string]bool {
	if l.root.get("patchedDependencies") == nil {
		return nil
	}
	patched := map[string]bool{}
	for n := range l.snapshots().children() {
		if id, suffix := l.cutSuffix(n.key); strings.HasPrefix(suffix, "(patch_hash=") || n.get("patched").str() == "true" {
			patched[id] = true
		}
	}
	return patched
}

// snapshots returns the section that holds the dependency graph.
func (l *lock) snapshots() *node {
	if l.legacy {
		return l.root.get("packages")
	}
	return l.root.get("snapshots")
}

func (l *lock) readPackage(n, resolution *node) pkg {
	p := pkg{node: n, resolution: resolution}
	p.File, p.Key = l.name, n.key
	p.id, _ = l.cutSuffix(n.key)
	name, version := l.splitID(p.id)
	if l.legacy {
		name, version = cmp.Or(n.get("name").str(), name), cmp.Or(n.get("version").str(), version)
	}
	published := isVersion(version) && (!l.legacy || strings.HasSuffix(p.id, l.registryID(name, version)))
	if !published {
		version = cmp.Or(n.get("version").str(), version[strings.LastIndexByte(version, ':')+1:])
	}
	p.Package = lockkit.Package(name, version)
	l.locate(&p.Entry, l.body(resolution))
	p.renamed = !published && p.Origin == ecosystems.Vendored
	if !published && !p.renamed && p.Origin != ecosystems.Local {
		p.Origin, p.UUID = ecosystems.Foreign, ""
	}
	return p
}

// locate fills in what a resolution says.
func (l *lock) locate(e *ecosystems.Entry, resolution string) {
	source := ""
	for key, raw := range fields(resolution) {
		switch value := unquote(raw); {
		case key == "integrity":
			e.Integrity = value
		case key == "directory":
			source = "file:" + l.fromRoot(value)
		case key == "tarball" && strings.HasPrefix(value, "file:"):
			source = "file:" + l.fromRoot(value[len("file:"):])
		case key == "repo", key == "tarball" && strings.Contains(value, "://"): // else a path on the registry
			source = value
		}
	}
	lockkit.Locate(e, source)
}

func (l *lock) fromRoot(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(l.base, name)
}

// cutSuffix parts an id or a version from the peers and the patch after it.
func (l *lock) cutSuffix(s string) (head, suffix string) {
	from, mark := 0, byte('(')
	if strings.HasPrefix(l.version, "5") {
		from, mark = max(strings.LastIndexByte(s, '/'), strings.Index(s, ".tgz"), 0), '_'
	}
	if i := strings.IndexByte(s[from:], mark); i >= 0 {
		return s[:from+i], s[from+i:]
	}
	return s, ""
}

// splitID returns the name and what follows it, be that a version or a source.
func (l *lock) splitID(id string) (name, version string) {
	at := strings.LastIndexByte(id, '@')
	switch {
	case strings.HasPrefix(l.version, "5"):
		at = strings.LastIndexByte(id, '/')
	case !l.legacy && id != "":
		at = strings.IndexByte(id[1:], '@') + 1
	}
	if at <= 0 {
		return id, ""
	}
	return strings.TrimPrefix(id[:at], "/"), id[at+1:]
}

func (l *lock) registryID(name, version string) string {
	switch {
	case strings.HasPrefix(l.version, "5"):
		return "/" + name + "/" + version
	case l.legacy:
		return "/" + name + "@" + version
	}
	return name + "@" + version
}

func isVersion(s string) bool {
	s = strings.TrimLeft(s, "=v")
	return s != "" && '0' <= s[0] && s[0] <= '9' && !strings.ContainsAny(s, ":/")
}

// identifySources learns what the user's own directories are called. The lock
// gives no version for a file: directory, and no entry at all for a link.
func (l *lock) identifySources(fsys fs.FS) {
	identify := func(dir string) ecosystems.Package {
		manifest := lockkit.ManifestIn(fsys, dir)
		return lockkit.Package(jsonedit.Get(manifest, "name").Str, jsonedit.Get(manifest, "version").Str)
	}
	for i := range l.packages {
		if p := &l.packages[i]; p.Origin == ecosystems.Local {
			p.Package = identify(p.Location)
		}
	}
	seen := map[string]bool{}
	for r := range l.importerRefs() {
		target, linked := strings.CutPrefix(r.version.str(), "link:")
		if !path.IsAbs(target) && linked {
			target = l.fromRoot(path.Join(r.importer, target))
		}
		if linked && !seen[target] {
			seen[target] = true
			l.links = append(l.links, ecosystems.Entry{Package: identify(target), File: l.name, Key: "link:" + target, Origin: ecosystems.Local, Location: target})
		}
	}
}

// appendEntries leaves out runtimes and the like, which are no npm releases.
func (l *lock) appendEntries(entries []ecosystems.Entry) []ecosystems.Entry {
	entries = slices.Grow(entries, len(l.packages)+len(l.links))
	for _, p := range l.packages {
		entries = append(entries, p.Entry)
	}
	return slices.DeleteFunc(append(entries, l.links...), func(e ecosystems.Entry) bool { return !isVersion(e.Package.Version) })
}

// unsupported says why no pin of a mode can go into the lock, if none can.
func (l *lock) unsupported(mode ecosystems.Origin) *ecosystems.Problem {
	code := codes.VendorLockfileVersionUnsupported
	switch {
	case l.name == ancientName:
		if mode == ecosystems.Hosted {
			code = codes.RedirectPNPMLegacyLockfile
		}
		return diag.New(code, "%s is the lockfile of pnpm 2 and older", l.name).Fix("install with a newer pnpm, or use --mode agent")
	case slices.Contains([]string{"", "5", "5.1", "5.2", "5.3", "5.4", "6.0", "6.1", "9.0"}, l.version): // pnpm takes an empty file too
		return nil
	case mode == ecosystems.Hosted:
		code = codes.RedirectPNPMLockUnsupported
	}
	return diag.New(code, "%s has lockfileVersion %.20s, and only 5, 6 and 9.0 are known", l.name, l.version).Fix("upgrade socket-patch, or use --mode agent")
}
