package npm_test

import (
	"fmt"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm"
	"github.com/socketpatch/socket-patch/internal/testing/drivercontract"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestDriverContract(t *testing.T) {
	pad := func(version string) ecosystems.Package { return ecosystems.NewPackage("npm", "pad", version) }
	depend := func(l *drivercontract.Lab) {
		l.Write(testkit.Files{"package.json": `{"name": "app", "version": "1.0.0", "dependencies": {"pad": "*"}}`})
	}
	linkTo := func(l *drivercontract.Lab, dir string) string {
		depend(l)
		l.Symlink("node_modules/pad", dir)
		return dir
	}
	drivercontract.Run(t, drivercontract.Fixture{
		Driver: npm.Driver(), Release: pad("1.2.0"), Upgrade: pad("1.3.0"),
		Spellings:  []ecosystems.Package{pad("v1.2.0"), pad("=1.2.0"), pad("1.2.0+build.5")},
		NearMisses: []ecosystems.Package{pad("1.2.0-beta"), ecosystems.NewPackage("npm", "Pad", "1.2.0")},
		Source: func(pkg ecosystems.Package) testkit.Files {
			return testkit.Files{"package.json": fmt.Sprintf(`{"name": %q, "version": %q}`, pkg.Name, pkg.Version)}
		},
		Install: func(l *drivercontract.Lab, _ ecosystems.Package, files testkit.Files) string {
			depend(l)
			return l.Put(l.Path("node_modules/pad"), files)
		},
		Link: func(l *drivercontract.Lab, _ ecosystems.Package, files testkit.Files) string {
			return linkTo(l, l.Put(l.Path("packages/pad"), files))
		},
		Share: func(l *drivercontract.Lab, _ ecosystems.Package, files testkit.Files) string {
			return linkTo(l, l.Put(l.Outside.Path("store/v10/links/@/pad/1.2.0/abc/node_modules/pad"), files))
		},
	})
}
