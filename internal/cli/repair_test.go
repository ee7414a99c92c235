package cli_test

import (
	"net/http"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func (d *desk) artifact() string { return ".socket/vendor/npm/" + d.fix.UUID + "/left-1.0.0.tgz" }

func TestRepairRestocksAndSweeps(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.exits(1, "repair --json").has("error.code=manifest_not_found")
	d.ok("scan --mode agent")
	whole, file := d.Snapshot(), d.fix.List()[0]
	d.ok("repair --json").has("events=[]")
	d.Remove(".socket/blobs/" + file.Before)
	d.Write(testkit.Files{
		".socket/blobs/" + file.After: "corrupt", ".socket/blobs/unused": "", ".socket/diffs/unused.tar.gz": "",
	})

	damaged := d.Snapshot()
	d.ok("gc --dry-run --json").has(`events.#.action=["verified","verified"]`)
	d.exits(2, "repair --offline --download-only --json").has("error.code=invalid_args")
	d.exits(1, "repair --download-mode fiel --json").has("error.code=repair_failed").says("did you mean file?")
	d.feed.Fault("/blob/", testkit.Always, 404, "")
	d.ok("repair --download-only --dry-run") // the patch's view has the patched file too
	d.feed.Fault("/view/", testkit.Always, 404, "")
	d.exits(1, "repair --download-only --json").has("status=partialFailure", "events.0.errorCode=download_failed")
	d.Unchanged(damaged)

	d.feed.Reset()
	d.ok("repair --download-only --download-mode file --json").has(`events.#.details=[{"count":2,"mode":"file"}]`)
	d.ok("gc --offline --json").has("command=repair", "events.0.action=removed", "events.0.details.count=2")
	d.Remove(".socket/diffs")
	d.Unchanged(whole)
	d.Remove(".socket/blobs")
	d.ok("repair --offline --json").has("warnings.0.code=download_failed")

	d.fix.Diff = testkit.Tarball(t, "package/", testkit.Files{"index.js": "a delta"})
	d.feed.Add(d.fix)
	d.ok("repair --json").has("events.0.details.count=3")
	if d.Read(".socket/diffs/"+d.fix.UUID+".tar.gz") != string(d.fix.Diff) {
		t.Error("the diff is not the service's")
	}
	d.ok("rollback --offline")
	d.wantPatched(false)
}

func TestRepairRebuildsArtifacts(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"", "--detached"} {
		d := newDesk(t)
		pristine := d.Read(lockfile)
		d.ok("scan --mode vendored " + flags)
		archive, pinned := d.Read(d.artifact()), d.Read(lockfile)
		d.ok("repair --json").has("events=[]")
		d.Write(testkit.Files{d.artifact(): "corrupt"})
		d.exits(1, "repair --offline --json").has("events.0.errorCode=vendor_artifact_corrupt")
		d.ok("repair --json").has("summary.rebuilt=1", "events.0.details.reason=vendor_artifact_corrupt")
		if d.Read(d.artifact()) != archive || d.Read(lockfile) != pinned {
			t.Errorf("%q: the artifact or its pin is not as it was", flags)
		}
		d.Remove(".socket/vendor/npm")
		d.ok("repair --json").has("events.0.details.reason=vendor_artifact_missing")
		d.ok("vendor --check")
		d.ok("vendor --revert")
		if d.Read(lockfile) != pristine {
			t.Errorf("%q: repair lost the way back:\n%s", flags, d.Read(lockfile))
		}
	}
}

// publish serves the package at the address that the lock gives.
func (d *desk) publish() {
	published := testkit.Tarball(d.T, "package/", d.fix.Pristine)
	d.feed.Mux.HandleFunc("/left/-/left-1.0.0.tgz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(published)
	})
}

func TestALostArtifactIsNotRebuiltFromAnEditedInstall(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode vendored --vendor-source build")
	pinned := d.Read(lockfile)
	d.Remove(".socket/vendor/npm")
	d.ok("repair --vendor-source build") // a clean install gives the same archive, with no registry
	d.Remove(".socket/vendor/npm")
	d.Write(testkit.Files{"node_modules/left/extra.js": "an edit"})
	d.exits(1, "repair --vendor-source build").says("the published pkg:npm/left@1.0.0 is needed")
	if d.Read(lockfile) != pinned {
		t.Errorf("the pin changed:\n%s", d.Read(lockfile))
	}
}

func TestAChangedDigestIsAnnounced(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.publish()
	d.ok("scan --mode vendored")
	d.Remove(".socket/vendor/npm")
	d.ok("repair --vendor-source build").says("has another digest")
	d.ok("vendor --check")
}

func TestRepairBuildsFromTheRegistryWithNothingInstalled(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.publish()
	d.ok("scan --mode vendored --vendor-source build")
	pinned := d.Read(lockfile)
	d.Remove("node_modules", ".socket/vendor/npm")
	d.ok("repair --vendor-source build --json").has("summary.rebuilt=1")
	d.ok("vendor --check")
	if d.Read(lockfile) != pinned {
		t.Errorf("the pin changed:\n%s", d.Read(lockfile))
	}
}

func TestRepairRecreatesALostLedger(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode vendored")
	d.Remove(".socket/vendor/state.json")
	d.ok("repair --offline --json").
		has("events.0.details.ledgerRestored=true", "events.0.details.artifactRebuilt=false",
			"warnings.0.code=vendor_wiring_unknown")
	d.ok("repair --offline --json").has("events=[]")
	d.Remove(".socket")
	d.exits(1, "repair --offline --json").has("events.0.errorCode=vendor_artifact_unrepairable")
	d.ok("repair")
	d.ok("vendor --check --offline")
	d.ok("list --offline --json").
		has("events.0.details.mode=vendored", "events.0.details.vulnerabilities.0.id="+d.fix.GHSA)
}

func TestGCBoundsTheHistoryAndKeepsDisplacedBytes(t *testing.T) {
	t.Parallel()
	for _, bound := range []string{"--history-days 0", "--history-mib 0"} {
		d := newDesk(t)
		d.Write(testkit.Files{left + "/index.js": "my edit"})
		d.ok("scan --mode agent")
		d.ok("gc --json").has("events=[]")
		d.ok("gc --dry-run --json " + bound).has("events.0.details.transactions=1")
		d.ok("history --json").has("transactions.#=1")
		d.ok("gc " + bound).says("Dropped 1 transaction")
		d.exits(1, "undo")
		d.ok("rollback")
		if d.Read(left+"/index.js") != "my edit" {
			t.Error("the displaced edit went with the history")
		}
	}
}

func TestRepairHasNothingToDoWhenHosted(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode hosted")
	d.ok("repair --json").has("events.0.errorCode=redirect_only_project")
}
