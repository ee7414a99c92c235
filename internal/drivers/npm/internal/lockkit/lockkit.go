// Package lockkit holds the decisions that every JavaScript lockfile format
// makes alike: what an entry's source is, and which entries take a pin.
package lockkit

import (
	"net/url"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Package returns the npm package of a name and a version.
func Package(name, version string) ecosystems.Package {
	return ecosystems.NewPackage("npm", name, version)
}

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
	case source == "" || isRegistryURL(source, e.Package):
		e.Origin = ecosystems.Registry
	default:
		e.Origin = ecosystems.Foreign
	}
}

func isArchive(name string) bool {
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tar")
}

// isRegistryURL allows for the layouts of private registries, which all put
// the name and the version in the path. A forge's snapshot ends in .tar.gz.
func isRegistryURL(source string, pkg ecosystems.Package) bool {
	var err error
	if strings.Contains(source, "%") {
		source, err = url.PathUnescape(source)
	}
	return err == nil && strings.HasPrefix(source, "http") && !strings.Contains(source, ".tar.gz") &&
		strings.Contains(source, "/"+pkg.Name+"/") && strings.Contains(source, pkg.Version)
}

// Code spells a warning's code for the pin's mode. Hosted codes name the
// format, as in redirect_npm_entry_not_found; vendored ones do not.
func Code(pin *ecosystems.Pin, format, what string) string {
	if pin.Mode == ecosystems.Hosted {
		return "redirect_" + format + "_" + what
	}
	return "vendor_" + what
}

// Pinnable reports whether a pin may replace e.
func Pinnable(e ecosystems.Entry) bool {
	return e.Origin == ecosystems.Registry || e.Origin == ecosystems.Hosted || e.Origin == ecosystems.Vendored
}

// Select returns by package the pins that a Pinnable entry of file can take.
// It warns of each matching entry that has to stay, and refuses the other pins.
func Select(pins []*ecosystems.Pin, entries []ecosystems.Entry, file, format string) map[ecosystems.Package]*ecosystems.Pin {
	byPackage := index.By(entries, func(e ecosystems.Entry) ecosystems.Package { return e.Package })
	selected := map[ecosystems.Package]*ecosystems.Pin{}
	for _, pin := range pins {
		found, code := false, codes.VendorLockEntryNotFound
		for _, e := range byPackage[pin.Package] {
			if Pinnable(e) {
				found = true
				continue
			}
			pin.Warn(skipped(pin, e, format))
			if e.Origin == ecosystems.Local {
				code = codes.VendorWorkspaceMember
			} else if code != codes.VendorWorkspaceMember {
				code = codes.VendorLockEntryNotRewritable
			}
		}
		if pin.Mode == ecosystems.Hosted {
			code = Code(pin, format, "entry_not_found")
		}
		switch {
		case !found:
			pin.Refuse(diag.New(code, "%s does not get %s from a registry", file, pin.Package).
				Fix("if it should, install again to update the lock"))
		case pin.Digests.SHA512 == "" && format != "yarn_berry":
			pin.Refuse(diag.New(Code(pin, format, "missing_sha512"), "the patch service gave no sha512 for %s", pin.Package).
				Fix("use --mode vendored"))
		default:
			selected[pin.Package] = pin
		}
	}
	return selected
}

func skipped(pin *ecosystems.Pin, e ecosystems.Entry, format string) *ecosystems.Problem {
	switch e.Origin {
	case ecosystems.Bundled:
		return diag.New(Code(pin, format, "bundled_instance_skipped"),
			"%s at %s in %s comes inside another package's archive and stays unpatched", e.Package, e.Key, e.File).
			Fix("patch it in place with --mode agent")
	case ecosystems.Local:
		return diag.New(Code(pin, format, "link_entry_skipped"),
			"%s at %s in %s is your own source and is left alone", e.Package, e.Key, e.File)
	}
	return diag.New(Code(pin, format, "foreign_entry_skipped"),
		"%s at %s in %s comes from a repository, URL or archive of your choice and stays unpatched", e.Package, e.Key, e.File).
		Fix("fix it there, or depend on the registry's release")
}

// OriginalUnknown warns that file now lists the registry's release of the
// pin's package without a digest.
func OriginalUnknown(pin *ecosystems.Pin, file, remedy string) {
	pin.Warn(diag.New(ecosystems.OriginalUnknown,
		"no ledger holds the registry's digest for %s, so %s now lists it without one", pin.Package, file).Fix("%s", remedy))
}
