package berry

import (
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
)

// admits reports whether a pattern plainly asks for pkg. It knows the usual
// ranges; for the rest it says no, which leaves the choice to Yarn.
func admits(pattern string, pkg ecosystems.Package) bool {
	name, spec := yarnlock.Split(pattern)
	spec, fromRegistry := strings.CutPrefix(spec, "npm:")
	if aliased, rest := yarnlock.Split(spec); rest != "" {
		name, spec = aliased, rest
	}
	return fromRegistry && name == pkg.Name && slices.ContainsFunc(strings.Split(spec, "||"), func(spec string) bool {
		return inRange(strings.TrimSpace(spec), "v"+pkg.Version)
	})
}

func inRange(spec, version string) bool {
	digits := strings.TrimLeft(spec, "^~>= ")
	operator := strings.TrimSpace(strings.TrimSuffix(spec, digits))
	floor := "v" + strings.TrimSuffix(strings.TrimSuffix(digits, ".x"), ".x")
	given := strings.Count(floor, ".") + 1
	switch {
	case floor == version:
		return operator != ">"
	case semver.Prerelease(version) != "":
		return false
	case spec == "*":
		return true
	case !semver.IsValid(floor) || semver.Compare(version, floor) < 0 || operator == ">":
		return false
	case operator == ">=":
		return true
	case given == 1 || operator == "^" && semver.Major(floor) != "v0":
		return semver.Major(version) == semver.Major(floor)
	case given == 2 || operator == "~" || operator == "^" && semver.MajorMinor(floor) != "v0.0":
		return semver.MajorMinor(version) == semver.MajorMinor(floor)
	}
	return false
}
