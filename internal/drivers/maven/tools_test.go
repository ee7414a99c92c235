package maven_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// mavenTool gives mid its version by a property, and the others theirs in place.
type mavenTool struct{ t *testing.T }

func (m mavenTool) env(registry, cache string) []string {
	if home := (&testkit.Project{T: m.t, Dir: cache}); !home.Exists(".m2") {
		settleMaven(home, registry)
	}
	return cachesIn(cache)
}

func (mavenTool) begin(slots string) testkit.Files {
	body := "<properties><mid>0</mid></properties>\n\n  <dependencies>\n" + slots + "  </dependencies>"
	return testkit.Files{"pom.xml": project("app", "app", "1", body)}
}

func (mavenTool) manifest() string           { return "pom.xml" }
func (mavenTool) comment(text string) string { return "    <!-- " + text + " -->\n" }

func (mavenTool) declare(name string) string {
	if name == "mid" {
		return dependency(name, "${mid}") + "\n"
	}
	return dependency(name, "0") + "\n"
}

// version finds the version that a user would edit, with whatever a pin has added to it.
func (mavenTool) version(name string) *regexp.Regexp {
	if name == "mid" {
		return regexp.MustCompile(`(<mid>)([\d.]+)`)
	}
	return regexp.MustCompile(`(<artifactId>` + name + `</artifactId><version>)([\d.]+)[^<]*`)
}

func (m mavenTool) ask(text, name, version string) string {
	return m.version(name).ReplaceAllString(text, "${1}"+version)
}

func (m mavenTool) asked(text, name string) string {
	return m.version(name).FindStringSubmatch(text)[2]
}

func (mavenTool) resolve(p *histories.Project, _ resolution) error {
	return p.Do("mvn", "-B", "-q", dependencyPlugin+":build-classpath", "-Dmdep.outputFile="+classPathFile)
}

// gradleTool locks the dependencies. A second home would need a second daemon, so all
// projects share one, and a cold cache is Gradle's own --refresh-dependencies.
type gradleTool struct{ home, bin string }

func (g gradleTool) env(registry, _ string) []string {
	return append(cachesIn(g.home), inPath(g.bin), "ORG_GRADLE_PROJECT_registry="+registry)
}

func (gradleTool) begin(slots string) testkit.Files {
	return testkit.Files{"settings.gradle": "rootProject.name = 'app'\n", "build.gradle": `plugins { id 'java' }
repositories { maven { url = uri(registry) } }
configurations.runtimeClasspath.resolutionStrategy.activateDependencyLocking()
tasks.register('classPath') {
  def jars = configurations.runtimeClasspath
  def out = file('` + classPathFile + `')
  def here = projectDir.path + '/'
  doLast { out.text = jars.asPath.replace(here, '') }
}
dependencies {
` + slots + "}\n"}
}

func (gradleTool) manifest() string           { return "build.gradle" }
func (gradleTool) comment(text string) string { return "  // " + text + "\n" }

func (gradleTool) declare(name string) string {
	return fmt.Sprintf("  implementation 'lib.example:%s:0'\n", name)
}

func (g gradleTool) ask(text, name, version string) string {
	return strings.Replace(text, ":"+name+":"+g.asked(text, name), ":"+name+":"+version, 1)
}

func (gradleTool) asked(text, name string) string {
	return regexp.MustCompile(`:` + name + `:([\d.]+)`).FindStringSubmatch(text)[1]
}

func (gradleTool) resolve(p *histories.Project, how resolution) error {
	flags := map[resolution][]string{relocking: {"--write-locks"}, frozenAndCold: {"--refresh-dependencies"}}
	return p.Do("env", append([]string{"gradle", "--quiet", "classPath"}, flags[how]...)...)
}
