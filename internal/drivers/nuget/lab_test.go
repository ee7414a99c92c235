package nuget_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// sdk returns the dotnet program of a major version.
func sdk(t *testing.T, version string) string {
	return filepath.Join(testkit.Conda(t, "dotnet-sdk="+version), "..", "lib", "dotnet", "dotnet")
}

// newHome returns the environment of a user whose only source is the registry. The SDK then makes no other request,
// and leaves no process behind.
func newHome(t testing.TB, dir, registry string) []string {
	const config = `<configuration><packageSources><clear />` +
		`<add key="registry" value="%s" allowInsecureConnections="true" /></packageSources></configuration>`
	(&testkit.Project{T: t, Dir: dir}).Write(testkit.Files{".nuget/NuGet/NuGet.Config": fmt.Sprintf(config, registry)})
	return append(strings.Fields(`DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 NuGetAudit=false
		DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK=1
		NUGET_CERT_REVOCATION_MODE=offline DOTNET_GENERATE_ASPNET_CERTIFICATE=false RestoreNoCache=true
		DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_EnableDiagnostics=0 DOTNET_TieredPGO=0
		MSBUILDDISABLENODEREUSE=1 UseSharedCompilation=false DOTNET_CLI_USE_MSBUILD_SERVER=0
		XDG_DATA_HOME= NUGET_PACKAGES=`), "HOME="+dir, "DOTNET_CLI_HOME="+dir)
}

// nuspec takes ids and versions in turn.
func nuspec(id, version string, needs ...string) string {
	dependencies := ""
	for i := 0; i < len(needs); i += 2 {
		dependencies += fmt.Sprintf(`<dependency id="%s" version="%s" />`, needs[i], needs[i+1])
	}
	return fmt.Sprintf("<package><metadata><id>%s</id><version>%s</version><authors>test</authors>"+
		"<description>test</description><dependencies>%s</dependencies></metadata></package>",
		id, version, dependencies)
}

// csproj takes ids and versions in turn.
func csproj(properties string, references ...string) string {
	text := "<Project Sdk=\"Microsoft.NET.Sdk\">\n  <PropertyGroup>\n    <TargetFramework>" +
		"net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>\n    " + properties +
		"\n  </PropertyGroup>\n  <Target Name=\"Show\" />\n  <ItemGroup>\n"
	for i := 0; i < len(references); i += 2 {
		text += fmt.Sprintf("    <PackageReference Include=%q Version=%q />\n", references[i], references[i+1])
	}
	return text + "  </ItemGroup>\n</Project>\n"
}

const withLock = "<RestorePackagesWithLockFile>true</RestorePackagesWithLockFile>"

// offer gives a patch its archive and its feed, as `socket-patch serve` would.
func offer(t testing.TB, fix *testkit.Patch) *testkit.Patch {
	pkg, err := ecosystems.ParsePURL(fix.PURL)
	if err != nil {
		t.Fatal(err)
	}
	files := ecosystems.Tree{}
	for name, text := range fix.Patched {
		files[name] = ecosystems.File{Data: []byte(text)}
	}
	hosting, err := nuget.Driver().Authoring.Host(ecosystems.Project{}, pkg, fix.UUID, files)
	if err != nil {
		t.Fatal(err)
	}
	testkit.WithArchive(hosting.Name, hosting.Archive)(fix)
	fix.Archive.Registry = hosting.Registry
	return fix
}

// The flawed file has a name that an archive escapes.
const flawName = "buildTransitive/c++ 100%/state.txt"

// leafFiles make a build print the flawed file of the copy that it uses.
func leafFiles(version, state string) testkit.Files {
	const read = `$([System.IO.File]::ReadAllText('$(MSBuildThisFileDirectory)c++ 100%25/state.txt'))`
	return testkit.Files{
		"Leaf.nuspec": nuspec("Leaf", version),
		flawName:      state,
		"buildTransitive/Leaf.targets": `<Project><Target Name="Leaf" BeforeTargets="Show">` +
			`<Message Importance="high" Text="Leaf is ` + read + `" /></Target></Project>`,
	}
}

// A lab is a user with a registry, in which Mid needs Leaf, and a patch for Leaf 1.0.0.
type lab struct {
	t      *testing.T
	dotnet string
	home   *testkit.Project
	env    []string
	feed   *testkit.Feed
	fix    *testkit.Patch
}

func newLab(t *testing.T, version string) *lab {
	l := &lab{t: t, dotnet: sdk(t, version), home: testkit.NewProject(t, nil)}
	for version, state := range map[string]string{"1.0.0": "flawed", "1.0.1": "flawed", "1.1.0": "sound"} {
		mid := testkit.Files{"Mid.nuspec": nuspec("Mid", version, "Leaf", version)}
		l.home.Write(testkit.Files{
			"registry/leaf." + version + ".nupkg": string(testkit.Zip(t, "", leafFiles(version, state))),
			"registry/mid." + version + ".nupkg":  string(testkit.Zip(t, "", mid)),
		})
	}
	l.env = newHome(t, l.home.Dir, l.home.Path("registry"))
	changes := testkit.Files{flawName: "patched"}
	l.fix = offer(t, testkit.MakePatch(t, "pkg:nuget/Leaf@1.0.0", leafFiles("1.0.0", "flawed"), changes))
	l.feed = testkit.NewFeed(t, l.fix)
	return l
}

func (l *lab) project(files testkit.Files) *testkit.Project {
	p := testkit.NewProject(l.t, l.feed).With(l.env...)
	p.Write(files)
	return p
}

// builds restores, and expects Leaf in a state in each project.
func (l *lab) builds(p *testkit.Project, state string, more ...string) {
	l.t.Helper()
	said := p.Exec(l.dotnet, append([]string{"msbuild", "-restore", "-t:Show"}, more...)...).Output()
	if n := strings.Count(said, "Leaf is "); n == 0 || n != strings.Count(said, "Leaf is "+state) {
		l.t.Fatalf("Leaf is not %s:\n%s", state, said)
	}
}

const locked = "-p:RestoreLockedMode=true"

// says expects a command to fail, with each of the words.
func says(t *testing.T, r testkit.Result, words ...string) {
	t.Helper()
	for _, word := range words {
		if r.Code == 0 || !strings.Contains(r.Output(), word) {
			t.Fatalf("expected a failure with %q, and got exit %d:\n%s", word, r.Code, r.Output())
		}
	}
}

func git(p *testkit.Project, args ...string) testkit.Result {
	p.T.Helper()
	who := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
	return p.TryExec(testkit.Tool(p.T, "git"), append(who, args...)...)
}

func commit(p *testkit.Project) {
	p.T.Helper()
	git(p, "init", "--quiet", "--initial-branch=main")
	git(p, "add", "--all")
	if r := git(p, "commit", "--quiet", "--message=work"); r.Code != 0 {
		p.T.Fatal(r.Output())
	}
}
