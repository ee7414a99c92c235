// Package golang patches Go modules.
//
// The module cache is shared and checksummed, so every mode works through one
// replace directive, whose target tells the mode:
//
//	agent     ./.socket/go-patches/MODULE@VERSION
//	vendored  ./.socket/vendor/golang/UUID/MODULE@VERSION
//	hosted    patch.socket.dev/gopatch/UUID VERSION-socketpatch.N
//
// A change of mode is therefore one rename of go.mod, and go.sum can only make
// a build fail, never choose its code.
package golang

import (
	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

const purlType = "golang"

// New returns the ecosystem of pkg:golang packages.
func New() ecosystems.Ecosystem { return eco{} }

type eco struct{}

func (eco) Type() string { return purlType }

func (eco) Formats() []ecosystems.Format { return []ecosystems.Format{format{}} }

func packageOf(m module.Version) ecosystems.Package {
	return ecosystems.NewPackage(purlType, m.Path, m.Version)
}

func moduleOf(pkg ecosystems.Package) module.Version {
	return module.Version{Path: pkg.Name, Version: pkg.Version}
}

// same reports whether two spellings are one release.
func same(a, b module.Version) bool { return canonical(packageOf(a)) == canonical(packageOf(b)) }

// escape spells a module as the cache and proxies do, each capital as "!" and
// its lower case. It fails unless both halves are safe in a path.
func escape(m module.Version) (name, version string, err error) {
	if name, err = module.EscapePath(m.Path); err == nil {
		version, err = module.EscapeVersion(m.Version)
	}
	if err != nil {
		return "", "", diag.New(codes.UnsafeCoordinates, "%q is not a module and a version: %w", m, err)
	}
	return name, version, nil
}
