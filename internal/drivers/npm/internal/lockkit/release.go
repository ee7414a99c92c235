package lockkit

import (
	"strings"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// Package returns the npm package of a name and a version.
func Package(name, version string) ecosystems.Package {
	return ecosystems.NewPackage("npm", name, version)
}

// Canonical cleans a version as npm does when it publishes one, so that v1.0.0
// and 1.0.0+build are 1.0.0.
func Canonical(pkg ecosystems.Package) ecosystems.Package {
	version := strings.TrimSpace(pkg.Version)
	if version != "" && (version[0] == '=' || version[0] == 'v') { // it is asked of every package, and seldom so
		version = strings.TrimLeft(version, "=v ")
	}
	pkg.Version, _, _ = strings.Cut(version, "+")
	return pkg
}

// A Release is a package, however its version is spelled. Maps use it, since a
// lock, an installed copy and a patch may each have a spelling of their own.
type Release struct{ name, version string }

// ReleaseOf returns the release that pkg spells.
func ReleaseOf(pkg ecosystems.Package) Release {
	return Release{name: pkg.Name, version: Canonical(pkg).Version}
}

// String returns NAME@VERSION.
func (r Release) String() string { return r.name + "@" + r.version }

// Same reports whether two packages are one release.
func Same(a, b ecosystems.Package) bool { return ReleaseOf(a) == ReleaseOf(b) }

// Newer reports whether a has a later version than b.
func Newer(a, b ecosystems.Package) bool {
	return semver.NPM.Compare(Canonical(a).Version, Canonical(b).Version) > 0
}

// Split cuts NAME@REST after the name, which may have a scope.
func Split(pattern string) (name, rest string) {
	if pattern != "" {
		if i := strings.IndexByte(pattern[1:], '@'); i >= 0 {
			return pattern[:i+1], pattern[i+2:]
		}
	}
	return pattern, ""
}

// IsRange tells a range from a tag, a path and a protocol such as catalog: or npm:.
func IsRange(spec string) bool { return parseRange(spec) != nil }

func parseRange(spec string) *semver.Constraint {
	if strings.ContainsAny(spec, ":/") {
		return nil
	}
	constraint, err := semver.NPM.ParseConstraint(spec)
	if err != nil {
		return nil
	}
	return constraint
}

// Admits reports whether spec is a range that has pkg's version.
func Admits(spec string, pkg ecosystems.Package) bool {
	constraint := parseRange(spec)
	return constraint != nil && constraint.Match(Canonical(pkg).Version)
}

// Excludes reports whether a dependency's specifier plainly asks for something
// other than pkg. A tag or an address leaves that open.
func Excludes(spec string, pkg ecosystems.Package) bool {
	if rest, ok := strings.CutPrefix(spec, "npm:"); ok {
		spec = rest
		if name, wanted := Split(rest); wanted != "" {
			if name != pkg.Name {
				return true
			}
			spec = wanted
		}
	}
	// Package managers let these two take a prerelease, though a range does not.
	return spec != "*" && spec != "" && IsRange(spec) && !Admits(spec, pkg)
}
