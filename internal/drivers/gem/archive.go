package gem

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemspec"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/pins"
)

func (eco) Unpack(_ ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	return gemspec.Unpack(archive)
}

// Gather prefers the specification in the cached archive, so as to give what Unpack would.
func (eco) Gather(fsys ecosystems.FS, c ecosystems.Copy) (ecosystems.Tree, error) {
	files, err := dirtree.Read(fsys, c.Dir, ".git")
	if err != nil {
		return nil, err
	}
	h, fullName := home{dir: c.Home}, path.Base(c.Dir)
	archive, _ := fsys.ReadFile(h.archiveOf(fullName)) // container builds often delete it
	metadata, err := gemspec.ReadMetadata(archive)
	if err != nil {
		metadata, err = fsys.ReadFile(h.specOf(fullName))
	}
	if err == nil { // else Pack refuses, but the files serve to make a patch
		files[gemspec.Metadata] = ecosystems.File{Data: metadata}
	}
	return files, nil
}

// Pack makes a directory with one gemspec. Bundler would run the gem's own, which
// mostly ask git for their files or need some that were never published.
func (eco) Pack(pkg ecosystems.Package, files ecosystems.Tree, _ *ecosystems.Artifact) (ecosystems.Artifact, error) {
	if problem := pins.CheckCoordinates(pkg); problem != nil {
		return ecosystems.Artifact{}, problem
	}
	metadata, ok := files[gemspec.Metadata]
	if !ok {
		return ecosystems.Artifact{}, diag.New(codes.GemSpecMissing, "the installed %s has no specification", pkg).
			Fix("run `bundle install`")
	}
	stub, err := gemspec.Stub(metadata.Data)
	if err != nil {
		return ecosystems.Artifact{}, diag.New(codes.GemSpecInvalid, "the specification of %s cannot be read: %w",
			pkg, err).Fix("use --mode hosted or --mode agent")
	}
	files = dirtree.Committable(files)
	maps.DeleteFunc(files, func(name string, _ ecosystems.File) bool { return pins.IsLoadedGemspec(name) })
	files[pkg.Name+".gemspec"] = ecosystems.File{Data: stub}
	return ecosystems.Artifact{Name: pkg.Name + "-" + pkg.Version, Files: files}, nil
}

func (eco) Published(p ecosystems.Project, e ecosystems.Entry) (string, error) {
	registry, err := registryOf(p, e.Package)
	return registry + "gems/" + cmp.Or(e.Key, e.Package.Name+"-"+e.Package.Version) + ".gem", err
}

// registryOf returns the address at which Bundler would look for any version of a gem. It ends in a slash.
func registryOf(p ecosystems.Project, pkg ecosystems.Package) (string, error) {
	if problem := pins.CheckCoordinates(pkg); problem != nil {
		return "", problem
	}
	project, err := pins.Load(p.Disk)
	if err != nil {
		return "", err
	}
	remote := config.Read(p).Mirror(project.RegistryOf(p.Disk, pkg))
	if !strings.HasPrefix(remote, "http") {
		return "", diag.New(codes.DownloadFailed, "%s names no registry on the network for %s", project.LockName, pkg).
			Fix("install first")
	}
	return remote, nil
}
