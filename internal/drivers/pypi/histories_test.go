package pypi_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestHistoriesWithUV(t *testing.T) {
	testkit.Slow(t)
	// A version manager's shim is slow to start.
	python := testkit.NewProject(t, nil).Exec(testkit.Tool(t, "python3"), "-c", "import sys; print(sys.executable)")
	histories.Run(t, histories.Manager{
		Steps:     uvSteps{uv: testkit.PyPITool(t, "uv", "0.13.15", "uv"), python: strings.TrimSpace(python.Stdout)},
		Selection: histories.Single, OwnPatches: true, Histories: 4,
		Known: []string{
			// The hook is offline, and the archive had the only copy of the patched file.
			"start direct hooked; socket-patch scan --mode vendored; socket-patch vendor --revert",
			"start direct; socket-patch get leaf --mode vendored; socket-patch scan --mode hosted unheeded; " +
				"socket-patch rollback",
			"start direct; socket-patch get leaf --mode vendored; socket-patch scan --mode hosted unheeded; " +
				"socket-patch apply --unpin",
			// The install is from another branch's lock.
			"start direct; socket-patch scan --mode hosted; add leaf 1.0.1 unheeded; checkout; " +
				"socket-patch scan --mode vendored unheeded",
		},
		Hook: []string{"apply", "--offline", "--silent", "--ecosystems", "pypi"},
	})
}

type uvSteps struct{ uv, python string }

func (uvSteps) PURL(name, version string) string { return "pkg:pypi/" + name + "@" + version }

func (uvSteps) requirement(name string, r histories.Range) string {
	if r.IsExact() {
		return name + "==" + r.Min()
	}
	return fmt.Sprintf("%s>=%s,<%c", name, r.Min(), r.Min()[0]+1)
}

func (s uvSteps) Source(r histories.Release) testkit.Files {
	code := fmt.Sprintf("from .flaw import state\ndef load(parent):\n    print(parent, %q, state)\n", r.ID())
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", r.Name, r.Version)
	for _, name := range r.Needs.Names() {
		code += fmt.Sprintf("    __import__(%q).load(%q)\n", name, r.ID())
		metadata += "Requires-Dist: " + s.requirement(name, r.Needs[name]) + "\n"
	}
	info := r.Name + "-" + r.Version + ".dist-info/"
	files := testkit.Files{
		r.Name + "/__init__.py": code,
		r.Name + "/flaw.py":     r.Flaw("#", "state = %q"),
		info + "METADATA":       metadata,
		info + "WHEEL":          "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD":         "",
	}
	files[info+"RECORD"] = strings.Join(slices.Sorted(maps.Keys(files)), ",,\n") + ",,\n"
	return files
}

func (uvSteps) wheelName(r histories.Release) string {
	return r.Name + "-" + r.Version + "-py3-none-any.whl"
}

func (s uvSteps) Publish(registry *histories.Registry, releases []histories.Release) {
	links := map[string]string{}
	for _, r := range releases {
		page, wheel := "/simple/"+r.Name+"/", testkit.Zip(registry.T, "", s.Source(r))
		links[page] += fmt.Sprintf(`<a href="%s#sha256=%x">%[1]s</a>`, s.wheelName(r), sha256.Sum256(wheel))
		registry.Put(page+s.wheelName(r), wheel)
		registry.Put(page, []byte("<!DOCTYPE html><html><body>"+links[page]+"</body></html>"))
	}
}

func (s uvSteps) Offer(registry *histories.Registry, r histories.Release, fix *testkit.Patch) {
	testkit.WithArchive(s.wheelName(r), testkit.Zip(registry.T, "", fix.Patched))(fix)
}

func (s uvSteps) Env(registry, cache string) []string {
	return []string{
		"UV_DEFAULT_INDEX=" + registry + "/simple", "PIP_INDEX_URL=" + registry + "/simple", "PIP_EXTRA_INDEX_URL=",
		"UV_CACHE_DIR=" + cache, "XDG_CONFIG_HOME=" + cache, "UV_PYTHON=" + s.python, "UV_PYTHON_DOWNLOADS=never",
		"PYTHONDONTWRITEBYTECODE=",
	}
}

func (s uvSteps) Begin(p *histories.Project, asks histories.Asks) {
	text := "[project]\nname = \"app\"\nversion = \"1.0.0\"\nrequires-python = \">=3.9\"\ndependencies = [\n"
	for _, name := range asks.Names() {
		text += fmt.Sprintf("    %q,\n", s.requirement(name, asks[name]))
	}
	p.Write(testkit.Files{
		".gitignore":     ".venv\n",
		"pyproject.toml": text + "]\n",
		"load.py":        "import sys\nfor name in sys.argv[1:]:\n    __import__(name).load('app')\n",
	})
}

// dependencies returns the project's own list in pyproject.toml, which uv keeps to one requirement a line.
func (uvSteps) dependencies(p *histories.Project) string {
	return regexp.MustCompile(`(?ms)^dependencies = \[.*?\]$`).FindString(p.Read("pyproject.toml"))
}

func (s uvSteps) Asks(p *histories.Project) histories.Asks {
	asks := histories.Asks{}
	for _, m := range regexp.MustCompile(`"(\w+)(?:([=>])=([\d.]+))?.*"`).FindAllStringSubmatch(s.dependencies(p), -1) {
		asks[m[1]] = histories.Range(map[string]string{">": "^"}[m[2]] + m[3])
	}
	return asks
}

func (s uvSteps) Load(p *histories.Project) (string, error) {
	return p.Output(p.Path(".venv/bin/python"), append([]string{"load.py"}, s.Asks(p).Names()...)...)
}

func (s uvSteps) Add(p *histories.Project, name string, r histories.Range) error {
	return p.Do(s.uv, "add", s.requirement(name, r))
}

func (s uvSteps) Bump(p *histories.Project, name string, r histories.Range) error {
	old := s.dependencies(p)
	bumped := regexp.MustCompile(`"`+name+`\b.*"`).ReplaceAllString(old, `"`+s.requirement(name, r)+`"`)
	p.Write(testkit.Files{"pyproject.toml": strings.Replace(p.Read("pyproject.toml"), old, bumped, 1)})
	return nil
}

func (s uvSteps) Update(p *histories.Project, name string) error {
	if name == "" {
		return p.Do(s.uv, "sync", "--upgrade")
	}
	return p.Do(s.uv, "sync", "--upgrade-package", name)
}

// Dedupe only resolves again, as there is one version of each package.
func (s uvSteps) Dedupe(p *histories.Project) error              { return p.Do(s.uv, "sync", "--refresh") }
func (s uvSteps) Remove(p *histories.Project, name string) error { return p.Do(s.uv, "remove", name) }
func (s uvSteps) Install(p *histories.Project) error             { return p.Do(s.uv, "sync") }
func (s uvSteps) FrozenInstall(p *histories.Project) error       { return p.Do(s.uv, "sync", "--locked") }
