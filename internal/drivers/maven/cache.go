package maven

import (
	"cmp"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

// caches are where the two tools keep what they download.
type caches struct {
	disk ecosystems.FS
	// maven has the local repository that Maven uses, and then those that the reference client would look in.
	maven  []string
	gradle string
}

func cachesOf(p ecosystems.Project) caches {
	c := caches{disk: p.Disk}
	settings := readMavenSettings(p)
	for _, dir := range []string{settings.localRepository, p.Getenv("MAVEN_REPO_LOCAL")} {
		if dir != "" {
			c.maven = append(c.maven, path.Clean(filepath.ToSlash(dir)))
		}
	}
	if home := p.Getenv("M2_HOME"); home != "" {
		c.maven = append(c.maven, path.Join(filepath.ToSlash(home), "repository"))
	}
	if home := cmp.Or(p.Getenv("GRADLE_USER_HOME"), login.Home(p, ".gradle")); home != "" {
		c.gradle = path.Join(filepath.ToSlash(home), "caches/modules-2/files-2.1")
	}
	return c
}

// inMaven returns the cached copies of one of a release's files.
func (c caches) inMaven(r release, extension string) (found []string) {
	for _, repository := range c.maven {
		if name := path.Join(repository, r.path(extension)); exists(c.disk, name) {
			found = append(found, name)
		}
	}
	return found
}

// allInGradle returns a release's cached files, each of which has a directory to itself.
func (c caches) allInGradle(r release) (found []string) {
	if c.gradle == "" {
		return nil
	}
	dir := path.Join(c.gradle, r.group, r.artifact, r.version)
	hashes, _ := c.disk.ReadDir(dir) // Gradle would download what it cannot read
	for _, hash := range hashes {
		files, _ := c.disk.ReadDir(path.Join(dir, hash.Name()))
		for _, file := range files {
			found = append(found, path.Join(dir, hash.Name(), file.Name()))
		}
	}
	return found
}

func (c caches) inGradle(r release, extension string) []string {
	return index.Filter(c.allInGradle(r), func(name string) bool { return path.Base(name) == r.file(extension) })
}

// of returns the copies of a file in the cache of the tool that an entry is for.
func (c caches) of(e ecosystems.Entry, r release, extension string) []string {
	if isMavens(e) {
		return c.inMaven(r, extension)
	}
	return c.inGradle(r, extension)
}

func isMavens(e ecosystems.Entry) bool { return path.Ext(e.File) == ".xml" }

func isPin(e ecosystems.Entry) bool {
	return e.Origin == ecosystems.Hosted || e.Origin == ecosystems.Vendored
}

// jarOf returns a copy's jar, whose version may have a patch's suffix.
func jarOf(c ecosystems.Copy) string {
	r := releaseOf(c.Package)
	for _, dir := range []string{path.Dir(c.Dir), c.Dir} { // in Gradle's cache, and in Maven's
		if version := path.Base(dir); strings.HasPrefix(version, c.Package.Version+suffixMark) {
			r.version = version
		}
	}
	return path.Join(c.Dir, r.file(".jar"))
}

func sharedCache(pkg ecosystems.Package) *ecosystems.Problem {
	return diag.New(codes.SharedStore, "%s comes from a cache that all your Maven or Gradle builds share", pkg).
		Fix("use --mode vendored or --mode hosted")
}

// Copies finds the cached jars of what the build resolves.
func (eco) Copies(p ecosystems.Project) (copies []ecosystems.Copy, _ error) {
	if p.Global {
		return globalCopies(p)
	}
	entries := p.Entries()
	if len(entries) == 0 {
		return nil, nil
	}
	c := cachesOf(p)
	seen := map[string]bool{}
	add := func(e ecosystems.Entry, r release, owner ecosystems.Owner) {
		for _, jar := range c.of(e, r, ".jar") {
			if dir, err := p.Disk.RealPath(path.Dir(jar)); err == nil && !seen[dir] {
				seen[dir] = true
				found := ecosystems.Copy{Package: e.Package, Dir: dir, Owner: owner, Why: sharedCache(e.Package)}
				copies = append(copies, found)
			}
		}
	}
	for _, e := range entries {
		if !isPin(e) {
			add(e, releaseOf(e.Package), ecosystems.Shared)
		}
	}
	for _, e := range index.Filter(entries, isPin) {
		r := releaseOf(e.Package)
		add(e, r, ecosystems.Unused)
		if isMavens(e) || e.Origin == ecosystems.Hosted { // Gradle reads a vendored jar in place
			add(e, r.suffixed(e.UUID), ecosystems.Shared)
		}
	}
	return copies, nil
}

// globalCopies lists all of Maven's local repository. Gradle's cache is named by digest, and cannot be patched.
func globalCopies(p ecosystems.Project) (copies []ecosystems.Copy, _ error) {
	roots := cachesOf(p).maven
	if p.GlobalPrefix != "" {
		roots = []string{p.GlobalPrefix}
	}
	var walked []string
	for _, root := range roots {
		root, err := p.Disk.RealPath(root)
		if err != nil || slices.Contains(walked, root) {
			continue
		}
		walked = append(walked, root)
		err = fs.WalkDir(p.Disk, root, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".jar" {
				return nil // the prefix may be another ecosystem's, with parts that we may not read
			}
			dir := path.Dir(name)
			r := releaseAt(strings.TrimPrefix(dir, root+"/"))
			if _, digits := r.plain(); digits == "" && r.check() == nil && path.Base(name) == r.file(".jar") {
				found := ecosystems.Copy{Package: r.pkg(), Dir: dir, Home: dir, Owner: ecosystems.Private}
				copies = append(copies, found)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return copies, nil
}

// Touched keeps the checksum beside each patched file true.
func (eco) Touched(
	d *ecosystems.Draft, c ecosystems.Copy, names []string, opts ...txn.Option,
) (sidecar ecosystems.Sidecar, _ error) {
	for _, name := range names {
		file := path.Join(c.Dir, name)
		if !exists(d, file) || !exists(d, file+".sha1") {
			continue
		}
		data, err := d.ReadFile(file)
		if err != nil {
			return sidecar, err
		}
		if err := d.WriteFile(file+".sha1", []byte(patch.SHA1(data)), opts...); err != nil {
			return sidecar, err
		}
		sidecar.Rewritten = append(sidecar.Rewritten, name+".sha1")
	}
	return sidecar, nil
}

// locate takes a cached jar for the published one, so that a patch can follow an upgrade.
func locate(registry driver.Registry, e ecosystems.Entry) (ecosystems.Entry, error) {
	r := releaseOf(e.Package)
	if err := r.check(); err != nil {
		return e, err
	}
	c := cachesOf(registry.Project)
	if jars := append(c.inGradle(r, ".jar"), c.inMaven(r, ".jar")...); len(jars) > 0 {
		e.Location = (&url.URL{Scheme: "file", Path: jars[0]}).String()
	}
	return e, nil
}

// publishedPom finds a release's own pom, without which its dependencies would silently go missing.
func publishedPom(p ecosystems.Project, r release, uuid string) ([]byte, *ecosystems.Problem) {
	c := cachesOf(p)
	kept := []string{vendored(uuid, r.suffixed(uuid).path(".pom")), vendored(uuid, r.path(".pom"))}
	for _, name := range slices.Concat(c.inGradle(r, ".pom"), c.inMaven(r, ".pom"), kept) {
		if data, err := p.Disk.ReadFile(name); err == nil {
			return data, nil
		}
	}
	return nil, diag.New(codes.PackageNotInstalled, "the pom of %s is in neither Maven's cache nor Gradle's", r).
		Fix("fetch it with `mvn dependency:get -Dartifact=%s`, or build once without the pin", r)
}
