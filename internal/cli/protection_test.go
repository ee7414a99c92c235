package cli_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// offerRival adds another patch for left, for another and a worse flaw.
func (d *desk) offerRival(tier string) *testkit.Patch {
	rival := testkit.MakePatch(d.T, leftPURL, d.fix.Pristine, testkit.Files{"index.js": "// " + tier + "\n"})
	rival.Tier = tier
	rival.GHSA = "GHSA-2222-2222-2222"
	rival.Vulnerabilities = map[string]patch.Vulnerability{
		rival.GHSA: {CVEs: []string{"CVE-2099-2"}, Severity: "critical"},
	}
	d.feed.Add(rival)
	return rival
}

func TestClosingLine(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const gap = "1 patch is not in effect: " + leftPURL + "."
	d.ok("get left --save-only").endsWith(gap)
	d.ok("apply --dry-run").never("in effect")
	d.ok("apply").never("in effect")
	d.ok("apply --json").has("notInEffect=")
	d.ok("rollback --json").has("notInEffect.0.purl="+leftPURL, "notInEffect.0.code=not_applied")
	d.ok("setup").endsWith(gap)
	d.ok("repair").endsWith(gap)
	d.ok("vendor").endsWith("not in effect until the next install: " + leftPURL + ".")
	d.ok("undo").endsWith(gap)
	d.Remove("node_modules")
	d.exits(1, "apply --json").has("status=partialFailure", "error=", "notInEffect.0.unknown=true")
	d.ok("remove left --json").has("notInEffect=", "events.1.errorCode=rollback_not_installed")
}

func TestFailOnSkip(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.fix.Status = "pending_build"
	d.feed.Add(d.fix)
	d.ok("scan --mode hosted").endsWith("1 patch is not in effect: " + leftPURL + ".")
	d.ok("scan --mode hosted --dry-run").endsWith("1 patch would not be in effect: " + leftPURL + ".")
	d.exits(1, "scan --mode hosted --fail-on-skip --silent").says("pending_build")
	d.exits(1, "get left --mode hosted --fail-on-skip --json").
		has("errorCode=not_in_effect", "notInEffect.0.uuid="+d.fix.UUID)
	d.fix.Status = ""
	d.feed.Add(d.fix)
	d.ok("scan --mode hosted --fail-on-skip --json").has("awaitingInstall.#=1")
}

func TestAServiceThatIsNotThere(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const unknown = "11111111-1111-4111-8111-111111111111"
	for _, id := range []string{unknown, "CVE-2099-1"} {
		d.ok("get --json " + id).has("status=not_found")
	}
	d.feed.Fault("/batch", testkit.Always, http.StatusNotFound, "")
	d.ok("scan --json --api-token t --org acme").has("totalPatches=1")
	d.feed.Fault("/", testkit.Always, http.StatusNotFound, "")
	for _, line := range []string{"scan", "get left", "get CVE-2099-1", "get " + unknown} {
		d.exits(1, line+" --json").has("errorCode=no_service").says("--proxy-url")
		d.exits(1, line+" --json --api-token t --org acme").has("errorCode=no_service").says("acme")
	}
}

func TestAProjectThatCannotBeListed(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Write(testkit.Files{"bun/package.json": d.Read("package.json"), "bun/bun.lockb": "\x00"})
	d.in("bun").exits(1, "scan").says("no package could be listed", "bun.lockb")
	d.in("bun").exits(1, "scan --recursive").says("no package could be listed")
	d.in("bun").exits(1, "get left").says("no package could be listed")
	d.ok("scan --recursive").says("warning: bun: ")
}

func TestAPaidPatchOutlastsItsToken(t *testing.T) {
	t.Parallel()
	modes := []string{"agent", "vendored", "hosted"}
	for _, mode := range modes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			paid := d.offerRival(patch.Paid)
			d.ok("scan --api-token t --mode " + mode)
			d.feed.Fault("/v0/", testkit.Always, http.StatusUnauthorized, "")
			d.ok("scan --json").has("updates=[]")
			for _, command := range []string{"scan", "get left", "get " + d.fix.CVE} {
				for _, token := range []string{"", " --api-token t"} {
					d.ok(command+token+" --mode "+mode).says("keeps its paid patch", d.fix.GHSA)
				}
			}
			for _, other := range modes {
				d.try("scan --mode " + other)
				d.ok("list").says(paid.UUID).never(d.fix.UUID)
			}
		})
	}
}

func TestAdvisoriesLeftOpenAreNamed(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode agent").never("stays open")
	rival := d.offerRival("free")
	d.ok("scan --mode agent").says(leftPURL + " stays open to " + d.fix.CVE + ", " + d.fix.GHSA)
	d.ok("get " + d.fix.UUID).says("stays open to CVE-2099-2, " + rival.GHSA)
}

func TestAVendoredScanCoversTheManifest(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("get left --save-only")
	d.feed.Fault("/batch", testkit.Always, http.StatusOK, `{"packages": []}`)
	d.typing("n\n").ok("scan --mode vendored").says("Apply 1 patch in vendored mode?")
	d.ok("scan --mode vendored --json").has("totalPatches=0", "vendor.summary.applied=1")
	d.ok("vendor --check --json").has("summary.verified=1")
}

func TestEverySpellingIsAskedFor(t *testing.T) {
	t.Parallel()
	d := bareDesk(t, testkit.Files{"requirements.txt": "tiny==1.2\n"})
	d.emptyEnvironment(".")
	fix := testkit.MakePatch(t, "pkg:pypi/tiny@1.2.0", testkit.Files{"tiny.py": "1"}, testkit.Files{"tiny.py": "2"})
	d.feed.Add(fix)
	d.ok("scan --json").has("scannedPackages=1", "totalPatches=1")
	d.ok("get tiny --save-only --json").has("patches.0.uuid=" + fix.UUID)
}

func TestRemoveAndRollbackTakeAName(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const newer = "node_modules/right/node_modules/left"
	d.Write(testkit.Files{newer + "/package.json": `{"name": "left", "version": "2.0.0"}`, newer + "/index.js": "2"})
	second := d.NPMPatch(newer, "index.js")
	d.feed.Add(second)
	d.ok("scan --mode agent")
	for _, command := range []string{"remove", "rollback"} {
		d.exits(1, command+" left").says("fits several", leftPURL, second.PURL)
		d.exits(1, command+" left@3.0.0").says("no patch")
	}
	d.ok("remove left@2.0.0")
	d.wantPatched(true)
	d.ok("rollback left")
	d.wantPatched(false)
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestAFailedWriteToStandardOutputFails(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode agent")
	for _, line := range []string{"list", "status --json", "--version", "apply --help"} {
		var stderr strings.Builder
		env := cli.Env{Stdout: fullDisk{}, Stderr: &stderr, Getenv: d.getenv}
		code := cli.Run(t.Context(), strings.Fields(line), env)
		if code != 1 || !strings.Contains(stderr.String(), "no space left") {
			t.Errorf("%s exited %d: %s", line, code, &stderr)
		}
	}
}
