package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// The pinned releases.
const (
	pyUV, pyOldUV         = "0.13.15", "0.8.0"
	pyPip                 = "pip==26.3.1"
	pyPoetry, pyOldPoetry = "poetry==2.5.3", "poetry==1.8.5"
	pyPDM, pyOldPDM       = "pdm==2.29.4", "pdm==2.12.4"
	pyPipenv              = "pipenv==2026.14.2"
)

// pyTool installs a tool into the user's cache, once, and returns its program.
func pyTool(t *testing.T, requirement string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	home := filepath.Join(cache, "socket-patch-test", "uv-tool-"+strings.Replace(requirement, "==", "@", 1))
	p := testkit.NewProject(t, nil).With("UV_TOOL_DIR="+home, "UV_TOOL_BIN_DIR="+home+"/bin", "UV_CACHE_DIR="+cache+"/socket-patch-test/uv-cache")
	p.Write(testkit.Files{"constraints.txt": "hishel<2"}) // PDM does not run with a later one
	p.Exec(testkit.PyPITool(t, "uv", pyUV, "uv"), "tool", "install", "--quiet", "--python", pyInterpreter(t), "--constraints", "constraints.txt", requirement)
	name, _, _ := strings.Cut(requirement, "==")
	return filepath.Join(home, "bin", name)
}

// pyInterpreter returns python3 itself, as a version manager's shim is slow to start.
func pyInterpreter(t testing.TB) string {
	t.Helper()
	testkit.Tool(t, "python3")
	path, err := pyExecutable()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(path))
}

var pyExecutable = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
})

// A pyProject has an index on loopback with three packages: demo-lib needs
// leaf, and with its extra also other. The feed has patches for the first two.
type pyProject struct {
	*testkit.Project
	feed  *testkit.Feed
	index string
	// home holds the tools' caches and settings.
	home, uv string
	digests  map[string]string
	// links maps each page of the index to its HTML.
	links sync.Map
}

func newPyProject(t *testing.T) *pyProject {
	t.Helper()
	testkit.Slow(t)
	f := testkit.NewFeed(t)
	p := &pyProject{feed: f, index: f.URL + "/simple", home: t.TempDir(), uv: testkit.PyPITool(t, "uv", pyUV, "uv"), digests: map[string]string{}}
	p.Project = testkit.NewProject(t, f).With(
		"PATH="+filepath.Dir(pyInterpreter(t))+string(os.PathListSeparator)+os.Getenv("PATH"), "PYENV_ROOT="+p.home,
		"XDG_CACHE_HOME="+p.home+"/cache", "XDG_CONFIG_HOME="+p.home+"/config", "XDG_DATA_HOME="+p.home+"/data", "XDG_STATE_HOME="+p.home+"/state",
		"PIP_INDEX_URL="+p.index, "PIP_FIND_LINKS=", "PIP_EXTRA_INDEX_URL=", "PIP_DISABLE_PIP_VERSION_CHECK=1",
		"UV_DEFAULT_INDEX="+p.index, "UV_PYTHON_DOWNLOADS=never", "PDM_PYPI_URL="+p.index, "PDM_CHECK_UPDATE=false",
		"PIPENV_PYPI_MIRROR="+p.index, "POETRY_KEYRING_ENABLED=false", "VIRTUALENV_NO_PERIODIC_UPDATE=1", "VIRTUALENV_NO_SEED=1", "PYTHONDONTWRITEBYTECODE=",
	)
	demo := p.publish("Demo_Lib", "1.0", "Requires-Dist: leaf (>=1)\nProvides-Extra: more\nRequires-Dist: other; extra == \"more\"\n")
	p.offer("demo-lib@1.0", demo, testkit.Files{
		"demo_lib/__init__.py": "from .guard.check import state\n", "demo_lib/guard/check.py": "state = 'patched'\n",
	})
	p.offer("leaf@2.0?artifact_id=wheel", p.publish("leaf", "2.0", ""), testkit.Files{"leaf/__init__.py": "state = 'patched'\n"})
	p.publish("other", "3.0", "")
	return p
}

// pyRelease returns the files of a wheel whose module has that state.
func pyRelease(name, version, headers, tag, state string) testkit.Files {
	module := strings.ToLower(name)
	info := module + "-" + version + ".dist-info/"
	headers = "Name: " + name + "\nVersion: " + version + "\nRequires-Python: >=3.8\n" + headers
	return testkit.Files{
		module + "/__init__.py":   "state = '" + state + "'\n",
		info + "METADATA":         "Metadata-Version: 2.1\n" + headers,
		info + "WHEEL":            "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: " + tag + "\n",
		info + "entry_points.txt": "[console_scripts]\n" + module + "-cli = " + module + ":main\n",
	}
}

func (p *pyProject) publish(name, version, headers string) testkit.Files {
	files := pyRelease(name, version, headers, "py3-none-any", "exposed")
	p.serve(files)
	return files
}

// serve adds a wheel to the index.
func (p *pyProject) serve(files testkit.Files) {
	file, data := p.wheel(files)
	module, _, _ := strings.Cut(file, "-")
	page := "/simple/" + strings.ReplaceAll(module, "_", "-") + "/"
	p.digests[module] = fmt.Sprintf("%x", sha256.Sum256(data))
	p.feed.Mux.HandleFunc(page+file, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
	links, listed := p.links.Load(page)
	if !listed {
		links = ""
		p.feed.Mux.HandleFunc(page+"{$}", func(w http.ResponseWriter, _ *http.Request) {
			links, _ := p.links.Load(page)
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Cache-Control", "no-store")
			_, _ = fmt.Fprintf(w, "<!DOCTYPE html><html><body>%s</body></html>", links)
		})
	}
	p.links.Store(page, fmt.Sprintf(`%s<a href="%s#sha256=%s">%[2]s</a>`, links, file, p.digests[module]))
}

func (p *pyProject) offer(release string, pristine, changes testkit.Files) {
	patched := maps.Clone(pristine)
	maps.Copy(patched, changes)
	p.feed.Add(testkit.MakePatch(p.T, "pkg:pypi/"+release, pristine, changes, testkit.WithArchive(p.wheel(patched))))
}

func (p *pyProject) wheel(files testkit.Files) (name string, data []byte) {
	var out bytes.Buffer
	w, record, info := zip.NewWriter(&out), "", ""
	add := func(name, text string) {
		member, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate})
		if err == nil {
			_, err = member.Write([]byte(text))
		}
		if err != nil {
			p.T.Fatal(err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		add(name, files[name])
		digest := sha256.Sum256([]byte(files[name]))
		record += fmt.Sprintf("%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(digest[:]), len(files[name]))
		if stem, ok := strings.CutSuffix(name, ".dist-info/WHEEL"); ok {
			info = stem
		}
	}
	add(info+".dist-info/RECORD", record+info+".dist-info/RECORD,,\n")
	if err := w.Close(); err != nil {
		p.T.Fatal(err)
	}
	_, tag, _ := strings.Cut(files[info+".dist-info/WHEEL"], "Tag: ")
	return info + "-" + strings.TrimSpace(tag) + ".whl", out.Bytes()
}

const pyManifest = "[project]\nname = \"app\"\nversion = \"0.1\"\nrequires-python = \">=3.9\"\ndependencies = [\"Demo_Lib[more]==1.0\"]\n"

// emptyVenv replaces .venv. The tools' caches stay warm, which is the harder case.
func (p *pyProject) emptyVenv() {
	p.T.Helper()
	p.Remove(".venv")
	p.Exec(p.uv, "venv", "--quiet", "--no-project", "--python", pyInterpreter(p.T))
}

// expectImport fails unless both packages, when imported, are in that state.
func (p *pyProject) expectImport(when, python, state string) {
	p.T.Helper()
	r := p.Exec(python, "-c", "import demo_lib, leaf, other; print(demo_lib.state, leaf.state)")
	if got := strings.TrimSpace(r.Stdout); got != state+" "+state {
		p.T.Fatalf("%s, the packages are %q, not %s", when, got, state)
	}
}

func (p *pyProject) python() string { return p.Path(".venv/bin/python") }

// site returns the name of .venv's site-packages.
func (p *pyProject) site() string {
	p.T.Helper()
	found, _ := filepath.Glob(p.Path(".venv/lib/python3*/site-packages"))
	if len(found) != 1 {
		p.T.Fatalf("site-packages: %q", found)
	}
	return strings.TrimPrefix(found[0], p.Dir+"/")
}

// locks returns the project's own files that a pin may change.
func (p *pyProject) locks() string {
	var all strings.Builder
	for _, name := range []string{"pyproject.toml", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile", "Pipfile.lock", "pylock.toml", "requirements.txt", "more/base.txt"} {
		if p.Exists(name) {
			all.WriteString("-- " + name + "\n" + p.Read(name))
		}
	}
	return all.String()
}

func (p *pyProject) expectLocks(when, want string) {
	p.T.Helper()
	if got := p.locks(); got != want {
		p.T.Fatalf("%s, the project has\n%s\nand should have\n%s", when, got, want)
	}
}
