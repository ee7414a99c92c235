package driver

import "github.com/socketpatch/socket-patch/ecosystems"

// A Key is a release, however it is spelled. The core's maps use keys, and it
// never compares two packages with ==.
type Key struct{ canonical ecosystems.Package }

// Key returns the key of a release of this ecosystem.
func (d *Driver) Key(pkg ecosystems.Package) Key { return Key{d.Canonical(pkg)} }

// Type is the purl type.
func (k Key) Type() string { return k.canonical.Type }

// AnyVersion returns the key that all releases of the package share.
func (k Key) AnyVersion() Key {
	k.canonical.Version = ""
	return k
}

// String returns the canonical purl.
func (k Key) String() string { return k.canonical.String() }
