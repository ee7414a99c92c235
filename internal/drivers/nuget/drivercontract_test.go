package nuget_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget"
	"github.com/socketpatch/socket-patch/internal/testing/drivercontract"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// assetsWith is what a restore leaves for a project with one library.
func assetsWith(pkg ecosystems.Package, library, folder string) string {
	return fmt.Sprintf(`{"version": 3, "libraries": {"%s/%s": %s}, "packageFolders": {%q: {}}}`,
		pkg.Name, pkg.Version, library, folder)
}

func TestDriverContract(t *testing.T) {
	pad := func(version string) ecosystems.Package { return ecosystems.NewPackage("nuget", "Left.Pad", version) }
	restore := func(l *drivercontract.Lab, pkg ecosystems.Package, library, folder string) {
		l.Remove("packages.config")
		l.Write(testkit.Files{"app.csproj": "<Project />", "obj/project.assets.json": assetsWith(pkg, library, folder)})
	}
	inFolder := func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files, folder string) string {
		restore(l, pkg, `{"type": "package"}`, folder)
		return l.Put(folder+"/left.pad/"+strings.Replace(pkg.Version, "1.02", "1.2.0", 1), files)
	}
	fixture := drivercontract.Fixture{
		Driver: nuget.Driver(), Release: pad("1.2.0"), Upgrade: pad("1.3.0"),
		Spellings:  []ecosystems.Package{pad("1.02"), ecosystems.NewPackage("nuget", "left.pad", "1.2.0")},
		NearMisses: []ecosystems.Package{pad("1.2.0-rc"), pad("1.2.0.1"), pad("1.20")},
		Source:     func(ecosystems.Package) testkit.Files { return testkit.Files{"lib/net8.0/Left.Pad.dll": "MZ"} },
		Env:        func(outside string) []string { return []string{"NUGET_PACKAGES=" + outside + "/packages"} },
		Install: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			return inFolder(l, pkg, files, l.Path("own"))
		},
		Share: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			return inFolder(l, pkg, files, l.Outside.Path("packages"))
		},
		Link: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			restore(l, pkg, `{"type": "project", "path": "pad/pad.csproj"}`, l.Path("own"))
			return l.Put(l.Path("pad"), files)
		},
	}
	t.Run("PackageReference", func(t *testing.T) { drivercontract.Run(t, fixture) })

	fixture.Install = func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
		const list = `<packages><package id="%s" version="%s" /></packages>`
		l.Write(testkit.Files{"packages.config": fmt.Sprintf(list, pkg.Name, pkg.Version)})
		return l.Put(l.Path("packages/"+pkg.Name+"."+pkg.Version), files)
	}
	t.Run("packages.config", func(t *testing.T) { drivercontract.Run(t, fixture) })
}
