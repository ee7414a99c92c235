package patch

import (
	"path"
	"strings"
)

// VendorRoot holds the vendored artifacts and both ledgers.
const VendorRoot = ".socket/vendor"

// VendorDir returns the directory of one patch's vendored artifact.
func VendorDir(ecosystem, uuid string) string {
	return path.Join(VendorRoot, ecosystem, strings.ToLower(uuid))
}

// VendoredUUID returns the patch that a clean, root-relative path belongs to,
// or "" if the path is not in a VendorDir.
func VendoredUUID(name string) string {
	rest, ok := strings.CutPrefix(name, VendorRoot+"/")
	if parts := strings.Split(rest, "/"); ok && len(parts) > 2 && IsUUID(parts[1]) && IsLocal(name) {
		return parts[1]
	}
	return ""
}

// HostedUUID returns the patch that a patch server's download URL serves, or
// "" for any other URL. The form is http(s)://HOST/…patch/…/UUID/FILE.
func HostedUUID(url string) string {
	if !strings.HasPrefix(url, "http") || !strings.Contains(url, "/patch/") {
		return ""
	}
	if i := strings.IndexAny(url, "?#"); i >= 0 {
		url = url[:i]
	}
	if uuid := path.Base(path.Dir(url)); IsUUID(uuid) {
		return uuid
	}
	return ""
}
