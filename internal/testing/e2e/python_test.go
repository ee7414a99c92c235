package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A pySetup writes and locks a project, and returns its locked install.
type pySetup func(t *testing.T, p *pyProject) (install []string)

func uvSetup(version, settings string) pySetup {
	return func(t *testing.T, p *pyProject) []string {
		uv := testkit.PyPITool(t, "uv", version, "uv")
		p.Write(testkit.Files{"pyproject.toml": pyManifest + settings})
		p.Exec(uv, "lock")
		return []string{uv, "sync", "--locked"}
	}
}

// uvWorkspace has no project at its root. A member's group and a constraint
// name leaf, and demo-lib with its extra comes only through top.
func uvWorkspace(_ *testing.T, p *pyProject) []string {
	p.publish("top", "1.0", "Requires-Dist: demo-lib[more]; os_name != 'nt'\n")
	p.Write(testkit.Files{
		"pyproject.toml":     "[tool.uv]\nconstraint-dependencies = [\"leaf<9\"]\n\n[tool.uv.workspace]\nmembers = [\"lib\"]\n",
		"lib/pyproject.toml": strings.Replace(pyManifest, "Demo_Lib[more]", "top", 1) + "[dependency-groups]\ndev = [\"leaf>1\"]\n[tool.uv]\npackage = false\n",
	})
	p.Exec(p.uv, "lock")
	return []string{p.uv, "sync", "--locked", "--all-packages"}
}

func poetrySetup(release string) pySetup {
	return func(t *testing.T, p *pyProject) []string {
		poetry := pyTool(t, release)
		p.Write(testkit.Files{"pyproject.toml": fmt.Sprintf(`[tool.poetry]
package-mode = false
dependencies = { python = "^3.9", demo-lib = { version = "1.0", extras = ["more"] } }
source = [{ name = "private", url = %q }]
`, p.index)})
		p.Exec(poetry, "lock")
		return []string{poetry, "install"}
	}
}

func pdmSetup(release string) pySetup {
	return func(t *testing.T, p *pyProject) []string {
		pdm := pyTool(t, release)
		p.Write(testkit.Files{"pyproject.toml": pyManifest + "\n[tool.pdm]\ndistribution = false\n"})
		p.Exec(pdm, "lock")
		return []string{pdm, "install", "--check", "--frozen-lockfile"}
	}
}

func pipenvSetup(t *testing.T, p *pyProject) []string {
	pipenv := pyTool(t, pyPipenv)
	p.Write(testkit.Files{"Pipfile": fmt.Sprintf(`[[source]]
name = "private"
url = %q
verify_ssl = false

[packages]
demo-lib = { version = "==1.0", extras = ["more"] }
`, p.index)})
	p.Exec(pipenv, "lock")
	return []string{pipenv, "install", "--deploy"}
}

func pipHashed(t *testing.T, p *pyProject) []string {
	hash := func(module string) string { return " \\\n    --hash=sha256:" + p.digests[module] + "\n" }
	p.Write(testkit.Files{
		"requirements.txt": "-r more/base.txt\nother==3.0" + hash("other"),
		"more/base.txt":    "Demo_Lib[more]==1.0 ; os_name != 'x'" + hash("demo_lib") + "leaf==2.0" + hash("leaf") + "    # via demo-lib\n",
	})
	return []string{pyTool(t, pyPip), "--python", p.python(), "install", "-r", "requirements.txt"}
}

func pipPlain(t *testing.T, p *pyProject) []string {
	p.Write(testkit.Files{"requirements.txt": "demo-lib[more]==1.0  # ours\r\nleaf==2.0; os_name != 'x'\r\nother"})
	return []string{pyTool(t, pyPip), "--python", p.python(), "install", "-r", "requirements.txt"}
}

func uvPip(setup pySetup) pySetup {
	return func(t *testing.T, p *pyProject) []string {
		setup(t, p)
		return []string{p.uv, "pip", "install", "-r", "requirements.txt"}
	}
}

func (p *pyProject) start(t *testing.T, setup pySetup) (reinstall func(when, state string)) {
	p.emptyVenv()
	return p.reinstaller(setup(t, p))
}

func (p *pyProject) reinstaller(install []string) func(when, state string) {
	return func(when, state string) {
		p.T.Helper()
		p.emptyVenv()
		p.Exec(install[0], install[1:]...)
		p.expectImport(when, p.python(), state)
	}
}

func TestPythonEveryModeInstallsPatched(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]pySetup{
		"uv": uvSetup(pyUV, ""), "uv " + pyOldUV: uvSetup(pyOldUV, ""), "uv workspace": uvWorkspace,
		pyPoetry: poetrySetup(pyPoetry), pyOldPoetry: poetrySetup(pyOldPoetry),
		pyPDM: pdmSetup(pyPDM), pyOldPDM: pdmSetup(pyOldPDM), pyPipenv: pipenvSetup,
		"pip hashed": pipHashed, "pip plain": pipPlain, "uv pip hashed": uvPip(pipHashed), "uv pip plain": uvPip(pipPlain),
	} {
		t.Run(name, func(t *testing.T) {
			if slices.Contains([]string{"uv " + pyOldUV, pyOldPoetry, pyOldPDM}, name) {
				testkit.MatrixOnly(t)
			}
			p := newPyProject(t)
			p.Project = p.With("PDM_VENV_IN_PROJECT=false")
			install := setup(t, p)
			reinstall, original := p.reinstaller(install), p.locks()
			p.expectAgentMode(install)
			tool := map[string]string{"poetry": "Poetry", "pdm": "PDM", "pipenv": "Pipenv", "pip": "pip", "uv": "uv"}
			version := p.VersionOf(install[0], "--version")
			testkit.Proves(t, tool[filepath.Base(install[0])], version, "agent", "vendored", "hosted")

			p.Run("scan", "--mode", "hosted")
			hosted := p.locks()
			reinstall("in hosted mode", "patched")
			p.expectAttested("(redirected)")

			p.Run("vendor", "--vendor-source", "build")
			served := len(p.feed.Requests("/patch/pypi/"))
			reinstall("after an eject", "patched")
			if len(p.feed.Requests("/patch/pypi/")) != served {
				t.Error("a vendored project asks the patch server")
			}
			p.expectAttested("(vendored)")

			p.Run("scan", "--mode", "hosted")
			p.expectLocks("hosted again", hosted)
			p.Run("rollback")
			p.expectLocks("unpinned", original)
		})
	}
}

// expectAgentMode lets Poetry, PDM and Pipenv make an environment where they
// like, which is outside the project, and removes it afterwards.
func (p *pyProject) expectAgentMode(install []string) {
	p.T.Helper()
	if slices.Contains(install, "requirements.txt") {
		p.emptyVenv()
	}
	p.Exec(install[0], install[1:]...)
	found, _ := filepath.Glob(p.home + "/*/*/v*envs/*/bin/python")
	pipenvs, _ := filepath.Glob(p.home + "/data/virtualenvs/*/bin/python")
	python := slices.Concat(found, pipenvs, []string{p.python()})[0]
	p.expectImport("at first", python, "exposed")
	p.Run("scan", "--mode", "agent")
	p.expectImport("in agent mode", python, "patched")
	p.Run("rollback")
	p.expectImport("after a rollback", python, "exposed")
	if err := os.RemoveAll(filepath.Dir(filepath.Dir(python))); err != nil {
		p.T.Fatal(err)
	}
	p.Remove(".pdm-python")
}

func (p *pyProject) expectAttested(suffix string) {
	p.T.Helper()
	if r := p.Run("vex", "--product", "pkg:pypi/app@0.1"); strings.Count(r.Stdout, suffix) != 2 {
		p.T.Fatalf("want two statements ending %s:\n%s", suffix, r.Output())
	}
	p.Run("status")
}

func TestPythonVendorsAnUnlistedRequirement(t *testing.T) {
	p := newPyProject(t)
	reinstall := p.start(t, func(t *testing.T, p *pyProject) []string {
		install := pipPlain(t, p)
		p.Write(testkit.Files{"requirements.txt": "demo-lib[more]==1.0"})
		return install
	})
	p.Exec(p.uv, "pip", "install", "-r", "requirements.txt")
	original := p.locks()
	p.Run("scan", "--mode", "vendored")
	reinstall("vendored", "patched")
	p.Run("vendor", "--revert")
	p.expectLocks("reverted", original)
}

// pyproject.toml changes before uv.lock when vendoring and after it on the way
// back, so a crash can leave only this pair.
func TestUVInstallsPatchedBetweenItsTwoFiles(t *testing.T) {
	p := newPyProject(t)
	p.start(t, uvSetup(pyUV, ""))
	p.Run("scan", "--mode", "hosted")
	hosted := p.Read("uv.lock")
	p.Run("vendor")
	for _, flags := range []string{"--frozen", "--locked", "--quiet"} {
		p.Write(testkit.Files{"uv.lock": hosted})
		p.emptyVenv()
		if r := p.TryExec(p.uv, "sync", flags); (r.Code != 0) != (flags == "--locked") {
			t.Fatalf("uv sync %s exits with %d:\n%s", flags, r.Code, r.Output())
		} else if r.Code == 0 {
			p.expectImport("after uv sync "+flags, p.python(), "patched")
		}
	}
	// uv has now written the lock in its own way, which is still a pin.
	p.Run("vendor", "--check")
}

func TestPythonSaysHowToGetALockfile(t *testing.T) {
	p := newPyProject(t)
	p.emptyVenv()
	p.Exec(p.uv, "pip", "install", "leaf")
	for _, c := range [][3]string{
		{"setup.py", "", "pypi_no_requirements"},
		{"pyproject.toml", pyManifest, "pypi_pyproject_only"},
		{"Pipfile", "", "pypi_pipenv_no_lockfile"},
		{"pyproject.toml", "[tool.poetry]\n", "pypi_poetry_no_lockfile"},
	} {
		p.Write(testkit.Files{c[0]: c[1]})
		if r := p.Try("scan", "--mode", "vendored", "--json"); r.Code != 1 || !strings.Contains(r.Stdout, c[2]) {
			t.Errorf("want %s, got exit %d:\n%s", c[2], r.Code, r.Output())
		}
	}
}

func TestPythonStatusNoticesARelock(t *testing.T) {
	p := newPyProject(t)
	p.start(t, uvSetup(pyUV, ""))
	p.Run("scan", "--mode", "hosted")
	hosted := p.locks()
	p.Remove("uv.lock")
	p.Exec(p.uv, "lock")
	if r := p.Try("status"); r.Code != 1 {
		t.Fatalf("status exits with %d:\n%s", r.Code, r.Output())
	}
	p.Run("scan", "--mode", "hosted")
	p.expectLocks("pinned again", hosted)
}

// The locks are written here, as the other tests prove that they install.
func TestPythonPinsAreUndoneByEitherClient(t *testing.T) {
	t.Parallel()
	toml := func(p *pyProject, file, metadata string) {
		for module, version := range map[string]string{"demo_lib": "1.0", "leaf": "2.0"} {
			metadata += fmt.Sprintf("\n[[package]]\nname = %q\nversion = %q\nrequires_python = \">=3.8\"\nfiles = [\n    {file = \"x.whl\", hash = \"sha256:%s\"},\n]\n",
				strings.ReplaceAll(module, "_", "-"), version, p.digests[module])
		}
		p.Write(testkit.Files{"pyproject.toml": pyManifest, file: "[metadata]\n" + metadata})
	}
	for name, write := range map[string]func(*testing.T, *pyProject){
		"uv": func(t *testing.T, p *pyProject) { uvSetup(pyUV, "")(t, p) },
		"uv overrides": func(t *testing.T, p *pyProject) {
			uvSetup(pyUV, "\n[tool.uv]\noverride-dependencies = [\"other\"]\n")(t, p)
		},
		"uv transitive": func(_ *testing.T, p *pyProject) {
			p.publish("top", "1.0", "Requires-Dist: demo-lib[more]\n")
			p.Write(testkit.Files{"pyproject.toml": strings.Replace(pyManifest, "Demo_Lib[more]", "top", 1) + "[tool.uv]\nconstraint-dependencies = [\"other<9\"]\n"})
			p.Exec(p.uv, "lock")
		},
		"uv three transitive": func(_ *testing.T, p *pyProject) {
			p.publish("top", "1.0", "Requires-Dist: demo-lib[more]\n")
			p.offer("other@3.0", pyRelease("other", "3.0", "", "py3-none-any", "exposed"),
				testkit.Files{"other/__init__.py": "state = 'patched'\n"})
			p.Write(testkit.Files{"pyproject.toml": strings.Replace(pyManifest, "Demo_Lib[more]", "top", 1)})
			p.Exec(p.uv, "lock")
		},
		"poetry": func(_ *testing.T, p *pyProject) { toml(p, "poetry.lock", "lock-version = \"2.1\"\n") },
		"pdm": func(_ *testing.T, p *pyProject) {
			toml(p, "pdm.lock", "strategy = [\"inherit_metadata\"]\nlock_version = \"4.5.0\"\n")
		},
		"pipenv": func(_ *testing.T, p *pyProject) {
			p.Write(testkit.Files{"Pipfile.lock": pipenvLock})
		},
		"requirements": func(_ *testing.T, p *pyProject) {
			p.Write(testkit.Files{"requirements.txt": "-r more/base.txt\n", "more/base.txt": "Demo_Lib==1.0 \\\n  ; os_name != 'x'  # ours\n"})
		},
		"requirements listed": func(_ *testing.T, p *pyProject) {
			p.Write(testkit.Files{"requirements.txt": "Demo_Lib==1.0 ; os_name != 'x'\nleaf==2.0\n"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPyProject(t)
			p.emptyVenv()
			write(t, p)
			p.Exec(p.uv, "pip", "install", "demo-lib[more]")
			ours, theirs, original := testkit.Binary(t), testkit.Reference(t), p.locks()
			for _, clients := range [][2]string{{ours, theirs}, {theirs, ours}} {
				p.Exec(clients[0], "scan", "--mode", "vendored", "--yes")
				p.expectPins(`\.socket/vendor/pypi/\S+`)
				p.Run("vendor", "--check")
				p.Exec(clients[1], "vendor", "--revert")
				p.expectLocks("reverted by "+clients[1], original)
			}
			if name == "uv" || name == "requirements listed" {
				p.Remove(".socket")
				p.Exec(theirs, "scan", "--mode", "hosted", "--yes")
				p.expectPins(`/patch/pypi/\S+`)
				p.Run("rollback")
				p.expectLocks("unpinned", original)
			}
		})
	}
}

func (p *pyProject) expectPins(prefix string) {
	p.T.Helper()
	for _, wheel := range []string{"demo_lib-1.0", "leaf-2.0"} {
		if !regexp.MustCompile(prefix + wheel).MatchString(p.locks()) {
			p.T.Fatalf("%s is not pinned in\n%s", wheel, p.locks())
		}
	}
}

const pipenvLock = `{
    "_meta": {
        "pipfile-spec": 6
    },
    "default": {
        "demo-lib": {
            "hashes": [
                "sha256:01"
            ],
            "index": "private",
            "markers": "os_name != 'x'",
            "version": "==1.0"
        }
    },
    "develop": {
        "leaf": {
            "hashes": [
                "sha256:02"
            ],
            "version": "==2.0"
        }
    }
}
`
