package maven_test

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// settleGradle returns the directory of Gradle's programs. A home has one daemon, which ends with the test.
func settleGradle(home *testkit.Project) string {
	bin := testkit.Conda(home.T, "gradle=9.3.1")
	home.Write(testkit.Files{"gradle/gradle.properties": "org.gradle.java.installations.auto-download=false\n" +
		"org.gradle.vfs.watch=false\norg.gradle.daemon.idletimeout=300000\norg.gradle.jvmargs=" + quickVM + "\n"})
	home.T.Cleanup(func() { stopGradle(home, bin) })
	return bin
}

func stopGradle(home *testkit.Project, bin string) {
	home.With(cachesIn(home.Dir)...).With(inPath(bin)).Exec("env", "gradle", "--stop")
}

// groovyBuild has a project far that gets leaf through mid, and one near that names it by a catalog.
func groovyBuild(repository string) testkit.Files {
	return testkit.Files{
		"settings.gradle": "include 'far', 'near'\n" +
			"dependencyResolutionManagement { repositories { " + repository + " } }\n",
		"gradle/libs.versions.toml": "[libraries]\nleaf = \"lib.example:leaf:1.0\"\n",
		"build.gradle": `subprojects {
  apply plugin: 'java'
  if (file('gradle.lockfile').exists()) configurations.runtimeClasspath.resolutionStrategy.activateDependencyLocking()
  tasks.register('leaf') {
    def jars = configurations.runtimeClasspath
    doLast {
      assert jars.any { it.name == 'twig-1.0.jar' }
      new URLClassLoader(jars.collect { it.toURI().toURL() } as URL[]).loadClass('lib.Leaf').main([] as String[])
    }
  }
}
`,
		"far/build.gradle":  "dependencies { implementation 'lib.example:mid:1.0' }\n",
		"near/build.gradle": "repositories { " + repository + " }\ndependencies { implementation libs.leaf }\n",
	}
}

// kotlinBuild is the same in Kotlin, and far has settings by which it is built alone.
func kotlinBuild(repository string) testkit.Files {
	repositories := "dependencyResolutionManagement { repositories { " + repository + " } }\n"
	script := func(needs string) string {
		return `plugins { java }
dependencies { implementation(` + needs + `) }
tasks.register<JavaExec>("leaf") {
  classpath = configurations.runtimeClasspath.get()
  mainClass = "lib.Leaf"
}
`
	}
	return testkit.Files{
		"settings.gradle.kts":       "include(\"far\", \"near\")\n" + repositories,
		"gradle/libs.versions.toml": "[libraries]\nleaf = \"lib.example:leaf:1.0\"\n",
		"far/settings.gradle.kts":   repositories,
		"far/build.gradle.kts":      script(`"lib.example:mid:1.0"`),
		"near/build.gradle.kts":     script("libs.leaf"),
	}
}

// gradleLab returns a function that checks a build out.
func gradleLab(t *testing.T, build func(repository string) testkit.Files) (*lab, func() *testkit.Project) {
	testkit.Slow(t)
	l := newLab(t, compileLeaf(t))
	bin := settleGradle(l.home)
	files := build(`maven { url = uri("` + l.feed.URL + `/repo/main") }`)
	return l, func() *testkit.Project { return l.project(files, bin) }
}

// gradleRuns starts in dir, and expects so many projects' leaf to print a state.
func gradleRuns(p *testkit.Project, state string, count int, dir string, args ...string) {
	p.T.Helper()
	from := p.With()
	from.Dir = p.Path(dir)
	printed := from.Exec("env", append([]string{"gradle", "--quiet", "leaf"}, args...)...).Output()
	if strings.Count(printed, state) != count {
		p.T.Fatalf("%d projects should print %s:\n%s", count, state, printed)
	}
}

func lockAll(p *testkit.Project) {
	const rest = "lib.example:twig:1.0=runtimeClasspath\nempty=\n"
	const leaf = "lib.example:leaf:1.0=runtimeClasspath\n"
	p.Write(testkit.Files{
		"far/gradle.lockfile":  leaf + "lib.example:mid:1.0=runtimeClasspath\n" + rest,
		"near/gradle.lockfile": leaf + rest,
	})
}

func TestGradleRunsThePatchedClass(t *testing.T) {
	l, checkout := gradleLab(t, groovyBuild)
	p := checkout()
	start := p.Snapshot(".socket", ".gradle", "build")
	gradleRuns(p, flawed, 2, ".")

	p.Run("scan", "--mode", "vendored", "--vendor-source", "build", "--yes")
	gradleRuns(p, patched, 2, ".", "--offline")
	gradleRuns(p, patched, 1, "far")
	gradleRuns(checkout(), flawed, 2, ".")
	p.Run("status")

	replaceIn(p, "settings.gradle", "apply from: '.socket/vendor/socket-patch.gradle'\n", "")
	red(p, "no lockfile pins")
	p.Run("fix")
	p.Run("status")
	replaceIn(p, "gradle/libs.versions.toml", "1.0", "1.1")
	red(p, "does not say what the build resolves")
	replaceIn(p, "gradle/libs.versions.toml", "1.1", "1.0")

	p.Run("remove", l.fix.UUID, "--yes")
	p.Unchanged(start, ".socket", ".gradle", "build")
}

func TestGradleHostedWithLocks(t *testing.T) {
	testkit.MatrixOnly(t)
	_, checkout := gradleLab(t, groovyBuild)
	p := checkout()
	testkit.Proves(t, "Gradle", p.VersionOf("gradle", "--version"), "vendored", "hosted")
	lockAll(p)
	gradleRuns(p, flawed, 2, ".")
	p.Run("scan", "--mode", "hosted", "--yes")
	gradleRuns(p, patched, 2, ".")
	p.Run("status")

	lockAll(p)
	red(p, "gradle.lockfile has lib.example:leaf:1.0")
	p.Run("fix")
	p.Run("vendor")
	gradleRuns(p, patched, 1, "far", "--offline")
	gradleRuns(checkout(), flawed, 2, ".")
}

func TestGradleKotlinWithAColdCache(t *testing.T) {
	testkit.MatrixOnly(t)
	l, checkout := gradleLab(t, kotlinBuild)
	p := checkout()
	made := []string{".socket", ".gradle", ".kotlin", "build", "far/.gradle", "far/.kotlin", "far/build", "near/build"}
	start := p.Snapshot(made...)
	gradleRuns(p, flawed, 2, ".")
	p.Run("scan", "--mode", "hosted", "--yes")
	gradleRuns(p, patched, 2, ".")
	gradleRuns(p, patched, 1, "far")

	p.Run("vendor")
	p.Exec("env", "gradle", "--stop")
	l.home.Remove("gradle/caches/modules-2")
	gradleRuns(p, patched, 2, ".", "--configuration-cache")
	gradleRuns(p, patched, 1, "far", "--offline")
	gradleRuns(checkout(), flawed, 2, ".")
	p.Run("status")

	p.Run("remove", l.fix.UUID, "--yes")
	p.Unchanged(start, made...)
	gradleRuns(p, flawed, 2, ".", "--configuration-cache")
}
