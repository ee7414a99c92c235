package pypi_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi"
	"github.com/socketpatch/socket-patch/internal/testing/drivercontract"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestDriverContract(t *testing.T) {
	const site = "lib/python3.11/site-packages"
	spelled := func(name, version string) ecosystems.Package {
		return ecosystems.Package{Type: "pypi", Name: name, Version: version}
	}
	infoOf := func(pkg ecosystems.Package) string { return "left_pad-" + pkg.Version + ".dist-info/" }
	// install makes an environment that holds only these files.
	install := func(l *drivercontract.Lab, venv string, pkg ecosystems.Package, files testkit.Files) string {
		l.Write(testkit.Files{"requirements.txt": pkg.Name + "==" + pkg.Version + "\n"})
		files[infoOf(pkg)+"RECORD"] = strings.Join(slices.Sorted(maps.Keys(files)), ",,\n") + ",,\n"
		l.Put(venv, testkit.Files{"pyvenv.cfg": "version = 3.11.0\n"})
		return l.Put(venv+"/"+site, files)
	}
	drivercontract.Run(t, drivercontract.Fixture{
		Driver: pypi.Driver(), Release: spelled("left-pad", "1.2.0"), Upgrade: spelled("left-pad", "1.3.0"),
		Spellings:  []ecosystems.Package{spelled("Left_Pad", "1.2.0"), spelled("left.pad", "1.2")},
		NearMisses: []ecosystems.Package{spelled("leftpad", "1.2.0"), spelled("left-pad", "1.2.0.post1")},
		Source: func(pkg ecosystems.Package) testkit.Files {
			metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", pkg.Name, pkg.Version)
			return testkit.Files{
				infoOf(pkg) + "METADATA": metadata,
				infoOf(pkg) + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			}
		},
		Install: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			return install(l, l.Path(".venv"), pkg, files)
		},
		// Some build backends make an editable install of links to the source.
		Link: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			source := l.Put(l.Path("src"), testkit.Files{drivercontract.Flaw: files[drivercontract.Flaw]})
			origin := fmt.Sprintf(`{"url": "file://%s", "dir_info": {"editable": true}}`, source)
			files[infoOf(pkg)+"direct_url.json"] = origin
			dir := install(l, l.Path(".venv"), pkg, files)
			l.Symlink(".venv/"+site+"/"+drivercontract.Flaw, source+"/"+drivercontract.Flaw)
			return dir
		},
		Share: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			l.Symlink(".venv", l.Outside.Path("venv"))
			return install(l, l.Outside.Path("venv"), pkg, files)
		},
	})
}
