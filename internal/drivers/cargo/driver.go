package cargo

import (
	"fmt"
	"io/fs"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem:       eco{},
		Canonical:       func(pkg ecosystems.Package) ecosystems.Package { return pkg },
		Files:           driver.Files{Manifests: []string{manifestName}, Locks: []string{lockName}},
		NoLockCode:      codes.RedirectCargoNoLockfile,
		Self:            self,
		Survey:          driver.CopiesOnly(eco{}),
		Confirm:         confirm,
		Members:         memberPatterns,
		StopOnBadDigest: true,
		Bookkeeper:      eco{},
	}
}

func self(fsys fs.FS) (ecosystems.Package, bool) {
	pkg := crateIn(fsys, ".")
	return pkg, pkg.Name != ""
}

func memberPatterns(fsys fs.FS) driver.Patterns {
	return driver.MembersInTOML(fsys, manifestName, "workspace")
}

func confirm(fsys ecosystems.FS, c ecosystems.Copy) error {
	if crateIn(fsys, c.Dir) != c.Package {
		return fmt.Errorf("its %s names another crate", manifestName)
	}
	return nil
}
