package jsr_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/jsr"
	"github.com/socketpatch/socket-patch/internal/testing/drivercontract"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestDriverContract(t *testing.T) {
	pad := func(version string) ecosystems.Package { return ecosystems.NewPackage("jsr", "@x/pad", version) }
	const inVendor = "vendor/registry.example/@x/pad/"
	depend := func(l *drivercontract.Lab, pkg ecosystems.Package, more string) {
		l.Remove("vendor")
		l.Write(testkit.Files{
			"deno.json": `{"vendor": true` + more + `}`,
			"deno.lock": fmt.Sprintf(`{"version": "5", "jsr": {"@x/pad@%s": {}}}`, pkg.Version),
		})
	}
	drivercontract.Run(t, drivercontract.Fixture{
		Driver: jsr.Driver(), Release: pad("1.2.0"), Upgrade: pad("1.3.0"),
		NearMisses: []ecosystems.Package{pad("1.2.0-rc.1"), ecosystems.NewPackage("jsr", "@y/pad", "1.2.0")},
		Source: func(pkg ecosystems.Package) testkit.Files {
			const config = `{"name": "@x/pad", "version": %q, "exports": "./mod.ts"}`
			return testkit.Files{"deno.json": fmt.Sprintf(config, pkg.Version)}
		},
		Install: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			depend(l, pkg, "")
			return l.Put(l.Path(inVendor+pkg.Version), files)
		},
		Link: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			depend(l, pkg, `, "links": ["./pad"]`)
			return l.Put(l.Path("pad"), files)
		},
		Share: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			depend(l, pkg, "")
			l.Symlink("vendor", filepath.Join(l.Outside.Dir, "vendor"))
			return l.Put(l.Outside.Path(inVendor+pkg.Version), files)
		},
	})
}
