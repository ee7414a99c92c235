package author_test

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func somePatches() testkit.Files {
	return testkit.Files{
		"patches/x+1.0.0+9+first.patch":    diffOf(top+"/index.js", index, "nine\n"),
		"patches/x+1.0.0+10+second.patch":  diffOf(top+"/index.js", "nine\n", "ten\n"),
		"patches/@s+y++x+1.9.0.patch":      diffOf(nested+"/index.js", index, "nested\n"),
		"patches/dev/@s+y+1.0.0.dev.patch": diffOf(scoped+"/lib/b.js", "b\n", "scoped\n"),
	}
}

func TestImport(t *testing.T) {
	p := newProject(t, "2.0.0")
	p.refused("nothing_to_import", "patches", "import")
	p.Write(somePatches())
	p.Write(testkit.Files{"patches/notes.patch": "", "patches/README.md": ""})
	if got := p.ok("import").Get("warnings.#.code|@ugly").Raw; got != `["patch_not_imported","patch_version_differs"]` {
		t.Errorf("warnings = %s", got)
	}
	p.holds(testkit.Files{top + "/index.js": "ten\n", nested + "/index.js": "nested\n",
		scoped + "/lib/b.js": "scoped\n"})
	imported := p.Snapshot()
	p.ok("import")
	p.Unchanged(imported)
}

func TestImportIsAllOrNothing(t *testing.T) {
	p := newProject(t, "2.0.0")
	p.Write(somePatches())
	const last = "patches/x+1.0.0+11.patch"
	p.Write(testkit.Files{last: diffOf(top+"/index.js", "other\n", "eleven\n")})
	p.refused("diff_does_not_apply", last+`: hunk 1 of "index.js"`, "import")
	p.Write(testkit.Files{last: "diff --git a/" + top + "/index.js b/" + top + "/index.js\nnew file mode 120000\n"})
	p.refused("change_unsupported", "a link", "import")
	p.Write(testkit.Files{last: diffOf("package.json", "{}\n", "[]\n")})
	p.refused("diff_does_not_apply", `"package.json"`, "import")
	p.Remove(last)
	p.Write(testkit.Files{"patches/gone+1.0.0.patch": ""})
	p.refused("package_not_found", "node_modules/gone", "import")
}

func TestImportOfOneCopyAmongSeveral(t *testing.T) {
	p := newProject(t, "1.0.0")
	p.Write(somePatches())
	p.refused("change_unsupported", "differently", "import", "--force")
	p.Remove("patches/@s+y++x+1.9.0.patch")
	p.refused("change_unsupported", nested, "import")
	p.ok("import", "--force")
	p.holds(testkit.Files{nested + "/index.js": "ten\n"})
}

func TestImportSettings(t *testing.T) {
	const member = `"patchedDependencies": {"x@1.0.0": "./fixes/x.diff"}`
	for name, files := range map[string]testkit.Files{
		"Bun":            {"package.json": "\ufeff{" + member + "}\r\n"},
		"pnpm":           {"package.json": `{"pnpm": {` + member + "}}"},
		"pnpm workspace": {"pnpm-workspace.yaml": "\ufeffpatchedDependencies:\r\n  x@1.0.0: fixes/x.diff\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "2.0.0")
			p.Write(files)
			p.refused("diff_unreadable", "fixes/x.diff", "import")
			p.Write(testkit.Files{"fixes/x.diff": diffOf("index.js", index, "fixed\n")})
			p.ok("import")
			p.holds(testkit.Files{top + "/index.js": "fixed\n", nested + "/index.js": index})
		})
	}
}
