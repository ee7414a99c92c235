package composer_test

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/manual"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func eachPinningMode(t *testing.T, test func(l *lab, mode string)) {
	testkit.Slow(t)
	for _, mode := range []string{"hosted", "vendored"} {
		t.Run(mode, func(t *testing.T) { test(newLab(t), mode) })
	}
}

// unchanged expects composer.json and composer.lock to be as the first commit has them.
func (l *lab) unchanged() {
	l.T.Helper()
	first := strings.TrimSpace(l.Exec("git", "rev-list", "--max-parents=0", "HEAD").Stdout)
	l.Exec("git", "diff", "--exit-code", first, "--", "composer.json", "composer.lock")
}

func TestPinReachesEveryInstall(t *testing.T) {
	eachPinningMode(t, func(l *lab, mode string) {
		neighbour := l.clone()
		l.Run("get", l.leaf.UUID, "--mode", mode, "--yes")
		fails(l.Project, "is not patched in vendor/acme/leaf", "status")
		install(l.Project) // over the flawed copy
		loads(l.Project, "patched")
		l.Run("status")
		l.Exec("composer", "validate", "--strict")
		for _, command := range []string{"vex", "sbom"} {
			if said := l.Run(command).Stdout; !strings.Contains(said, l.leaf.GHSA) {
				l.T.Fatalf("%s leaves the patch out:\n%s", command, said)
			}
		}

		clean := l.clone().With("COMPOSER_CACHE_DIR=" + l.T.TempDir())
		install(clean, "--prefer-source")
		loads(clean, "patched")
		testkit.Proves(l.T, "Composer", l.VersionOf("composer", "--version"), mode)
		clean.Run("status")

		install(neighbour)
		loads(neighbour, "flawed")

		l.Run("remove", l.leaf.UUID, "--yes")
		l.unchanged()
		install(l.Project)
		loads(l.Project, "flawed")
	})
}

func TestPinOutlastsUpdatesAndYieldsToARelease(t *testing.T) {
	eachPinningMode(t, func(l *lab, mode string) {
		l.Run("get", l.leaf.UUID, "--mode", mode, "--yes")
		for _, update := range [][]string{{"update", "--lock"}, {"update"}} {
			l.Exec("composer", update...)
			loads(l.Project, "patched")
		}
		l.Run("status")

		back := l.clone()
		back.Run("remove", l.leaf.UUID, "--yes")
		back.Exec("git", "diff", "--exit-code", "HEAD^", "--", "composer.json", "composer.lock")

		l.publish("leaf", "v1.0.1", sourceOf("leaf"), object{})
		l.Exec("composer", "update")
		loads(l.Project, "flawed")
		fails(l.Project, "acme/leaf@v1.0.1 still has the flawed src/flaw.php", "status")
		l.Run("fix", "--yes")
		install(l.Project)
		loads(l.Project, "patched")
		l.Run("status")
		if strings.Contains(l.Read("composer.json"), l.leaf.UUID) {
			l.T.Fatalf("the old release is still defined:\n%s", l.Read("composer.json"))
		}
	})
}

func TestRepositoryInFrontOfOurs(t *testing.T) {
	l := newLab(t)
	l.Run("get", l.leaf.UUID, "--mode", "vendored", "--yes")
	l.Exec("composer", "config", "repositories.mine", "composer", l.registry.URL)
	if said := l.Run("scan", "--dry-run").Output(); !strings.Contains(said, "may drop the pin") {
		t.Fatalf("scan gives no warning:\n%s", said)
	}
	if said := l.Try("status").Output(); !strings.Contains(said, "may drop the pin") {
		t.Fatalf("status gives no warning:\n%s", said)
	}
	heeded := l.clone()
	heeded.Run("vendor")
	heeded.Exec("composer", "update")
	loads(heeded, "patched")

	l.Exec("composer", "update", "--lock")
	fails(l.Project, "`socket-patch fix`", "status")
	l.Run("fix", "--yes")
	l.Exec("composer", "update")
	loads(l.Project, "patched")
}

func TestBadDownloadDoesNotFallBackToSource(t *testing.T) {
	l := newLab(t)
	l.Run("get", l.leaf.UUID, "--mode", "hosted", "--yes")
	l.feed.Fault("leaf-1.0.0.zip", testkit.Always, 200, "something else")
	if r := l.clone().TryExec("composer", "install"); r.Code == 0 || !strings.Contains(r.Output(), "checksum") {
		t.Fatalf("the install exits with %d:\n%s", r.Code, r.Output())
	}
}

func TestEveryTransitionAndUndo(t *testing.T) {
	l := newLab(t)
	for _, mode := range []string{"agent", "hosted", "vendored", "hosted", "agent", "vendored", "agent"} {
		args := []string{"scan", "--yes", "--mode", mode}
		if mode == "agent" {
			args = append(args, "--unpin")
		}
		l.Run(args...)
		install(l.Project)
		if mode == "agent" {
			l.unchanged()
			l.Run("apply")
		}
		loads(l.Project, "patched")
		l.Run("status")
	}
	before := l.Snapshot()
	l.Run("vendor")
	l.Run("undo", "--yes")
	l.Unchanged(before)
}

func TestHookPatchesEveryInstall(t *testing.T) {
	l := newLab(t)
	l.Run("scan", "--mode", "agent", "--yes")
	l.Run("setup", "--yes")
	l.Exec("composer", "reinstall", "acme/leaf")
	loads(l.Project, "patched")
	testkit.Proves(t, "Composer", l.VersionOf("composer", "--version"), "agent")
	l.Run("setup", "--check")

	// A container build often leaves the scripts for a later step.
	clean := l.clone()
	install(clean, "--no-scripts", "--no-autoloader")
	fails(clean, "is not patched", "status")
	clean.Exec("composer", "dump-autoload")
	loads(clean, "patched")

	clean.Remove(".socket", "vendor")
	if r := clean.TryExec("composer", "install"); r.Code == 0 {
		t.Fatalf("an install without the patches succeeds:\n%s", r.Output())
	}
	l.Run("setup", "--remove", "--yes")
	l.unchanged()
}

func TestOwnPatch(t *testing.T) {
	l := newLab(t)
	l.Exec("composer", "reinstall", "--prefer-source", "acme/leaf")
	l.Write(testkit.Files{"vendor/acme/leaf/src/flaw.php": patched})
	l.Run("create", "acme/leaf", "--vuln", "CVE-2099-0001", "--yes")
	diff := l.Run("show", "acme/leaf").Stdout
	if strings.Count(diff, "+++ ") != 1 || !strings.Contains(diff, "flaw.php") {
		t.Fatalf("the patch is not the one edit:\n%s", diff)
	}
	l.Run("status")

	// With nothing installed, the artifact is made from the registry's archive.
	clean := l.clone()
	clean.Run("vendor")
	install(clean)
	loads(clean, "patched")
	clean.Run("status")
	l.Exec("git", "diff", "--exit-code", "HEAD^", "--", "composer.lock") // create itself pinned nothing
}

func TestFixSettlesAMerge(t *testing.T) {
	l := newLab(t)
	l.Exec("git", "branch", "side")
	l.Run("get", l.leaf.UUID, "--mode", "vendored", "--yes")
	l.commit()
	l.Exec("git", "checkout", "--quiet", "side")
	l.Run("get", l.mid.UUID, "--mode", "hosted", "--yes")
	l.commit()
	if r := l.TryExec("git", "merge", "main"); !strings.Contains(r.Stdout, "conflict in composer.json") {
		t.Fatalf("the pins do not conflict:\n%s", r.Output())
	}
	fails(l.Project, "socket-patch fix", "status")
	l.Run("fix", "--yes")
	install(l.Project)
	l.Exec("composer", "update")
	loads(l.Project, "patched")
	l.Run("status")
	l.Run("remove", l.leaf.UUID, "--yes")
	l.Run("remove", l.mid.UUID, "--yes")
	l.unchanged()
}

func TestLostLedger(t *testing.T) {
	l := newLab(t)
	l.Run("get", l.leaf.UUID, "--mode", "hosted", "--yes")
	l.Remove(".socket")
	if said := l.Run("remove", l.leaf.UUID, "--yes").Output(); !strings.Contains(said, "`composer update --lock`") {
		t.Fatalf("there is no way out:\n%s", said)
	}
	l.Exec("composer", "update", "--lock")
	l.unchanged()
}

func TestTakeoverFromTheReferenceClient(t *testing.T) {
	eachPinningMode(t, func(l *lab, mode string) {
		l.Write(testkit.Files{".gitignore": "/vendor/\n"}) // or its ledger would not be committed
		l.Exec(testkit.Reference(l.T), "scan", "--mode", mode, "--yes")
		if mode == "hosted" {
			install(l.Project)
			loads(l.Project, "flawed")
			fails(l.Project, "still names its source", "status")
		} else {
			fails(l.Project, "export-ignore", "status")
		}
		back := l.clone()
		back.Run("remove", l.leaf.UUID, "--yes")
		back.Run("remove", l.mid.UUID, "--yes")
		back.Exec("git", "diff", "--exit-code", "HEAD^", "--", "composer.json", "composer.lock")

		if mode == "hosted" {
			l.Run("fix", "--yes")
		} else {
			l.Run("vendor", "--revert")
			install(l.Project)
			l.Run("vendor")
		}
		l.Exec("composer", "update")
		loads(l.Project, "patched")
		l.Run("status")
		l.Run("remove", l.leaf.UUID, "--yes")
		l.Run("remove", l.mid.UUID, "--yes")
		l.unchanged()
	})
}

func TestExampleInTheManual(t *testing.T) {
	l := newLab(t)
	l.With("SOCKET_YES=1").Exec("sh", "-ec", manual.Example(t, "docs/php.md", "PHP and Composer"))
	loads(l.Project, "patched")
}
