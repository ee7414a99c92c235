package npm

import (
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/registry"
)

func (eco) Published(p ecosystems.Project, e ecosystems.Entry) (string, error) {
	if err := checkCoordinates(e.Package); err != nil {
		return "", err
	}
	if e.Origin == ecosystems.Registry && registry.IsURL(e.Location) {
		url, _, _ := strings.Cut(e.Location, "#")
		return url, nil
	}
	name := e.Package.Name
	base := p.Getenv("SOCKET_NPM_REGISTRY")
	if base == "" {
		base = registry.Address(p, path.Base(e.File), name)
	}
	if !registry.IsURL(base) {
		return "", diag.New(codes.VendorFetchFailed, "found no http or https registry to download %s from", e.Package).
			Fix("set SOCKET_NPM_REGISTRY to its address, or install the package first")
	}
	return strings.TrimRight(base, "/") + "/" + name + "/-/" + path.Base(name) + "-" + e.Package.Version + ".tgz", nil
}
