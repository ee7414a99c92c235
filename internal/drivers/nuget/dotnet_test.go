package nuget_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/manual"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const usualIgnores = "obj/\n*.nupkg\nvendor/\n"

func TestPinsWithDotnet(t *testing.T) {
	testkit.Slow(t)
	for _, version := range testkit.Versions("8", "10") {
		t.Run(version, func(t *testing.T) {
			l := newLab(t, version)
			testkit.Proves(t, ".NET SDK", l.project(nil).VersionOf(l.dotnet, "--version"), "vendored", "hosted")
			checkPins(t, l)
		})
	}
}

func checkPins(t *testing.T, l *lab) {
	p := l.project(testkit.Files{"app.csproj": csproj(withLock, "Mid", "1.0.0"), ".gitignore": usualIgnores})
	l.builds(p, "flawed")
	commit(p)
	other := l.project(nil)
	git(other, "clone", "--quiet", p.Dir, ".")
	cache := &testkit.Project{T: t, Dir: l.home.Path(".nuget/packages")}
	warm := cache.Snapshot()
	says(t, p.Try("scan", "--mode", "agent", "--yes"), "other projects share")
	p.Run("remove", l.fix.UUID, "--yes")

	for _, mode := range []string{"vendored", "hosted"} {
		p.Run("scan", "--mode", mode, "--yes")
		if mode == "vendored" { // until a restore, the build reads the shared copy
			says(t, p.Try("status"), "is not patched in "+cache.Dir)
		}
		l.builds(p, "patched", locked)
		p.Run("status")
		if said := p.Run("vex").Stdout; !strings.Contains(said, "pkg:nuget/Leaf@1.0.0") {
			t.Errorf("Leaf is not attested:\n%s", said)
		}
		commit(p)
		if tracked := git(p, "ls-files", ".socket/cache").Stdout; tracked != "" {
			t.Errorf("the package folder is committed:\n%s", tracked)
		}
		clone := l.project(nil).With("NUGET_PACKAGES=" + t.TempDir())
		git(clone, "clone", "--quiet", p.Dir, ".")
		clone.Run("status")
		l.builds(clone, "patched", locked)
	}
	if said := p.Run("sbom").Stdout; !strings.Contains(said, "pkg:nuget/Mid@1.0.0") {
		t.Errorf("Mid is not listed:\n%s", said)
	}
	l.builds(other, "flawed", locked)
	cache.Unchanged(warm)

	p.Run("rollback", "--yes")
	git(p, "add", "--all")
	if diff := git(p, "diff", "HEAD~2", "--", ".", ":!.socket").Output(); diff != "" {
		t.Errorf("the way back is not byte for byte:\n%s", diff)
	}
	l.builds(p, "flawed", locked)
}

func TestUpgradesWithDotnet(t *testing.T) {
	testkit.Slow(t)
	testkit.MatrixOnly(t)
	for _, properties := range []string{"", withLock} {
		l := newLab(t, "8")
		p := l.project(testkit.Files{"app.csproj": csproj(properties, "Mid", "1.0.0")})
		says(t, p.Try("scan", "--mode", "vendored", "--yes"), "dotnet restore")
		l.builds(p, "flawed")
		p.Run("scan", "--mode", "vendored", "--yes")
		l.builds(p, "patched")

		// Only a restore can tell that the new Mid needs a new Leaf.
		p.Write(testkit.Files{"app.csproj": csproj(properties, "Mid", "1.0.1")})
		says(t, p.Try("status"), "dotnet restore")
		says(t, p.TryExec(l.dotnet, "restore"), "NU1102")
		says(t, p.Try("status"), "asks for Leaf 1.0.1", "socket-patch fix")
		p.Try("fix", "--yes")
		says(t, p.Try("status"), "dotnet restore --force-evaluate")
		p.Exec(l.dotnet, "restore", "--force-evaluate")
		says(t, p.Try("status"), "still has the flawed")
		p.Try("fix", "--yes")
		l.builds(p, "patched")
		p.Run("status")
	}
}

// A folder is used again when its pins are back, whatever has happened to it meanwhile.
func TestRemoveAndCheckoutWithDotnet(t *testing.T) {
	testkit.Slow(t)
	testkit.MatrixOnly(t)
	l := newLab(t, "8")
	p := l.project(testkit.Files{"app.csproj": csproj("", "Mid", "1.0.0"), ".gitignore": usualIgnores})
	git(p, "init")
	git(p, "config", "user.name", "test")
	git(p, "config", "user.email", "test@example.com")
	programs := []string{filepath.Dir(l.dotnet), filepath.Dir(testkit.Binary(t)), os.Getenv("PATH")}
	shell := p.With("PATH="+strings.Join(programs, string(os.PathListSeparator)), "GIT_EDITOR=echo patch >")
	shell.Exec("sh", "-ec", manual.Example(t, "docs/dotnet.md", ".NET and NuGet"))
	p.Run("remove", l.fix.UUID, "--yes")
	git(p, "reset", "--hard")
	l.builds(p, "patched")

	p.Write(testkit.Files{"app.csproj": csproj("", "Mid", "1.0.0", "Leaf", "1.0.1")})
	shell.Exec("sh", "-ec", manual.Example(t, "docs/dotnet.md", "Upgrading a pinned package"))
	l.builds(p, "patched")
	p.Run("status")
}

// Two frameworks that differ only in name make .NET 10 write version 3 of the lockfile.
func TestAliasesWithDotnet(t *testing.T) {
	testkit.Slow(t)
	testkit.MatrixOnly(t)
	l := newLab(t, "10")
	const aliases = `<TargetFramework /><TargetFrameworks>a;b</TargetFrameworks>
<TargetFrameworkIdentifier>.NETCoreApp</TargetFrameworkIdentifier>
<TargetFrameworkVersion>v10.0</TargetFrameworkVersion>
<TargetFrameworkMoniker>.NETCoreApp,Version=v10.0</TargetFrameworkMoniker>
<_TargetFrameworkVersionWithoutV>10.0</_TargetFrameworkVersionWithoutV>`
	p := l.project(testkit.Files{"app.csproj": csproj(withLock+aliases, "Mid", "1.0.0")})
	p.Exec(l.dotnet, "restore")
	if lock := p.Read("packages.lock.json"); !strings.Contains(lock, `"version": 3`) {
		t.Fatalf("the lockfile is of another version:\n%s", lock)
	}
	p.Run("scan", "--mode", "hosted", "--yes")
	p.Exec(l.dotnet, "restore", "--locked-mode")
	if said := p.Run("status").Stdout; !strings.Contains(said, "1/1") {
		t.Errorf("no patched copy is restored:\n%s", said)
	}
}

// The solution has a project whose own Directory.Build.props hides the root's, and one that keeps no lock. Above it
// lie a Directory.Build.props that it needs and a source that it inherits.
func TestSolutionWithDotnet(t *testing.T) {
	testkit.Slow(t)
	testkit.MatrixOnly(t)
	l := newLab(t, "8")
	team := testkit.Zip(t, "", testkit.Files{"Team.nuspec": nuspec("Team", "1.0.0")})
	outer := l.project(testkit.Files{
		"Directory.Build.props": "<Project><PropertyGroup><Mine>1.0.0</Mine></PropertyGroup></Project>",
		"nuget.config": `<configuration><packageSources><add key="team" value="team" />` +
			`</packageSources></configuration>`,
		"team/team.1.0.0.nupkg":      string(team),
		"it's (mine)/app/app.csproj": csproj("", "Mid", "$(Mine)", "Team", "1.0.0"),
		"it's (mine)/lib/lib.csproj": csproj(withLock, "leaf", "1.0"),
		"it's (mine)/lib/Directory.Build.props": "<Project><PropertyGroup>" +
			"<UseArtifactsOutput>true</UseArtifactsOutput></PropertyGroup></Project>",
	})
	p := &testkit.Project{T: t, Dir: outer.Path("it's (mine)"), Env: outer.Env}
	p.Exec(l.dotnet, "new", "sln", "--name", "all", "--no-update-check")
	p.Exec(l.dotnet, "sln", "add", "app", "lib")
	l.builds(p, "flawed")
	p.Run("scan", "--mode", "vendored", "--yes")
	l.builds(p, "patched", locked)
	p.Run("status")

	p.Exec(l.dotnet, "nuget", "add", "source", t.TempDir(), "--name", "later", "--configfile", "nuget.config")
	says(t, p.Try("status"), `cuts off the source "later"`)
	p.Run("fix", "--yes")
	l.builds(p, "patched", locked)
	p.Run("status")
}

func TestAgentModeWithDotnet(t *testing.T) {
	testkit.Slow(t)
	testkit.MatrixOnly(t)
	l := newLab(t, "8")
	p := l.project(testkit.Files{
		"app.csproj": csproj(withLock, "Mid", "1.0.0"),
		"nuget.config": `<configuration><config><add key="globalPackagesFolder" value="own" />` +
			`</config></configuration>`,
	})
	l.builds(p, "flawed")
	own := &testkit.Project{T: t, Dir: p.Path("own")}
	published := own.Snapshot()
	p.Run("scan", "--mode", "agent", "--yes")
	l.builds(p, "patched", locked, "-p:RestoreForce=true")
	testkit.Proves(t, ".NET SDK", p.VersionOf(l.dotnet, "--version"), "agent")
	p.Run("status")
	p.Run("rollback", "--yes")
	own.Unchanged(published)

	p.Run("remove", l.fix.UUID, "--yes")
	own.Write(testkit.Files{"leaf/1.0.0/" + flawName: "mended"})
	p.Run("create", "pkg:nuget/leaf@1.0", "--vuln", "CVE-2099-0001", "--yes")
	p.Run("vendor", "--yes")
	l.builds(p, "mended", locked)
	p.Run("status")
}
