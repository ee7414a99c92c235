package release

import (
	"regexp"
	"strings"
	"sync"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// shortTilde matches ~1.2, which Composer takes up to 2.0 and npm only up to 1.3.
var shortTilde = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`~ *v?(\d+)\.(\d+)( |$)`) })

// Rejects reports whether a constraint is known not to accept a release. It reads
// the constraint as npm would, respelled so that any difference errs towards no.
func Rejects(constraint string, pkg ecosystems.Package) bool {
	version, err := semver.NPM.Parse(Canonical(pkg).Version)
	if err != nil || version.IsPrerelease() || strings.Contains(constraint, "dev") {
		return false
	}
	respell := strings.NewReplacer("||", " || ", "|", " || ", ",", " ", ">=", ">=", ">", ">=")
	accepted, err := semver.NPM.ParseConstraint(
		shortTilde().ReplaceAllString(respell.Replace(constraint), ">=$1.$2 $1.x "))
	return err == nil && !accepted.MatchVersion(version)
}
