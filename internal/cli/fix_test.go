package cli_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// needsFix expects status to fail with a code and to advise fix, and fix to end that.
func (d *desk) needsFix(code, flags string) result {
	d.T.Helper()
	d.exits(1, "status --json").says(`"`+code+`"`, "`socket-patch fix`")
	before := d.Snapshot()
	d.ok("fix --dry-run " + flags)
	d.Unchanged(before)
	r := d.ok("fix --json " + flags)
	d.ok("status")
	d.ok("fix --offline --json").has("events=[]")
	return r
}

// upgrade does what a package manager does on moving left to 1.0.1.
func (d *desk) upgrade(unpinnedLock, code string) {
	files := testkit.Files{"package.json": `{"name": "left", "version": "1.0.1"}`, "index.js": code}
	archive := testkit.Tarball(d.T, "package/", files)
	d.feed.Mux.HandleFunc("/left/-/left-1.0.1.tgz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(archive)
	})
	entry := `{"version": "1.0.1", "resolved": "` + d.feed.URL + `/left/-/left-1.0.1.tgz", "integrity": "` +
		patch.SRI(archive) + `"}`
	d.Remove(left)
	d.Write(testkit.Files{
		lockfile:               jsonedit.Set(unpinnedLock, entry, "packages", left),
		"package.json":         jsonedit.Set(d.Read("package.json"), `"1.0.1"`, "dependencies", "left"),
		left + "/package.json": files["package.json"],
		left + "/index.js":     code,
	})
}

func inEachMode(t *testing.T, test func(d *desk, mode, unpinnedLock string)) {
	t.Parallel()
	for _, mode := range []string{"agent", "vendored", "hosted"} {
		t.Run(mode, func(t *testing.T) {
			d := newDesk(t)
			d.publish()
			lock := d.Read(lockfile)
			d.ok("scan --mode " + mode)
			d.ok("fix")
			d.wantPatched(true)
			test(d, mode, lock)
		})
	}
}

func TestFixPinsAgainWhatWasLost(t *testing.T) {
	inEachMode(t, func(d *desk, mode, unpinned string) {
		pinned := d.Read(lockfile)
		d.Write(testkit.Files{lockfile: unpinned, left + "/index.js": d.fix.Pristine["index.js"]})
		d.exits(1, "status")
		d.ok("fix " + map[string]string{"agent": "--offline", "vendored": "--offline"}[mode])
		d.ok("status")
		d.ok("remove left")
		if pinned == unpinned != (mode == "agent") || d.Read(lockfile) != unpinned {
			d.T.Errorf("the way back is lost:\n%s", d.Read(lockfile))
		}
	})
}

func TestAnUpgradePastTheFlawMakesAPatchObsolete(t *testing.T) {
	inEachMode(t, func(d *desk, _, unpinned string) {
		d.upgrade(unpinned, "// rewritten\n")
		d.ok("status").says("obsolete")
		d.exits(1, "vex").never(d.fix.GHSA)
		d.ok("fix --offline --json").has("events.0.details.fix=dropped")
		d.ok("status").never("obsolete")
		if d.Exists(".socket/vendor") {
			d.T.Error("the artifact or a ledger is left")
		}
	})
}

func TestAnUpgradeThatKeepsTheFlawKeepsThePatch(t *testing.T) {
	inEachMode(t, func(d *desk, mode, unpinned string) {
		d.upgrade(unpinned, d.fix.Pristine["index.js"])
		d.ok("scan --prune --json")
		d.needsFix("patch_left_behind", "").has(`events.#(details.fix=="carried").purl=pkg:npm/left@1.0.1`)
		d.wantPatched(true)
		d.ok("list --json").has(`events.#.purl=["pkg:npm/left@1.0.1"]`).says(d.fix.GHSA)
		if strings.Contains(d.Read(lockfile), ".socket/vendor") == (mode == "agent") {
			d.T.Errorf("the mode has changed:\n%s", d.Read(lockfile))
		}
		// Nobody here wrote that patch, so the fixed release ends it.
		d.Write(testkit.Files{
			lockfile:               jsonedit.Set(unpinned, `"1.0.2"`, "packages", left, "version"),
			left + "/package.json": `{"name": "left", "version": "1.0.2"}`,
			left + "/index.js":     "// rewritten\n",
		})
		d.ok("status").says("obsolete")
		d.ok("fix --offline --json").has("events.0.details.fix=dropped")
	})
}

func TestFixPrefersTheServicesPatchForANewVersion(t *testing.T) {
	inEachMode(t, func(d *desk, mode, unpinned string) {
		d.upgrade(unpinned, d.fix.Pristine["index.js"])
		next := d.NPMPatch(left, "index.js")
		next.Vulnerabilities = d.fix.Vulnerabilities
		d.feed.Add(next)
		d.needsFix("patch_left_behind", "")
		d.ok("status --json").has("events.#.uuid=[\""+next.UUID+"\"]", "events.0.details.mode="+mode)
	})
}

func TestAnUpgradeThatIsNotInstalledIsUnknown(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	unpinned := d.Read(lockfile)
	d.ok("scan --mode vendored")
	d.upgrade(unpinned, "// rewritten\n")
	d.Remove("node_modules")
	d.exits(1, "fix --offline").says("cannot be fetched")
	d.needsFix("patch_left_behind", "").has("events.0.details.fix=dropped")
}

const threeParts = "one\n\ntwo\n\nthree\n"

// ownDesk has the user's own patch for left, which changes the first line.
func ownDesk(t *testing.T) (d *desk, unpinnedLock string) {
	d = newDesk(t)
	old := patch.SRI(testkit.Tarball(t, "package/", d.fix.Pristine))
	d.fix.Pristine["index.js"] = threeParts
	published := patch.SRI(testkit.Tarball(t, "package/", d.fix.Pristine))
	d.Write(testkit.Files{
		lockfile:           strings.Replace(d.Read(lockfile), old, published, 1),
		left + "/index.js": strings.Replace(threeParts, "one", "ONE", 1),
	})
	d.publish()
	unpinnedLock = d.Read(lockfile)
	d.ok("create left --vuln CVE-2099-0001")
	d.ok("vendor")
	return d, unpinnedLock
}

func TestFixCarriesAnOwnPatchOnlyIfItMerges(t *testing.T) {
	t.Parallel()
	d, unpinned := ownDesk(t)
	d.upgrade(unpinned, strings.Replace(threeParts, "three", "3", 1))
	d.needsFix("patch_left_behind", "")
	if got := d.Read(left + "/index.js"); got != "ONE\n\ntwo\n\n3\n" {
		t.Errorf("the new version has %q", got)
	}

	d, unpinned = ownDesk(t)
	d.upgrade(unpinned, strings.Replace(threeParts, "one", "1", 1))
	before := d.Snapshot()
	d.exits(1, "fix").says("index.js")
	d.Unchanged(before)
	d.exits(1, "status")
}

func TestFixKeepsTheOwnPatchOfARemovedPackage(t *testing.T) {
	t.Parallel()
	d, unpinned := ownDesk(t)
	d.Remove(left)
	d.Write(testkit.Files{lockfile: jsonedit.Delete(unpinned, "packages", left)})
	d.ok("fix")
	d.ok("status").says("obsolete", "socket-patch remove")
	if !d.Exists(".socket/blobs/" + patch.Hash([]byte("ONE\n\ntwo\n\nthree\n"))) {
		t.Error("the patch's contents are gone")
	}
}

func TestFixReadsALostOwnPatchOutOfItsArtifact(t *testing.T) {
	t.Parallel()
	d, _ := ownDesk(t)
	d.Write(testkit.Files{manifest: `{"patches": {}}`})
	blobs := d.ReadTree(".socket/blobs")
	d.ok("repair")
	if len(d.ReadTree(".socket/blobs")) != len(blobs) {
		t.Error("repair deleted the contents of a pinned patch")
	}
	d.needsFix("record_missing", "")
	d.ok("vex").says("CVE-2099-0001")
}

func TestFixRebuildsAndAdoptsArtifacts(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.publish()
	unpinned := d.Read(lockfile)
	d.ok("scan --mode vendored")
	d.Remove("node_modules", ".socket/vendor/npm")
	d.needsFix("vendor_artifact_missing", "--vendor-source build")

	d.Remove(".socket/vendor/state.json", manifest)
	d.Write(testkit.Files{lockfile: unpinned})
	d.needsFix("vendor_artifact_orphaned", "")
	d.ok("status --json").has("events.0.details.pinned=true")
}

func TestFixMergesTwoBranches(t *testing.T) {
	t.Parallel()
	git := testkit.Tool(t, "git")
	for _, mode := range []string{"agent", "vendored", "hosted"} {
		d := newDesk(t)
		d.feed.Add(d.NPMPatch("node_modules/right", "index.js"))
		d.Write(testkit.Files{".gitignore": "node_modules\n"})
		run := func(line string) {
			d.TryExec(git, strings.Fields("-c user.name=a -c user.email=a@example.com "+line)...)
		}
		commit := func() {
			run("add -A")
			run("commit -m work")
		}
		run("init -b main")
		commit()
		for _, name := range []string{"left", "right"} {
			run("checkout -b " + name + " main")
			d.ok("get " + name + " --mode " + mode)
			commit()
		}
		run("merge left")
		d.exits(1, "status").says("merge conflict", "`socket-patch fix`")
		d.ok("fix").says("Merged")
		d.ok("status --json").has("summary.verified=2")
		d.ok("remove left")
		d.ok("remove right")
		if got := d.Exec(git, "diff", "main", "--", lockfile).Stdout; got != "" {
			t.Errorf("%s: the way back is lost:\n%s", mode, got)
		}
	}
}

func TestFixDropsTheModeThatAMergeLeftUnpinned(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	unpinned := d.Read(lockfile)
	d.ok("scan --mode vendored")
	vendored := d.ReadTree(".socket/vendor")
	d.ok("scan --mode hosted")
	for name, text := range vendored {
		d.Write(testkit.Files{".socket/vendor/" + name: text})
	}
	d.needsFix("vendor_artifact_orphaned", "")
	d.ok("remove left")
	if d.Read(lockfile) != unpinned {
		t.Errorf("the way back is lost:\n%s", d.Read(lockfile))
	}
}

func TestContentsSurviveConvertedLineEnds(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode agent")
	d.ok("rollback")
	blobs := d.ReadTree(".socket/blobs")
	d.Remove(".socket/.gitattributes")
	for name, text := range blobs {
		d.Write(testkit.Files{".socket/blobs/" + name: strings.ReplaceAll(text, "\n", "\r\n")})
	}
	d.ok("apply --offline")
	d.wantPatched(true)
	d.ok("fix --offline")
	if !maps.Equal(d.ReadTree(".socket/blobs"), blobs) || !strings.Contains(d.Read(".socket/.gitattributes"), "-text") {
		t.Error("fix did not restore and protect the contents")
	}
}
