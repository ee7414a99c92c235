package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// awkwardEdits makes the changes that tools applying a diff may disagree on.
func awkwardEdits(p *testkit.Project, dir string) {
	index := p.Read(dir + "/index.js")
	p.Write(testkit.Files{
		dir + "/index.js": "// first\n" + strings.Replace(index, "function", "/* é */ function", 1) +
			"// no final newline",
		dir + "/package.json": strings.Replace(p.Read(dir+"/package.json"), `"license"`, `"patched": true, "license"`,
			1),
		dir + "/new.js": "one\n\ntwo\n",
	})
}

// importAndCompare imports a project's patches, and applies them to a fresh
// install without the old tool. Each package must be as that tool made it.
func importAndCompare(p *testkit.Project, bare testkit.Files, install []string, dirs ...string) {
	p.Run("import")
	fresh := ownProject(p.T.(*testing.T), bare)
	fresh.Exec(install[0], install[1:]...)
	for name, text := range p.ReadTree(".socket/blobs") {
		fresh.Write(testkit.Files{".socket/blobs/" + name: text})
	}
	fresh.Write(testkit.Files{".socket/manifest.json": p.Read(".socket/manifest.json")})
	if got := fresh.Run("apply", "--offline", "--strict",
		"--json").JSON("summary.applied").Int(); got != int64(len(dirs)) {
		p.T.Fatalf("applied %d patches, want %d", got, len(dirs))
	}
	for _, dir := range dirs {
		want, got := p.ReadTree(dir), fresh.ReadTree(dir)
		maps.DeleteFunc(want, func(name, _ string) bool {
			return strings.HasPrefix(name, ".bun-tag-") &&
				got[name] == ""
		})
		maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasPrefix(name, ".bun-tag-") })
		if diff := testkit.Snapshot(want).Diff(testkit.Snapshot(got)); diff != "" {
			p.T.Errorf("%s differs from the old tool's:\n%s", dir, diff)
		}
	}
}

// unchangedByImport proves that the comparison is with the old tool's bytes.
func unchangedByImport(p *testkit.Project) {
	if r := p.Run("import", "--dry-run", "--json"); r.JSON("summary.verified").Int() > 0 {
		p.T.Fatalf("import would rewrite what the old tool installed: %s", r.Stdout)
	}
}

func TestImportPatchPackage(t *testing.T) {
	testkit.Slow(t)
	npm, tool := testkit.Tool(t, "npm"), testkit.NPMTool(t, "patch-package", "8.0.0", "patch-package")
	testkit.Tool(t, "git")
	bare := testkit.Files{"package.json": `{"dependencies": {"ms": "2.1.3", "debug": "2.6.9", "@sindresorhus/fnv1a": "2.0.1"}}`}
	const ms, nested, scoped = "node_modules/ms", "node_modules/debug/node_modules/ms",
		"node_modules/@sindresorhus/fnv1a"
	p := ownProject(t, bare).With("npm_config_omit_lockfile_registry_resolved=false")
	p.Exec(npm, "install")
	for _, dir := range []string{ms, nested, scoped} {
		awkwardEdits(p, dir)
	}
	p.Exec(tool, "ms", "debug/ms", "@sindresorhus/fnv1a")
	p.Write(testkit.Files{ms + "/index.js": p.Read(ms+"/index.js") + "\n// second\n"})
	p.Exec(tool, "ms", "--append", "second")
	// As a checkout on Windows leaves it.
	const crlf = "patches/@sindresorhus+fnv1a+2.0.1.patch"
	p.Write(testkit.Files{crlf: strings.ReplaceAll(p.Read(crlf), "\n", "\r\n")})
	p.Exec(npm, "ci")
	p.Exec(tool, "--error-on-fail")
	p.Remove(ms + "/.patch-package.json") // its note of how far it got

	unchangedByImport(p)
	importAndCompare(p, bare, []string{npm, "install"}, ms, nested, scoped)
}

func TestImportPNPM(t *testing.T) {
	testkit.Slow(t)
	testkit.Tool(t, "git") // which makes its diffs
	pnpm := testkit.NPMTool(t, "pnpm", "10.28.0", "pnpm")
	bare := testkit.Files{"package.json": `{"dependencies": {"ms": "2.1.3", "@sindresorhus/fnv1a": "2.0.1"}}`}
	p := ownProject(t, bare)
	p.Exec(pnpm, "install")
	for _, spec := range []string{"ms", "@sindresorhus/fnv1a@2.0.1"} { // every version, and one
		p.Exec(pnpm, "patch", spec, "--edit-dir", p.Path("edit"))
		awkwardEdits(p, "edit")
		p.Exec(pnpm, "patch-commit", p.Path("edit"))
		p.Remove("edit")
	}
	unchangedByImport(p)
	importAndCompare(p, bare, []string{pnpm, "install"}, "node_modules/ms", "node_modules/@sindresorhus/fnv1a")
}

func TestImportBun(t *testing.T) {
	testkit.Slow(t)
	testkit.Tool(t, "git") // which makes its diffs
	bun := testkit.Bun(t, "1.3.14")
	bare := testkit.Files{"package.json": `{"dependencies": {"ms": "2.1.3", "@sindresorhus/fnv1a": "2.0.1"}}`}
	dirs := []string{"node_modules/ms", "node_modules/@sindresorhus/fnv1a"}
	p := ownProject(t, bare)
	p.Exec(bun, "install")
	for _, dir := range dirs {
		p.Exec(bun, "patch", dir)
		awkwardEdits(p, dir)
		p.Exec(bun, "patch", "--commit", dir)
	}
	p.Remove("node_modules")
	p.Exec(bun, "install", "--frozen-lockfile")
	unchangedByImport(p)
	importAndCompare(p, bare, []string{bun, "install"}, dirs...)
}

// TestImportAndSwitch has each tool write a patch that also adds, deletes and
// renames, and then proves a frozen install that has never heard of it.
func TestImportAndSwitch(t *testing.T) {
	type flow struct{ program, begin, commit, frozen string }
	for name, setUp := range map[string]func(*testing.T, *testkit.Project) flow{
		"npm": func(t *testing.T, p *testkit.Project) flow {
			node := filepath.Dir(testkit.Node(t, "22.24.0"))
			p.Env = append(p.Env, "PATH="+node+string(os.PathListSeparator)+os.Getenv("PATH"))
			return flow{testkit.NPMTool(t, "npm", "12.2.3", "npm"), "patch add ms --edit-dir edit",
				"patch commit edit", "ci"}
		},
		"pnpm": func(t *testing.T, _ *testkit.Project) flow {
			pnpm := testkit.NPMTool(t, "pnpm", "10.28.0", "pnpm")
			return flow{pnpm, "patch ms --edit-dir edit", "patch-commit edit", "install --frozen-lockfile"}
		},
		"Bun": func(t *testing.T, _ *testkit.Project) flow {
			return flow{testkit.Bun(t, "1.3.14"), "patch ms", "patch --commit node_modules/ms",
				"install --frozen-lockfile"}
		},
		"Yarn": func(t *testing.T, p *testkit.Project) flow {
			registry := strings.TrimSpace(p.Exec(testkit.Tool(t, "npm"), "config", "get", "registry").Stdout)
			p.Env = append(p.Env, "YARN_NPM_REGISTRY_SERVER="+registry, "YARN_NODE_LINKER=node-modules")
			p.Write(testkit.Files{"yarn.lock": ""})
			return flow{testkit.Yarn(t, yarnBerry), "patch ms --json", "patch-commit -s", "install --immutable"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Slow(t)
			testkit.Tool(t, "git")
			p := ownProject(t, testkit.Files{"package.json": `{"private": true, "dependencies": {"ms": "^2.1.3"}}`})
			f := setUp(t, p)
			p.Exec(f.program, "install")
			begun := p.Exec(f.program, strings.Fields(f.begin)...)
			edit, commit := *p, strings.Fields(f.commit)
			edit.Dir = p.Path(commit[len(commit)-1])
			if name == "Yarn" {
				edit.Dir = begun.JSON("path").Str
				commit = append(commit, edit.Dir)
			}
			want := testkit.Files{"index.js": "// mine\n" + edit.Read("index.js"), "empty.js": "",
				"moved.md": edit.Read("license.md")}
			edit.Remove("index.js", "license.md", "readme.md")
			edit.Write(want)
			p.Exec(f.program, commit...)
			p.Exec(f.program, "install")
			if name == "pnpm" { // which leaves out new files that the package would not publish
				maps.DeleteFunc(want, func(file, _ string) bool { return !p.Exists("node_modules/ms/" + file) })
			}

			p.Run("import", "--switch")
			p.Remove("node_modules", "edit")
			p.Exec(f.program, strings.Fields(f.frozen)...)
			got := p.ReadTree("node_modules/ms")
			maps.DeleteFunc(got, func(name, _ string) bool { return name == "package.json" })
			if diff := testkit.Snapshot(want).Diff(testkit.Snapshot(got)); diff != "" || p.Exists("patches") {
				t.Errorf("the install differs:\n%s", diff)
			}
			p.Run("status")
		})
	}
}
