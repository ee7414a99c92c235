package nuget_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// These tests run socket-patch on files as a restore leaves them, and start no dotnet.

func lockWith(version string) string {
	const lock = `{"version": 1, "dependencies": {"net8.0": {
  "Mid": {"type": "Direct", "requested": "[1.0.0, )", "resolved": "1.0.0", "contentHash": "mid=="},
  "Leaf": {"type": "Transitive", "resolved": %q, "contentHash": "leaf=="}
}}}`
	return fmt.Sprintf(lock, version)
}

func config(sections string) string { return "<configuration>\n  " + sections + "\n</configuration>\n" }

func props(properties string) string {
	return "<Project><PropertyGroup>" + properties + "</PropertyGroup></Project>"
}

// A desk is a solution in which app gets Leaf through Mid, in a directory of a repository.
type desk struct {
	*testkit.Project
	home *testkit.Project
	leaf *testkit.Patch
}

func newDesk(t *testing.T, more testkit.Files) desk {
	changes := testkit.Files{flawName: "patched"}
	leaf := offer(t, testkit.MakePatch(t, "pkg:nuget/Leaf@1.0.0", leafFiles("1.0.0", "flawed"), changes))
	home := testkit.NewProject(t, nil)
	p := testkit.NewProject(t, testkit.NewFeed(t, leaf)).With(newHome(t, home.Dir, "https://registry.example")...)
	p.Dir = p.Path("solution")
	files := testkit.Files{
		"all.sln":                    `Project("{0}") = "app", "src\app\app.csproj", "{1}"` + "\r\nEndProject\r\n",
		"src/app/app.csproj":         csproj("", "Mid", "1.0"),
		"src/app/packages.lock.json": lockWith("1.0.0"),
	}
	maps.Copy(files, more)
	p.Write(files)
	return desk{Project: p, home: home, leaf: leaf}
}

func (d desk) pin(mode string) testkit.Result {
	return d.Try("get", d.leaf.UUID, "--mode", mode, "--yes")
}

func (d desk) mustPin(mode string) {
	d.T.Helper()
	d.Run("get", d.leaf.UUID, "--mode", mode, "--yes")
	d.Run("status")
}

func (d desk) replace(name, old, with string) {
	d.T.Helper()
	if !strings.Contains(d.Read(name), old) {
		d.T.Fatalf("%s lacks %q:\n%s", name, old, d.Read(name))
	}
	d.Write(testkit.Files{name: strings.Replace(d.Read(name), old, with, 1)})
}

func TestObstaclesRefuseAPinAndFailStatus(t *testing.T) {
	const rival = `<packageSourceMapping><packageSource key="team"><package pattern="leaf" />` +
		`</packageSource></packageSourceMapping>`
	for said, files := range map[string]testkit.Files{
		"resolves Leaf 1.1.0": {"lib/lib.csproj": csproj(""), "lib/packages.lock.json": lockWith("1.1.0")},
		"asks for Leaf 1.1":   {"src/app/app.csproj": csproj("<V>1.1</V>", "Mid", "1.0", "Leaf", "$(V)")},
		"asks for Leaf [0.9]": {
			"src/app/app.csproj": csproj("", "Mid", "1.0", "Leaf", ""),
			"Directory.Packages.props": `<Project><ItemGroup><PackageVersion Include="Leaf" Version="[0.9]" />` +
				`</ItemGroup></Project>`,
		},
		"src/own.props sets RestorePackagesPath": {
			"src/Directory.Build.targets": `<Project><Import Project="$(MSBuildThisFileDirectory)own.props" />` +
				`</Project>`,
			"src/own.props": props("<RestorePackagesPath>own</RestorePackagesPath>"),
		},
		"sets RestoreSources": {"Directory.Build.rsp": "-p:RestoreSources=feed\n"},
		"clears the sources":  {"src/NuGet.Config": config("<packageSources><clear /></packageSources>")},
		"could serve it":      {"../nuget.config": config(rival)},
		"requires signed packages": {
			"../nuget.config": config(`<config><add key="signatureValidationMode" value="require" /></config>`),
		},
		"in a fallback folder": {
			"../nuget.config": config(`<fallbackPackageFolders><add key="a" value="offline" />` +
				`</fallbackPackageFolders>`),
			"../offline/leaf/1.0.0/leaf.nuspec": "",
		},
		"takes no pin":         {"old/packages.config": `<packages><package id="Leaf" version="1.0.0" /></packages>`},
		"read on some systems": {"src/Nuget.config": config("")},
		"does not know":        {"lib/lib.csproj": csproj(""), "lib/packages.lock.json": `{"version": 9}`},
		"is not valid JSON":    {"lib/lib.csproj": csproj(""), "lib/packages.lock.json": `{"version": 1,`},
	} {
		t.Run(said+"/before", func(t *testing.T) {
			d := newDesk(t, files)
			before := d.Snapshot(".socket")
			says(t, d.pin("vendored"), said)
			d.Unchanged(before, ".socket")
		})
		t.Run(said+"/after", func(t *testing.T) {
			d := newDesk(t, nil)
			d.mustPin("hosted")
			d.Write(files)
			says(t, d.Try("status"), said)
		})
	}
}

func TestFixMendsADamagedPin(t *testing.T) {
	const team = `<packageSources><add key="team" value="https://registry.example/team" /></packageSources>`
	for name, damage := range map[string]func(desk){
		"no package folder":   func(d desk) { d.Remove("Directory.Build.props") },
		"a nearer props file": func(d desk) { d.Write(testkit.Files{"src/Directory.Build.props": props("")}) },
		"the published hash":  func(d desk) { d.Write(testkit.Files{"src/app/packages.lock.json": lockWith("1.0.0")}) },
		"no configuration":    func(d desk) { d.Remove("nuget.config") },
		"an inherited source": func(d desk) { d.Write(testkit.Files{"../nuget.config": config(team)}) },
		"another address":     func(d desk) { d.replace("nuget.config", "/"+d.leaf.UUID, "/elsewhere") },
		"a later clear": func(d desk) {
			d.replace("nuget.config", "</packageSources>", `<clear /><add key="registry" value="a" /></packageSources>`)
		},
	} {
		for _, mode := range []string{"vendored", "hosted"} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				d := newDesk(t, nil)
				d.mustPin(mode)
				damage(d)
				says(t, d.Try("status"), "socket-patch fix")
				d.Run("fix", "--yes")
				d.Run("status")
				d.Run("remove", d.leaf.UUID, "--yes")
				if d.Read("src/app/packages.lock.json") != lockWith("1.0.0") || d.Exists("Directory.Build.props") {
					t.Errorf("the way back is lost:\n%s", d.Read("src/app/packages.lock.json"))
				}
			})
		}
	}
}

func TestWhatIsNotRestoredIsUnknown(t *testing.T) {
	d := newDesk(t, testkit.Files{"samples/unlisted.csproj": csproj(""), "templates/broken.csproj": "{{"})
	d.mustPin("vendored")
	d.replace("src/app/app.csproj", `"1.0"`, `"1.1"`)
	says(t, d.Try("status"), "as src/app/app.csproj now asks for it", "dotnet restore")
	d.Remove("src/app/packages.lock.json")
	says(t, d.Try("status"), "has not been restored")

	// An assets file from before the pin cannot show that the release is gone.
	d.Write(testkit.Files{"src/app/app.csproj": csproj(""), "src/app/obj/project.assets.json": `{"version": 3}`})
	says(t, d.Try("status"), "since pkg:nuget/Leaf@1.0.0 was pinned")
	d.Try("fix", "--yes")
	const restored = `{"version": 3, "project": {"restore": {"sources": {"/.socket/vendor/nuget/%s": {}}}}}`
	d.Write(testkit.Files{"src/app/obj/project.assets.json": fmt.Sprintf(restored, d.leaf.UUID)})
	if said := d.Run("status").Output(); !strings.Contains(said, "obsolete") {
		t.Errorf("the patch is not obsolete:\n%s", said)
	}
	d.Run("fix", "--yes")
	if d.Exists("nuget.config") {
		t.Error("the pin is left")
	}
}

func TestAFailedRestoreDropsNoPatch(t *testing.T) {
	const lock = `{"version": 1, "dependencies": {"net8.0": {"Mid": {"type": "Direct", "requested": "[1.0.0, )",
"resolved": "1.0.0", "dependencies": {"Missing": "1.0.0"}}}}}`
	const assets = `{"version": 4, "logs": [{"code": "NU1101", "level": "Error"}]}`
	for said, files := range map[string]testkit.Files{
		"--force-evaluate":   {"src/app/packages.lock.json": lock},
		"failed, so not all": {"src/app/obj/project.assets.json": assets},
	} {
		d := newDesk(t, nil)
		d.mustPin("vendored")
		d.Remove("src/app/packages.lock.json")
		d.Write(files)
		d.Try("fix", "--yes")
		says(t, d.Try("status"), said)
	}
}

func TestSharedCacheIsWrittenOnlyUnderGlobal(t *testing.T) {
	d := newDesk(t, nil)
	const dir = ".nuget/packages/leaf/1.0.0/"
	d.home.Write(testkit.Files{
		dir + "leaf.nuspec": nuspec("Leaf", "1.0.0"), dir + flawName: "flawed", dir + ".signature.p7s": "",
		".nuget/packages/other/1.0.0/other.nuspec": nuspec("Other", "1.0.0"),
	})
	if said := d.Run("sbom").Stdout; strings.Contains(said, "Other") {
		t.Errorf("the cache is listed:\n%s", said)
	}
	says(t, d.pin("agent"), "other projects share")
	said := d.Run("apply", "--global").Output()
	if d.home.Read(dir+flawName) != "patched" || !strings.Contains(said, "is signed") {
		t.Errorf("the cache is not patched, with advice:\n%s", said)
	}
}

func TestANestedSolutionIsPartOfTheBuild(t *testing.T) {
	d := newDesk(t, testkit.Files{"src/inner.slnx": `<Solution><Project Path="app/app.csproj" /></Solution>`})
	inner := &testkit.Project{T: t, Dir: d.Path("src/app"), Env: d.Env}
	inner.Run("scan", "--mode", "vendored", "--yes")
	if !d.Exists("nuget.config") || d.Exists("src/.socket") {
		t.Error("the pin is not at the root")
	}
	d.Run("status")
}

func TestContainerBuildsAreWarnedOf(t *testing.T) {
	d := newDesk(t, testkit.Files{
		"Dockerfile": "FROM sdk\nCOPY src/app/*.csproj src/app/\nRUN dotnet restore src/app\nCOPY . .\n",
	})
	said := d.pin("vendored").Output()
	for _, line := range []string{"nuget.config", "Directory.Build.props", ".socket/vendor"} {
		if !strings.Contains(said, "`COPY "+line+" "+line+"`") {
			t.Errorf("no line copies %s:\n%s", line, said)
		}
	}
}

func TestTwoBranchesWithPinsMerge(t *testing.T) {
	d := newDesk(t, nil)
	files := testkit.Files{"Mid.nuspec": nuspec("Mid", "1.0.0"), "a.txt": "flawed"}
	mid := offer(t, testkit.MakePatch(t, "pkg:nuget/Mid@1.0.0", files, testkit.Files{"a.txt": "patched"}))
	d.Project = d.With(testkit.Env(testkit.NewFeed(t, d.leaf, mid).URL)...).With(newHome(t, d.home.Dir, "feed")...)
	commit(d.Project)
	start := d.Snapshot(".git", ".socket")
	git(d.Project, "branch", "side")
	d.mustPin("vendored")
	commit(d.Project)
	git(d.Project, "checkout", "side")
	d.Run("get", mid.UUID, "--mode", "hosted", "--yes")
	commit(d.Project)
	says(t, git(d.Project, "merge", "main"), "conflict in nuget.config", "conflict in src/app/packages.lock.json")
	d.Run("fix", "--yes")
	if said := d.Run("status").Stdout; !strings.Contains(said, "Leaf") || !strings.Contains(said, "Mid") {
		t.Errorf("a patch is lost:\n%s", said)
	}
	d.Run("rollback", "--yes")
	d.Run("vendor", "--revert", "--yes")
	d.Unchanged(start, ".git", ".socket")
}
