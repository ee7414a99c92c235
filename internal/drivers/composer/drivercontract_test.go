package composer_test

import (
	"fmt"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/composer"
	"github.com/socketpatch/socket-patch/internal/testing/drivercontract"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const zipDist = `{"type": "zip", "url": "https://registry.example/pad.zip", "reference": "abc123", "shasum": ""}`

// installOf returns the files of a project that has one package installed, less the package's own.
func installOf(pkg ecosystems.Package, dist string) testkit.Files {
	entry := fmt.Sprintf(`"name": %q, "version": %q, "dist": %s`, pkg.Name, pkg.Version, dist)
	return testkit.Files{
		"composer.json":                  `{"require": {"acme/pad": "*"}}`,
		"composer.lock":                  `{"packages": [{` + entry + `}]}`,
		"vendor/composer/installed.json": `{"packages": [{` + entry + `, "install-path": "../acme/pad"}]}`,
	}
}

func pad(version string) ecosystems.Package {
	return ecosystems.NewPackage("composer", "acme/pad", version)
}

func TestDriverContract(t *testing.T) {
	drivercontract.Run(t, drivercontract.Fixture{
		Driver: composer.Driver(), Release: pad("1.2.0"), Upgrade: pad("1.3.0"),
		Spellings: []ecosystems.Package{
			pad("1.2"), pad("1.2.0.0"), ecosystems.NewPackage("composer", "Acme/Pad", "v1.2.0"),
		},
		NearMisses: []ecosystems.Package{
			pad("1.2.0-RC1"), pad("1.2.0.1"), pad("1.2.x-dev"), ecosystems.NewPackage("composer", "other/pad", "1.2.0"),
		},
		Source: func(pkg ecosystems.Package) testkit.Files {
			return testkit.Files{"composer.json": fmt.Sprintf(`{"name": %q}`, pkg.Name)}
		},
		Env: func(outside string) []string { return []string{"COMPOSER_HOME=" + outside} },
		Install: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			l.Write(installOf(pkg, zipDist))
			return l.Put(l.Path("vendor/acme/pad"), files)
		},
		Link: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			// With "symlink": false Composer makes a copy, which only its records tell from a published one.
			l.Write(installOf(pkg, `{"type": "path", "url": "packages/pad"}`))
			return l.Put(l.Path("vendor/acme/pad"), files)
		},
		Share: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			dir := l.Put(l.Outside.Path("vendor/acme/pad"), files)
			l.Symlink("vendor", l.Outside.Path("vendor"))
			l.Write(installOf(pkg, zipDist))
			return dir
		},
	})
}
