package cargo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/cargo"
	"github.com/socketpatch/socket-patch/internal/testing/drivercontract"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestDriverContract(t *testing.T) {
	const (
		registry  = "registry+https://registry.example/index"
		useVendor = "[source.crates-io]\nreplace-with = \"here\"\n\n[source.here]\ndirectory = \"vendor\"\n"
	)
	checksum := strings.Repeat("ab", 32)
	pad := func(version string) ecosystems.Package { return ecosystems.NewPackage("cargo", "pad", version) }
	crate := func(name, version string) string { return fmt.Sprintf("name = %q\nversion = %q\n", name, version) }
	depend := func(l *drivercontract.Lab, pkg ecosystems.Package, requirement, source string) {
		l.Write(testkit.Files{
			"Cargo.toml": "[package]\n" + crate("app", "0.1.0") + "\n[dependencies]\npad = " + requirement + "\n",
			"Cargo.lock": "version = 4\n\n[[package]]\n" + crate("app", "0.1.0") + "dependencies = [\n \"pad\",\n]\n" +
				"\n[[package]]\n" + crate(pkg.Name, pkg.Version) + source,
		})
	}
	vendor := func(l *drivercontract.Lab, dir string, pkg ecosystems.Package, files testkit.Files) string {
		depend(l, pkg, `"1"`, fmt.Sprintf("source = %q\nchecksum = %q\n", registry, checksum))
		l.Write(testkit.Files{".cargo/config.toml": useVendor})
		files[".cargo-checksum.json"] = fmt.Sprintf(`{"files":{},"package":%q}`, checksum)
		return l.Put(dir, files)
	}
	drivercontract.Run(t, drivercontract.Fixture{
		Driver: cargo.Driver(), Release: pad("1.2.0"), Upgrade: pad("1.3.0"),
		Spellings:  []ecosystems.Package{pad("1.2.0+build.5")},
		NearMisses: []ecosystems.Package{pad("1.2.0-beta"), ecosystems.NewPackage("cargo", "pads", "1.2.0")},
		Source: func(pkg ecosystems.Package) testkit.Files {
			return testkit.Files{"Cargo.toml": "[package]\n" + crate(pkg.Name, pkg.Version)}
		},
		Env: func(outside string) []string { return []string{"CARGO_HOME=" + outside} },
		Install: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			return vendor(l, l.Path("vendor/pad"), pkg, files)
		},
		Link: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			depend(l, pkg, `{ path = "vendor/pad" }`, "")
			return l.Put(l.Path("vendor/pad"), files)
		},
		Share: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			l.Symlink("vendor", l.Outside.Path("vendor"))
			return vendor(l, l.Outside.Path("vendor/pad"), pkg, files)
		},
	})
}
