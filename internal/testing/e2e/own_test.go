package e2e

import (
	"encoding/json"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const ownCVE = "CVE-2099-4242"

// ownProject has no patch service, and its real registry.
func ownProject(t *testing.T, files testkit.Files) *testkit.Project {
	p := testkit.NewProject(t, nil).With("SOCKET_NPM_REGISTRY=", "npm_config_prefer_offline=true")
	p.Write(files)
	return p
}

// serveOwn runs serve until the test ends, when it must stop cleanly.
func serveOwn(p *testkit.Project, args ...string) (url string) {
	cmd := p.Command(testkit.Binary(p.T), append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, args...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.T.Fatal(err)
	}
	p.T.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil || stderr.Len() > 0 {
			p.T.Errorf("serve ended with %v: %s", err, &stderr)
		}
	})
	var report struct {
		URL   string
		Error any
	}
	if err := json.NewDecoder(stdout).Decode(&report); err != nil || report.URL == "" {
		p.T.Fatalf("serve reported %+v, %v", report, err)
	}
	return report.URL
}

func clientOf(p *testkit.Project, url string) *testkit.Project {
	return p.With("SOCKET_PROXY_URL="+url, "SOCKET_API_URL="+url)
}

func TestOwnPatchFromEditToVEX(t *testing.T) {
	testkit.Slow(t)
	npm := testkit.Tool(t, "npm")
	const index = "node_modules/ms/index.js"
	manifest := testkit.Files{"package.json": `{"name": "app", "version": "1.0.0", "dependencies": {"ms": "2.1.3"}}`}
	maker := ownProject(t, manifest)
	maker.Exec(npm, "install")
	pristine, lock := maker.ReadTree("node_modules/ms"), maker.Read("package-lock.json")
	installed := func(t *testing.T, url string) *testkit.Project {
		p := ownProject(t, manifest)
		p.Write(testkit.Files{"package-lock.json": lock})
		for name, text := range pristine {
			p.Write(testkit.Files{"node_modules/ms/" + name: text})
		}
		return clientOf(p, url)
	}
	maker.Write(testkit.Files{index: maker.Read(index) + "module.exports.guard = require('./guard')\n", "node_modules/ms/guard.js": "module.exports = 'on'\n"})
	uuid := maker.Run("create", "ms", "--vuln", ownCVE, "--json").JSON("events.0.uuid").Str
	patched := func(p *testkit.Project) {
		p.T.Helper()
		if !maps.Equal(p.ReadTree("node_modules/ms"), maker.ReadTree("node_modules/ms")) {
			p.T.Fatal("ms is not as its author left it")
		}
	}
	url := serveOwn(maker)

	app := installed(t, url)
	app.Run("scan", "--mode", "hosted", "--json")
	app.Exec(npm, "ci", "--cache", t.TempDir())
	patched(app)
	hosted := app.Snapshot()
	app.Run("vendor", "--json")
	if !strings.Contains(app.Read("package-lock.json"), "file:.socket/vendor/npm/"+uuid) {
		t.Fatal("the eject left the lock alone")
	}
	app.Run("undo", "--offline", "--yes")
	app.Unchanged(hosted)
	if s := app.Run("vex").JSON("statements.0"); s.Get("vulnerability.name").Str != ownCVE || !strings.Contains(s.Get("impact_statement").Str, uuid) {
		t.Errorf("statement = %s", s)
	}

	t.Run("reference client", func(t *testing.T) {
		for _, args := range [][]string{{"scan", "--mode", "agent"}, {"get", uuid}, {"get", ownCVE}} {
			p := installed(t, url)
			p.Exec(testkit.Reference(t), append(args, "--json", "--yes")...)
			patched(p)
		}
	})
	t.Run("Yarn Berry", func(t *testing.T) {
		yarn := testkit.Yarn(t, yarnBerry)
		p := clientOf(ownProject(t, manifest), url).With("YARN_IGNORE_PATH=1", "YARN_ENABLE_TELEMETRY=0", "YARN_GLOBAL_FOLDER="+t.TempDir(),
			"YARN_ENABLE_IMMUTABLE_INSTALLS=0", "YARN_UNSAFE_HTTP_WHITELIST=127.0.0.1")
		p = p.With("YARN_NPM_REGISTRY_SERVER=" + strings.TrimSpace(p.Exec(npm, "config", "get", "registry").Stdout))
		p.Write(testkit.Files{"yarn.lock": "", ".yarnrc.yml": "nodeLinker: node-modules\n"})
		p.Exec(yarn, "install")
		p.Run("scan", "--mode", "hosted", "--json")
		p.Exec(yarn, "install", "--immutable")
		patched(p)
	})
	t.Run("token", func(t *testing.T) {
		guarded := maker.With("SOCKET_SERVE_TOKEN=open-sesame")
		guarded.T = t
		p := installed(t, serveOwn(guarded))
		for _, token := range []string{"", "wrong-token"} {
			if r := p.With("SOCKET_API_TOKEN="+token).Try("scan", "--json"); r.Code != 1 || !strings.Contains(r.Stdout, "401") {
				t.Errorf("with token %q: %s", token, r.Output())
			}
		}
		p.With("SOCKET_API_TOKEN=open-sesame").Run("scan", "--mode", "hosted", "--json")
		p.Exec(npm, "ci", "--cache", t.TempDir())
		patched(p)
	})
}

func TestOwnPythonPatch(t *testing.T) {
	testkit.Slow(t)
	python, uv := testkit.Tool(t, "python3"), testkit.PyPITool(t, "uv", "0.8.0", "uv")
	install := func(p *testkit.Project) (site string) {
		p.Remove(".venv")
		p.Exec(python, "-m", "venv", "--without-pip", ".venv")
		p.Exec(uv, "pip", "install", "--native-tls", "--link-mode", "copy", "-r", "requirements.txt")
		site = p.Exec(p.Path(".venv/bin/python"), "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").Stdout
		return strings.TrimPrefix(strings.TrimSpace(site), p.Dir+"/")
	}
	guarded := func(p *testkit.Project) {
		t.Helper()
		p.Exec(p.Path(".venv/bin/python"), "-c", "import idna; assert idna.guard.ON")
	}
	requirements := testkit.Files{"requirements.txt": "idna==3.6\n"}
	maker := ownProject(t, requirements)
	pkg := install(maker) + "/idna"
	maker.Write(testkit.Files{pkg + "/__init__.py": maker.Read(pkg+"/__init__.py") + "from . import guard\n", pkg + "/guard.py": "ON = True\n"})
	guarded(maker) // and leaves bytecode, which is no edit
	if got := maker.Run("create", "IDNA", "--json").JSON("events.0.files.#.path|@ugly").Raw; got != `["idna/__init__.py","idna/guard.py"]` {
		t.Fatalf("files = %s", got)
	}

	app := clientOf(ownProject(t, requirements), serveOwn(maker))
	app.Run("scan", "--mode", "hosted", "--json")
	install(app)
	guarded(app)

	maker.Run("vendor", "--offline")
	install(maker)
	guarded(maker)
	maker.Run("vendor", "--revert")
	install(maker)
	maker.Run("apply", "--offline")
	guarded(maker)
}
