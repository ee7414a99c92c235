package driver

import "github.com/socketpatch/socket-patch/ecosystems"

// A Set is the drivers of a build, in the order in which plans take them.
type Set []*Driver

// Of returns the driver of a purl type, or nil.
func (s Set) Of(typ string) *Driver {
	for _, d := range s {
		if d.Type() == typ {
			return d
		}
	}
	return nil
}

// Key returns the key of any release. With no driver, each spelling has its own.
func (s Set) Key(pkg ecosystems.Package) Key {
	if d := s.Of(pkg.Type); d != nil {
		return d.Key(pkg)
	}
	return Key{pkg}
}

// An Unbuilt ecosystem is one that the patch service knows and that has no driver.
type Unbuilt struct {
	// Type is the purl type, and Flag the name in --ecosystems.
	Type, Flag string
	// Sign is a file that shows a project to use the ecosystem.
	Sign string
	// HookFile is where the reference client puts an install hook, if it has
	// one, and HookKind is what its JSON calls that file.
	HookFile, HookKind string
}
