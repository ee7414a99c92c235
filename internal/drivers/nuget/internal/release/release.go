// Package release knows NuGet's spellings of an id, a version and a range of versions.
package release

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// Type is the purl type.
const Type = "nuget"

// New returns a release as it is spelled.
func New(id, version string) ecosystems.Package { return ecosystems.NewPackage(Type, id, version) }

// Canonical spells a release as package folders do.
func Canonical(pkg ecosystems.Package) ecosystems.Package {
	return New(strings.ToLower(pkg.Name), Normalize(pkg.Version))
}

// Same reports whether two spellings are one release.
func Same(a, b ecosystems.Package) bool {
	return strings.EqualFold(a.Name, b.Name) && (a.Version == b.Version || Normalize(a.Version) == Normalize(b.Version))
}

// Normalize gives a version lower case and three numbers, or four if the last is not zero. Build metadata goes.
func Normalize(version string) string {
	if version == "" {
		return ""
	}
	version, _, _ = strings.Cut(strings.ToLower(version), "+")
	head, _, _ := strings.Cut(version, "-")
	numbers := strings.Split(head, ".")
	for i, number := range numbers {
		numbers[i] = cmp.Or(strings.TrimLeft(number, "0"), "0")
	}
	for len(numbers) < 3 {
		numbers = append(numbers, "0")
	}
	if len(numbers) == 4 && numbers[3] == "0" {
		numbers = numbers[:3]
	}
	return strings.Join(numbers, ".") + version[len(head):]
}

var plain = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.+-]*$`) })

// Check refuses a release that is not safe in a path, a pattern or an XML comment.
func Check(pkg ecosystems.Package) *ecosystems.Problem {
	if !plain().MatchString(pkg.Name) || !plain().MatchString(pkg.Version) || strings.Contains(pkg.Version, "--") {
		return diag.New(codes.UnsafeCoordinates, "%q is not a NuGet id and a version that can be pinned", pkg).
			Fix("remove the patch")
	}
	return nil
}

// Dir is where a package folder or a feed has a release.
func Dir(pkg ecosystems.Package) string {
	pkg = Canonical(pkg)
	return pkg.Name + "/" + pkg.Version
}

// FileName is that of a release's archive.
func FileName(pkg ecosystems.Package) string {
	pkg = Canonical(pkg)
	return pkg.Name + "." + pkg.Version + ".nupkg"
}

// A Range is a lowest version, which may float as in 1.*, or an interval such as [1.0, 2.0).
type Range string

func (r Range) bounds() (lowest, highest string) {
	lowest, highest, isPair := strings.Cut(strings.Trim(string(r), "[]() "), ",")
	if !isPair && strings.HasPrefix(string(r), "[") {
		highest = lowest
	}
	return Normalize(strings.TrimSpace(lowest)), Normalize(strings.TrimSpace(highest))
}

// Accepts reports whether a version lies in the range.
func (r Range) Accepts(version string) bool {
	lowest, highest := r.bounds()
	if strings.Contains(lowest, "*") {
		numbers, _, _ := strings.Cut(lowest, "-")
		lowest = strings.ReplaceAll(numbers, "*", "0") + "-0"
	}
	precedes := func(a, b string, strictly bool) bool {
		if a == "" || b == "" {
			return true
		}
		order := semver.NuGet.Compare(a, b)
		return order < 0 || order == 0 && !strictly
	}
	return precedes(lowest, Normalize(version), strings.HasPrefix(string(r), "(")) &&
		precedes(Normalize(version), highest, strings.HasSuffix(string(r), ")"))
}

// SameBounds reports whether two spellings may be one range.
func (r Range) SameBounds(other Range) bool {
	lowest, highest := r.bounds()
	otherLowest, otherHighest := other.bounds()
	return lowest == otherLowest && highest == otherHighest
}
