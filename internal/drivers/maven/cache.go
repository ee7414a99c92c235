package maven

import (
	"cmp"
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

// servedBy returns a pinned release under the version that the build asks for, which is the entry's key.
func servedBy(pin ecosystems.Entry) release {
	if served, ok := parseRelease(pin.Key); ok {
		return served
	}
	return releaseOf(pin.Package) // the reference client's wiring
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
		// Gradle reads a vendored jar in place. One that lost its signature has no hash
		// that the patch knows, so examine holds the cached copy against the vendored one.
		if served := servedBy(e); served != r && !isSignedArtifact(e.Location) {
			add(e, served, ecosystems.Shared)
		}
	}
	return copies, nil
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
	kept := append(stocked(p.Disk, r, uuid, ".pom"), vendored(uuid, r.path(".pom")))
	for _, name := range slices.Concat(c.inGradle(r, ".pom"), c.inMaven(r, ".pom"), kept) {
		if data, err := p.Disk.ReadFile(name); err == nil {
			return data, nil
		}
	}
	return nil, diag.New(codes.PackageNotInstalled, "the pom of %s is in neither Maven's cache nor Gradle's", r).
		Fix("fetch it with `mvn dependency:get -Dartifact=%s`, or build once without the pin", r)
}
