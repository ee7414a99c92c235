// Package release knows how Composer spells a package's name and version.
package release

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// Type is the purl type.
const Type = "composer"

// Of returns the release that a manifest, or an entry of a lock, describes. The
// version keeps its spelling, which is the one that scanners report.
func Of(entry gjson.Result) ecosystems.Package {
	return ecosystems.NewPackage(Type, strings.ToLower(entry.Get("name").Str), entry.Get("version").Str)
}

// Canonical drops what tells no two releases apart: case, a leading v, build
// metadata, and zeros that only fill up the version.
func Canonical(pkg ecosystems.Package) ecosystems.Package {
	pkg.Name = strings.ToLower(pkg.Name)
	version := withoutV(pkg.Version)
	if !startsWithDigit(version) || IsBranch(version) {
		return pkg
	}
	version, _, _ = strings.Cut(strings.ToLower(version), "+")
	suffix := strings.TrimLeft(version, "0123456789.")
	numbers := strings.Split(strings.TrimSuffix(strings.TrimSuffix(version, suffix), "."), ".")
	for len(numbers) < 3 {
		numbers = append(numbers, "0")
	}
	if len(numbers) == 4 && numbers[3] == "0" {
		numbers = numbers[:3]
	}
	pkg.Version = strings.Join(numbers, ".")
	if suffix != "" {
		pkg.Version += "-" + strings.TrimLeft(suffix, "-_")
	}
	return pkg
}

// Same reports whether two spellings are one release.
func Same(a, b ecosystems.Package) bool { return Canonical(a) == Canonical(b) }

// Spellings returns a release as the project has it, without a v, and in three numbers.
func Spellings(pkg ecosystems.Package) []ecosystems.Package {
	plain := pkg
	plain.Version = withoutV(pkg.Version)
	return slices.Compact([]ecosystems.Package{pkg, plain, Canonical(pkg)})
}

// IsBranch reports whether a version names a branch, whose commit moves on.
func IsBranch(version string) bool {
	return strings.HasPrefix(version, "dev-") || strings.HasSuffix(version, "-dev")
}

func withoutV(version string) string {
	if version != "" && (version[0] == 'v' || version[0] == 'V') && startsWithDigit(version[1:]) {
		return version[1:]
	}
	return version
}

func startsWithDigit(s string) bool { return s != "" && '0' <= s[0] && s[0] <= '9' }

var plainText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*@\w[\w.+-]*$`)
})

// Check refuses a name or version that is not plain text in a path and in a URL.
func Check(pkg ecosystems.Package) error {
	if plainText().MatchString(pkg.Name + "@" + pkg.Version) {
		return nil
	}
	return diag.New(codes.UnsafeCoordinates, "%q is not the name and version of a Composer release", pkg).
		Fix("use --mode agent, or remove that patch")
}
