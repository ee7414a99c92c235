package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	openvex "github.com/openvex/go-vex/pkg/vex"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

func TestEveryModeToEveryModeAndBack(t *testing.T) {
	t.Parallel()
	sources := map[string]string{"agent": "registry", "vendored": "vendored", "hosted": "hosted"}
	for from := range sources {
		for to, source := range sources {
			t.Run(from+" to "+to, func(t *testing.T) {
				s := newLaidSite(t, "a", "b")
				s.Write(testkit.Files{
					".npmrc":            "\ufefffund=false\r\n; mine",
					"package-lock.json": "\ufeff" + strings.NewReplacer("\n", "\r\n", "  ", "\t").Replace(strings.TrimSpace(s.Read("package-lock.json"))),
				})
				before := s.Snapshot(".socket")
				s.Run("scan", "--mode", from)
				started := s.Snapshot()
				s.Run("scan", "--mode", to, "--unpin", "--dry-run")
				s.Unchanged(started)

				s.Run("scan", "--mode", to, "--unpin")
				if got := s.source("a"); got != source || to == "agent" && !s.Patched("node_modules/a", s.fixes["a"]) {
					t.Fatalf("a comes from %s", got)
				}
				if got := strings.Contains(s.Read(".npmrc"), "\r\nallow-remote=all"); got != (to == "hosted") {
					t.Errorf(".npmrc is %q", s.Read(".npmrc"))
				}
				done := s.Snapshot()
				s.Run("scan", "--mode", to, "--unpin")
				s.Unchanged(done)

				s.Run("remove", "pkg:npm/a@1.0.0")
				s.Run("remove", s.fixes["b"].UUID)
				if s.Unchanged(before, ".socket"); s.Exists(".socket/vendor") {
					t.Error(".socket/vendor is left")
				}
			})
		}
	}
}

func TestTheWayBackKeepsLaterEdits(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, "a")
	edit := func(lock string) string { return jsonedit.Set(lock, `"MIT"`, "packages", "node_modules/a", "license") }
	want := edit(s.Read("package-lock.json"))
	s.Run("scan", "--mode", "hosted")
	s.Write(testkit.Files{"package-lock.json": edit(s.Read("package-lock.json")), ".npmrc": s.Read(".npmrc") + "fund=false\n"})
	s.Run("rollback")
	if s.Read("package-lock.json") != want || s.Read(".npmrc") != "fund=false\n" {
		t.Errorf("got %s and %q", s.Read("package-lock.json"), s.Read(".npmrc"))
	}
}

func TestEjectIsAllOrNothing(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, "a", "b")
	s.Run("scan", "--mode", "hosted")
	s.feed.Fault("/b-1.0.0.tgz", testkit.Always, http.StatusGone, "")
	s.fails("vendor --vendor-source service", "pkg:npm/b@1.0.0")
	s.fails("scan --mode vendored --vendor-source service", "pkg:npm/a@1.0.0 is left as it is")
}

func TestEjectNeedsNoLedger(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, "a")
	s.Run("scan", "--mode", "hosted")
	s.Remove(".socket")
	if s.Run("vendor"); s.source("a") != "vendored" || s.Exists(".npmrc") {
		t.Errorf("a comes from %s", s.source("a"))
	}
	if r := s.Run("vendor", "--revert"); s.source("a") != "registry" || !strings.Contains(r.Stderr, "without one") {
		t.Errorf("the lost digest went unmentioned: %s", r.Output())
	}
}

func TestAnArtifactThatNoLockPinsFailsAloud(t *testing.T) {
	t.Parallel()
	for _, keepLedger := range []bool{true, false} {
		s := newLaidSite(t, "a")
		lock := testkit.Files{"package-lock.json": s.Read("package-lock.json")}
		s.Run("scan", "--mode", "hosted")
		s.Run("vendor")
		if s.Write(lock); !keepLedger {
			s.Remove(".socket/vendor/state.json")
		}
		for _, command := range []string{"vendor", "vendor --check", "status"} {
			s.fails(command, "no lockfile pins", "`socket-patch fix`")
		}
		s.Run("fix")
		s.Run("vendor", "--check")
		s.Write(lock)
		s.Run("vendor", "--revert")
		if s.Exists(".socket/vendor") || s.Read("package-lock.json") != lock["package-lock.json"] {
			t.Error("vendor --revert left something")
		}
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	blob := ".socket/blobs/" + patch.Hash([]byte("fixed a\n"))
	for name, c := range map[string]struct {
		file     string
		spoil    func(string) string
		mentions []string
	}{
		"cut manifest":    {".socket/manifest.json", func(s string) string { return s[:len(s)/2] }, []string{"version control"}},
		"climbing path":   {".socket/manifest.json", strings.NewReplacer("package/index.js", "package/../../x.js").Replace, []string{"not inside its package"}},
		"absolute path":   {".socket/manifest.json", strings.NewReplacer("package/index.js", "/x.js").Replace, []string{"not inside its package"}},
		"cut lock":        {"package-lock.json", func(s string) string { return s[:len(s)/2] }, []string{"line", "version control"}},
		"merge in a lock": {"package-lock.json", func(s string) string { return "<<<<<<< HEAD\n" + s }, []string{"merge conflict"}},
		"corrupt blob":    {blob, strings.ToUpper, []string{"corrupt", "repair"}},
		"missing blob":    {blob, nil, []string{"missing", "repair"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newLaidSite(t, "a")
			s.Run("get", s.fixes["a"].UUID, "--save-only")
			if c.spoil == nil {
				s.Remove(c.file)
			} else {
				s.Write(testkit.Files{c.file: c.spoil(s.Read(c.file))})
			}
			for _, command := range []string{"apply --offline", "vendor --offline"} {
				s.fails(command, append(c.mentions, c.file)...)
			}
		})
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	for _, name := range []string{".socket/vendor/state.json", ".socket/vendor/redirect-state.json", "node_modules/.socket-patch.json"} {
		s := newLaidSite(t, "a")
		s.Run("get", s.fixes["a"].UUID, "--save-only")
		s.Write(testkit.Files{name: `{"version": 2}`})
		s.fails("apply", name, "upgrade")
	}
}

func TestALinkBelowThePackageRootIsNotFollowed(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, "a")
	s.Run("get", s.fixes["a"].UUID, "--save-only")
	s.Write(testkit.Files{"src/mine.js": "mine"})
	if err := os.Symlink("../../src", s.Path("node_modules/a/lib")); err != nil {
		t.Fatal(err)
	}
	s.fails("apply", "leads to src")
}

func TestLocalEditsComeBackAcrossRevisions(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, "a")
	s.Run("get", s.fixes["a"].UUID, "--save-only")
	s.Write(testkit.Files{"node_modules/a/index.js": "my fix\n"})
	edited := s.Snapshot(".socket")
	s.fails("apply --strict", "--strict")
	s.Run("apply")
	second := testkit.MakePatch(t, "pkg:npm/a@1.0.0", s.fixes["a"].Pristine, testkit.Files{"index.js": "better\n"})
	s.feed.Add(second)
	s.Run("get", second.UUID)
	s.Remove(".socket/txn")
	s.Run("rollback")
	s.Unchanged(edited, ".socket")
}

// CI restores node_modules from a cache into a fresh checkout, which has only
// the newer revision.
func TestANewRevisionLandsOnACachedInstall(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, "a")
	published := s.Snapshot(".socket")
	s.Run("scan", "--mode", "agent")
	second := testkit.MakePatch(t, "pkg:npm/a@1.0.0", s.fixes["a"].Pristine, testkit.Files{"index.js": "better\n", "util.js": "safer\n"})
	s.feed.Add(second)
	s.Remove(".socket")
	s.Run("get", second.UUID, "--save-only")
	if s.Run("apply", "--strict", "--offline"); !s.Patched("node_modules/a", second) || s.Exists("node_modules/a/lib") {
		t.Fatal("the install is not exactly the second revision")
	}
	s.Run("rollback", "--offline")
	s.Unchanged(published, ".socket")
}

func TestVEXFollowsTheContents(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"agent", "vendored", "hosted"} {
		s := newLaidSite(t, "a", "b")
		lock := s.Read("package-lock.json")
		attested := func(want ...string) {
			t.Helper()
			r, got := s.Try("vex"), []string{}
			if r.Code == 0 {
				doc, err := openvex.Parse([]byte(r.Stdout))
				if err != nil {
					t.Fatal(err)
				}
				for _, statement := range doc.Statements {
					if err := statement.Validate(); err != nil {
						t.Error(err)
					}
					got = append(got, statement.Products[0].Subcomponents[0].ID)
				}
			}
			if len(got) != len(want) || len(want) == 1 && got[0] != want[0] {
				t.Fatalf("%s: attested %q, want %q\n%s", mode, got, want, r.Stderr)
			}
		}
		s.Run("scan", "--mode", mode)
		s.reinstall()
		attested()
		for name, fix := range s.fixes {
			for file, text := range fix.Patched {
				s.Write(testkit.Files{"node_modules/" + name + "/" + file: text})
			}
		}
		attested("pkg:npm/a@1.0.0", "pkg:npm/b@1.0.0")
		for file, text := range s.fixes["b"].Pristine {
			s.Write(testkit.Files{"node_modules/a/node_modules/alias/" + file: text})
		}
		if attested("pkg:npm/a@1.0.0"); mode != "agent" {
			s.Write(testkit.Files{"package-lock.json": lock})
			attested()
		}
	}
}

func TestUnsupportedEcosystemsAreKeptAndReported(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, "a")
	s.Run("scan", "--mode", "vendored")
	const hex = "pkg:hex/plug@1.0.0"
	entry := `{"ecosystem":"hex","uuid":"11111111-1111-4111-8111-111111111111","novel":[1]}`
	record := jsonedit.Get(s.Read(".socket/manifest.json"), "patches", "pkg:npm/a@1.0.0").Raw
	s.Write(testkit.Files{
		".socket/manifest.json":     jsonedit.Set(s.Read(".socket/manifest.json"), record, "patches", hex),
		".socket/vendor/state.json": jsonedit.Set(s.Read(".socket/vendor/state.json"), entry, "entries", hex),
	})
	s.fails("status", "unsupported")
	s.fails("apply", "unsupported")
	s.Run("apply", "--ecosystems", "npm")
	s.Run("vendor", "--revert")
	s.Run("scan", "--sync")
	kept := jsonedit.Get(s.Read(".socket/vendor/state.json"), "entries", hex)
	if !jsonedit.Equal(kept, jsonedit.Get(entry)) || !jsonedit.Get(s.Read(".socket/manifest.json"), "patches", hex).Exists() {
		t.Errorf("the hex's records changed: %s", kept.Raw)
	}
}

func TestALeftoverArtifactOfAPinnedPackageIsNotCalledUnpatched(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, "a")
	s.Run("scan", "--mode", "hosted")
	s.Write(testkit.Files{".socket/vendor/npm/11111111-1111-4111-8111-111111111111/socket-patch.vendor.json": `{"purl": "pkg:npm/a@1.0.0"}`})
	s.fails("vendor --check", "has another pin", "`socket-patch fix`")
	s.Run("fix")
	s.Run("vendor", "--check")
}

func TestCleanupLeavesTheUsersFilesBesideAMovedManifest(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, "a")
	s.Write(testkit.Files{"packages/README.md": "mine", "diffs/release.tar.gz": "mine"})
	s.Run("scan", "--mode", "agent", "--manifest-path", "patches.json")
	s.Run("remove", "pkg:npm/a@1.0.0", "--manifest-path", "patches.json")
	s.Remove("blobs/.gitattributes")
	if !s.Exists("packages/README.md") || !s.Exists("diffs/release.tar.gz") || len(s.ReadTree("blobs")) > 0 {
		t.Error("cleanup should take the blobs and nothing else")
	}
}
