package maven_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/property"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// beginHistories keeps them out of `make test`: each step starts Java several times.
func beginHistories(t *testing.T) {
	if property.Soak() == 0 {
		testkit.MatrixOnly(t)
	}
	testkit.Slow(t)
}

func TestHistoriesWithMaven(t *testing.T) {
	beginHistories(t)
	testkit.MavenPlugin(t, dependencyPlugin)
	steps := jvmSteps{t: t, tool: mavenTool{t}}
	histories.Run(t, histories.Manager{Steps: steps, Selection: histories.Nearest, OwnPatches: true, Histories: 3})
}

func TestHistoriesWithGradle(t *testing.T) {
	beginHistories(t)
	home := testkit.NewProject(t, nil)
	steps := jvmSteps{t: t, tool: gradleTool{home: home.Dir, bin: settleGradle(home)}}
	histories.Run(t, histories.Manager{Steps: steps, Selection: histories.Minimal, OwnPatches: true, Histories: 3})
}

// A buildTool is what the steps of Maven and Gradle differ in.
type buildTool interface {
	env(registry, cache string) []string
	// begin returns a project's files. The one that manifest names has slots where its dependencies go.
	begin(slots string) testkit.Files
	manifest() string
	// comment returns a line that the tool passes over.
	comment(text string) string
	// declare returns a line with a dependency, and ask changes its version as a user would.
	declare(name string) string
	ask(text, name, version string) string
	// asked returns the version in a manifest that has the dependency.
	asked(text, name string) string
	// resolve writes the class path to classPathFile.
	resolve(p *histories.Project, how resolution) error
}

// A resolution says what the tool may change and rely on.
type resolution int

const (
	asLocked resolution = iota
	relocking
	frozenAndCold
)

const (
	classPathFile = "target/path"
	// resolvedFile has the digest of the files for which the class path was worked out.
	resolvedFile = "target/resolved"
)

// jvmSteps ask for plain versions, as nearly all builds do. Neither tool has an install apart from
// its cache, so what a project loads is whatever class path the tool gives it now.
type jvmSteps struct {
	t    *testing.T
	tool buildTool
}

func (jvmSteps) PURL(name, version string) string {
	return "pkg:maven/lib.example/" + name + "@" + version
}

func (jvmSteps) Source(r histories.Release) testkit.Files {
	return testkit.Files{
		"about.txt": strings.Join(append([]string{r.ID()}, r.Needs.Names()...), " "),
		"flaw.txt":  r.Flaw("#", "state %q"),
	}
}

func (s jvmSteps) put(
	registry *histories.Registry, repository string, r histories.Release, files testkit.Files,
) (jar, pom []byte) {
	needs := ""
	for _, name := range r.Needs.Names() {
		needs += dependency(name, r.Needs[name].Min())
	}
	jar = testkit.Zip(s.t, "", files)
	pom = []byte(project("lib.example", r.Name, r.Version, "<dependencies>"+needs+"</dependencies>"))
	stem := fmt.Sprintf("%s/lib/example/%s/%s/%[2]s-%[3]s", repository, r.Name, r.Version)
	for extension, data := range map[string][]byte{".jar": jar, ".pom": pom} {
		registry.Put(stem+extension, data)
		registry.Put(stem+extension+".sha1", []byte(patch.SHA1(data)))
	}
	return jar, pom
}

func (s jvmSteps) Publish(registry *histories.Registry, releases []histories.Release) {
	for _, r := range releases {
		s.put(registry, "", r, s.Source(r))
	}
}

func (s jvmSteps) Offer(registry *histories.Registry, r histories.Release, fix *testkit.Patch) {
	name := r.Name + "-" + r.Version + ".jar"
	r.Version += "-socket." + fix.UUID[:8]
	jar, pom := s.put(registry, "/"+fix.UUID, r, fix.Patched)
	testkit.WithArchive(name, jar)(fix)
	fix.Archive.Override = &ecosystems.Override{
		Kind: "maven2", IndexURL: registry.URL + "/" + fix.UUID,
		Identifiers: map[string]string{"mavenSuffixedVersion": r.Version, "mavenPomSha256": patch.SHA256(pom)},
	}
}

func (s jvmSteps) Env(registry, cache string) []string {
	return append(s.tool.env(registry, cache), "SOCKET_MAVEN_REGISTRY="+registry)
}

// newest has each package's latest version.
func newest() map[string]string {
	return map[string]string{"fussy": "1.0.0", "leaf": "1.1.0", "mid": "1.1.0", "old": "1.0.0", "twig": "1.1.0"}
}

func (s jvmSteps) slot(name string) string { return s.tool.comment("for " + name) }

// Begin gives each package a place of its own, in order of name and far enough apart for git to merge.
func (s jvmSteps) Begin(p *histories.Project, asks histories.Asks) {
	slots := ""
	for _, name := range slices.Sorted(maps.Keys(newest())) {
		slots += s.slot(name) + "\n"
	}
	p.Write(s.tool.begin(slots))
	p.Write(testkit.Files{".gitignore": "*.jar\ntarget/\nbuild/\n.gradle/\n"})
	for name, r := range asks {
		s.require(p, name, r)
	}
}

// declaration finds a package's line, which follows its slot.
func (s jvmSteps) declaration(name string) *regexp.Regexp {
	return regexp.MustCompile(`(` + regexp.QuoteMeta(s.slot(name)) + `)(.+\n)`)
}

func (s jvmSteps) require(p *histories.Project, name string, r histories.Range) {
	text := p.Read(s.tool.manifest())
	if !s.declaration(name).MatchString(text) {
		text = strings.Replace(text, s.slot(name), s.slot(name)+s.tool.declare(name), 1)
	}
	p.Write(testkit.Files{s.tool.manifest(): s.tool.ask(text, name, r.Min())})
}

func (s jvmSteps) Asks(p *histories.Project) histories.Asks {
	asks := histories.Asks{}
	text := p.Read(s.tool.manifest())
	for name := range newest() {
		if s.declaration(name).MatchString(text) {
			asks[name] = histories.Range(s.tool.asked(text, name))
		}
	}
	return asks
}

// inputs digests the files that a tool may read.
func (jvmSteps) inputs(p *histories.Project) string {
	files := p.ReadTree(".")
	maps.DeleteFunc(files, func(name, _ string) bool {
		top, _, _ := strings.Cut(name, "/")
		isOurs := top == ".socket" && !strings.HasPrefix(name, ".socket/vendor/") || filepath.Ext(name) == ".json"
		return isOurs || slices.Contains([]string{".git", ".gradle", "build", "target"}, top)
	})
	return patch.SHA256(fmt.Appendf(nil, "%q", files))
}

// resolve starts the tool only if something has changed since it last ran here in that way.
func (s jvmSteps) resolve(p *histories.Project, how resolution) error {
	if p.Exists(resolvedFile) {
		last := p.Read(resolvedFile)
		if last == fmt.Sprint(s.inputs(p), how) || how == asLocked && strings.HasPrefix(last, s.inputs(p)) {
			return nil
		}
	}
	p.Remove("target")
	p.Write(testkit.Files{classPathFile: ""})
	if err := s.tool.resolve(p, how); err != nil {
		return err
	}
	p.Write(testkit.Files{resolvedFile: fmt.Sprint(s.inputs(p), how)})
	return nil
}

func (s jvmSteps) Load(p *histories.Project) (string, error) {
	if err := s.resolve(p, asLocked); err != nil {
		return "", err
	}
	jars := map[string]testkit.Files{}
	for _, name := range filepath.SplitList(p.Read(classPathFile)) {
		if !filepath.IsAbs(name) {
			name = p.Path(name)
		}
		jar, err := os.ReadFile(name)
		if err != nil {
			return "", err
		}
		files := membersOf(s.t, string(jar))
		artifact, _, _ := strings.Cut(files["about.txt"], "@")
		jars[artifact] = files
	}
	var printed strings.Builder
	var load func(parent string, names []string)
	load = func(parent string, names []string) {
		for _, name := range names {
			about := strings.Fields(jars[name]["about.txt"])
			if len(about) == 0 {
				s.t.Fatalf("%s needs %s, and the class path is %s", parent, name, p.Read(classPathFile))
			}
			fmt.Fprintln(&printed, parent, about[0], strings.Split(jars[name]["flaw.txt"], `"`)[1])
			load(about[0], about[1:])
		}
	}
	load("app", s.Asks(p).Names())
	return printed.String(), nil
}

func (s jvmSteps) Add(p *histories.Project, name string, r histories.Range) error {
	s.require(p, name, r)
	return s.Install(p)
}

func (s jvmSteps) Bump(p *histories.Project, name string, r histories.Range) error {
	s.require(p, name, r)
	return nil
}

// Update takes leaf along with mid, which needs it.
func (s jvmSteps) Update(p *histories.Project, name string) error {
	for asked := range s.Asks(p) {
		if name == "" || name == asked || name == "mid" && asked == "leaf" {
			s.require(p, asked, histories.Range(newest()[asked]))
		}
	}
	return s.Install(p)
}

func (s jvmSteps) Remove(p *histories.Project, name string) error {
	manifest := s.tool.manifest()
	p.Write(testkit.Files{manifest: s.declaration(name).ReplaceAllString(p.Read(manifest), "$1")})
	return s.Install(p)
}

func (s jvmSteps) Dedupe(p *histories.Project) error        { return s.Install(p) }
func (s jvmSteps) Install(p *histories.Project) error       { return s.resolve(p, relocking) }
func (s jvmSteps) FrozenInstall(p *histories.Project) error { return s.resolve(p, frozenAndCold) }
