// Package lockkit holds the decisions that every JavaScript lockfile format
// makes alike: what an entry's source is, which entries take a pin, and what
// stands against one.
package lockkit

import (
	"net/url"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Locate fills in Origin, UUID and Location from where the lock fetches e: a
// URL, a "file:" path from the project root, or "" for the registry.
func Locate(e *ecosystems.Entry, source string) {
	e.Location = source
	if name, ok := strings.CutPrefix(source, "file:"); ok {
		e.Location = path.Clean(name)
		e.UUID = patch.VendoredUUID(e.Location)
		switch {
		case e.UUID != "":
			e.Origin = ecosystems.Vendored
		case isArchive(name):
			e.Origin = ecosystems.Foreign
		default:
			e.Origin = ecosystems.Local
		}
		return
	}
	switch e.UUID = patch.HostedUUID(source); {
	case e.UUID != "":
		e.Origin = ecosystems.Hosted
	case source == "" || mayBeRegistry(source):
		e.Origin = ecosystems.Registry
	default:
		e.Origin = ecosystems.Foreign
	}
}

func isArchive(name string) bool {
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tar")
}

// mayBeRegistry says yes to any layout, since private registries have all kinds.
// It is the format that knows whether a dependency asked for that very URL. A
// forge's snapshot is known by its form.
func mayBeRegistry(source string) bool {
	return strings.HasPrefix(source, "http") && !strings.Contains(source, ".tar.gz") &&
		!strings.Contains(source, "/tar.gz/") &&
		!strings.Contains(source, ".git#") && !strings.HasSuffix(source, ".git")
}

// namesRelease reports whether a URL has the name and the version in its path,
// as most registries' have.
func namesRelease(source string, pkg ecosystems.Package) bool {
	plain, err := url.PathUnescape(source)
	return err == nil && strings.Contains(plain, "/"+pkg.Name+"/") && strings.Contains(plain, Canonical(pkg).Version)
}

// Artifact returns the vendored archive that a file: specifier names, from the
// root or from a directory below it. For any other specifier it returns "".
func Artifact(dir, spec string) string {
	name, ok := strings.CutPrefix(spec, "file:")
	name = path.Join(dir, name)
	if !ok || patch.VendoredUUID(name) == "" {
		return ""
	}
	return name
}

// Holds reports whether a vendored archive is named after a release.
func Holds(artifact string, pkg ecosystems.Package) bool {
	dir := patch.VendorDir(pkg.Type, patch.VendoredUUID(artifact))
	version, ok := strings.CutPrefix(strings.TrimSuffix(artifact, ".tgz"), dir+"/"+pkg.Name+"-")
	return ok && Same(Package(pkg.Name, version), pkg)
}
