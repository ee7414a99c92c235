package maven

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

// The suite checks out nothing below .socket, so the graph and the cache lie in the project.
const (
	testGraph  = "graph.json"
	testConfig = "-Dmaven.repo.local=cache\n"
)

func TestPomContract(t *testing.T) {
	contract.Run(t, contract.Fixture{
		Format: pomFormat{graphPath: testGraph}, Generate: generatePoms, Install: installWithMaven, Publish: publish,
	})
}

func TestGradleContract(t *testing.T) {
	contract.Run(t, contract.Fixture{
		Format: gradleFormat{}, Generate: generateGradle, Install: installWithGradle, Publish: publish,
	})
}

func publish(p *contract.Patch) {
	r := releaseOf(p.Package)
	p.Artifact.Name = r.path(".jar")
	p.Artifact.Archive = []byte("the jar of " + p.UUID)
	p.URL = "https://patches.example/" + p.UUID + "/maven2"
	p.Override = &ecosystems.Override{Kind: "maven2", IndexURL: p.URL, Identifiers: map[string]string{
		"mavenSuffixedVersion": r.suffixed(p.UUID).version, pomDigest: strings.Repeat("d", 64),
	}}
}

// drawReleases returns one version of each of some artifacts, and a cache with their poms.
func drawReleases(t *rapid.T) ([]ecosystems.Package, contract.Files) {
	names := []string{"lib.example/pad", "lib.example/left-pad", "lib.example.x/pad"}
	packages := contract.Packages(t, purlType, names, []string{"1.3", "1.3-beta", "1.3.10"})
	slices.SortStableFunc(packages, func(a, b ecosystems.Package) int { return strings.Compare(a.Name, b.Name) })
	packages = slices.CompactFunc(packages, func(a, b ecosystems.Package) bool { return a.Name == b.Name })
	files := contract.Files{mavenConfig: testConfig}
	for _, pkg := range packages {
		files["cache/"+releaseOf(pkg).path(".pom")] = "<project/>"
	}
	return packages, files
}

func declare(r release, version string) string {
	return fmt.Sprintf("    <dependency>\n      <groupId>%s</groupId>\n      <artifactId>%s</artifactId>\n"+
		"      <version>%s</version>\n    </dependency>\n", r.group, r.artifact, version)
}

// withGraph adds a graph that is up to date.
func withGraph(files contract.Files, g graph) contract.Files {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	poms, readErr := readReactor(fsys)
	fingerprint, digestErr := poms.fingerprint(fsys)
	g.Build = fingerprint
	text, err := g.encode()
	if err := errors.Join(readErr, digestErr, err); err != nil {
		panic(err)
	}
	files[testGraph] = string(text)
	return files
}

const (
	rootHead   = "<project>\n  <groupId>app</groupId><artifactId>root</artifactId><version>1</version>\n"
	moduleHead = "<project>\n" +
		"  <parent><groupId>app</groupId><artifactId>root</artifactId><version>1</version></parent>\n"
)

func generatePoms(t *rapid.T) contract.Project {
	packages, files := drawReleases(t)
	g := newGraph("")
	var properties, managed, direct string
	for i, pkg := range packages {
		r := releaseOf(pkg)
		g.add(r, "app/pom.xml")
		switch rapid.SampledFrom([]string{"transitive", "direct", "property", "managed"}).Draw(t, "use") {
		case "direct":
			direct += declare(r, r.version)
		case "property":
			properties += fmt.Sprintf("<v%d>%s</v%[1]d>", i, r.version)
			direct += declare(r, fmt.Sprintf(" ${v%d} ", i))
		case "managed":
			managed += declare(r, r.version)
		}
	}
	management := "  <dependencyManagement><dependencies>\n" + managed + "  </dependencies></dependencyManagement>\n"
	if managed == "" {
		management = rapid.SampledFrom([]string{"", management, "  <dependencyManagement />\n"}).Draw(t, "management")
	}
	repositories := rapid.SampledFrom([]string{
		"", "  <repositories/>\n", "  <repositories>\n  </repositories>\n",
		"  <!-- <repositories></repositories> -->\n",
		"  <repositories><repository><id>own</id></repository></repositories>\n",
	}).Draw(t, "repositories")
	files[rootPom] = rootHead + "  <name>é</name>\n  <modules><module>app</module></modules>\n" +
		"  <properties>" + properties + "</properties>\n" + management + repositories + "</project>\n"
	files["app/pom.xml"] = moduleHead + "  <artifactId>app</artifactId>\n  <dependencies>\n" + direct +
		"  </dependencies>\n</project>\n"
	return contract.Project{Files: withGraph(files, g), Packages: packages}
}

// installWithMaven takes a module's own version before a managed one, and a cached jar before any repository.
func installWithMaven(files contract.Files, pkg ecosystems.Package) ([]contract.Fetch, error) {
	group, artifact, _ := strings.Cut(pkg.Name, "/")
	declared := regexp.MustCompile(`<groupId>` + regexp.QuoteMeta(group) + `</groupId>\s*<artifactId>` + artifact +
		`</artifactId>\s*<version>\s*(\S+?)\s*</version>`).FindStringSubmatch(files["app/pom.xml"] + files["pom.xml"])
	if declared == nil || !strings.Contains(declared[1], "-socket.") {
		return []contract.Fetch{{}}, nil
	}
	_, digits, _ := strings.Cut(declared[1], "-socket.")
	digits, _, _ = strings.Cut(digits, ".")
	url := regexp.MustCompile(`<url>(\S*/` + digits + `\S*)</url>`).FindStringSubmatch(files["pom.xml"])
	if url == nil {
		return nil, fmt.Errorf("no repository has %s", declared[1])
	}
	jar := func(version string) string {
		return fmt.Sprintf("%s/%s/%s/%[2]s-%[3]s.jar", strings.ReplaceAll(group, ".", "/"), artifact, version)
	}
	dir, isFile := strings.CutPrefix(url[1], "file://${maven.multiModuleProjectDirectory}/")
	if !isFile {
		sums := files[".mvn/checksums/checksums.sha256"]
		sum := regexp.MustCompile(`(\w*)  ` + jar(declared[1]) + `|\z`).FindStringSubmatch(sums)
		return []contract.Fetch{{Location: url[1], Digest: sum[1]}}, nil
	}
	served := dir + "/" + jar(declared[1])
	if files[served] != files[dir+"/"+jar(pkg.Version)] || files[strings.TrimSuffix(served, "jar")+"pom"] == "" {
		return nil, fmt.Errorf("%s is incomplete", dir)
	}
	return []contract.Fetch{{Location: dir + "/" + jar(pkg.Version)}}, nil
}

func generateGradle(t *rapid.T) contract.Project {
	packages, files := drawReleases(t)
	lock := "# A lock.\n"
	for _, pkg := range packages {
		lock += releaseOf(pkg).String() + "=runtimeClasspath\n"
	}
	files[rapid.SampledFrom(settingsNames()).Draw(t, "settings")] = "/* Ours. */\ninclude(\"app\")\n"
	files["app/build.gradle"] = "plugins { id 'java' }\n"
	files["app/gradle.lockfile"] = lock + "empty=\n"
	return contract.Project{Files: files, Packages: packages}
}

// installWithGradle fails if the lock has another version than the script gives.
func installWithGradle(files contract.Files, pkg ecosystems.Package) ([]contract.Fetch, error) {
	group, artifact, _ := strings.Cut(pkg.Name, "/")
	script, has := files[".socket/vendor/socket-patch.gradle"]
	if !strings.Contains(files["settings.gradle"]+files["settings.gradle.kts"], "\napply") {
		script = ""
	} else if !has {
		return nil, errors.New("the script is missing")
	}
	var fetch contract.Fetch
	version := pkg.Version
	if _, rest, pinned := strings.Cut(script, fmt.Sprintf("['%s', '%s', '%s', '", group, artifact, version)); pinned {
		fields := strings.Split(rest, "', '")
		fetch.Location = fmt.Sprintf(".socket/vendor/maven/%s/%s/%s/%s/%[3]s-%[4]s.jar",
			fields[0], strings.ReplaceAll(group, ".", "/"), artifact, version)
		if fields[1] != "" {
			fetch.Location = fields[1]
			version += "-socket." + fields[0][:8]
		}
	}
	if !strings.Contains(files["app/gradle.lockfile"], "\n"+group+":"+artifact+":"+version+"=") {
		return nil, fmt.Errorf("the lock does not have %s", version)
	}
	return []contract.Fetch{fetch}, nil
}
