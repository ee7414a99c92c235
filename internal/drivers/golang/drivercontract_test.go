package golang_test

import (
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/golang"
	"github.com/socketpatch/socket-patch/internal/testing/drivercontract"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestDriverContract(t *testing.T) {
	const path = "modules.example/Big/pad"
	pad := func(version string) ecosystems.Package { return ecosystems.NewPackage("golang", path, version) }
	require := func(l *drivercontract.Lab, pkg ecosystems.Package, more string) {
		l.Write(testkit.Files{"go.mod": "module app\n\ngo 1.21\n\nrequire " + path + " " + pkg.Version + "\n" + more})
	}
	// The module cache is both the usual place and a shared store.
	download := func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
		require(l, pkg, "")
		return l.Put(l.Outside.Path("mod/modules.example/!big/pad@"+pkg.Version), files)
	}
	drivercontract.Run(t, drivercontract.Fixture{
		Driver: golang.Driver(), Release: pad("v1.2.0"), Upgrade: pad("v1.3.0"),
		NearMisses: []ecosystems.Package{
			pad("v1.2.0-rc.1"), ecosystems.NewPackage("golang", "modules.example/big/pad", "v1.2.0"),
		},
		Source:  func(ecosystems.Package) testkit.Files { return testkit.Files{"go.mod": "module " + path + "\n"} },
		Env:     func(outside string) []string { return []string{"GOMODCACHE=" + outside + "/mod", "GOPROXY=off"} },
		Install: download, Share: download,
		Link: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			require(l, pkg, "\nreplace "+path+" => ./pad\n")
			return l.Put(l.Path("pad"), files)
		},
	})
}
