package e2e

import (
	"os"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestTheNPMHookPatchesEveryInstall(t *testing.T) {
	testkit.Slow(t)
	npm, f := testkit.Tool(t, "npm"), testkit.NewFeed(t)
	p := testkit.NewProject(t, f)
	// A stand-in for the package, whose program is not otherwise on the PATH.
	p.Write(testkit.Files{
		"package.json":        `{"workspaces": ["member"], "dependencies": {"ms": "2.1.3", "socket-patch-go": "file:tool"}}`,
		"member/package.json": `{"name": "member", "version": "1.0.0"}`,
		"tool/package.json":   `{"name": "socket-patch-go", "version": "1.0.0", "bin": {"socket-patch": "run"}}`,
		"tool/run":            "#!/bin/sh\nexec '" + testkit.Binary(t) + "' \"$@\"\n",
	})
	if err := os.Chmod(p.Path("tool/run"), 0o755); err != nil {
		t.Fatal(err)
	}
	p.Exec(npm, "install", "--prefer-offline")
	fix := p.NPMPatch("node_modules/ms", "index.js")
	f.Add(fix)
	p.Run("scan", "--mode", "agent")
	if r := p.Run("setup", "--json"); r.JSON("updated").Int() != 2 || r.JSON("warnings").Exists() {
		t.Fatal(r.Output())
	}
	p.Remove("node_modules")
	p.Exec(npm, "ci", "--prefer-offline", "--ignore-scripts=false")
	if !p.Patched("node_modules/ms", fix) {
		t.Error("the install is not patched")
	}
	p.Run("setup", "--check")
	p.Run("vex", "--product", "pkg:npm/app@1.0.0")
}
