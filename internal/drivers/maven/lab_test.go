package maven_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	leafPURL  = "pkg:maven/lib.example/leaf@1.0"
	leafClass = "lib/Leaf.class"
	// The two are as long as each other, so that one compiled class serves for both.
	flawed  = "FLAWED!"
	patched = "PATCHED"
	quickVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto"
)

// A lab has a registry in which mid needs leaf and leaf needs twig, a patch for leaf 1.0, and a home for the caches.
type lab struct {
	t        *testing.T
	feed     *testkit.Feed
	registry *testkit.Project
	home     *testkit.Project
	class    string
	fix      *testkit.Patch
}

var compiled struct {
	sync.Mutex
	class string
}

// compileLeaf returns a class that prints its state.
func compileLeaf(t *testing.T) string {
	compiled.Lock()
	defer compiled.Unlock()
	if compiled.class == "" {
		p := testkit.NewProject(t, nil)
		p.Write(testkit.Files{"lib/Leaf.java": `package lib;
public class Leaf { public static void main(String[] args) { System.out.println("` + flawed + `"); } }`})
		p.Exec(testkit.Tool(t, "javac"), "-J-XX:TieredStopAtLevel=1", "--release", "11", "lib/Leaf.java")
		compiled.class = p.Read(leafClass)
	}
	return compiled.class
}

func newLab(t *testing.T, class string) *lab {
	l := &lab{t: t, feed: testkit.NewFeed(t), class: class}
	l.registry = testkit.NewProject(t, nil)
	l.home = testkit.NewProject(t, nil)
	l.feed.Mux.Handle("/repo/", http.StripPrefix("/repo/", http.FileServer(http.Dir(l.registry.Dir))))
	l.publish("main", "twig", "1.0", testkit.Files{"twig.txt": "twig"}, "")
	for _, version := range []string{"1.0", "1.1"} {
		l.publish("main", "leaf", version, l.leafFiles(flawed), dependency("twig", "1.0"))
		l.publish("main", "mid", version, testkit.Files{"mid.txt": "mid"}, dependency("leaf", version))
	}
	l.fix = testkit.MakePatch(t, leafPURL, l.leafFiles(flawed), l.leafFiles(patched))
	l.host("leaf", l.fix, dependency("twig", "1.0"))
	return l
}

// host offers a patch for version 1.0 of a package, with a repository for hosted mode.
func (l *lab) host(name string, fix *testkit.Patch, needs string) {
	suffixed := "1.0-socket." + fix.UUID[:8]
	jar, pom := l.publish("patches", name, suffixed, fix.Patched, needs)
	testkit.WithArchive(name+"-1.0.jar", jar)(fix)
	fix.Archive.Override = &ecosystems.Override{
		Kind: "maven2", IndexURL: l.feed.URL + "/repo/patches",
		Identifiers: map[string]string{"mavenSuffixedVersion": suffixed, "mavenPomSha256": patch.SHA256(pom)},
	}
	l.feed.Add(fix)
}

func (l *lab) leafFiles(state string) testkit.Files {
	return testkit.Files{leafClass: strings.Replace(l.class, flawed, state, 1)}
}

// signed adds what looks like a signature.
func signed(files testkit.Files) testkit.Files {
	files["META-INF/KEY.SF"] = "Signature-Version: 1.0\n"
	files["META-INF/KEY.RSA"] = "a certificate"
	return files
}

func membersOf(t testing.TB, jar string) testkit.Files {
	members, err := zipfile.Read([]byte(jar))
	if err != nil {
		t.Fatal(err)
	}
	files := testkit.Files{}
	for _, m := range members {
		files[m.Name] = string(m.Data)
	}
	return files
}

// offerWholeJar adds a patch that replaces the jar of leaf 1.0.
func (l *lab) offerWholeJar(before, after testkit.Files) *testkit.Patch {
	jar := func(files testkit.Files) testkit.Files {
		return testkit.Files{"leaf-1.0.jar": string(testkit.Zip(l.t, "", files))}
	}
	whole := testkit.MakePatch(l.t, leafPURL, jar(before), jar(after))
	l.feed.Add(whole)
	return whole
}

func (l *lab) publish(repository, name, version string, files testkit.Files, needs string) (jar, pom []byte) {
	jar = testkit.Zip(l.t, "", files)
	pom = []byte(project("lib.example", name, version, "<dependencies>"+needs+"</dependencies>"))
	stem := fmt.Sprintf("%s/lib/example/%s/%s/%[2]s-%[3]s", repository, name, version)
	l.registry.Write(testkit.Files{
		stem + ".jar": string(jar), stem + ".jar.sha1": patch.SHA1(jar),
		stem + ".pom": string(pom), stem + ".pom.sha1": patch.SHA1(pom),
	})
	return jar, pom
}

func dependency(name, version string) string {
	return "<dependency><groupId>lib.example</groupId><artifactId>" + name + "</artifactId><version>" + version +
		"</version></dependency>"
}

func project(group, name, version, body string) string {
	return fmt.Sprintf("<project>\n  <modelVersion>4.0.0</modelVersion>\n  <groupId>%s</groupId>\n"+
		"  <artifactId>%s</artifactId>\n  <version>%s</version>\n  %s\n</project>\n", group, name, version, body)
}

// cachesIn makes a directory the home of both tools, whatever this machine's settings are.
func cachesIn(home string) []string {
	return []string{
		"HOME=" + home, "MAVEN_OPTS=-Duser.home=" + home + " " + quickVM, "MAVEN_ARGS=", "MAVEN_REPO_LOCAL=",
		"GRADLE_USER_HOME=" + filepath.Join(home, "gradle"), "GRADLE_OPTS=" + quickVM,
	}
}

func inPath(bin ...string) string {
	return "PATH=" + strings.Join(append(bin, os.Getenv("PATH")), string(filepath.ListSeparator))
}

// project returns a checkout whose path has a space, and whose tools use the lab's caches.
func (l *lab) project(files testkit.Files, bin ...string) *testkit.Project {
	p := testkit.NewProject(l.t, l.feed).With(cachesIn(l.home.Dir)...).With(inPath(bin...))
	p.Dir = p.Path("my app")
	p.Write(files)
	return p
}

// red expects status to fail for a reason.
func red(p *testkit.Project, reason string) {
	p.T.Helper()
	if r := p.Try("status"); r.Code != 1 || !strings.Contains(strings.Join(strings.Fields(r.Output()), " "), reason) {
		p.T.Fatalf("status should fail with %q, and exits with %d:\n%s", reason, r.Code, r.Output())
	}
}

func replaceIn(p *testkit.Project, name, old, with string) {
	p.T.Helper()
	if !strings.Contains(p.Read(name), old) {
		p.T.Fatalf("%s lacks %q:\n%s", name, old, p.Read(name))
	}
	p.Write(testkit.Files{name: strings.Replace(p.Read(name), old, with, 1)})
}
