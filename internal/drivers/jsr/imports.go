package jsr

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
)

// This file follows the project's imports, for what the lock does not say.

// A request is a specifier such as jsr:@SCOPE/NAME@^1.2.
type request struct{ name, versions string }

func (r request) String() string { return scheme + r.name + "@" + r.versions }

func (r request) accepts(pkg ecosystems.Package) bool {
	if r.name != pkg.Name {
		return false
	}
	versions, err := semver.NPM.ParseConstraint(r.versions)
	return err == nil && versions.Match(pkg.Version)
}

var (
	specifier = lazy(scheme + `/?(` + namePattern + `)(?:@([\w.+*^~-]+))?`)
	address   = lazy(`["']https?://[^"'\s]+/(` + namePattern + `)/(` + versionPattern + `)/([^"'\s]*)["']`)
)

// statements yields the lines that have a word, less comments, which often show how to import a package.
func statements(text, word string) (lines []string) {
	if !strings.Contains(text, word) {
		return nil
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.Contains(line, word) && !strings.HasPrefix(line, "* ") && !strings.HasPrefix(line, "//") {
			lines = append(lines, line)
		}
	}
	return lines
}

func requestsIn(text string) (all []request) {
	for _, line := range statements(text, scheme) {
		for _, parts := range specifier().FindAllStringSubmatch(line, -1) {
			all = append(all, request{name: parts[1], versions: cmp.Or(parts[2], "*")})
		}
	}
	return all
}

func isModule(name string) bool {
	return slices.Contains([]string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"}, path.Ext(name))
}

// imports are what the project and its packages ask for.
type imports struct {
	env      ecosystems.Project
	project  *project
	requests []request
	// byAddress names a file that imports a release by its URL, which no link affects.
	byAddress map[ecosystems.Package]string

	// These are known after follow.

	// named has the project's entries by name.
	named   map[string][]ecosystems.Entry
	reached map[ecosystems.Package]bool
	// unlocked are the requests that neither the lock nor a link meets.
	unlocked []request
	// unread are the releases that are reached and not downloaded.
	unread []ecosystems.Package
}

// readImports reads the user's own files.
func readImports(env ecosystems.Project, p *project) (*imports, error) {
	im := &imports{env: env, project: p, byAddress: map[ecosystems.Package]string{}}
	// The lock has the dependencies in package.json as specifiers.
	for _, key := range []string{"packageJson", "members"} {
		im.requests = append(im.requests, requestsIn(p.lock.get("workspace", key).Raw)...)
	}
	return im, im.readDir(".")
}

// maxSource is the size of a file beyond which it is taken for data or a bundle.
const maxSource = 4 << 20

func (im *imports) readDir(root string) error {
	fsys := im.env.Disk
	return fs.WalkDir(fsys, root, func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil // Deno could not import from there either
		case e.IsDir() && name != root && !mayHoldSource(fsys, name):
			return fs.SkipDir
		case e.IsDir() || !isModule(name) && path.Ext(name) != ".json" && path.Ext(name) != ".jsonc":
			return nil
		}
		if info, err := fsys.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxSource {
			return nil
		}
		data, err := fsys.ReadFile(name)
		im.note(name, string(data))
		return err
	})
}

// mayHoldSource passes over installs, tools' state and other Deno projects.
func mayHoldSource(fsys fs.FS, dir string) bool {
	if dir == vendorDir || slices.Contains([]string{"node_modules", ".git", ".venv", stateDir}, path.Base(dir)) {
		return false
	}
	_, err := fs.Stat(fsys, path.Join(dir, defaultLock))
	return err != nil
}

func (im *imports) note(file, text string) {
	im.requests = append(im.requests, requestsIn(text)...)
	for _, line := range statements(text, "/@") {
		for _, parts := range address().FindAllStringSubmatch(line, -1) {
			if isModule(parts[3]) || parts[3] == "" && !isModule(file) { // a module, or an import map's prefix
				im.byAddress[ecosystems.NewPackage(purlType, parts[1], parts[2])] = file
			}
		}
	}
}

// follow goes from the requests through the packages that meet them. Where
// several locked versions would, it takes them all.
func (im *imports) follow() error {
	if im.reached != nil {
		return nil
	}
	im.reached = map[ecosystems.Package]bool{}
	im.named = index.By(im.project.entries(), func(e ecosystems.Entry) string { return e.Package.Name })
	seen := map[request]bool{}
	for i := 0; i < len(im.requests); i++ { // reading a package adds to them
		r := im.requests[i]
		if seen[r] {
			continue
		}
		seen[r] = true
		met := meeting(r, im.named[r.name])
		if len(met) == 0 {
			im.unlocked = append(im.unlocked, r)
		}
		for _, e := range met {
			if err := im.reach(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// meeting returns the entries that Deno may take for a request. A directory goes before the registry.
func meeting(r request, entries []ecosystems.Entry) []ecosystems.Entry {
	accepted := index.Filter(entries, func(e ecosystems.Entry) bool { return r.accepts(e.Package) })
	linked := index.Filter(accepted, func(e ecosystems.Entry) bool { return e.Origin != ecosystems.Registry })
	if len(linked) > 0 {
		return linked
	}
	return accepted
}

func (im *imports) reach(e ecosystems.Entry) error {
	if im.reached[e.Package] {
		return nil
	}
	im.reached[e.Package] = true
	if e.Origin != ecosystems.Registry {
		return im.readDir(e.Location)
	}
	s, ok := storeOf(im.env, e.Package)
	if !ok {
		im.unread = append(im.unread, e.Package)
		return nil
	}
	data, err := s.read(im.env.Disk, listName(e.Package))
	if err != nil {
		return err
	}
	published, err := parseList(data)
	for name := range published.Files {
		if inner := strings.TrimPrefix(name, "/"); isModule(inner) {
			text, _ := s.read(im.env.Disk, fileName(e.Package, inner)) // Deno has only what is imported
			im.requests = append(im.requests, requestsIn(string(text))...)
		}
	}
	return err
}
