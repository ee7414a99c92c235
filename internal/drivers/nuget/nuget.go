// Package nuget patches the packages of .NET projects.
//
// A pin has three parts, which switch in this order:
//
//	Directory.Build.props  gives the build a package folder of its own, named after the text of nuget.config
//	nuget.config           has a source for the patch, and maps the package's id to it
//	packages.lock.json     has the patched archive's hash, in each project that keeps one
//
// The configuration file therefore decides alone what is installed. A lockfile that is out of step with it can only
// make a restore fail.
package nuget

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/msbuild"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Canonical: release.Canonical,
		Files: driver.Files{
			Manifests: msbuild.Manifests(), InstallMarks: []string{metadataName}, Settings: nugetconfig.Names(),
		},
		Self:   self,
		Survey: survey,
		// A copy's path holds its version, and nothing in a project changes that.
		Confirm:         driver.EachAlone(func(ecosystems.FS, ecosystems.Copy) error { return nil }),
		Spellings:       spellings,
		Members:         members,
		Examine:         examine,
		MergeConflicts:  mergeConflicts,
		Deploying:       deploying,
		StopOnBadDigest: true,
		Bookkeeper:      eco{},
		Authoring:       authoring(),
	}
}

type eco struct{}

func (eco) Type() string { return release.Type }

func (eco) Formats() []ecosystems.Format { return []ecosystems.Format{format{}} }

func spellings(pkg ecosystems.Package) []ecosystems.Package {
	return slices.Compact([]ecosystems.Package{
		pkg, release.New(pkg.Name, release.Normalize(pkg.Version)), release.Canonical(pkg),
	})
}

// self returns the root's project, if there is just one.
func self(fsys fs.FS) (ecosystems.Package, bool) {
	tree, err := msbuild.Walk(fsys)
	if tree == nil || err != nil {
		return ecosystems.Package{}, false
	}
	names := tree.Match(".", msbuild.ProjectPatterns()...)
	if len(names) != 1 {
		return ecosystems.Package{}, false
	}
	p, err := msbuild.NewReader(tree).Read(names[0])
	if err != nil {
		return ecosystems.Package{}, false
	}
	id := cmp.Or(p.Value("PackageId"), p.Value("AssemblyName"), stem(names[0]))
	return release.New(id, cmp.Or(p.Value("PackageVersion"), p.Value("Version"))), true
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// members returns none for a build that cannot be walked: reading the lock reports that.
func members(fsys fs.FS) (dirs driver.Patterns) {
	tree, err := msbuild.Walk(fsys)
	if tree == nil || err != nil {
		return nil
	}
	literal := strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, "!", `\!`)
	for _, name := range tree.All(msbuild.Manifests()...) {
		if dir := path.Dir(name); dir != "." {
			dirs = append(dirs, literal.Replace(dir))
		}
	}
	return dirs
}

// deploying warns of a container build that restores from the project files alone. With --no-restore, the later
// steps then build the published packages without a word.
func deploying(p ecosystems.Project, mode driver.Mode) (warnings []*ecosystems.Problem) {
	b, err := load(p.Disk)
	if b == nil || err != nil || mode == driver.Agent {
		return nil
	}
	restores := func(words []string) bool {
		return len(words) > 1 && words[0] == "dotnet" &&
			slices.Contains([]string{"restore", "build", "publish", "test", "pack"}, words[1])
	}
	needs := []string{b.config.Path, msbuild.PropsName}
	if mode == driver.Vendored {
		needs = append(needs, ".socket/vendor")
	}
	for _, name := range needs {
		need := dockerfile.Need{Installs: restores, Manifests: msbuild.Manifests(), Dir: name, AtRoot: true}
		warnings = append(warnings, dockerfile.LeavesBehind(p.Disk, need)...)
	}
	return warnings
}
