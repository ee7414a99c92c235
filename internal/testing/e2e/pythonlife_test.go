package e2e

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func (p *pyProject) expectRed(saying string) {
	p.T.Helper()
	if r := p.Try("status"); r.Code != 1 || !strings.Contains(r.Output(), saying) {
		p.T.Fatalf("status should fail with %q, and exits with %d:\n%s", saying, r.Code, r.Output())
	}
}

func (p *pyProject) installedVersion(name string) string {
	p.T.Helper()
	query := "import importlib.metadata as m; print(m.version('" + name + "'))"
	return strings.TrimSpace(p.Exec(p.python(), "-c", query).Stdout)
}

func TestPythonPinDoesNotDefeatAnUpgrade(t *testing.T) {
	p := newPyProject(t)
	p.start(t, uvSetup(pyUV, ""))
	p.Run("scan", "--mode", "vendored")
	p.serve(pyRelease("leaf", "3.0", "", "py3-none-any", "mended"))
	p.publish("needy", "1.0", "Requires-Dist: leaf>=3\n")
	if r := p.TryExec(p.uv, "add", "needy"); r.Code == 0 {
		t.Fatal("a package that needs leaf 3 was given the vendored leaf 2")
	}
	p.Exec(p.uv, "add", "leaf>=3")
	p.expectRed("asks for leaf >=3")
	p.Try("fix")
	p.Exec(p.uv, "sync")
	if got := p.installedVersion("leaf"); got != "3.0" {
		t.Errorf("leaf is at %s", got)
	}
	p.Run("status")
}

func TestPythonFilesThatToolsWriteFromAPin(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"requirements.txt", "pylock.toml"} {
		for _, mode := range []string{"vendored", "hosted"} {
			t.Run(file+" "+mode, func(t *testing.T) {
				p := newPyProject(t)
				p.start(t, uvSetup(pyUV, ""))
				reinstall := p.reinstaller([]string{p.uv, "pip", "install", "-r", file})
				p.Run("scan", "--mode", mode)
				p.Exec(p.uv, "export", "--output-file", file)
				p.Run("fix")
				reinstall("exported", "patched")
				p.Run("status")
				p.Run("remove", "leaf")
				p.Run("remove", "demo-lib")
				reinstall("unpinned", "exposed")
			})
		}
	}
}

func TestPythonFreezeIsMadePortable(t *testing.T) {
	p := newPyProject(t)
	reinstall := p.start(t, uvPip(pipPlain))
	p.Run("scan", "--mode", "vendored")
	reinstall("vendored", "patched")
	p.Write(testkit.Files{"requirements.txt": p.Exec(p.uv, "pip", "freeze").Stdout})
	p.expectRed("one machine only")
	p.Run("scan", "--mode", "vendored")
	if text := p.Read("requirements.txt"); strings.Contains(text, p.Dir) {
		t.Fatalf("the pins are still absolute:\n%s", text)
	}
	reinstall("pinned again", "patched")
	p.Run("status")
	p.Run("vendor", "--revert")
	reinstall("reverted", "exposed")
}

func TestPythonEveryRequirementsFileIsPinnedAndWatched(t *testing.T) {
	p := newPyProject(t)
	const exact = "demo-lib[more]==1\nleaf==2.0.0\n"
	p.Write(testkit.Files{
		"requirements/prod.txt": exact, "deploy/pins.txt": exact,
		"requirements-dev.txt": "-c constraints.txt\ndemo-lib[more]\n", "constraints.txt": "demo-lib==1.0\nleaf==2.0\n",
	})
	p.emptyVenv()
	p.Run("scan", "--mode", "vendored", "--requirements", "deploy/pins.txt")
	for _, file := range []string{"requirements/prod.txt", "deploy/pins.txt", "requirements-dev.txt"} {
		p.reinstaller([]string{p.uv, "pip", "install", "-r", file})(file, "patched")
	}
	pip := []string{pyTool(t, pyPip), "--python", p.python(), "install", "-r", "requirements-dev.txt"}
	p.reinstaller(pip)("with pip", "patched")
	p.Run("status")
	p.Write(testkit.Files{"deploy/pins.txt": exact})
	p.expectRed("deploy/pins.txt")
	p.Run("fix")
	p.Run("status")
}

func TestPythonForkedResolution(t *testing.T) {
	p := newPyProject(t)
	p.serve(pyRelease("leaf", "1.5", "", "py3-none-any", "old"))
	fork := `"leaf<2; python_version < '3.10'", "leaf>=2; python_version >= '3.10'", `
	p.Write(testkit.Files{"pyproject.toml": strings.Replace(pyManifest, `["`, "["+fork+`"`, 1)})
	p.Exec(p.uv, "lock")
	original, reinstall := p.locks(), p.reinstaller([]string{p.uv, "sync", "--locked"})
	p.emptyVenv()
	p.Run("scan", "--mode", "vendored")
	reinstall("vendored", "patched")
	p.Run("vendor", "--revert")
	p.expectLocks("reverted", original)

	p.Run("vendor")
	p.Remove("uv.lock")
	p.Exec(p.uv, "lock")
	reinstall("locked anew", "patched")
	p.Run("status")
}

func TestPythonBranchesMerge(t *testing.T) {
	t.Parallel()
	bothDirect := func(_ *testing.T, p *pyProject) []string {
		p.Write(testkit.Files{"pyproject.toml": strings.Replace(pyManifest, `["`, `["leaf", "`, 1)})
		p.Exec(p.uv, "lock")
		return []string{p.uv, "sync", "--locked"}
	}
	setups := map[string]pySetup{"uv": uvSetup(pyUV, ""), "uv direct": bothDirect, "requirements": uvPip(pipPlain)}
	for name, setup := range setups {
		t.Run(name, func(t *testing.T) {
			p := newPyProject(t)
			reinstall, original := p.start(t, setup), p.locks()
			git := func(line string) testkit.Result {
				identity := "-c user.name=Test -c user.email=test@example.invalid "
				return p.TryExec(testkit.Tool(t, "git"), strings.Fields(identity+line)...)
			}
			for _, line := range []string{"init -b start", "add .", "commit -m start"} {
				git(line)
			}
			for _, release := range []string{"demo-lib@1.0", "leaf@2.0"} {
				git("checkout start -b " + release)
				p.Run("get", "pkg:pypi/"+release, "--mode", "vendored")
				git("add .")
				git("commit -m patch")
			}
			if r := git("merge demo-lib@1.0"); !strings.Contains(r.Output(), "CONFLICT") {
				t.Fatalf("the merge has no conflict:\n%s", r.Output())
			}
			p.Run("fix")
			reinstall("merged", "patched")
			p.Run("status")
			p.Run("vendor", "--revert")
			p.expectLocks("reverted", original)
		})
	}
}

func TestPythonPrivateIndex(t *testing.T) {
	p := newPyProject(t)
	p.start(t, uvSetup(pyUV, ""))
	const password = "correct-horse"
	p.feed.Mux.HandleFunc("/private/", func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.URL.Path = strings.Replace(r.URL.Path, "/private/", "/simple/", 1)
		p.feed.Mux.ServeHTTP(w, r)
	})
	p.Write(testkit.Files{
		"uv.lock": strings.ReplaceAll(p.Read("uv.lock"), "/simple", "/private"),
		"uv.toml": "[[index]]\nname = \"my-index\"\nurl = \"" + p.feed.URL + "/private\"\n",
	})
	scan := []string{"scan", "--mode", "vendored", "--vendor-source", "build"}
	if r := p.Try(scan...); r.Code != 1 {
		t.Fatalf("with no login, scan exits with %d", r.Code)
	}
	r := p.With("UV_INDEX_MY_INDEX_USERNAME=me", "UV_INDEX_MY_INDEX_PASSWORD="+password).Run(append(scan, "--debug")...)
	secret := regexp.MustCompile(password + "|" + base64.StdEncoding.EncodeToString([]byte("me:"+password)))
	if secret.MatchString(r.Output() + p.Read(".socket/vendor/state.json")) {
		t.Errorf("the password is given away:\n%s", r.Output())
	}
	p.Run("status")
}

func TestPythonContainerRecipes(t *testing.T) {
	t.Parallel()
	for heading, setup := range map[string]pySetup{"Python": uvSetup(pyUV, ""), "pip": pipPlain} {
		t.Run(heading, func(t *testing.T) {
			p := newPyProject(t)
			tools := filepath.Dir(p.uv) + ":" + filepath.Dir(pyTool(t, pyPip)) + ":" + filepath.Dir(pyInterpreter(t))
			p.Project = p.With("PATH="+tools+":/usr/bin:/bin", "PIP_TARGET=site")
			setup(t, p)
			recipe := testkit.Recipe(t, heading)
			usual := strings.Replace(recipe, "COPY .socket .socket\n", "", 1)
			p.Write(testkit.Files{"Dockerfile": usual})
			p.emptyVenv()
			if r := p.Run("scan", "--mode", "vendored"); !strings.Contains(r.Output(), "COPY .socket") {
				t.Errorf("scan does not say which line to add:\n%s", r.Output())
			}
			p.Remove(".venv")
			if _, r := p.Build(usual); r.Code == 0 {
				t.Error("the install did not need .socket")
			}
			image, r := p.Build(recipe)
			found, _ := filepath.Glob(image.Path(".venv/lib/*/site-packages"))
			code, _ := os.ReadFile(append(found, image.Path("site"))[0] + "/leaf/__init__.py")
			if !strings.Contains(string(code), "patched") {
				t.Errorf("the image has %q:\n%s", code, r.Output())
			}
		})
	}
}

func TestPythonHookComesFromTheProject(t *testing.T) {
	t.Parallel()
	poetry2 := func(t *testing.T, p *pyProject) []string {
		source := "[[tool.poetry.source]]\nname = \"private\"\nurl = \"" + p.index + "\"\n"
		p.Write(testkit.Files{"pyproject.toml": pyManifest + "[tool.poetry]\npackage-mode = false\n" + source})
		return []string{pyTool(t, pyPoetry), "install"}
	}
	setups := map[string]pySetup{
		"uv": uvSetup(pyUV, ""), "pip": pipHashed,
		"poetry": poetrySetup(pyPoetry), "poetry project": poetry2, "pdm": pdmSetup(pyPDM),
	}
	for name, setup := range setups {
		t.Run(name, func(t *testing.T) {
			if name != "uv" && name != "pip" {
				testkit.MatrixOnly(t)
			}
			p := newPyProject(t)
			without := p.Project
			p.emptyVenv()
			install := setup(t, p)
			p.reinstaller(install)("at first", "exposed")
			p.Run("scan", "--mode", "agent")
			p.Run("setup", "--yes")
			p.expectRed("install hook")
			if name != "pip" {
				p.Exec(install[0], "lock")
			}
			programs := filepath.Dir(testkit.Binary(t)) + ":" + filepath.Dir(pyInterpreter(t))
			p.Project = p.With("PATH=" + programs + ":/usr/bin")
			p.reinstaller(install)("with the hook", "patched")
			p.Run("setup", "--check")

			fails := func(from *testkit.Project, saying string) {
				t.Helper()
				if r := from.TryExec(p.python(), "-c", "pass"); r.Code != 1 || !strings.Contains(r.Stderr, saying) {
					t.Errorf("Python should fail with %q, and exits with %d:\n%s", saying, r.Code, r.Output())
				}
			}
			fails(without, "not on PATH")
			p.Remove(".socket/manifest.json")
			fails(p.Project, "no .socket/manifest.json")
			p.Exec(install[0], install[1:]...) // the installer still works
		})
	}
}
