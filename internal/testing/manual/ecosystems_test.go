package manual

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// offer gives the feed a patch that appends a line to one file of a published package, which lies in dir.
func (r *reader) offer(purl, dir, file, line string) {
	published := testkit.NewProject(r.t, nil)
	published.Dir = strings.TrimSpace(dir)
	files := testkit.Files{file: published.Read(file)}
	r.feed.Add(testkit.MakePatch(r.t, purl, files, testkit.Files{file: files[file] + line + "\n"}))
}

func TestPython(t *testing.T) {
	testkit.Slow(t)
	uv := testkit.PyPITool(t, "uv", "0.13.15", "uv")
	r := newReader(t)
	r.bin.Symlink("uv", uv)
	r.Env = append(r.Env, "UV_PYTHON_DOWNLOADS=never", "UV_PYTHON="+testkit.Tool(t, "python3"))
	r.Write(testkit.Files{"pyproject.toml": `[project]
name = "app"
version = "1.0.0"
requires-python = ">=3.9"
dependencies = ["six==1.16.0"]
`})
	packages := r.sh("uv sync && echo $PWD/.venv/lib/*/site-packages").Stdout
	r.offer("pkg:pypi/six@1.16.0", packages, "six.py", "PATCHED = 'yes'")
	r.follow("docs/python.md", map[string]step{"Python": prints("vendored")})
	r.wantIn(r.sh(".venv/bin/python -c 'import six; print(six.PATCHED)'").Stdout, "yes")
}

func TestGo(t *testing.T) {
	testkit.Slow(t)
	r := newReader(t)
	r.Write(testkit.Files{
		"go.mod": "module app\n\ngo 1.26\n\nrequire golang.org/x/sync v0.25.0\n",
		"go.sum": r.sh("grep '^golang.org/x/sync v0.25.0' '" + Root(t) + "/go.sum'").Stdout,
		"app.go": "package app\n\nimport \"golang.org/x/sync/semaphore\"\n\nconst _ = semaphore.Patched\n",
	})
	module := r.sh("go mod tidy && go list -m -f '{{.Dir}}' golang.org/x/sync").Stdout
	r.offer("pkg:golang/golang.org/x/sync@v0.25.0", module, "semaphore/semaphore.go", "const Patched = true")
	r.follow("docs/go.md", map[string]step{"Go modules": prints("vendored")}) // which builds only if patched
}

func TestCargo(t *testing.T) {
	testkit.Slow(t)
	testkit.Tool(t, "cargo")
	r := newReader(t)
	r.Write(testkit.Files{
		"Cargo.toml": "[package]\nname = \"app\"\nedition = \"2021\"\n\n[dependencies]\ncfg-if = \"=1.0.0\"\n",
		"src/lib.rs": "pub use cfg_if::PATCHED;\n",
	})
	manifest := r.sh("cargo metadata --format-version 1").JSON(`packages.#(name=="cfg-if").manifest_path`).Str
	crate := strings.TrimSuffix(manifest, "Cargo.toml")
	r.offer("pkg:cargo/cfg-if@1.0.0", crate, "src/lib.rs", "/// Marks the patch.\npub const PATCHED: bool = true;")
	r.follow("docs/cargo.md", map[string]step{"Cargo": prints("vendored")}) // which builds only if patched
}
