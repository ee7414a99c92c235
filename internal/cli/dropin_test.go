package cli_test

// The values here are those that the reference client gives, and its users' scripts match.

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestAnswersWithoutAManifest(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("apply --check --json").has("status=noManifest")
	d.exits(1, "rollback --json").has("path=./" + manifest)
	for _, command := range []string{"apply", "vendor"} {
		d.Write(testkit.Files{"v.json": `{"@context": "https://openvex.dev/ns/v0.2.0"}`})
		d.ok(command+" --json --vex "+d.Path("v.json")).has("status=noManifest", "warnings.0.code=no_patches")
		if d.Exists("v.json") {
			t.Errorf("%s left an older document", command)
		}
	}
	d.ok("get --json --id left").has("status=not_found")
	d.ok("scan --version").says("socket-patch " + cli.Version)
	d.ok("scan --json --vendor-source BUILD")
}

func TestAnEmptyArgumentNamesNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok(`get "" --json`).has("status=no_match")
	d.wantPatched(false)
	d.ok("get left")
	d.exits(1, `rollback "" --json`).has("errorCode=not_found")
	d.exits(1, `remove "" --json`).has("error.code=not_found")
	d.wantPatched(true)
}

func TestGetBeforeAnInstall(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Remove("node_modules")
	d.ok("get --json left").has("status=no_packages")
	d.ok("get --json "+d.fix.CVE).has("status=not_installed", "patches.0.errorCode=package_not_installed")
	d.ok("get " + d.fix.CVE).says("install first")
	if d.Exists(manifest) {
		t.Error("a search saved a patch that it could not apply")
	}
	d.ok("get left --save-only --dry-run --json").has("patches.0.action=added")
	d.ok("get left --mode hosted --dry-run --json").has("redirect.redirected=1")
	d.exits(1, "get --json "+d.fix.UUID).has("status=partial_failure", "error=", "patches.0.action=added")
	d.ok("get --json "+d.fix.CVE).has("status=success", "notInEffect.0.purl="+leftPURL)
	d.exits(1, "vendor --offline --json").
		has("status=partialFailure", "events.0.action=skipped", "events.0.errorCode=package_not_installed")
	d.exits(1, "vendor --offline --silent").says("error:", "install first")
}

func TestWhatDryRunsAnswer(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode agent --dry-run --json --vex " + d.Path("v.json")).has(`vex={"reason":"dry_run","skipped":true}`)
	d.ok("scan --mode agent")
	d.ok("remove left --dry-run --json").has("events.1.details.rolledBack=0")
	d.ok("vendor --vendor-source build --json").has("summary.applied=1")
	d.ok("vendor --revert --dry-run --json").has("events.0.action=removed", "summary.removed=1")
	d.ok("remove left --dry-run --json").has("events.1.errorCode=vendor_would_revert")
	d.ok("scan --mode hosted --dry-run --json").says("redirect_would_revert_vendored").never("redirect_takeover")
	d.Remove(".socket/vendor/npm")
	d.ok("repair --dry-run --json").has("events.0.details.vendorArtifact=true", "events.0.details.wouldRebuild=true")
}

func TestAnswersOnVendoredPatches(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode vendored --detached --vendor-source build --json").
		has("download.patches.0.action=downloaded", "download.downloaded=1", "vendor.events.0.files.0.appliedVia=blob")
	d.exits(1, "remove left --skip-rollback --json").has("error.code=vendor_state_retained")
	d.ok("remove left --json").has(`events.#.errorCode=["vendor_reverted"]`, "summary.removed=1")

	d.ok("get left --save-only")
	d.exits(1, "vendor --offline --vendor-source service --json").
		has("events.0.errorCode=vendor_service_offline_conflict")
	d.Remove(".socket/blobs")
	d.exits(1, "vendor --offline --json").has("status=error", "error.code=no_local_source")
	d.ok("vendor")
	d.ok("remove left --skip-rollback --json").has("summary.removed=1", "summary.skipped=1")
	d.ok("vendor --json").has("events.0.errorCode=vendor_reconciled").says(`"reason"`)
}

func TestAnswersWhenTheServiceFails(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.feed.Fault("/batch", testkit.Always, 400, "")
	d.ok("scan --json").has("packages.0.patches.0.title=" + d.fix.Vulnerabilities[d.fix.GHSA].Summary)
	d.feed.Reset()
	d.feed.Fault("/patch/package", testkit.Always, 400, "")
	for _, command := range []string{"scan", "get left"} {
		d.exits(1, command+" --mode hosted --json").has("status=error", "redirect.mode=hosted").
			says("nothing was pinned")
		d.exits(1, command+" --mode hosted --offline --json").has("status=error", "redirect.mode=hosted")
	}
}

func TestAnswersOnFilesThatAreMissing(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Write(testkit.Files{"package.json": `{"name": "app", "version": "1.0.0", "scripts": null}`})
	d.ok("setup --json").has("updated=1")
	d.ok("scan --mode agent")
	d.exits(2, "vex --json -O "+d.Path("none/v.json")).has("events=[]", "summary.verified=0")
	d.Remove(left + "/index.js")
	const file = "results.0.filesVerified.0."
	d.exits(1, "rollback --json").has(file+"status=not_found", file+"expectedHash=", file+"targetHash=")
	d.exits(1, "scan --mode agent").says("with --force")
	d.ok("scan --mode agent --force --json").has("warnings.0.code=file_not_found")
}

func TestTheLocksAddressWinsOverTheRegistryVariable(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.publish()
	d.Remove("node_modules")
	d.with("SOCKET_NPM_REGISTRY=" + d.feed.URL + "/elsewhere").ok("scan --mode vendored --vendor-source build")
}
