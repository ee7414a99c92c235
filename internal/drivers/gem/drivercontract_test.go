package gem_test

import (
	"fmt"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/gem"
	"github.com/socketpatch/socket-patch/internal/testing/drivercontract"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestDriverContract(t *testing.T) {
	pad := func(version string) ecosystems.Package { return ecosystems.NewPackage("gem", "pad-2", version) }
	depend := func(l *drivercontract.Lab, pkg ecosystems.Package, source, option string) {
		l.Write(testkit.Files{
			"Gemfile": fmt.Sprintf("gem %q%s\n", pkg.Name, option),
			"Gemfile.lock": fmt.Sprintf("%s\n  specs:\n    %s (%s)\n\nDEPENDENCIES\n  %[2]s\n",
				source, pkg.Name, pkg.Version),
		})
	}
	install := func(l *drivercontract.Lab, home string, pkg ecosystems.Package, files testkit.Files) string {
		depend(l, pkg, "GEM\n  remote: https://registry.example/", "")
		fullName := pkg.Name + "-" + pkg.Version
		l.Put(home, testkit.Files{"specifications/" + fullName + ".gemspec": "Gem::Specification.new {}\n"})
		return l.Put(home+"/gems/"+fullName, files)
	}
	drivercontract.Run(t, drivercontract.Fixture{
		Driver: gem.Driver(), Release: pad("1.2.0"), Upgrade: pad("1.3.0"),
		Spellings: []ecosystems.Package{pad("1.2"), pad("1.2.0.0")},
		NearMisses: []ecosystems.Package{
			pad("1.2.0.1"), pad("1.2.0.rc1"), ecosystems.NewPackage("gem", "pad_2", "1.2.0"),
		},
		Source: func(ecosystems.Package) testkit.Files { return testkit.Files{"lib/pad.rb": "PAD = 1\n"} },
		Env:    func(outside string) []string { return []string{"GEM_HOME=" + outside + "/gems"} },
		Install: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			return install(l, l.Path("vendor/bundle/ruby/3.1.0"), pkg, files)
		},
		Link: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			depend(l, pkg, "PATH\n  remote: mine", `, path: "mine"`)
			return l.Put(l.Path("mine"), files)
		},
		Share: func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			l.Remove("vendor")
			return install(l, l.Outside.Path("gems"), pkg, files)
		},
	})
}
