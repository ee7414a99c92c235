package cli_test

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const scanKeys = "status scannedPackages lockfileOnlyPackages packagesWithPatches totalPatches " +
	"freePatches paidPatches canAccessPaidPatches packages updates"

// rival is another patch for left, which ranks second.
func (d *desk) rival() *testkit.Patch {
	p := testkit.MakePatch(d.T, leftPURL, d.fix.Pristine, testkit.Files{"index.js": "// rival\n"})
	p.Vulnerabilities[p.GHSA] = patch.Vulnerability{Severity: "low"}
	return p
}

func TestWithNoManifest(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("apply --json").keys("@this", "command status dryRun events summary").has("status=noManifest").
		keys("summary", "discovered downloaded applied updated skipped failed removed verified")
	d.ok("vendor --json").has("status=noManifest")
	d.ok("vendor --revert --json").has("status=success")
	d.ok("status --json").has("events=[]")
	d.ok("recover --json").has("recovery=")
	d.exits(1, "list --json").has("error.code=manifest_not_found")
	d.exits(1, "remove x --json").has("error.code=manifest_not_found")
	d.exits(1, "rollback --json").has("status=error")
	d.exits(2, "vex --json").has("error.code=json_requires_output")
	d.exits(2, "vex --json -O "+d.Path("v.json")).has("error.code=manifest_not_found")
	d.ok("scan --json").keys("@this", scanKeys).
		keys("packages.0.patches.0", "uuid purl tier cveIds ghsaIds severity title")
	if d.Exists(".socket") {
		t.Error("commands with nothing to do made .socket")
	}
}

func TestWithDamagedState(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Write(testkit.Files{manifest: "{"})
	for line, code := range map[string]string{
		"apply": "apply_failed", "vendor": "invalid_manifest", "repair": "repair_failed", "list": "manifest_invalid",
		"remove x": "manifest_invalid",
	} {
		d.exits(1, line+" --json").has("error.code=" + code).says(manifest)
	}
	d.exits(2, "vex --json -O "+d.Path("v.json")).has("error.code=manifest_unreadable")
	d.Remove(manifest)

	const ledger = ".socket/vendor/redirect-state.json"
	d.Write(testkit.Files{ledger: "{ mine"})
	before := d.Snapshot()
	d.exits(1, "scan --mode hosted --dry-run")
	d.exits(1, "scan --mode agent")
	d.Unchanged(before)
	d.exits(1, "scan --mode hosted --json").has("errorCode=redirect_ledger_corrupt")
	d.ok("scan --mode hosted")
	d.Write(testkit.Files{ledger: "{ another"})
	d.exits(1, "get left --mode hosted")
	if d.Read(ledger+".corrupt") != "{ mine" || d.Read(ledger) != "{ another" {
		t.Error("a corrupt ledger was lost")
	}
}

func TestAgentMode(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.typing("n\n").ok("scan").says("[Y/n]")
	d.typing("").ok("scan")
	d.ok("scan --apply --dry-run --json").has("apply.dryRun=true", "apply.added=1")
	d.wantPatched(false)
	d.ok("scan --mode agent --json").keys("@this", scanKeys+" apply").
		has("apply.applied=1", "apply.patches.0.action=added", "apply.patches.0.tier=free")
	d.ok("list --json").has("events.0.action=discovered", "events.0.details.vulnerabilities.0.id="+d.fix.GHSA)
	d.ok("list").says(leftPURL, "agent", "high", d.fix.UUID)
	d.ok("apply --json").has("events.0.errorCode=already_patched")
	d.ok("status --json").has("events.0.details.patchedCopies=1")

	d.ok("rollback --dry-run --json").has("rolledBack=0", "results.0.filesVerified.0.status=ready")
	d.ok("rollback --json "+d.fix.UUID).has("rolledBack=1", `results.0.filesRolledBack=["package/index.js"]`).
		keys("results.0", "purl path success error filesRolledBack sidecar filesVerified")
	d.ok("rollback --json").has("alreadyOriginal=1", "results.0.filesVerified.0.targetHash=")
	d.exits(1, "rollback pkg:npm/none@1")
	d.exits(1, "rollback --one-off")
	d.exits(1, "status --json").has("events.0.errorCode=not_applied")
	d.exits(1, "apply --check")
	d.exits(1, "apply --download-mode x --json").has("error.code=apply_failed")
	d.ok("apply --dry-run --json").has("events.0.action=verified")
	d.ok("apply --dry-run -v").says("+// patched")
	d.ok("apply --offline --json").
		has(`events.0.files=[{"path":"package/index.js","verified":true,"appliedVia":"blob"}]`)

	d.exits(1, "remove pkg:npm/none@1 --json").has("status=notFound", "error.code=not_found")
	d.typing("n\n").ok("remove " + d.fix.UUID).says("Remove the patch for " + leftPURL)
	d.ok("remove --json "+leftPURL).has("summary.removed=1", `events.1.details={"blobsRemoved":2,"rolledBack":1}`)
	d.wantPatched(false)
	d.exits(1, "vex --json -O "+d.Path("v.json")).has("error.code=no_patches")
}

func TestMismatchesAndPruning(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("get left --no-apply --json").has("applied=0", "downloaded=1")
	d.Write(testkit.Files{left + "/index.js": "mine"})
	d.exits(1, "apply --strict --json").has("status=partialFailure", "events.0.errorCode=apply_failed")
	d.exits(1, "rollback --json").has("status=partial_failure", "results.0.filesVerified.0.status=hash_mismatch")
	d.ok("apply --json").has("summary.applied=1", "summary.skipped=1",
		"events.1.errorCode=content_mismatch_overwritten")
	d.Remove(left + "/index.js")
	d.exits(1, "apply")
	d.with("SOCKET_FORCE=1").ok("apply --json").has(`events.#.errorCode=["file_not_found"]`, "summary.skipped=1")
	d.exits(1, "remove --json "+leftPURL).has("error.code=rollback_failed")
	d.ok("remove --skip-rollback --dry-run " + leftPURL)

	d.Remove(left, lockfile)
	d.ok("apply --json").has("events.0.errorCode=package_not_installed")
	d.ok("scan --prune --dry-run --json").has(`gc.prunableManifestEntries=["` + leftPURL + `"]`)
	d.ok("scan --sync --json").has(`gc.prunedManifestEntries=["`+leftPURL+`"]`, "gc.removedBlobs=2")
}

func TestGet(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	paid := d.NPMPatch("node_modules/right", "index.js")
	paid.Tier = patch.Paid
	absent := testkit.MakePatch(t, "pkg:npm/absent@1.0.0", d.fix.Pristine, testkit.Files{"index.js": ""})
	d.feed.Add(paid, absent)
	for _, id := range []string{
		d.fix.UUID, d.fix.CVE, d.fix.GHSA, leftPURL, "lef", "-p eft", "--id " + d.fix.UUID, "--cve " + d.fix.CVE,
		"--ghsa " + d.fix.GHSA,
	} {
		d.ok("get --dry-run --json "+id).has("status=success", "patches.0.uuid="+d.fix.UUID)
	}
	d.ok("get --json CVE-2000-1").has("status=not_found", "patches=[]")
	d.ok("get --json zebra").has("status=no_match")
	d.ok("get --json zebra -e gem").has("status=no_packages")
	d.ok("get --json right").has("status=paid_required").keys("patches.0", "purl uuid tier")
	d.ok("get --json "+absent.CVE).has("status=not_installed", "patches.0.errorCode=package_not_installed")
	d.ok("get --json --dry-run --all-releases " + absent.CVE).has("patches.0.action=added")
	for _, flags := range []string{"--id --cve", "--one-off", "--offline", "--save-only --mode hosted"} {
		d.exits(1, "get left --json "+flags).has("status=error")
	}
	d.exits(1, "scan --offline --json").has("status=error")
	d.ok("get left --json").keys("@this", "status found downloaded skipped failed applied updated patches")
	d.wantPatched(true)
}

func TestChoosingAmongPatches(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	rival := d.rival()
	d.feed.Add(rival)
	d.exits(1, "get left --json").keys("@this", "status error purl options").
		has("status=selection_required", "options.1.uuid="+rival.UUID)
	d.typing("").ok("get left").says("2) " + rival.UUID)
	d.wantPatched(false)
	for _, c := range [][2]string{{"get left", "7\n2\n\n"}, {"scan", "y\n2\n"}} {
		d.typing(c[1]).ok(c[0])
		if !d.Patched(left, rival) {
			t.Errorf("%s did not take the second patch", c[0])
		}
		d.ok("scan --json").has("updates.0.newUuid=" + d.fix.UUID)
		d.ok("get left") // with no terminal, the best
		d.wantPatched(true)
	}
}

func TestVendoredAndHostedModes(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	pristine := d.Read(lockfile)
	d.ok("scan --vendor --dry-run --json").keys("@this", scanKeys+" vendor").has("vendor.patches.0.action=would_vendor")
	d.ok("scan --mode vendored --dry-run").says("--- a/"+lockfile, `+      "resolved": "file:`+d.artifact())
	d.ok("scan --mode vendor --json").keys("@this", scanKeys+" download vendor awaitingInstall").
		has("vendor.summary.applied=1")
	d.ok("vendor --json").has("events.0.errorCode=already_vendored")
	d.ok("vendor --check --json").has("summary.verified=1")
	d.ok("apply --json").has("events.0.errorCode=vendored")
	d.ok("rollback --json").has(`vendored=["` + leftPURL + `"]`)
	d.ok("scan --mode agent --json").has("warnings.0.code=vendored_ownership_retained")
	d.with("SOCKET_VENDOR_REVERT=1").ok("vendor --json").has("summary.removed=1")

	d.ok("scan --redirect --prune --json").keys("redirect", "mode redirected rewrittenFiles skipped warnings dryRun").
		has("redirect.redirected=1").says("redirect_prune_ignored")
	d.ok("scan --json").has(`redirectState.wiringLive=["` + leftPURL + `"]`)
	d.ok("list --json").has("events.1.details.mode=hosted")
	d.ok("get left --mode vendored --json").has("vendor.summary.applied=1")
	d.ok("apply --unpin")
	d.wantPatched(true)
	if d.Read(lockfile) != pristine || d.Exists(".npmrc") {
		t.Errorf("a pin is left:\n%s", d.Read(lockfile))
	}
}

func TestVEX(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	output := d.Path("v.json")
	d.ok("scan --mode agent")
	d.exits(1, "vex --json -O "+output).
		has("error.code=no_applicable_patches", "events.0.errorCode=ecosystem_not_setup")
	d.ok("setup")
	d.ok("vex").has("statements.0.vulnerability.name="+d.fix.GHSA, `statements.0.products.0.\@id=pkg:npm/app@1.0.0`)
	if r := d.ok("vex --compact --doc-id urn:x --product pkg:npm/p@1").
		has(`\@id=urn:x`); strings.Count(r.stdout, "\n") != 1 {
		t.Errorf("want one line from %s", r)
	}
	d.ok("apply --json --vex "+output).has("vex.statements=1", "vex.format=openvex-0.2.0")
	d.ok("rollback")
	d.with("SOCKET_VEX_OUTPUT="+output).exits(1, "vex")
	if d.Exists("v.json") {
		t.Error("a failed run left the older document")
	}
	d.ok("vex --no-verify").has("statements.#=1")
	d.exits(2, "vex --no-verify --json -O "+d.Path("none/v.json")).has("error.code=write_failed")
	d.ok("scan --mode hosted --json --vex " + output).has("vex.verified=false")
}

func TestAnotherManifestAndAGlobalPrefix(t *testing.T) {
	t.Parallel()
	d, elsewhere := newDesk(t), bareDesk(t, nil)
	flags := " --cwd " + elsewhere.Dir + " --manifest-path patches/m.json --global-prefix " + d.Path("node_modules")
	d.ok("scan --mode agent" + flags)
	d.wantPatched(true)
	elsewhere.Remove("patches/blobs")
	d.ok("repair --json" + flags).has("summary.downloaded=1")
	d.exits(1, "scan --mode hosted"+flags).says("--mode agent")
	d.ok("rollback --offline" + flags)
	d.ok("undo" + flags)
	d.wantPatched(true)
}
