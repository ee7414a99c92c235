package gem

import (
	"crypto/md5"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemspec"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/pins"
	"github.com/socketpatch/socket-patch/internal/patch"
)

func authoring() driver.Authoring {
	return driver.Authoring{
		Incidental: incidental,
		Edited:     edited,
		Locate:     locate,
		Releases:   releases,
		Host:       host,
		Versions:   semver.RubyGems,
	}
}

// incidental has the specification, and what compiling an extension leaves.
func incidental(name string) bool {
	return name == gemspec.Metadata || driver.MatchName([]string{
		"*.o", "*.so", "*.bundle", "*.dll", "*.a", "mkmf.log", ".sitearchdir.*", "*.orig", "*.rej",
	}, path.Base(name))
}

// edited takes back what the installer did: it lets the gem's programs run, and builds in ext/.
func edited(fsys ecosystems.FS, c ecosystems.Copy, published ecosystems.Tree) (ecosystems.Tree, error) {
	files, err := eco{}.Gather(fsys, c)
	if err != nil {
		return nil, err
	}
	spec, err := gemspec.Parse(published[gemspec.Metadata].Data)
	if err != nil {
		return nil, err
	}
	for _, program := range spec.Executables {
		if name := path.Join(spec.Bindir, program); files[name].Executable {
			files[name] = ecosystems.File{Data: files[name].Data, Executable: published[name].Executable}
		}
	}
	for _, extension := range spec.Extensions {
		maps.DeleteFunc(files, func(name string, _ ecosystems.File) bool {
			_, isPublished := published[name]
			return !isPublished && (strings.HasPrefix(name, path.Dir(extension)+"/") || name == "Makefile")
		})
	}
	// An installer makes a link where the archive has one, and a tree holds none.
	maps.DeleteFunc(files, func(name string, _ ecosystems.File) bool {
		_, err := fsys.ReadLink(path.Join(c.Dir, name))
		_, isPublished := published[name]
		return err == nil && !isPublished
	})
	return files, nil
}

// indexed returns the digests of a gem's archives in its registry's compact index, by VERSION[-PLATFORM].
func indexed(r driver.Registry, pkg ecosystems.Package) (map[string]string, error) {
	registry, err := registryOf(r.Project, pkg)
	if err != nil {
		return nil, err
	}
	text, err := r.Get(registry + "info/" + pkg.Name)
	digests := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if release, rest, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			_, digest, _ := strings.Cut(rest, "checksum:")
			digests[release], _, _ = strings.Cut(digest, ",")
		}
	}
	return digests, err
}

func releases(r driver.Registry, e ecosystems.Entry) (all []string, err error) {
	digests, err := indexed(r, e.Package)
	for release := range digests {
		v, _, _ := strings.Cut(release, "-")
		all = append(all, v)
	}
	slices.Sort(all)
	return slices.Compact(all), err
}

// locate chooses the platform that is installed, and takes the digest from the index if the lock has none.
func locate(r driver.Registry, e ecosystems.Entry) (ecosystems.Entry, error) {
	prefix := e.Package.Name + "-"
	if e.Key == "" {
		e.Key = prefix + e.Package.Version
	}
	for _, c := range r.Copies {
		installed := path.Base(c.Dir)
		if c.Package == e.Package && installed != e.Key && strings.HasPrefix(installed, prefix+e.Package.Version) {
			e.Key = installed
			e.Integrity = entryWithKey(r.Entries(), installed).Integrity
		}
	}
	if e.Integrity != "" {
		return e, nil
	}
	digests, err := indexed(r, e.Package)
	digest, listed := digests[strings.TrimPrefix(e.Key, prefix)]
	if digest != "" {
		e.Integrity = "sha256:" + digest
	}
	switch {
	case listed || r.Locked: // not every registry has that index
		return e, nil
	case err != nil:
		return e, err
	}
	return e, diag.New(codes.PackageNotPublished, "the registry has no %s", e.Package).Fix("check the version")
}

func entryWithKey(entries []ecosystems.Entry, key string) ecosystems.Entry {
	for _, e := range entries {
		if e.Key == key && e.Origin == ecosystems.Registry {
			return e
		}
	}
	return ecosystems.Entry{}
}

// host makes a registry with a compact index and one gem.
func host(_ ecosystems.Project, pkg ecosystems.Package, _ string, files ecosystems.Tree) (driver.Hosting, error) {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name string, _ ecosystems.File) bool { return pins.IsLoadedGemspec(name) })
	archive, err := gemspec.Pack(files)
	if err != nil {
		return driver.Hosting{}, err
	}
	spec, err := gemspec.Parse(files[gemspec.Metadata].Data)
	if err != nil {
		return driver.Hosting{}, err
	}
	if spec.Platform != "" && spec.Platform != "ruby" {
		return driver.Hosting{}, diag.New("", "it is built for one platform")
	}
	var needs []string
	for _, d := range spec.Dependencies {
		needs = append(needs, d.Name+":"+strings.Join(d.Requirement, "&"))
	}
	digest, name := patch.SHA256(archive), pkg.Name+"-"+pkg.Version+".gem"
	info := fmt.Appendf(nil, "---\n%s %s|checksum:%s\n", pkg.Version, strings.Join(needs, ","), digest)
	const header = "created_at: 2000-01-01T00:00:00Z\n---\n"
	versions := fmt.Appendf([]byte(header), "%s %s %x\n", pkg.Name, pkg.Version, md5.Sum(info))
	registry := func(address string) (ecosystems.Override, map[string][]byte) {
		override := ecosystems.Override{
			Kind: "rubygems-compact-index", IndexURL: address + "/",
			Identifiers: map[string]string{"name": pkg.Name, "version": pkg.Version, "gemChecksumSha256": digest},
		}
		return override, map[string][]byte{"versions": versions, "info/" + pkg.Name: info, "gems/" + name: archive}
	}
	return driver.Hosting{Name: name, Archive: archive, Registry: registry}, nil
}
