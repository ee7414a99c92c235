package golang_test

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestHistoriesWithGo(t *testing.T) {
	testkit.Slow(t)
	known := []string{
		// tidy drops the hashes of a replaced module, and undo does not know of them.
		"start shared; socket-patch scan --mode vendored; dedupe; socket-patch undo; " +
			"socket-patch get leaf --mode hosted",
		// A patch that fix carried over gives way to the fixed release.
		"start direct; socket-patch get leaf --mode vendored; add leaf ^1.0.1; bump leaf ^1.1.0",
	}
	histories.Run(t, histories.Manager{Steps: goSteps{}, Selection: histories.Minimal, Histories: 4, Known: known})
}

// goSteps keep one file in the project for each module that it imports.
type goSteps struct{}

const modulePrefix = "modules.example/"

func (goSteps) PURL(name, version string) string {
	return "pkg:golang/" + modulePrefix + name + "@v" + version
}

func (goSteps) goMod(path string, asks histories.Asks) string {
	text := "module " + path + "\n\ngo 1.21\n"
	for _, name := range asks.Names() {
		text += "\nrequire " + modulePrefix + name + " v" + asks[name].Min() + "\n"
	}
	return text
}

func (s goSteps) Source(r histories.Release) testkit.Files {
	imports, calls := "", ""
	for _, name := range r.Needs.Names() {
		imports += fmt.Sprintf("import %q\n", modulePrefix+name)
		calls += fmt.Sprintf("%s.Load(%q)\n", name, r.ID())
	}
	const code = "package %s\n%sfunc Load(parent string) {\nprintln(parent, %q, state)\n%s}\n"
	return testkit.Files{
		"go.mod":  s.goMod(modulePrefix+r.Name, r.Needs),
		"load.go": fmt.Sprintf(code, r.Name, imports, r.ID(), calls),
		"flaw.go": "package " + r.Name + "\n" + r.Flaw("//", "const state = %q"),
	}
}

func (goSteps) put(registry *histories.Registry, path, version string, files testkit.Files) {
	base := "/" + path + "/@v/" + version
	registry.Put(base+".zip", testkit.Zip(registry.T, path+"@"+version+"/", files))
	registry.Put(base+".mod", []byte(files["go.mod"]))
	registry.Put(base+".info", fmt.Appendf(nil, `{"Version": %q}`, version))
}

func (s goSteps) Publish(registry *histories.Registry, releases []histories.Release) {
	lists := map[string]string{}
	for _, r := range releases {
		s.put(registry, modulePrefix+r.Name, "v"+r.Version, s.Source(r))
		lists[r.Name] += "v" + r.Version + "\n"
		registry.Put("/"+modulePrefix+r.Name+"/@v/list", []byte(lists[r.Name]))
	}
}

func (s goSteps) Offer(registry *histories.Registry, r histories.Release, fix *testkit.Patch) {
	hash := func(prefix string, files testkit.Files) string {
		named := map[string]string{}
		for name, text := range files {
			named[prefix+name] = text
		}
		sum, err := dirhash.Hash1(slices.Collect(maps.Keys(named)), func(name string) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(named[name])), nil
		})
		if err != nil {
			registry.T.Fatal(err)
		}
		return sum
	}
	path, version := modulePrefix+r.Name, "v"+r.Version
	hostedPath, hostedVersion := "patch.socket.dev/gopatch/"+fix.UUID, version+"-socketpatch.1"
	s.put(registry, hostedPath, hostedVersion, fix.Patched)
	testkit.WithArchive(version+".zip", testkit.Zip(registry.T, path+"@"+version+"/", fix.Patched))(fix)
	fix.Archive.Digests.DirhashH1 = hash(path+"@"+version+"/", fix.Patched)
	fix.Archive.Override = &ecosystems.Override{Kind: "goproxy", IndexURL: registry.URL, Identifiers: map[string]string{
		"name": path, "version": version, "goModulePath": hostedPath, "goModuleVersion": hostedVersion,
		"goZipDirhashH1": hash(hostedPath+"@"+hostedVersion+"/", fix.Patched),
		"goModH1":        hash("", testkit.Files{"go.mod": fix.Patched["go.mod"]}),
	}}
}

func (goSteps) Env(registry, cache string) []string {
	return []string{
		"GOPROXY=" + registry, "SOCKET_GOPROXY=", "GOMODCACHE=" + cache, "GOENV=off", "GOSUMDB=off", "GOPRIVATE=",
		"GONOPROXY=", "GOVCS=*:off", "GOTOOLCHAIN=local", "GOWORK=", "CGO_ENABLED=0",
		"GOFLAGS=-modcacherw -buildvcs=false -trimpath",
	}
}

func (goSteps) use(p *histories.Project, name string) {
	const code = "package main\n\nimport %q\n\nfunc init() { %s.Load(\"app\") }\n"
	p.Write(testkit.Files{name + ".go": fmt.Sprintf(code, modulePrefix+name, name)})
}

func (s goSteps) Begin(p *histories.Project, asks histories.Asks) {
	p.Write(testkit.Files{"go.mod": s.goMod("app", asks), "main.go": "package main\n\nfunc main() {}\n"})
	for name := range asks {
		s.use(p, name)
	}
}

func (goSteps) Asks(p *histories.Project) histories.Asks {
	required := regexp.MustCompile(`(?m)^(?:require |\t)` + modulePrefix + `(\w+) v(\S+)(?: //.*)?$`)
	asks := histories.Asks{}
	for _, m := range required.FindAllStringSubmatch(p.Read("go.mod"), -1) {
		if p.Exists(m[1] + ".go") {
			asks[m[1]] = histories.Range(m[2])
		}
	}
	return asks
}

func (goSteps) Load(p *histories.Project) (string, error) {
	return p.Output("go", "run", "-mod=readonly", ".")
}

func (s goSteps) get(p *histories.Project, args ...string) error {
	if err := p.Do("go", append([]string{"get"}, args...)...); err != nil {
		return err
	}
	return s.Install(p)
}

func (s goSteps) Add(p *histories.Project, name string, r histories.Range) error {
	s.use(p, name)
	return s.get(p, modulePrefix+name+"@v"+r.Min())
}

func (goSteps) Bump(p *histories.Project, name string, r histories.Range) error {
	return p.Do("go", "mod", "edit", "-require", modulePrefix+name+"@v"+r.Min())
}

func (s goSteps) Update(p *histories.Project, name string) error {
	if name == "" {
		return s.get(p, "-u", ".")
	}
	return s.get(p, modulePrefix+name+"@latest")
}

func (s goSteps) Remove(p *histories.Project, name string) error {
	p.Remove(name + ".go")
	return s.Install(p)
}

// Dedupe and Install are the same, as a build has one version of each module.
func (s goSteps) Dedupe(p *histories.Project) error { return s.Install(p) }
func (goSteps) Install(p *histories.Project) error  { return p.Do("go", "mod", "tidy") }

func (goSteps) FrozenInstall(p *histories.Project) error {
	return p.Do("go", "list", "-mod=readonly", ".")
}
