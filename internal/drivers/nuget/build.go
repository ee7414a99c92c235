package nuget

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
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/graph"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/msbuild"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
)

const runRestore = "run `dotnet restore`"

// A build is the root's configuration file and every project that it reaches.
type build struct {
	fsys     ecosystems.FS
	tree     *msbuild.Tree
	config   nugetconfig.File
	projects []*project
	// nested has the configuration files below the root, by directory.
	nested map[string]nugetconfig.File
	// lists are the packages.config files, whose projects take no pin.
	lists []*graph.Graph
	// unreadable has a problem for each file that counts and could not be read.
	unreadable []*ecosystems.Problem
}

// A project has a lock, assets, both or neither.
type project struct {
	*msbuild.Project
	path         string
	lock, assets *graph.Graph
}

// graph returns what the next restore would install, or nil.
func (p *project) graph() *graph.Graph { return cmp.Or(p.lock, p.assets) }

func (p *project) dir() string { return path.Dir(p.path) }

func (p *project) uses(pkg ecosystems.Package) bool { return p.graph() != nil && p.graph().Has(pkg) }

// load returns nil if there is no build here.
func load(fsys ecosystems.FS) (*build, error) {
	tree, err := msbuild.Walk(fsys)
	if tree == nil || err != nil {
		return nil, err
	}
	b := &build{fsys: fsys, tree: tree, nested: map[string]nugetconfig.File{}}
	b.config, err = nugetconfig.Open(fsys, configName(tree))
	if err != nil {
		return nil, err
	}
	reader, apart := msbuild.NewReader(tree), b.assetsApart()
	for _, dir := range tree.Dirs {
		for _, name := range b.projectsIn(dir) {
			b.addProject(reader, name, apart)
		}
		for _, name := range tree.Match(dir, msbuild.ListName) {
			if list, err := graph.ReadList(fsys, name); b.wasRead(err) {
				b.lists = append(b.lists, list)
			}
		}
	}
	return b, nil
}

func configName(tree *msbuild.Tree) string {
	return append(tree.Match(".", nugetconfig.Names()...), nugetconfig.Names()[0])[0]
}

// projectsIn lets a lockfile stand for a project of a kind that is not read.
func (b *build) projectsIn(dir string) []string {
	if names := b.tree.Match(dir, msbuild.ProjectPatterns()...); len(names) > 0 {
		return names
	}
	if dir == "." || len(b.tree.Match(dir, "*.*proj")) > 0 {
		return b.tree.Locks(dir)
	}
	return nil
}

// wasRead notes an error, unless it is that a file does not exist.
func (b *build) wasRead(err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		b.unreadable = append(b.unreadable, diag.New(codes.LockUnread, "%w", err))
	}
	return err == nil
}

// assetsApart reads the assets files of builds that keep their output in one place, as with UseArtifactsOutput.
func (b *build) assetsApart() (all []*graph.Graph) {
	for _, name := range b.tree.All(msbuild.AssetsName) {
		if assets, err := graph.ReadAssets(b.fsys, name); err == nil { // its project then counts as not restored
			all = append(all, assets)
		}
	}
	return all
}

func (b *build) addProject(reader *msbuild.Reader, name string, apart []*graph.Graph) {
	p := &project{Project: &msbuild.Project{}, path: name}
	locks := b.tree.Locks(p.dir())
	own := path.Join(p.dir(), "packages."+strings.ReplaceAll(stem(name), " ", "_")+".lock.json")
	var err error
	for _, lock := range []string{name, own, path.Join(p.dir(), msbuild.LockName)} {
		if slices.Contains(locks, lock) {
			p.lock, err = graph.ReadLock(b.fsys, lock)
			b.wasRead(err)
			break
		}
	}
	p.assets = b.assetsOf(name, apart)
	if !slices.Contains(locks, name) {
		declared, err := reader.Read(name)
		if err != nil && p.graph() == nil && !b.tree.IsRestoredAtRoot(name) {
			return // a template or a test's data, which nobody builds
		}
		if b.wasRead(err) {
			p.Project = declared
		}
	}
	b.projects = append(b.projects, p)
	for dir := p.dir(); dir != "."; dir = path.Dir(dir) {
		names := b.tree.Match(dir, nugetconfig.Names()...)
		if _, known := b.nested[dir]; known || len(names) == 0 {
			continue
		}
		if f, err := nugetconfig.Open(b.fsys, names[0]); b.wasRead(err) {
			b.nested[dir] = f
		}
	}
}

func (b *build) assetsOf(name string, apart []*graph.Graph) (found *graph.Graph) {
	// Of two projects whose paths end alike, the one nearer the root has the shorter absolute path.
	for _, assets := range apart {
		if strings.HasSuffix(assets.Project, "/"+name) && (found == nil || len(assets.Project) < len(found.Project)) {
			found = assets
		}
	}
	if found != nil {
		return found
	}
	assets, err := graph.ReadAssets(b.fsys, path.Join(path.Dir(name), "obj", msbuild.AssetsName))
	b.wasRead(err)
	return assets
}

// locks returns each lockfile once. Projects in one directory may share one.
func (b *build) locks() (all []*graph.Graph) {
	for _, p := range b.projects {
		if p.lock != nil && !slices.ContainsFunc(all, func(g *graph.Graph) bool { return g.Path == p.lock.Path }) {
			all = append(all, p.lock)
		}
	}
	return all
}

// settingsIn returns those that hold in a directory, given the files outside the project.
func (b *build) settingsIn(dir string, outside []nugetconfig.File) nugetconfig.Settings {
	var below []nugetconfig.File
	for ; dir != "."; dir = path.Dir(dir) {
		if f, has := b.nested[dir]; has {
			below = slices.Insert(below, 0, f)
		}
	}
	return nugetconfig.Merge(slices.Concat(outside, []nugetconfig.File{b.config}, below)...)
}

// outsideOf returns the configuration files that a project inherits, the farthest first.
func outsideOf(p ecosystems.Project) []nugetconfig.File {
	return append(nugetconfig.OfMachine(p), nugetconfig.Above(p.Disk, p.Root)...)
}

// cutOff returns the sources that some project has and that no mapping lets it use.
func (b *build) cutOff(outside []nugetconfig.File) (cut []nugetconfig.Setting) {
	for _, p := range b.projects {
		settings := b.settingsIn(p.dir(), outside)
		for _, added := range p.Definitions("RestoreAdditionalProjectSources") {
			for address := range strings.SplitSeq(added.Value, ";") {
				// NuGet takes such a source's address for its key.
				address = strings.TrimSpace(address)
				if strings.Contains(address, "://") {
					settings.Sources[strings.ToLower(address)] = nugetconfig.Setting{Key: address, File: added.File}
				}
			}
		}
		for _, source := range settings.CutOff() {
			isSame := func(other nugetconfig.Setting) bool { return strings.EqualFold(other.Key, source.Key) }
			if !slices.ContainsFunc(cut, isSame) {
				cut = append(cut, source)
			}
		}
	}
	return cut
}

// unrestored returns a problem for each project whose packages nothing lists, or lists as they were before an edit.
func (b *build) unrestored() (problems []*ecosystems.Problem) {
	for _, p := range b.projects {
		remedy := runRestore
		if !b.tree.IsRestoredAtRoot(p.path) || len(b.tree.Match(".", "*.sln", "*.slnx", "*.*proj")) != 1 {
			remedy = "run `dotnet restore " + p.path + "`"
		}
		switch g := p.graph(); {
		case g == nil && b.tree.IsRestoredAtRoot(p.path) && (p.IsSDK || len(p.References) > 0):
			problems = append(problems, diag.New(codes.PackagesUnlisted,
				"%s has no %s and has not been restored", p.path, msbuild.LockName).Fix("%s", remedy))
		case g != nil && g.Failed:
			problems = append(problems, diag.New(codes.PackagesUnlisted,
				"the last restore of %s failed, so not all its packages are known", p.path).Fix("%s", remedy))
		case g != nil && p.changedReference() != "":
			problems = append(problems, diag.New(codes.PackagesUnlisted,
				"%s does not have %s as %s now asks for it", g.Path, p.changedReference(), p.path).Fix("%s", remedy))
		}
	}
	return problems
}

// changedReference returns a package that the project asks for in another way than its graph says, or "".
func (p *project) changedReference() string {
	for _, reference := range p.References {
		restored, ranges := p.graph().Direct[strings.ToLower(reference.ID)], p.Ranges(reference)
		agrees := func(r release.Range) bool { return slices.ContainsFunc(restored, r.SameBounds) }
		if reference.Certain && (restored == nil || ranges != nil && !slices.ContainsFunc(ranges, agrees)) {
			return reference.ID
		}
	}
	return ""
}
