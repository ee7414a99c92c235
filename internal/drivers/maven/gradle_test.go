package maven_test

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// gradleLab returns a build in which far gets leaf through mid and near names it by a catalog.
func gradleLab(t *testing.T, extension string) (*lab, func() *testkit.Project) {
	testkit.Slow(t)
	bin := testkit.Conda(t, "gradle=9.3.1")
	l := newLab(t, compileLeaf(t))
	l.home.Write(testkit.Files{"gradle/gradle.properties": "org.gradle.java.installations.auto-download=false\n" +
		"org.gradle.jvmargs=" + quickVM + "\n"})
	repository := `maven { url = uri("` + l.feed.URL + `/repo/main") }`
	files := testkit.Files{
		"settings.gradle" + extension: "include(\"far\", \"near\")\n" +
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
	return l, func() *testkit.Project { return l.project(files, bin).With("GRADLE_OPTS=" + quickVM) }
}

// gradleRuns starts in dir, and expects so many projects' leaf to print a state.
func gradleRuns(p *testkit.Project, state string, count int, dir string, args ...string) {
	p.T.Helper()
	from := p.With()
	from.Dir = p.Path(dir)
	printed := from.Exec("env", append([]string{"gradle", "--no-daemon", "--quiet", "leaf"}, args...)...).Output()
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
	l, checkout := gradleLab(t, "")
	p := checkout()
	start := p.Snapshot(".socket", ".gradle", "build")
	gradleRuns(p, flawed, 2, ".")

	p.Run("scan", "--mode", "vendored", "--vendor-source", "build", "--yes")
	gradleRuns(p, patched, 2, ".", "--offline")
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
	_, checkout := gradleLab(t, "")
	p := checkout()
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
	l, checkout := gradleLab(t, ".kts")
	p := checkout()
	p.Run("scan", "--mode", "hosted", "--yes")
	gradleRuns(p, patched, 2, ".")
	p.Run("vendor")
	l.home.Remove("gradle/caches/modules-2")
	gradleRuns(p, patched, 2, ".")
	p.Run("status")
}
