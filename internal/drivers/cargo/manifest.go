package cargo

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const manifestName = "Cargo.toml"

// readManifests returns the top manifest and those inside the project that it
// leads to, as members or by path.
func readManifests(fsys ecosystems.FS) ([]*tomledit.Doc, error) {
	var manifests []*tomledit.Doc
	seen := map[string]bool{}
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		name, err := fsys.RealPath(path.Join(dir, manifestName))
		if err != nil || seen[name] || !patch.IsLocal(name) {
			continue
		}
		seen[name] = true
		m, err := readOptional(fsys, path.Join(dir, manifestName))
		if err != nil {
			return nil, err
		} else if m == nil {
			continue
		}
		manifests = append(manifests, m)
		if dir == "." {
			queue = append(queue, members(fsys, m)...)
		}
		for _, dep := range dependencies(m) {
			if target := dep.Str("path"); target != "" {
				queue = append(queue, resolve(dir, target))
			}
		}
	}
	return manifests, nil
}

func members(fsys fs.FS, top *tomledit.Doc) (dirs []string) {
	for _, pattern := range top.Get("workspace", "members").Items() {
		matches, _ := fs.Glob(fsys, path.Clean(pattern.Str())) // cargo reports a bad pattern
		dirs = append(dirs, matches...)
	}
	for _, excluded := range top.Get("workspace", "exclude").Items() {
		dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == path.Clean(excluded.Str()) })
	}
	return dirs
}

// dependencies lists a manifest's declarations in the text's order, less those
// that inherit the workspace's.
func dependencies(m *tomledit.Doc) (deps []*tomledit.Node) {
	for _, scope := range append([]*tomledit.Node{m.Node, m.Get("workspace")}, m.Get("target").Items()...) {
		for _, table := range []string{"dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies", "build_dependencies"} {
			deps = append(deps, scope.Get(table).Items()...)
		}
	}
	slices.SortFunc(deps, func(a, b *tomledit.Node) int { return a.Start - b.Start })
	return slices.DeleteFunc(deps, func(dep *tomledit.Node) bool { return dep.Get("workspace") != nil })
}

// A declaration is one place where a manifest asks for a crate.
type declaration struct {
	manifest *tomledit.Doc
	keys     []string
}

func (c declaration) node() *tomledit.Node { return c.manifest.Get(c.keys...) }

func (c declaration) registry() string { return c.node().Str("registry") }

func (c declaration) requirement() string {
	return c.node().Str() + c.node().Str("version") // it has one form or the other
}

// elsewhere reports whether c asks for a directory, a repository or a registry
// of the user's.
func (c declaration) elsewhere() bool {
	n := c.node()
	return n.Get("path") != nil || n.Get("git") != nil || c.registry() != "" && !isOurRegistry(c.registry())
}

// admits reports whether a requirement accepts a version. One that we cannot
// read is cargo's to refuse.
func admits(requirement, version string) bool {
	constraint, err := semver.Cargo.ParseConstraint(requirement)
	return requirement == "" || err != nil || constraint.Match(version)
}

// lines returns the whole lines of c, or only its header if it is a section,
// as they are before and after change.
func (c declaration) lines(change func()) (before, after string) {
	text, n := c.manifest.Text, c.node()
	end := n.End
	if n.Raw() == "" && text[n.Start] == '[' {
		end = n.Start
	}
	start := strings.LastIndexByte(text[:n.Start], '\n') + 1
	end += strings.IndexAny(text[end:]+"\n", "\r\n")
	change()
	return text[start:end], c.manifest.Text[start : end+len(c.manifest.Text)-len(text)]
}

// dropRegistry takes out a declared pin, which spells `x = "1"` and `x = {
// version = "1" }` alike. So it shows isLong the line in the second form.
func (c declaration) dropRegistry(isLong func(line, short string) bool) {
	c.manifest.Delete(c.node().Path("registry")...)
	long, version := c.node().Raw(), c.node().Get("version").Raw()
	if long != "{ version = "+version+" }" {
		return
	}
	if isLong(c.lines(func() { c.manifest.Set(version, c.keys...) })) {
		c.manifest.Set(long, c.keys...)
	}
}
