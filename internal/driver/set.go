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
