package nuget

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/graph"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/msbuild"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// metadataName is the file in which NuGet notes where a copy came from.
const metadataName = ".nupkg.metadata"

func (eco) Copies(p ecosystems.Project) ([]ecosystems.Copy, error) {
	installs, err := survey(p)
	return installs.Copies, err
}

func survey(p ecosystems.Project) (driver.Installs, error) {
	if p.Global {
		return globalInstalls(p)
	}
	b, err := load(p.Disk)
	if b == nil || err != nil {
		return driver.Installs{}, err
	}
	f := finder{build: b, env: p, outside: outsideOf(p), seen: map[string]bool{}}
	for _, project := range b.projects {
		if project.assets != nil {
			f.addRestored(project)
		}
	}
	for _, project := range b.projects {
		if project.assets == nil && project.lock != nil {
			f.addLocked(project)
		}
	}
	for _, list := range b.lists {
		f.addListed(list)
	}
	return driver.Installs{Copies: f.copies, Unread: b.unrestored(), Warnings: f.warnings()}, nil
}

type finder struct {
	*build
	env     ecosystems.Project
	outside []nugetconfig.File
	seen    map[string]bool
	copies  []ecosystems.Copy
}

// addRestored adds what a build reads until the next restore, whatever the settings now say.
func (f *finder) addRestored(p *project) {
	for _, use := range p.assets.Uses {
		for _, folder := range p.assets.Folders {
			if f.add(use.Package, disk.Name(folder), release.Dir(use.Package)) {
				break
			}
		}
	}
	for _, source := range p.assets.Sources {
		dir, err := f.fsys.RealPath(path.Join(p.dir(), path.Dir(source.Path)))
		if err == nil && !f.seen[dir] {
			f.seen[dir] = true
			why := diag.New(codes.FirstPartySource, "%s is your own project in %s, and is left alone",
				source.Package, dir).
				Fix("make the change in its source")
			c := ecosystems.Copy{Package: source.Package, Dir: dir, Owner: ecosystems.Source, Why: why}
			f.copies = append(f.copies, c)
		}
	}
}

// addLocked adds what the first restore of a project would find in its package folder.
func (f *finder) addLocked(p *project) {
	first := len(f.copies)
	folder := sharedFolder(f.env, f.settingsIn(p.dir(), f.outside))
	for _, use := range p.lock.Uses {
		f.add(use.Package, folder, release.Dir(use.Package))
	}
	if len(f.config.Pins()) > 0 || len(p.Definitions("RestorePackagesPath")) > 0 { // it will use another
		for i := first; i < len(f.copies); i++ {
			f.copies[i].Owner = ecosystems.Unused
		}
	}
}

// addListed looks where a restore puts the packages of a packages.config: beside any solution above it.
func (f *finder) addListed(list *graph.Graph) {
	folders := []string{f.settingsIn(path.Dir(list.Path), f.outside).Dir("repositoryPath")}
	for dir := list.Path; dir != "."; {
		dir = path.Dir(dir)
		folders = append(folders, path.Join(dir, "packages"))
	}
	for _, folder := range folders {
		entries, _ := f.fsys.ReadDir(folder) // it need not exist
		for _, use := range list.Uses {
			prefix := strings.ToLower(use.Package.Name) + "."
			for _, entry := range entries {
				version, named := strings.CutPrefix(strings.ToLower(entry.Name()), prefix)
				if named && release.Normalize(version) == release.Normalize(use.Package.Version) {
					f.add(use.Package, folder, entry.Name())
				}
			}
		}
	}
}

// add lists a release's directory in a package folder, and reports whether there is one.
func (f *finder) add(pkg ecosystems.Package, folder, name string) bool {
	if folder == "" || !patch.IsLocal(name) {
		return false
	}
	dir, err := f.fsys.RealPath(path.Join(folder, name))
	if err != nil || f.seen[dir] {
		return err == nil
	}
	f.seen[dir] = true
	c := ecosystems.Copy{Package: pkg, Dir: dir}
	c.Home, _ = f.fsys.RealPath(folder) // it lies on the way to dir
	isUsers := path.Join(f.env.Root, c.Home) == nugetconfig.Home(f.env, "packages")
	if patch.IsLocal(c.Home) && dir == path.Join(c.Home, name) && !isUsers {
		c.Owner = ecosystems.Private
	} else {
		c.Why = diag.New(codes.SharedStore, "%s is in %s, which other projects share", pkg, dir).
			Fix("run `socket-patch vendor`, or scan with --mode vendored or --mode hosted; for agent mode, " +
				"set globalPackagesFolder in nuget.config to a directory in the project, and restore")
	}
	f.copies = append(f.copies, c)
	return true
}

func (f *finder) warnings() (all []*ecosystems.Problem) {
	shared := sharedFolder(f.env, f.settingsIn(".", f.outside))
	for _, pin := range f.pins() {
		if problem := patchedInCache(f.fsys, shared, pin.Release()); problem != nil {
			all = append(all, problem)
		}
	}
	if !f.config.HasCatchAlls() {
		return all
	}
	for _, source := range f.cutOff(f.outside) {
		all = append(all, diag.New(codes.NuGetSourceUnmapped, "the pins' mapping cuts off the source %q of %s",
			source.Key, source.File).
			Fix("if the project needs it, add it to %s and run `socket-patch fix`", f.config.Path))
	}
	return all
}

// patchedInCache finds what a pin without a package folder, such as the reference client's, leaves in the shared one.
func patchedInCache(fsys ecosystems.FS, shared string, pkg ecosystems.Package) *ecosystems.Problem {
	dir := path.Join(shared, release.Dir(pkg))
	if _, isPatched := originOf(fsys, dir); !isPatched {
		return nil
	}
	return diag.New(codes.NuGetCachePatched,
		"%s holds a patched package, which other projects get in place of the published one", dir).
		Fix("delete that directory")
}

// sharedFolder returns the package folder of a project that has no pin, or "".
func sharedFolder(p ecosystems.Project, settings nugetconfig.Settings) string {
	return cmp.Or(disk.Name(p.Getenv("NUGET_PACKAGES")), settings.Dir("globalPackagesFolder"),
		nugetconfig.Home(p, "packages"))
}

// originOf returns the hash that a copy was restored with, or "", and whether it came from a pin's source.
func originOf(fsys ecosystems.FS, dir string) (hash string, isPatched bool) {
	metadata, _ := fsys.ReadFile(path.Join(dir, metadataName)) // then nothing is known
	source := strings.ReplaceAll(gjson.GetBytes(metadata, "source").Str, `\`, "/")
	isPatched = strings.Contains(source, patch.VendorRoot+"/") ||
		strings.Contains(source, "patch") && slices.ContainsFunc(strings.Split(source, "/"), patch.IsUUID)
	return gjson.GetBytes(metadata, "contentHash").Str, isPatched
}

// publishedCopy returns a directory to which a release was restored from its registry, and the hash for a lockfile.
// That of a signed package is not its archive's. Both are "" if there is no such copy.
func (b *build) publishedCopy(p ecosystems.Project, pkg ecosystems.Package) (dir, hash string) {
	folders := []string{sharedFolder(p, b.settingsIn(".", outsideOf(p)))}
	own, _ := p.Disk.ReadDir(msbuild.Folders) // there are none before the first restore with a pin
	for _, entry := range own {
		folders = append(folders, path.Join(msbuild.Folders, entry.Name()))
	}
	for _, project := range b.projects {
		if project.assets != nil {
			folders = append(folders, project.assets.Folders...)
		}
	}
	for _, folder := range folders {
		dir := path.Join(disk.Name(folder), release.Dir(pkg))
		if hash, isPatched := originOf(p.Disk, dir); hash != "" && !isPatched {
			return dir, hash
		}
	}
	return "", ""
}

// globalInstalls lists the whole shared cache.
func globalInstalls(p ecosystems.Project) (installs driver.Installs, _ error) {
	folder := cmp.Or(p.GlobalPrefix, sharedFolder(p, nugetconfig.Merge(nugetconfig.OfMachine(p)...)))
	if folder == "" {
		return installs, nil
	}
	folder, err := p.Disk.RealPath(folder)
	if disk.Gone(err) {
		return installs, nil
	} else if err != nil {
		return installs, err
	}
	ids, err := p.Disk.ReadDir(folder)
	for _, id := range slices.DeleteFunc(ids, isFile) {
		versions, err := p.Disk.ReadDir(path.Join(folder, id.Name()))
		if err != nil {
			return installs, err
		}
		for _, version := range slices.DeleteFunc(versions, isFile) {
			dir := path.Join(folder, id.Name(), version.Name())
			nuspec, err := p.Disk.ReadFile(path.Join(dir, id.Name()+".nuspec"))
			if err != nil {
				continue // no package, or one whose restore was cut short
			}
			// The service may know only the id's published case, which the directory has lost.
			pkg := release.New(id.Name(), version.Name())
			if declared := declaredIn(nuspec); strings.EqualFold(declared.Name, pkg.Name) {
				pkg.Name = declared.Name
			}
			c := ecosystems.Copy{Package: pkg, Dir: dir, Home: folder, Owner: ecosystems.Private}
			installs.Copies = append(installs.Copies, c)
		}
	}
	return installs, err
}

func isFile(entry fs.DirEntry) bool { return !entry.IsDir() }
