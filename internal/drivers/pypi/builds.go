package pypi

import (
	"bytes"
	"cmp"
	"net/url"
	"runtime"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

// wheels implements driver.Builds.
type wheels struct{}

func (wheels) Specific(location string) bool {
	return pep.IsWheel(location) && !pep.IsPortable(location)
}

func (wheels) Locked(p ecosystems.Project) func(ecosystems.Package) ([]driver.Build, bool) {
	var all parsedLocks
	for _, format := range formats() {
		if editor, _ := format.Open(p); editor != nil { // the survey has reported any error
			all = append(all, parsedLock{Lock: editor.Parsed(), severalArchives: format.SeveralArchives})
		}
	}
	return all.wheelsOf
}

type parsedLock struct {
	*pinning.Lock
	severalArchives bool
}

type parsedLocks []parsedLock

func (all parsedLocks) wheelsOf(pkg ecosystems.Package) (builds []driver.Build, several bool) {
	several = true
	unnamed := 0
	for _, lock := range all {
		for _, s := range lock.Release(pkg) {
			if s.Origin != ecosystems.Registry {
				continue
			}
			several = several && lock.severalArchives
			unnamed = max(unnamed, fewestWheels(s))
			builds = withWheels(builds, s.Archives)
		}
	}
	if len(builds) > 0 {
		return builds, several
	}
	return make([]driver.Build, cmp.Or(unnamed, fewestWheels(pinning.Site{}))), several
}

func withWheels(builds []driver.Build, archives []pinning.Archive) []driver.Build {
	for _, a := range archives {
		listed := slices.ContainsFunc(builds, func(b driver.Build) bool { return b.Name == a.Name })
		if pep.IsWheel(a.Name) && !listed {
			builds = append(builds, driver.Build{Name: a.Name, Location: a.Location, Integrity: a.Digest})
		}
	}
	return builds
}

// fewestWheels goes by an entry's digests, of which one is likely the sdist's.
// A release with a wheel for one platform is taken to have one for another,
// unless the entry accepts a single archive.
func fewestWheels(s pinning.Site) int {
	if len(s.Archives) == 1 {
		return 1
	}
	return max(2, len(s.Archives)-1)
}

func (wheels) Names(variant, name string) bool {
	words := pep.TagWords(name)
	return len(words) > 0 && sameWords(words, variantWords(variant))
}

// variantWords returns the tags of the wheel that a variant names, if it names one.
func variantWords(variant string) []string {
	qualifiers, _ := url.ParseQuery(variant) // what does not parse names no wheel
	return pep.TagWords(cmp.Or(qualifiers.Get("artifact_id"), qualifiers.Get("file_name")))
}

func sameWords(a, b []string) bool {
	set := func(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
	return slices.Equal(set(a), set(b))
}

func (wheels) Suits(p ecosystems.Project, copies []ecosystems.Copy, variant string) driver.Suitability {
	words := variantWords(variant)
	switch {
	case variant == "":
		return driver.Exact
	case len(words) == 0:
		return driver.Unpackaged
	}
	for _, c := range copies {
		if sameWords(words, installedWords(p.Disk, c)) {
			return driver.Exact
		}
	}
	switch tags := pep.ReadTags(words); {
	case slices.Contains(words, "any"):
		return driver.Portable
	case tags.Overlaps(thisMachine(p)) && !tags.FreeThreaded && tags.Musl == hasMusl(p.Disk):
		return driver.Installable
	}
	return driver.Foreign
}

// installedWords returns the tags of the wheel that a copy came from.
func installedWords(fsys ecosystems.FS, c ecosystems.Copy) (words []string) {
	d, err := findDist(fsys, c)
	if err != nil {
		return nil
	}
	data, _ := fsys.ReadFile(d.path("WHEEL")) // without one, it came from no wheel
	for header, value := range pep.Headers(bytes.NewReader(data)) {
		if header == "tag" {
			words = append(words, pep.TagWords(value+"-whl")...)
		}
	}
	return words
}

func thisMachine(p ecosystems.Project) pep.Tags {
	tags := pep.Tags{System: machineVariables()["sys_platform"], Implementation: "cpython"}
	tags.Machines = map[string][]string{
		"amd64": {"x86_64", "AMD64"}, "arm64": {"aarch64", "arm64", "ARM64"}, "386": {"i686", "x86"},
	}[runtime.GOARCH]
	for _, s := range ownSites(p) {
		tags.Python = s.pythonVersion()
	}
	return tags
}

func hasMusl(fsys ecosystems.FS) bool {
	return len(expand(fsys, "/lib", "ld-musl-*")) > 0 && len(expand(fsys, "/", "lib*/ld-linux*")) == 0
}
