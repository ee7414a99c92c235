package cli_test

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestSetupFromAddToRemove(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Write(testkit.Files{"pyproject.toml": "[project]\ndependencies = []\n", "uv.lock": "version = 1\n"})
	before := d.Snapshot()
	d.exits(1, "setup --check --json").keys("@this", "status configured needsConfiguration errors files warnings").
		has("status=needs_configuration", "needsConfiguration=2")
	d.ok("setup --dry-run --json").has("status=dry_run", "wouldUpdate=2")
	d.ok("setup --dry-run").says(`+dependencies = ["socket-patch-go-hook==1+local"]`)
	d.typing("\n").ok("setup").says("[y/N]")
	d.Unchanged(before)

	d.ok("setup --json").keys("@this", "status updated alreadyConfigured errors packageManager files pythonPackageManager warnings").
		has("status=success", "pythonPackageManager=uv", `files.0={"kind":"package_json","path":"./package.json","status":"updated","error":null}`,
			`warnings.#.code=["hook_dependency_missing","hook_lock_stale"]`)
	d.ok("setup --json").has("status=already_configured", "alreadyConfigured=2")
	d.ok("scan --mode agent -e npm")
	d.ok("setup --check --json").has("status=configured")
	d.ok("rollback")
	d.exits(1, "setup --check --json").has("files.2.kind=patch", "files.2.path="+leftPURL)

	d.ok("setup --remove --dry-run --json").has("status=dry_run", "wouldRemove=2")
	d.ok("setup --remove -e pypi --json").keys("@this", "status removed notConfigured errors files warnings").has("removed=1")
	d.typing("y\n").ok("setup --remove")
	d.ok("setup --remove --json").has("status=not_configured")
	d.Remove(manifest, ".socket/blobs", ".socket/.gitattributes")
	d.Unchanged(before)
}

func TestSetupRemembersExcludedMembers(t *testing.T) {
	t.Parallel()
	d := bareDesk(t, nil)
	d.ok("setup --json").has("status=no_files")
	d.Write(testkit.Files{
		"package.json":     `{"workspaces": ["p/*"], "dependencies": {"socket-patch-go": "file:t"}}`,
		"p/a/package.json": "{}", "p/b/package.json": "{}", "p/c/package.json": "{",
	})
	d.with("SOCKET_SETUP_EXCLUDE=./p/b/").exits(1, "setup --json").has("status=partial_failure", "updated=2", "errors=1", "warnings=")
	d.ok("setup --exclude p/c --json").has("status=already_configured")
	d.ok("setup --check --json").has(`files.#.path=["./package.json","./p/a/package.json"]`)
	d.ok("list --json").has("events=[]")
}
