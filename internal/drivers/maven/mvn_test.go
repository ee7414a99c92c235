package maven_test

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/manual"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	dependencyPlugin = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1"
	cachedLeaf       = ".m2/repository/lib/example/leaf"
)

func newMavenLab(t *testing.T) *lab {
	testkit.Slow(t)
	l := newLab(t, compileLeaf(t))
	settleMaven(l.home, l.feed.URL+"/repo/main")
	return l
}

// settleMaven gives a home the one plugin that the tests run, and a registry in place of the public one.
func settleMaven(home *testkit.Project, registry string) {
	seed := testkit.MavenPlugin(home.T, dependencyPlugin)
	groups, err := os.ReadDir(seed)
	if err != nil {
		home.T.Fatal(err)
	}
	for _, group := range groups {
		home.Symlink(".m2/repository/"+group.Name(), filepath.Join(seed, group.Name()))
	}
	home.Write(testkit.Files{".m2/settings.xml": "<settings><mirrors><mirror><id>lab</id>" +
		"<mirrorOf>central</mirrorOf><url>" + registry + "</url></mirror></mirrors></settings>"})
}

// reactor has a module that gets leaf through mid, and one that names it by a property.
func reactor() testkit.Files {
	const parent = "<parent><groupId>app</groupId><artifactId>root</artifactId><version>1</version></parent>\n  "
	module := func(name, needs string) string {
		return project("app", name, "1", parent+"<dependencies>\n    "+needs+"\n  </dependencies>")
	}
	return testkit.Files{
		".gitignore": "*.jar\ntarget/\n",
		"pom.xml": project("app", "root", "1", "<packaging>pom</packaging>\n  <!-- <repositories> -->\n"+
			"  <properties><leaf>1.0</leaf><mid>1.0</mid></properties>\n"+
			"  <modules><module>far</module><module>near</module></modules>"),
		"far/pom.xml":  module("far", dependency("mid", "${mid}")),
		"near/pom.xml": module("near", dependency("leaf", "${leaf}")),
	}
}

// mavenRuns has Maven work out class paths, starting in dir, and expects each module's leaf to print a state.
func mavenRuns(p *testkit.Project, state, dir string, modules []string, args ...string) {
	p.T.Helper()
	from := p.With()
	from.Dir = p.Path(dir)
	args = append(args, "-B", "-q", dependencyPlugin+":build-classpath", "-Dmdep.outputFile=target/path")
	from.Exec("env", append([]string{"mvn"}, args...)...) // env looks in the project's PATH
	for _, module := range modules {
		classPath := p.Read(module + "/target/path")
		p.Remove(module+"/target", "target")
		printed := p.Exec(testkit.Tool(p.T, "java"), "-Xshare:auto", "-cp", classPath, "lib.Leaf").Stdout
		if strings.TrimSpace(printed) != state || !strings.Contains(classPath, "twig-1.0.jar") {
			p.T.Fatalf("%s should run %s and have twig; it printed %q with %s", module, state, printed, classPath)
		}
	}
}

func both() []string { return []string{"far", "near"} }

func TestMavenRunsThePatchedClass(t *testing.T) {
	l := newMavenLab(t)
	p := l.project(reactor())
	start := p.Snapshot(".socket")
	mavenRuns(p, flawed, ".", both())

	p.Run("scan", "--mode", "vendored", "--vendor-source", "build", "--yes")
	mavenRuns(p, patched, "far", []string{"far"}, "--offline")
	p.Run("status")
	mavenRuns(l.project(reactor()), flawed, ".", both())

	p.Exec(testkit.Tool(t, "git"), "init", "--quiet", "--template=")
	listed := p.Exec("git", "ls-files", "--others", "--exclude-standard").Stdout
	if strings.Count(listed, ".jar\n") != 2 {
		t.Errorf("git would commit only:\n%s", listed)
	}
	p.Remove(".git")

	pinned := p.Snapshot()
	reasons := map[string]string{"near/pom.xml": "near/pom.xml does not pin", "pom.xml": "no lockfile pins"}
	for name, reason := range reasons {
		p.Write(testkit.Files{name: reactor()[name]})
		red(p, reason)
		p.Run("fix")
		p.Unchanged(pinned)
	}

	// The cache has the jar that was made here, which is not the server's.
	p.Run("scan", "--mode", "hosted", "--yes")
	p.Run("status")
	mavenRuns(p, patched, ".", both())
	p.Run("status")
	p.Run("vendor", "--vendor-source", "build")
	p.Run("status")

	cached, _ := filepath.Glob(l.home.Path(cachedLeaf + "/1.0-socket.*.*/*.jar"))
	if len(cached) != 1 || os.WriteFile(cached[0], testkit.Zip(t, "", l.leafFiles(flawed)), 0o600) != nil {
		t.Fatalf("the cache has %v for the vendored jar", cached)
	}
	red(p, "not the pinned file")

	p.Run("remove", l.fix.UUID, "--yes")
	p.Unchanged(start, ".socket")
	if p.Exists(".socket/maven-graph.json") {
		t.Error("the graph outlives the last patch")
	}
}

func TestMavenWithAColdCache(t *testing.T) {
	testkit.MatrixOnly(t)
	for _, version := range []string{"", "maven=3.9"} {
		t.Run(cmp.Or(version, "installed"), func(t *testing.T) {
			l := newMavenLab(t)
			var bin []string
			if version != "" {
				bin = append(bin, testkit.Conda(t, version))
			}
			p := l.project(reactor(), bin...)
			testkit.Proves(t, "Maven", p.VersionOf("mvn", "--version"), "vendored", "hosted")
			p.Run("scan", "--mode", "hosted", "--yes")
			mavenRuns(p, patched, ".", both())
			p.Run("vendor")
			p.Run("status")
			l.home.Remove(cachedLeaf)
			mavenRuns(p, patched, ".", both())
			p.Run("status")
			if leaked, _ := filepath.Glob(l.home.Path(cachedLeaf + "/1.0/*.jar")); len(leaked) > 0 {
				t.Errorf("the cache has gained %v", leaked)
			}
			// Maven 3.9 would stop at a cached file that lacks the hosted pin's digest.
			p.Run("scan", "--mode", "hosted", "--yes")
			mavenRuns(p, patched, ".", both())
			p.Run("status")
		})
	}
}

func TestMavenUpgradeIsNotHeldBack(t *testing.T) {
	testkit.MatrixOnly(t)
	l := newMavenLab(t)
	p := l.project(reactor())
	p.Run("scan", "--mode", "vendored", "--yes")

	replaceIn(p, "pom.xml", "<properties>", "<properties><other>1</other>")
	if said := p.Run("fix").Output(); !strings.Contains(said, "Updated .socket/maven-graph.json.") {
		t.Errorf("fix does not say what it stored:\n%s", said)
	}

	replaceIn(p, "pom.xml", "<mid>1.0", "<mid>1.1")
	red(p, "does not say what the build resolves")
	p.Run("fix")
	p.Run("status")
	mavenRuns(p, flawed, ".", []string{"far"}) // which now has leaf 1.1
	if strings.Contains(p.Read("pom.xml"), "-socket.") || !strings.Contains(p.Read("near/pom.xml"), "-socket.") {
		t.Errorf("only near should be pinned:\n%s%s", p.Read("pom.xml"), p.Read("near/pom.xml"))
	}

	replaceIn(p, "pom.xml", "<leaf>1.0", "<leaf>1.1")
	p.Try("fix")
	red(p, "still has the flawed "+leafClass)
}

func TestMavenVersionFromAnImportedBOM(t *testing.T) {
	testkit.MatrixOnly(t)
	l := newMavenLab(t)
	managed := func(entry string) string {
		return "<dependencyManagement><dependencies>" + entry + "</dependencies></dependencyManagement>"
	}
	bom := project("lib.example", "bom", "1", "<packaging>pom</packaging>"+managed(dependency("leaf", "1.0")))
	l.registry.Write(testkit.Files{"main/lib/example/bom/1/bom-1.pom": bom})
	const asImport = "</version><type>pom</type><scope>import</scope>"
	imported := strings.Replace(dependency("bom", "1"), "</version>", asImport, 1)
	// mid 1.1 asks for leaf 1.1, which the BOM overrules.
	body := managed(imported) + "<dependencies>" + dependency("mid", "1.1") + "</dependencies>"
	p := l.project(testkit.Files{"pom.xml": project("app", "app", "1", body)})
	p.Exec(testkit.Tool(t, "git"), "init", "--quiet", "--template=")
	reader := p.With("GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com")
	reader = reader.With(inPath(filepath.Dir(testkit.Binary(t))))
	reader.Exec("sh", "-ec", manual.Example(t, "docs/jvm.md", "Maven and Gradle"))
	mavenRuns(p, patched, ".", []string{"."})
}

func TestMavenWiringOfTheReferenceClient(t *testing.T) {
	testkit.MatrixOnly(t)
	l := newMavenLab(t)
	needs := "<dependencies>" + dependency("mid", "1.0") + "</dependencies>"
	p := l.project(testkit.Files{"pom.xml": project("app", "app", "1", needs)})
	start := p.Snapshot(".socket")
	mavenRuns(p, flawed, ".", []string{"."})
	p.Run("get", l.fix.UUID, "--save-only")
	p.Remove(".socket/maven-graph.json")
	p.Exec(testkit.Reference(t), "vendor", "--offline")
	mavenRuns(p, flawed, ".", []string{"."})
	red(p, "takes the cached jar")

	p.Run("fix")
	mavenRuns(p, patched, ".", []string{"."})
	p.Run("status")
	p.Run("remove", l.fix.UUID, "--yes")
	p.Unchanged(start, ".socket")
}

func TestMavenTakesAWholeJar(t *testing.T) {
	testkit.MatrixOnly(t)
	l := newMavenLab(t)
	p := l.project(reactor())
	mavenRuns(p, flawed, ".", both())
	whole := l.offerWholeJar(l.leafFiles(flawed), breakSignature(l))

	p.Run("get", whole.UUID, "--mode", "vendored", "--yes")
	mavenRuns(p, patched, ".", both())
	p.Run("status")

	elsewhere := l.project(testkit.Files{"empty": ""})
	elsewhere.Run("get", whole.UUID, "--global-prefix", l.home.Path(".m2/repository"), "--yes")
	const cached = cachedLeaf + "/1.0/leaf-1.0.jar"
	jar := whole.Patched["leaf-1.0.jar"]
	if l.home.Read(cached) != jar || l.home.Read(cached+".sha1") != patch.SHA1([]byte(jar)) {
		t.Error("--global has not patched the jar and its checksum")
	}
}

// breakSignature returns the members of a jar that was signed and then patched, which Java refuses.
func breakSignature(l *lab) testkit.Files {
	p := testkit.NewProject(l.t, nil)
	p.Write(testkit.Files{"leaf.jar": string(testkit.Zip(l.t, "", l.leafFiles(flawed)))})
	store := []string{"-keystore", "keys", "-storepass", "for-tests"}
	p.Exec(testkit.Tool(l.t, "keytool"), append(store, "-genkeypair", "-keyalg", "EC", "-dname", "CN=test")...)
	p.Exec(testkit.Tool(l.t, "jarsigner"), append(store, "leaf.jar", "mykey")...)
	files := membersOf(l.t, p.Read("leaf.jar"))
	maps.Copy(files, l.leafFiles(patched))
	p.Write(testkit.Files{"leaf.jar": string(testkit.Zip(l.t, "", files))})
	r := p.TryExec(testkit.Tool(l.t, "java"), "-cp", "leaf.jar", "lib.Leaf")
	if !strings.Contains(r.Stderr, "Security") {
		l.t.Fatalf("Java takes the jar:\n%s", r.Output())
	}
	return files
}

func TestMavenGlobalPatchRuns(t *testing.T) {
	testkit.MatrixOnly(t)
	l := newMavenLab(t)
	p := l.project(reactor())
	mavenRuns(p, flawed, ".", both())
	everywhere := l.project(testkit.Files{"empty": ""}).With("SOCKET_GLOBAL=true", "SOCKET_ECOSYSTEMS=maven")
	everywhere.Run("get", l.fix.UUID, "--yes")
	mavenRuns(p, patched, ".", both(), "--strict-checksums")
	testkit.Proves(t, "Maven", p.VersionOf("mvn", "--version"), "agent")
	everywhere.Run("rollback", "--yes")
	mavenRuns(p, flawed, ".", both())
}
