package golang

import (
	"io/fs"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco{},
		Canonical: func(pkg ecosystems.Package) ecosystems.Package { return pkg },
		Files:     driver.Files{Locks: []string{"go.mod"}},
		// A module has no version of its own.
		NoLockCode: codes.RedirectGolangNoLockfile,
		Self:       func(fs.FS) (ecosystems.Package, bool) { return ecosystems.Package{}, false },
		Survey:     driver.CopiesOnly(eco{}),
		// A copy's path holds its version.
		Confirm: func(ecosystems.FS, ecosystems.Copy) error { return nil },
		// Go ignores an outdated replace directive without a word, in any mode.
		DriftCode:  codes.GoRedirectDrift,
		Unsharer:   eco{},
		Bookkeeper: eco{},
	}
}
