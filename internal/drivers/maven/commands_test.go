package maven_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestRefusalsWriteNothing(t *testing.T) {
	for name, c := range map[string]struct {
		files testkit.Files
		purl  string
		want  string
	}{
		"verification": {files: testkit.Files{"gradle/verification-metadata.xml": "<a/>"}, want: "does not edit it"},
		"open comment": {files: testkit.Files{"settings.gradle": "/* all of it\n"}, want: "would not run"},
		"classifier":   {purl: leafPURL + "?classifier=tests", want: "only a main jar"},
		"broken pom":   {files: testkit.Files{"pom.xml": "<project><a></project>"}, want: "pom.xml cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, flawed)
			cacheForGradle(l.home, "leaf", "1.0", l.leafFiles(flawed))
			p := l.project(lockedBuild("leaf:1.0"))
			p.Write(c.files)
			if c.purl != "" {
				l.fix.PURL = c.purl
				l.feed.Add(l.fix)
			}
			before := p.Snapshot()
			r := p.Try("get", l.fix.UUID, "--mode", "vendored", "--json")
			if r.Code != 1 || !strings.Contains(r.Stdout, c.want) {
				t.Errorf("exit %d, without %q:\n%s", r.Code, c.want, r.Output())
			}
			p.Unchanged(before)
		})
	}
}

func TestCommandsFailWithoutAGraph(t *testing.T) {
	l := newLab(t, flawed)
	fails := func(p *testkit.Project, want string, args ...string) {
		t.Helper()
		if r := p.Try(append(args, "--json")...); r.Code != 1 || !strings.Contains(r.Stdout, want) {
			t.Errorf("%v exits with %d, or without %q:\n%s", args, r.Code, want, r.Output())
		}
	}
	const noTool = "mvn could not say"
	p := l.project(reactor()).With("PATH=" + t.TempDir())
	fails(p, noTool, "scan")

	// Another ecosystem's packages do not make up for it.
	p.Write(testkit.Files{"package.json": "{}", "node_modules/pad/package.json": `{"name": "pad", "version": "1.0.0"}`})
	fails(p, noTool, "scan")
	fails(p, noTool, "scan", "--recursive")
	fails(p, noTool, "get", "leaf")
	fails(p, noTool, "get", l.fix.UUID, "--mode", "hosted")
	p.Run("scan", "--json", "--ecosystems", "npm")

	p.Run("get", l.fix.UUID, "--save-only")
	fails(p, "does not say what the build resolves", "status") // which starts no tool
	fails(p, noTool, "fix")
	fails(p, noTool, "vendor")

	p.Write(testkit.Files{"far/pom.xml": "<project>"})
	fails(p, "far/pom.xml cannot be read", "scan")
}

func TestSubprojectWithSettingsOfItsOwn(t *testing.T) {
	l := newLab(t, flawed)
	p := l.project(testkit.Files{"settings.gradle": "rootProject.name = 'other'\ninclude 'lib'\n"})
	for name, text := range lockedBuild("leaf:1.0") {
		p.Write(testkit.Files{"lib/" + name: text, "other/" + name: text})
	}
	start := p.Snapshot(".socket")
	inside := p.With()
	inside.Dir = p.Path("lib")
	inside.Run("scan", "--mode", "hosted", "--yes")
	if found := p.Run("scan", "--recursive", "--json").Stdout; strings.Contains(found, `"lib"`) ||
		!strings.Contains(found, `"other"`) || p.Exists("lib/.socket") {
		t.Errorf("lib belongs to the build, and other does not:\n%s", found)
	}

	replaceIn(p, "lib/settings.gradle", "apply from: '../.socket/vendor/socket-patch.gradle'\n", "")
	red(p, "lib/settings.gradle does not apply")
	p.Run("fix")
	p.Run("status")
	p.Run("remove", l.fix.UUID, "--yes")
	p.Unchanged(start, ".socket")
}

func TestGlobalPatchesMembersAndGivesTheJarBack(t *testing.T) {
	l := newLab(t, flawed)
	cacheForMaven(l.home, "1.0", "central", signed(l.leafFiles(flawed)))
	cacheForGradle(l.home, "leaf", "1.0", l.leafFiles(flawed))
	start := l.home.Snapshot()
	p := l.project(testkit.Files{"empty": ""}).With("SOCKET_GLOBAL=true", "SOCKET_ECOSYSTEMS=maven")
	if r := p.Run("scan", "--mode", "agent", "--yes"); !strings.Contains(r.Output(), "does not reach Gradle's") {
		t.Errorf("nothing is said of Gradle:\n%s", r.Output())
	}
	const name = cachedLeaf + "/1.0/leaf-1.0.jar"
	jar := l.home.Read(name)
	if !maps.Equal(membersOf(t, jar), l.leafFiles(patched)) || l.home.Read(name+".sha1") != patch.SHA1([]byte(jar)) {
		t.Errorf("the jar has %q, or its checksum is stale", membersOf(t, jar))
	}
	p.Run("status")
	p.Run("rollback", "--yes")
	l.home.Unchanged(start)
}

func TestWholeJarLosesItsSignature(t *testing.T) {
	l := newLab(t, flawed)
	cacheForGradle(l.home, "leaf", "1.0", signed(l.leafFiles(flawed)))
	whole := l.offerWholeJar(signed(l.leafFiles(flawed)), signed(l.leafFiles(patched)))
	p := l.project(lockedBuild("leaf:1.0"))
	start := p.Snapshot(".socket")
	p.Run("get", whole.UUID, "--mode", "vendored")
	served := ".socket/vendor/maven/" + whole.UUID + "/lib/example/leaf/1.0/leaf-1.0.jar"
	if got := membersOf(t, p.Read(served)); !maps.Equal(got, l.leafFiles(patched)) {
		t.Fatalf("Gradle would get %q", got)
	}
	p.Run("status")

	pinned := p.Snapshot()
	p.Write(testkit.Files{served: string(testkit.Zip(t, "", l.leafFiles(flawed)))})
	red(p, "is not the vendored jar")
	p.Run("fix")
	p.Unchanged(pinned)

	p.Run("remove", whole.UUID, "--yes")
	p.Unchanged(start, ".socket")
}

func TestAgentModeLeadsToVendoring(t *testing.T) {
	l := newLab(t, flawed)
	cacheForGradle(l.home, "leaf", "1.0", l.leafFiles(flawed))
	p := l.project(lockedBuild("leaf:1.0"))
	if r := p.Try("scan", "--mode", "agent", "--yes"); r.Code != 1 || !strings.Contains(r.Output(), "--mode vendored") {
		t.Errorf("exit %d:\n%s", r.Code, r.Output())
	}
	red(p, "run `socket-patch vendor`")
	p.Run("vendor")
	p.Run("status")
	p.Run("vendor", "--revert")
	p.Run("remove", l.fix.UUID, "--yes")
}

// upgraded has a patch vendored for leaf 1.0, and then locks a 1.1 that has this state.
func upgraded(l *lab, fix *testkit.Patch, state string) *testkit.Project {
	cacheForGradle(l.home, "leaf", "1.0", l.leafFiles(flawed))
	cacheForGradle(l.home, "leaf", "1.1", l.leafFiles(state))
	p := l.project(lockedBuild("leaf:1.0"))
	p.Run("get", fix.UUID, "--mode", "vendored")
	replaceIn(p, "gradle.lockfile", "1.0", "1.1")
	return p
}

const binaryClass = "\xca\xfe\xba\xbe\x00" + flawed

func TestPatchFollowsAnUpgrade(t *testing.T) {
	l := newLab(t, binaryClass)
	p := upgraded(l, l.fix, flawed)
	red(p, "still has the flawed "+leafClass)
	p.Run("fix")
	p.Run("status")
	if script := p.Read(".socket/vendor/socket-patch.gradle"); !strings.Contains(script, "'leaf', '1.1'") {
		t.Errorf("1.1 is not pinned:\n%s", script)
	}
}

func TestPatchIsDroppedAfterASoundUpgrade(t *testing.T) {
	l := newLab(t, binaryClass)
	p := upgraded(l, l.fix, "SOUND!!")
	p.Run("fix")
	p.Run("status")
	if p.Read("settings.gradle") != "" || p.Exists(".socket/vendor") {
		t.Error("the obsolete pin is still there")
	}
}

func TestWholeJarSaysNothingOfAnUpgrade(t *testing.T) {
	l := newLab(t, binaryClass)
	whole := l.offerWholeJar(l.leafFiles(flawed), l.leafFiles(patched))
	p := upgraded(l, whole, flawed)
	p.Try("fix")
	red(p, "cannot tell")
	p.Run("remove", whole.UUID, "--yes")
}

func TestBranchesThatEachAddAPatchMerge(t *testing.T) {
	for _, mode := range []string{"vendored", "hosted"} {
		t.Run(mode, func(t *testing.T) { mergeTwoPatches(t, mode) })
	}
}

func mergeTwoPatches(t *testing.T, mode string) {
	l := newLab(t, flawed)
	twig := testkit.Files{"twig.txt": "twig"}
	second := testkit.MakePatch(t, "pkg:maven/lib.example/twig@1.0", twig, testkit.Files{"twig.txt": patched})
	l.host("twig", second, "")
	cacheForGradle(l.home, "leaf", "1.0", l.leafFiles(flawed))
	cacheForGradle(l.home, "twig", "1.0", twig)
	p := l.project(lockedBuild("leaf:1.0", "twig:1.0"))
	git := func(args ...string) testkit.Result {
		who := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
		return p.TryExec(testkit.Tool(t, "git"), append(who, args...)...)
	}
	commit := func() {
		git("add", "--all")
		git("commit", "--message=step")
	}
	git("init", "--template=", "--initial-branch=main")
	commit()
	git("branch", "side")
	p.Run("get", l.fix.UUID, "--mode", mode)
	commit()
	git("checkout", "side")
	p.Run("get", second.UUID, "--mode", mode)
	commit()
	if r := git("merge", "main"); !strings.Contains(r.Output(), "socket-patch.gradle") {
		t.Fatalf("the script has no conflict:\n%s", r.Output())
	}
	p.Run("fix")
	p.Run("status")
	if script := p.Read(".socket/vendor/socket-patch.gradle"); strings.Count(script, "['lib.example'") != 2 {
		t.Errorf("the script lacks a pin:\n%s", script)
	}
}

func TestCachedJarWithOtherBytesFails(t *testing.T) {
	l := newLab(t, flawed)
	p := l.project(lockedBuild("leaf:1.0"))
	p.Run("scan", "--mode", "hosted", "--yes")
	p.Run("status")
	cacheForGradle(l.home, "leaf", "1.0-socket."+l.fix.UUID[:8], l.leafFiles(flawed))
	red(p, "is not the pinned file")
}

func TestWayBackNeedsNoReinstall(t *testing.T) {
	l := newLab(t, flawed)
	for _, command := range []string{"rollback", "remove"} {
		p := l.project(lockedBuild("leaf:1.0"))
		start := p.Snapshot(".socket")
		p.Run("scan", "--mode", "hosted", "--yes")
		cacheForGradle(l.home, "leaf", "1.0-socket."+l.fix.UUID[:8], l.leafFiles(patched))
		p.Run("status")
		if r := p.Run(command, l.fix.UUID, "--yes"); strings.Contains(r.Output(), "stay patched") {
			t.Errorf("%s warns of a jar that the build no longer takes:\n%s", command, r.Output())
		}
		p.Unchanged(start, ".socket")
	}
}
