package main

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/manual"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A registry keeps what `npm publish` sends it, and notes what it is asked for.
type registry struct {
	url string

	mu         sync.Mutex
	answers    map[string][]byte
	downloaded []string
	unknown    []string
}

func newRegistry(t *testing.T) *registry {
	r := &registry{answers: map[string][]byte{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	address := request.URL.Path
	switch answer := r.answers[address]; {
	case request.Method == http.MethodPut:
		if err := r.store(request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	case answer == nil:
		r.unknown = append(r.unknown, address)
		http.NotFound(w, request)
	default:
		if path.Ext(address) == ".tgz" {
			r.downloaded = append(r.downloaded, path.Base(address))
		}
		_, _ = w.Write(answer)
	}
}

func (r *registry) store(request *http.Request) (err error) {
	var sent struct {
		Name        string                           `json:"name"`
		Tags        map[string]string                `json:"dist-tags"`
		Versions    map[string]any                   `json:"versions"`
		Time        map[string]string                `json:"time"`
		Attachments map[string]struct{ Data []byte } `json:"_attachments,omitempty"`
	}
	if err := json.NewDecoder(request.Body).Decode(&sent); err != nil {
		return err
	}
	for file, attachment := range sent.Attachments {
		r.answers["/"+sent.Name+"/-/"+file] = attachment.Data
	}
	sent.Attachments = nil
	sent.Time = map[string]string{sent.Tags["latest"]: "2020-01-01T00:00:00.000Z"} // Yarn holds back a fresh release
	r.answers["/"+sent.Name], err = json.Marshal(sent)
	return err
}

// takeRequests returns the archives that were downloaded, and the names that were not found, since its last call.
func (r *registry) takeRequests() (downloaded, unknown []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	downloaded = slices.Compact(slices.Sorted(slices.Values(r.downloaded)))
	unknown = r.unknown
	r.downloaded = nil
	r.unknown = nil
	return downloaded, unknown
}

// project returns a project with empty caches, whose package managers know no other registry.
func (r *registry) project(t *testing.T, feed *testkit.Feed) *testkit.Project {
	p := testkit.NewProject(t, feed)
	p.Write(testkit.Files{
		"package.json": `{"name": "app", "version": "1.0.0", "private": true}`,
		".npmrc":       strings.TrimPrefix(r.url, "http:") + "/:_authToken=any\n",
		".yarnrc":      "registry \"" + r.url + "\"\ndisable-self-update-check true\n",
		".yarnrc.yml":  "unsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n",
	})
	for _, name := range []string{"npm_config_registry", "YARN_NPM_REGISTRY_SERVER", "BUN_CONFIG_REGISTRY"} {
		p = p.With(name + "=" + r.url)
	}
	for _, name := range []string{
		"HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "npm_config_cache", "BUN_INSTALL_CACHE_DIR", "YARN_GLOBAL_FOLDER",
	} {
		p = p.With(name + "=" + t.TempDir())
	}
	return p.With("DO_NOT_TRACK=1")
}

func packed(t *testing.T, p npmPackage) []byte {
	t.Helper()
	archive, err := p.pack([]byte("MIT\n"))
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

// ourAndForeign returns this platform's binary, and a stand-in for another's, which saves cross-compiling.
func ourAndForeign(t *testing.T) (ours, foreign binary) {
	chosen, err := choose(runtime.GOOS + "/" + runtime.GOARCH)
	if err != nil {
		t.Skip("no release is made for this platform")
	}
	program, err := os.ReadFile(testkit.Binary(t))
	if err != nil {
		t.Fatal(err)
	}
	other := slices.IndexFunc(targets, func(other target) bool { return other.goos != runtime.GOOS })
	return binary{chosen[0], program}, binary{targets[other], []byte("not for this machine")}
}

// A manager is a package manager, and its words for running a dependency's program.
type manager struct {
	name, version string
	run           []string
}

func (m manager) program(t *testing.T) string {
	switch m.name {
	case "pnpm":
		return testkit.NPMTool(t, m.name, m.version, m.name)
	case "yarn1", "yarn4":
		return testkit.Yarn(t, m.version)
	case "bun":
		return testkit.Bun(t, m.version)
	}
	return testkit.Tool(t, m.name)
}

var managers = testkit.Versions(
	manager{"npm", "", []string{"exec", "--no", "--"}},
	manager{"pnpm", "10.28.0", []string{"exec"}},
	manager{"yarn1", "1.22.22", []string{"--silent", "run"}},
	manager{"yarn4", "4.19.0", []string{"run"}},
	manager{"bun", "1.5.0", []string{"run"}},
)

// patchLeaf runs the main job with the socket-patch that the project has installed.
func (m manager) patchLeaf(t *testing.T, p *testkit.Project) {
	t.Helper()
	p.Exec(m.program(t), append(m.run, "socket-patch", "scan", "--mode", "vendored")...)
	p.Exec(m.program(t), "install")
	said := p.Exec(m.program(t), append(m.run, "socket-patch", "status")...).Stdout
	if !strings.Contains(said, "leaf") {
		t.Errorf("status does not show the patch:\n%s", said)
	}
	node := []string{testkit.Tool(t, "node")}
	if m.name == "yarn4" { // with Plug'n'Play
		node = []string{m.program(t), "node"}
	}
	if got := p.Exec(node[0], append(node[1:], "-p", "require('leaf')")...).Stdout; got != "fixed\n" {
		t.Errorf("leaf is %q", got)
	}
}

func TestNPMPackages(t *testing.T) {
	testkit.Slow(t)
	testkit.Tool(t, "npm")
	ours, foreign := ourAndForeign(t)
	r := newRegistry(t)
	packages := registryPackages([]binary{ours, foreign})
	publisher := r.project(t, nil)
	for _, p := range packages {
		publisher.Write(testkit.Files{"npm/" + p.fileName(): string(packed(t, p))})
	}
	recipe := manual.Example(t, "docs/install.md", "From your own npm registry")
	here := strings.NewReplacer("/path/to/dist", publisher.Dir, "https://registry.example", r.url)
	publisher.Exec("sh", "-ec", here.Replace(recipe))

	leaf := testkit.Files{
		"package.json": `{"name": "leaf", "version": "1.0.0"}`,
		"index.js":     "module.exports = 'flawed'",
	}
	publisher.Write(testkit.Files{"leaf.tgz": string(testkit.Tarball(t, "package/", leaf))})
	publisher.Exec("npm", "publish", "./leaf.tgz")
	fixed := testkit.Files{"index.js": "module.exports = 'fixed'"}
	feed := testkit.NewFeed(t, testkit.MakePatch(t, "pkg:npm/leaf@1.0.0", leaf, fixed))

	for _, m := range managers {
		t.Run(m.name+" from a registry", func(t *testing.T) {
			p := r.project(t, feed)
			r.takeRequests()
			p.Exec(m.program(t), "add", name, "leaf")
			downloaded, unknown := r.takeRequests()
			want := []string{"leaf-1.0.0.tgz", launcher().fileName(), packages[0].fileName()}
			if m.name == "yarn1" { // which downloads every platform's package, and installs one
				want = slices.Sorted(slices.Values(append(want, packages[1].fileName())))
			}
			if !slices.Equal(downloaded, want) || len(unknown) > 0 {
				t.Errorf("downloaded %v and missed %v; want only %v", downloaded, unknown, want)
			}
			m.patchLeaf(t, p)
		})
	}

	t.Run("without optional dependencies", func(t *testing.T) {
		p := r.project(t, nil)
		p.Exec("npm", "install", "--omit=optional", name)
		got := p.TryExec(p.Path("node_modules/.bin/socket-patch"), "status")
		if got.Code != 1 || !strings.Contains(got.Stderr, "without --omit=optional") {
			t.Errorf("exit %d:\n%s", got.Code, got.Output())
		}
		p.Exec("npm", "install")
		p.Exec(p.Path("node_modules/.bin/socket-patch"), "status")
	})

	t.Run("by path", func(t *testing.T) {
		testkit.MatrixOnly(t) // with npm, the manual's test of installing covers it
		archive := packed(t, pathPackage([]binary{ours, foreign}))
		for _, m := range managers {
			p := r.project(t, feed)
			p.Write(testkit.Files{"tool.tgz": string(archive)})
			p.Exec(m.program(t), "add", name+"@file:./tool.tgz", "leaf")
			m.patchLeaf(t, p)
		}
	})
}

func TestLauncherNamesAPlatformThatWasNotPacked(t *testing.T) {
	node := testkit.Tool(t, "node")
	foreign := []binary{{target{node: "plan9-x64"}, []byte("not for this machine")}}
	for _, front := range []npmPackage{pathPackage(foreign), registryPackages(foreign)[1]} {
		fields := map[string]any{"name": front.name}
		maps.Copy(fields, front.fields)
		manifest, _ := json.Marshal(fields)
		p := testkit.NewProject(t, nil)
		p.Write(testkit.Files{"package.json": string(manifest)})
		for _, m := range front.members {
			p.Write(testkit.Files{m.name: string(m.data)})
		}
		got := p.TryExec(node, "launch.js", "status")
		if got.Code != 1 || !strings.Contains(got.Stderr, "was packed without a binary for") {
			t.Errorf("exit %d:\n%s", got.Code, got.Output())
		}
	}
}

func TestChoosingPlatforms(t *testing.T) {
	got, err := choose("darwin/arm64,linux/amd64,darwin/arm64")
	if err != nil || len(got) != 2 || got[0].node != "darwin-arm64" || got[1].node != "linux-x64" {
		t.Errorf("chose %v, %v", got, err)
	}
	if _, err := choose("linux/x64"); err == nil || !strings.Contains(err.Error(), "linux/amd64") {
		t.Errorf("a misspelled platform gives %v", err)
	}
}
