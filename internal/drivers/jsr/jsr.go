// Package jsr patches the packages that Deno installs from JSR.
//
// Deno's cache is shared and checked at every run, so it is never written:
//
//	agent     edits vendor/, which Deno keeps and does not check under "vendor": true
//	vendored  adds ./.socket/vendor/jsr/UUID/@SCOPE/NAME@VERSION to "links"
//
// A link wins for every range that accepts its version, whatever the lock says.
// Deno also drops a linked release from the lock whenever it prunes that, so the
// lock alone cannot show whether the release is still in use.
package jsr

import (
	"regexp"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

const purlType = "jsr"

type eco struct{}

func (eco) Type() string { return purlType }

func (eco) Formats() []ecosystems.Format { return []ecosystems.Format{format{}} }

// canonical supplies the @ that some package URLs leave out of a scope.
func canonical(pkg ecosystems.Package) ecosystems.Package {
	pkg.Name = "@" + strings.ToLower(strings.TrimPrefix(pkg.Name, "@"))
	pkg.Version = strings.TrimPrefix(pkg.Version, "v")
	return pkg
}

const (
	namePattern    = `@[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9-]*`
	versionPattern = `\d+\.\d+\.\d+(?:[-+][0-9A-Za-z.+-]+)?`
)

var releaseID = lazy(`^(` + namePattern + `)@(` + versionPattern + `)$`)

// lazy keeps the compiling of a pattern out of the start of every command.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// idOf spells a release as Deno does: @SCOPE/NAME@VERSION.
func idOf(pkg ecosystems.Package) string {
	pkg = canonical(pkg)
	return pkg.Name + "@" + pkg.Version
}

// parseID accepts only what is safe in a path and in an address.
func parseID(id string) (ecosystems.Package, bool) {
	parts := releaseID().FindStringSubmatch(id)
	if parts == nil {
		return ecosystems.Package{}, false
	}
	return ecosystems.NewPackage(purlType, parts[1], parts[2]), true
}

func checkRelease(pkg ecosystems.Package) error {
	if _, ok := parseID(idOf(pkg)); !ok {
		return diag.New(codes.UnsafeCoordinates, "%q is not a release of a JSR package", pkg).
			Fix("name it as in pkg:jsr/@scope/name@1.0.0")
	}
	return nil
}
