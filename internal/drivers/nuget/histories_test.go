package nuget_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/property"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestHistoriesWithDotnet(t *testing.T) {
	testkit.Slow(t)
	if property.Soak() == 0 {
		testkit.MatrixOnly(t) // each restore takes seconds
	}
	known := []string{
		"start indirect; branch; socket-patch get leaf --mode hosted; checkout; " +
			"socket-patch get mid --mode vendored; merge ours; socket-patch rollback",
		// One branch upgrades what the other pins.
		"start direct; branch; socket-patch get leaf --mode vendored; checkout; bump leaf 1.0.1; merge ours",
		"start indirect; socket-patch scan --mode hosted; bump mid 1.1.0; remove mid; add leaf 1.0.0",
	}
	for name, properties := range map[string]string{"locked": withLock, "unlocked": ""} {
		t.Run(name, func(t *testing.T) {
			steps := dotnetSteps{t: t, dotnet: sdk(t, "8"), properties: properties, latest: map[string]string{}}
			histories.Run(t, histories.Manager{
				Steps: steps, Selection: histories.Minimal, Hook: []string{"apply"}, OwnPatches: true,
				FailsIfHeldBack: true, Histories: 2, Known: known,
			})
		})
	}
}

type dotnetSteps struct {
	t                  *testing.T
	dotnet, properties string
	latest             map[string]string
}

func (dotnetSteps) PURL(name, version string) string { return "pkg:nuget/" + name + "@" + version }

func pairs(asks histories.Asks) (words []string) {
	for _, name := range asks.Names() {
		words = append(words, name, asks[name].Min())
	}
	return words
}

func (dotnetSteps) Source(r histories.Release) testkit.Files {
	return testkit.Files{
		r.Name + ".nuspec": nuspec(r.Name, r.Version, pairs(r.Needs)...),
		"flaw.txt":         r.Flaw("#", "%q"),
	}
}

func (s dotnetSteps) Publish(registry *histories.Registry, releases []histories.Release) {
	const index = `{"version": "3.0.0", "resources": [{"@id": "%s/flat/", "@type": "PackageBaseAddress/3.0.0"}]}`
	registry.Put("/index.json", fmt.Appendf(nil, index, registry.URL))
	versions := map[string][]string{}
	for _, r := range releases {
		s.latest[r.Name] = r.Version
		versions[r.Name] = append(versions[r.Name], r.Version)
		list, _ := json.Marshal(map[string]any{"versions": versions[r.Name]})
		registry.Put("/flat/"+r.Name+"/index.json", list)
		registry.Put(fmt.Sprintf("/flat/%s/%s/%[1]s.%[2]s.nupkg", r.Name, r.Version), testkit.Zip(s.t, "", s.Source(r)))
	}
}

func (s dotnetSteps) Offer(_ *histories.Registry, _ histories.Release, fix *testkit.Patch) {
	offer(s.t, fix)
}

func (s dotnetSteps) Env(registry, cache string) []string {
	return newHome(s.t, cache, registry+"/index.json")
}

func (s dotnetSteps) Begin(p *histories.Project, asks histories.Asks) {
	p.Write(testkit.Files{"app.csproj": csproj(s.properties, pairs(asks)...), ".gitignore": usualIgnores})
}

func (dotnetSteps) Asks(p *histories.Project) histories.Asks {
	asks := histories.Asks{}
	reference := regexp.MustCompile(`Include="(\w+)" Version="(.*?)"`)
	for _, m := range reference.FindAllStringSubmatch(p.Read("app.csproj"), -1) {
		asks[m[1]] = histories.Range(m[2])
	}
	return asks
}

const assetsPath = "obj/project.assets.json"

// Load follows the assets file as a build does, which saves starting MSBuild.
func (s dotnetSteps) Load(p *histories.Project) (string, error) {
	assets := gjson.Parse(p.Read(assetsPath))
	if assets.Get(`logs.#(level=="Error")`).Exists() {
		return "", errors.New("the last restore failed")
	}
	folder := assets.Get("packageFolders.@keys.0").Str
	if !filepath.IsAbs(folder) {
		folder = p.Path(folder)
	}
	var printed strings.Builder
	var load func(parent, name string) error
	load = func(parent, name string) error {
		for key, node := range assets.Get("targets.@values.0").ForEach {
			if !strings.HasPrefix(key.Str, name+"/") {
				continue
			}
			flaw, err := os.ReadFile(filepath.Join(folder, key.Str, "flaw.txt"))
			if err != nil {
				return err
			}
			id := strings.Replace(key.Str, "/", "@", 1)
			fmt.Fprintln(&printed, parent, id, strings.Split(string(flaw), `"`)[1])
			for need := range node.Get("dependencies").ForEach {
				err = errors.Join(err, load(id, need.Str))
			}
			return err
		}
		return fmt.Errorf("%s is not restored", name)
	}
	var err error
	for _, name := range s.Asks(p).Names() {
		err = errors.Join(err, load("app", name))
	}
	return printed.String(), err
}

func (s dotnetSteps) Add(p *histories.Project, name string, r histories.Range) error {
	return errors.Join(s.Bump(p, name, r), s.Install(p))
}

func (s dotnetSteps) Bump(p *histories.Project, name string, r histories.Range) error {
	asks := s.Asks(p)
	asks[name] = r
	s.Begin(p, asks)
	return nil
}

// Update edits the project, as NuGet takes the lowest version that is accepted.
func (s dotnetSteps) Update(p *histories.Project, name string) error {
	asks := s.Asks(p)
	for asked := range asks {
		if name == "" || name == asked {
			asks[asked] = histories.Range(s.latest[asked])
		}
	}
	s.Begin(p, asks)
	return s.Install(p)
}

func (s dotnetSteps) Remove(p *histories.Project, name string) error {
	asks := s.Asks(p)
	delete(asks, name)
	s.Begin(p, asks)
	return s.Install(p)
}

func (s dotnetSteps) Dedupe(p *histories.Project) error { return s.Install(p) }

func (s dotnetSteps) Install(p *histories.Project) error {
	return p.Do(s.dotnet, "restore", "--force-evaluate")
}

// FrozenInstall takes the project's path out of the assets file, because the judge copies a clean install elsewhere.
func (s dotnetSteps) FrozenInstall(p *histories.Project) error {
	if err := p.Do(s.dotnet, "restore", "--locked-mode"); err != nil {
		return err
	}
	p.Write(testkit.Files{assetsPath: strings.ReplaceAll(p.Read(assetsPath), p.Dir+"/", "")})
	return nil
}
