package npm_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// nativeMeetsVendored merges two branches that gave one patch different modes.
const nativeMeetsVendored = "start direct; socket-patch get leaf --mode hosted; add fussy 1.0.0; add twig ^1.0.0; " +
	"branch; socket-patch scan --mode native; checkout; socket-patch scan --mode vendored; merge theirs"

// rangeMeetsOldOverride widens two ranges to take in vendored releases again: one that is gone, and one still in use.
const rangeMeetsOldOverride = "start shared; socket-patch scan --mode vendored; add mid 1.1.0; add mid ^1.0.0; " +
	"add leaf 1.1.0; add leaf ^1.0.0"

func TestHistoriesWithNPM(t *testing.T) {
	testkit.Slow(t)
	runHistories(t, nodeSteps{
		program: testkit.NPMTool(t, "npm", "11.19.1", "npm"),
		update:  "update", updateAll: "update", install: "install", frozen: "ci",
	})
}

func TestHistoriesWithPNPM(t *testing.T) {
	testkit.Slow(t)
	runHistories(t, nodeSteps{
		program: testkit.NPMTool(t, "pnpm", "10.28.0", "pnpm"),
		native:  true,
		update:  "update", updateAll: "update", install: "install", frozen: "install --frozen-lockfile",
	}, nativeMeetsVendored, rangeMeetsOldOverride)
}

func TestHistoriesWithYarn(t *testing.T) {
	testkit.Slow(t)
	runHistories(t, nodeSteps{
		program: testkit.Yarn(t, "4.19.0"),
		native:  true,
		files:   testkit.Files{"yarn.lock": "", ".yarnrc.yml": "nodeLinker: node-modules\n"},
		update:  "up --recursive", updateAll: "up *", install: "install", frozen: "install --immutable",
	})
}

func runHistories(t *testing.T, steps nodeSteps, known ...string) {
	// This Node.js can keep compiled code, which takes a good part off each tool's start.
	steps.node = testkit.Node(t, "22.24.0")
	steps.compiled = t.TempDir()
	histories.Run(t, histories.Manager{
		Steps: steps, Selection: histories.Nested, OwnPatches: true, Histories: 2, Known: known,
		Native: steps.native,
		Hook:   []string{"apply", "--silent", "--ecosystems", "npm"},
	})
}

// nodeSteps are those of npm, pnpm and Yarn, which differ in a few words.
type nodeSteps struct {
	node, compiled, program            string
	files                              testkit.Files
	update, updateAll, install, frozen string
	native                             bool
}

func (nodeSteps) PURL(name, version string) string { return "pkg:npm/" + name + "@" + version }

func indentedJSON(value any) string {
	text, _ := json.MarshalIndent(value, "", "  ") // of maps and strings
	return string(text) + "\n"
}

func releaseManifest(r histories.Release) map[string]any {
	manifest := map[string]any{"name": r.Name, "version": r.Version}
	if r.Needs != nil {
		manifest["dependencies"] = r.Needs
	}
	return manifest
}

func (nodeSteps) Source(r histories.Release) testkit.Files {
	index := fmt.Sprintf("module.exports = parent => {\n  console.log(parent, %q, require('./flaw'))\n", r.ID())
	for _, name := range r.Needs.Names() {
		index += fmt.Sprintf("  require(%q)(%q)\n", name, r.ID())
	}
	return testkit.Files{
		"package.json": indentedJSON(releaseManifest(r)),
		"index.js":     index + "}\n",
		"flaw.js":      r.Flaw("//", "module.exports = %q"),
	}
}

func (s nodeSteps) Publish(registry *histories.Registry, releases []histories.Release) {
	versions, times := map[string]map[string]any{}, map[string]string{}
	for _, r := range releases {
		path := fmt.Sprintf("/%s/-/%[1]s-%s.tgz", r.Name, r.Version)
		archive := testkit.Tarball(registry.T, "package/", s.Source(r))
		registry.Put(path, archive)
		manifest := releaseManifest(r)
		manifest["dist"] = map[string]string{"tarball": registry.URL + path, "integrity": patch.SRI(archive)}
		if versions[r.Name] == nil {
			versions[r.Name] = map[string]any{}
		}
		versions[r.Name][r.Version] = manifest
		times[r.Version] = "2020-01-01T00:00:00.000Z"
		registry.Put("/"+r.Name, []byte(indentedJSON(map[string]any{
			"name": r.Name, "versions": versions[r.Name], "time": times,
			"dist-tags": map[string]string{"latest": r.Version},
		})))
	}
}

// Offer adds Yarn's checksum, which Yarn itself then checks.
func (nodeSteps) Offer(_ *histories.Registry, r histories.Release, fix *testkit.Patch) {
	npm.Driver().AddDigests(ecosystems.NewPackage("npm", r.Name, r.Version), fix.Archive.Data, &fix.Archive.Digests)
}

func (s nodeSteps) Env(registry, cache string) []string {
	return []string{
		"PATH=" + filepath.Dir(s.node) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"NODE_COMPILE_CACHE=" + s.compiled, "NODE_EXTRA_CA_CERTS=", "SOCKET_NPM_REGISTRY=" + registry,
		"XDG_CACHE_HOME=" + cache, "XDG_DATA_HOME=" + cache, "XDG_STATE_HOME=" + cache, "PNPM_HOME=" + cache,
		"npm_config_userconfig=" + os.DevNull, "npm_config_registry=" + registry, "NPM_CONFIG_REGISTRY=" + registry,
		"npm_config_cache=" + cache, "npm_config_fetch_retries=0", "npm_config_logs_max=0",
		"npm_config_omit_lockfile_registry_resolved=false", "NPM_CONFIG_OMIT_LOCKFILE_REGISTRY_RESOLVED=false",
		"YARN_NPM_REGISTRY_SERVER=" + registry, "YARN_UNSAFE_HTTP_WHITELIST=127.0.0.1", "YARN_GLOBAL_FOLDER=" + cache,
		"YARN_ENABLE_TELEMETRY=0", "YARN_ENABLE_IMMUTABLE_INSTALLS=false", "YARN_ENABLE_HARDENED_MODE=0",
	}
}

func (s nodeSteps) Begin(p *histories.Project, asks histories.Asks) {
	p.Write(s.files)
	p.Write(testkit.Files{
		".gitignore":   "node_modules\n.yarn\n",
		"package.json": indentedJSON(map[string]any{"name": "app", "version": "1.0.0", "dependencies": asks}),
		"load.js":      "for (const name in require('./package.json').dependencies) require(name)('app')\n",
	})
}

func (nodeSteps) Asks(p *histories.Project) histories.Asks {
	asks := histories.Asks{}
	for name, spec := range gjson.Get(p.Read("package.json"), "dependencies").Map() {
		asks[name] = histories.Range(regexp.MustCompile(`^\^?\d\.\d\.\d$`).FindString(spec.Str))
	}
	return asks
}

func (s nodeSteps) Load(p *histories.Project) (string, error) { return p.Output(s.node, "load.js") }

func (s nodeSteps) run(p *histories.Project, words string) error {
	return p.Do(s.program, strings.Fields(words)...)
}

func (s nodeSteps) Add(p *histories.Project, name string, r histories.Range) error {
	if r.IsExact() {
		return s.run(p, "add -E "+name+"@"+string(r))
	}
	return s.run(p, "add "+name+"@"+string(r))
}

func (nodeSteps) Bump(p *histories.Project, name string, r histories.Range) error {
	text := p.Read("package.json")
	old := gjson.Get(text, "dependencies."+name)
	p.Write(testkit.Files{"package.json": fmt.Sprintf("%s%q%s", text[:old.Index], r, text[old.Index+len(old.Raw):])})
	return nil
}

func (s nodeSteps) Update(p *histories.Project, name string) error {
	if name == "" {
		return s.run(p, s.updateAll)
	}
	return s.run(p, s.update+" "+name)
}

func (s nodeSteps) Dedupe(p *histories.Project) error              { return s.run(p, "dedupe") }
func (s nodeSteps) Remove(p *histories.Project, name string) error { return s.run(p, "remove "+name) }
func (s nodeSteps) Install(p *histories.Project) error             { return s.run(p, s.install) }
func (s nodeSteps) FrozenInstall(p *histories.Project) error       { return s.run(p, s.frozen) }
