package jsr_test

import (
	"io"
	"maps"
	"mime"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/testing/manual"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	leafPURL = "pkg:jsr/%40lab/leaf@1.0.0"
	// longName has a part of each kind that Deno renames in vendor/.
	longName = "aux/Inner.js/a_name_that_is_longer_than_thirty.mts"
)

// leaf is published with settings that would break a link.
func leaf(state string) testkit.Files {
	return testkit.Files{
		"mod.ts": `import "./` + longName + `";
import "./mistyped.ts";
import own from "./deno.json" with { type: "json" };
console.log(own.description, "` + state + `");
`,
		longName:       `console.log("inner ` + state + `");`,
		"Unused.ts":    `import "jsr:@lab/mid@1.0"; console.log("unused ` + state + `");`,
		"mistyped.ts":  `export const count: number = "none";`,
		"mod_test.ts":  `Deno.test("theirs",()=>{throw 1})`,
		"deno.json":    `{"description": "leaf", "imports": {"dev": "jsr:@lab/dev@1"}, "workspace": ["./gone"]}`,
		"package.json": `{"name": "leaf", "version": "1.0.0"}`,
	}
}

// A lab is an installed project that gets leaf through mid.
type lab struct {
	*testkit.Project
	feed    *testkit.Feed
	fix     *testkit.Patch
	program string
	answers testkit.Files
}

func newLab(t *testing.T, version, settings string) *lab {
	changes := leaf("patched")
	maps.DeleteFunc(changes, func(_, text string) bool { return !strings.Contains(text, "patched") })
	l := &lab{fix: testkit.MakePatch(t, leafPURL, leaf("flawed"), changes), program: denoProgram(t, version)}
	l.answers = served("@lab/leaf", "1.0.0", leaf("flawed"), "1.0.0")
	mid := testkit.Files{"mod.ts": `import "jsr:@lab/leaf@^1.0.0";`}
	maps.Copy(l.answers, served("@lab/mid", "1.0.0", mid, "1.0.0"))
	l.feed = testkit.NewFeed(t, l.fix)
	l.feed.Mux.HandleFunc("/@lab/", func(w http.ResponseWriter, r *http.Request) {
		answer, ok := l.answers[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(r.URL.Path)))
		_, _ = io.WriteString(w, answer)
	})
	l.Project = testkit.NewProject(t, l.feed).With(denoEnv(l.program, l.feed.URL, t.TempDir())...)
	l.Write(testkit.Files{
		"deno.jsonc": "{\n  // Ours." + settings + "\n  \"imports\": { \"mid\": \"jsr:@lab/mid@^1.0.0\" }\n}\n",
		"main.ts":    "import \"mid\";\n",
	})
	l.Exec(l.program, "install")
	return l
}

const withVendorDir = "\n  \"vendor\": true,"

// loads expects a frozen run to load leaf in a state.
func (l *lab) loads(p *testkit.Project, state string) {
	l.T.Helper()
	r := p.Exec(l.program, "run", "--quiet", "--frozen", "--allow-import=127.0.0.1", "main.ts")
	if want := "inner " + state + "\nleaf " + state + "\n"; r.Output() != want {
		l.T.Errorf("wanted %q, and Deno printed:\n%s", want, r.Output())
	}
}

// copy returns another project with these files, on the same cache.
func (l *lab) copy(files testkit.Files) *testkit.Project {
	other := testkit.NewProject(l.T, l.feed)
	other.Env = l.Env
	other.Write(files)
	return other
}

// clone returns what git would check out, with an empty cache.
func (l *lab) clone() *testkit.Project {
	git := testkit.Tool(l.T, "git")
	l.Exec(git, "init", "--quiet")
	l.Exec(git, "add", "--all")
	other := l.copy(nil).With("DENO_DIR=" + l.T.TempDir())
	l.Exec(git, "checkout-index", "--all", "--prefix="+other.Dir+"/")
	l.Remove(".git")
	return other
}

func (l *lab) fails(want string, args ...string) {
	l.T.Helper()
	if r := l.Try(args...); r.Code != 1 || !strings.Contains(r.Output(), want) {
		l.T.Errorf("%v should fail with %q, and exits with %d:\n%s", args, want, r.Code, r.Output())
	}
}

func (l *lab) attests() {
	l.T.Helper()
	r := l.Run("vex", "--product", "pkg:generic/app@1")
	if got := r.JSON("statements.0.products.0.subcomponents.0.@id").Str; got != leafPURL {
		l.T.Errorf("vex attests %q", got)
	}
	if r := l.Run("sbom"); r.JSON("components.0.purl").Str != leafPURL || !r.JSON("components.0.pedigree").Exists() {
		l.T.Errorf("the SBOM lacks the patch:\n%s", r.Stdout)
	}
}

func TestVendoredWithDeno(t *testing.T) {
	testkit.Slow(t)
	for _, version := range denoVersions() {
		t.Run(version, func(t *testing.T) {
			l := newLab(t, version, "")
			l.Write(testkit.Files{".gitignore": "vendor/\n"})
			neighbour, before := l.copy(l.ReadTree(".")), l.Snapshot()
			if said := l.Try("scan", "--mode", "hosted", "--yes").Output(); !strings.Contains(said, "not in effect") ||
				!strings.Contains(said, "use --mode vendored") {
				t.Errorf("hosted mode gives no way out:\n%s", said)
			}
			l.fails("socket-patch vendor", "scan", "--mode", "agent", "--yes")
			l.Unchanged(before, ".socket")

			// The registry is found without JSR_URL, as the default one must be.
			l.With("JSR_URL=").Run("scan", "--mode", "vendored", "--yes")
			pinned := l.Snapshot()
			l.loads(l.Project, "patched")
			l.loads(neighbour, "flawed")
			clone := l.clone()
			clone.Run("status")
			l.loads(clone, "patched")
			testkit.Proves(t, "Deno, JSR packages", version, "vendored")
			l.attests()
			l.Exec(l.program, "install")
			l.Exec(l.program, "fmt", "--check")
			l.Exec(l.program, "check", "--allow-import=127.0.0.1", "main.ts")
			l.Exec(l.program, "test", "--permit-no-files")
			l.Unchanged(pinned)

			l.Remove(".socket/vendor/jsr")
			l.fails("is missing", "status")
			l.Run("fix")
			l.loads(l.Project, "patched")

			l.Run("remove", leafPURL, "--yes")
			l.Unchanged(before, ".socket")
			l.loads(l.Project, "flawed")
			l.Run("undo", "--yes")
			l.loads(l.Project, "patched")
		})
	}
}

func TestAgentWithDeno(t *testing.T) {
	testkit.Slow(t)
	for _, version := range denoVersions() {
		t.Run(version, func(t *testing.T) {
			l := newLab(t, version, withVendorDir)
			neighbour, before := l.copy(l.ReadTree(".")), l.Snapshot()
			neighbour.Remove("vendor")
			l.Run("scan", "--mode", "agent", "--yes")
			l.Exec(l.program, "install")
			l.loads(l.Project, "patched")
			l.loads(l.clone(), "patched")
			testkit.Proves(t, "Deno, JSR packages", version, "agent")
			l.loads(neighbour, "flawed")
			l.attests()

			// A file that nothing imported is there before Deno can download it.
			locked := l.Read("deno.lock")
			l.Write(testkit.Files{"later.ts": `import "` + l.feed.URL + `/@lab/leaf/1.0.0/Unused.ts";`})
			unused := l.Exec(l.program, "run", "--allow-import=127.0.0.1", "later.ts")
			l.Remove("later.ts")
			l.Write(testkit.Files{"deno.lock": locked})
			if !strings.Contains(unused.Stdout, "unused patched") {
				t.Errorf("Deno printed %q", unused.Stdout)
			}

			l.Run("vendor")
			l.loads(l.Project, "patched")
			l.Run("apply", "--unpin")
			l.loads(l.Project, "patched")
			l.Run("vendor")
			l.Run("remove", leafPURL, "--yes")
			l.Unchanged(before, ".socket")

			l.Run("get", l.fix.UUID, "--mode", "agent", "--yes")
			l.Remove("vendor")
			l.fails("run `deno install`", "status")
			l.Exec(l.program, "install")
			l.fails("socket-patch apply", "status")
			l.Run("apply")
			l.loads(l.Project, "patched")

			l.Exec(testkit.Tool(t, "git"), "init", "--quiet")
			l.Write(testkit.Files{".gitignore": "vendor/\n"})
			l.fails("git ignores vendor/", "status")
			l.Run("vendor")
			l.Run("status")
		})
	}
}

func TestAgentWithALockOfVersion4(t *testing.T) {
	testkit.MatrixOnly(t)
	l := newLab(t, "2.2.12", withVendorDir)
	if lock := l.Read("deno.lock"); !strings.Contains(lock, `"version": "4"`) {
		t.Fatal(lock)
	}
	l.Run("scan", "--mode", "agent", "--yes")
	l.loads(l.clone(), "patched")
	l.attests()
}

func TestLinkThatDenoWouldNotFollow(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, denoVersions()[0], "")
	l.Run("get", l.fix.UUID, "--mode", "vendored", "--yes")

	l.Write(testkit.Files{"direct.ts": `import "` + l.feed.URL + `/@lab/leaf/1.0.0/mod.ts";`})
	if r := l.Exec(l.program, "run", "--allow-import=127.0.0.1", "direct.ts"); !strings.Contains(r.Stdout, "flawed") {
		t.Errorf("an import by URL follows the link now:\n%s", r.Output())
	}
	l.fails("direct.ts imports", "status")
	l.Remove("direct.ts")
	l.Run("status")

	t.Run("old Deno", func(t *testing.T) {
		testkit.MatrixOnly(t)
		old := *l
		old.program = denoProgram(t, "2.3.4")
		old.Project = l.With(denoEnv(old.program, l.feed.URL, t.TempDir())...)
		old.loads(old.Project, "flawed")
		old.fails("upgrade to Deno 2.4", "status")
	})
}

// A merge may bring a newer version for a range that the link still meets.
func TestLinkThatHoldsBack(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, denoVersions()[0], "")
	unlinked := l.Read("deno.jsonc")
	l.Run("get", l.fix.UUID, "--mode", "vendored", "--yes")
	config := l.Read("deno.jsonc")
	l.Write(testkit.Files{"deno.jsonc": unlinked})
	maps.Copy(l.answers, served("@lab/leaf", "1.1.0", leaf("sound"), "1.0.0", "1.1.0"))
	l.Remove("deno.lock")
	l.Exec(l.program, "install", "--reload")
	l.Write(testkit.Files{"deno.jsonc": config})

	l.fails("holds back", "status")
	l.fails("", "vex", "--product", "pkg:generic/app@1")
	l.Try("fix")
	l.Exec(l.program, "install")
	l.Run("fix")
	l.loads(l.Project, "sound")
}

func (l *lab) offerForMid() *testkit.Patch {
	mid := testkit.Files{"mod.ts": l.answers["/@lab/mid/1.0.0/mod.ts"]}
	fix := testkit.MakePatch(l.T, "pkg:jsr/@lab/mid@1.0.0", mid, testkit.Files{"mod.ts": mid["mod.ts"] + "\n"})
	l.feed.Add(fix)
	return fix
}

func TestLinkKeepsItsDependenciesLocked(t *testing.T) {
	testkit.Slow(t)
	for _, version := range denoVersions() {
		l := newLab(t, version, "")
		l.Run("get", l.offerForMid().UUID, "--mode", "vendored", "--yes")
		l.Exec(l.program, "install", "--frozen")
		maps.Copy(l.answers, served("@lab/leaf", "1.1.0", leaf("sound"), "1.0.0", "1.1.0"))
		maps.Copy(l.answers, served("@lab/other", "1.0.0", testkit.Files{"mod.ts": ""}, "1.0.0"))
		l.Exec(l.program, "add", "jsr:@lab/other")
		l.Exec(l.program, "remove", "@lab/other") // which prunes the lock
		l.loads(l.clone(), "flawed")

		l.Remove(".socket/vendor/jsr")
		l.Run("fix")
		l.loads(l.Project, "flawed")
	}
}

// The link is then the only source of the package's files.
func TestNewRevisionOnceTheLockHasDroppedTheRelease(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, denoVersions()[0], "")
	first := testkit.MakePatch(t, leafPURL, leaf("flawed"), testkit.Files{"mistyped.ts": "export {};"})
	l.feed.Add(first)
	l.Run("get", first.UUID, "--mode", "vendored", "--yes")
	l.Remove("deno.lock")
	l.Exec(l.program, "install")
	if strings.Contains(l.Read("deno.lock"), `"@lab/leaf@`) {
		t.Fatal("Deno locks a linked release now")
	}
	if said := l.Run("get", l.fix.UUID, "--mode", "vendored", "--yes").Output(); strings.Contains(said, "not the pub") {
		t.Error(said)
	}
	l.loads(l.clone(), "patched")
}

func TestOwnPatchWithDeno(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, denoVersions()[0], withVendorDir)
	for name, text := range l.ReadTree("vendor") {
		l.Write(testkit.Files{"vendor/" + name: strings.ReplaceAll(text, "flawed", "mine")})
	}
	l.Run("create", "@lab/leaf", "--vuln", "CVE-2099-0001")
	l.Run("vendor")
	l.Remove("vendor")
	l.loads(l.Project, "mine")

	// The artifact alone gives the same patch back.
	changed := func() string { return gjson.Get(l.Read(".socket/manifest.json"), "patches.*.files").Raw }
	before := changed()
	l.Remove(".socket/manifest.json", ".socket/vendor/state.json")
	l.Run("fix")
	if after := changed(); after != before || !strings.Contains(after, longName) {
		t.Errorf("the patch was %s, and is %s", before, after)
	}
}

func TestTheManualsExample(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, denoVersions()[0], "")
	l.Write(testkit.Files{"deno.json": l.Read("deno.jsonc")})
	l.Remove("deno.jsonc")
	l.Exec(testkit.Tool(t, "git"), "init", "--quiet")
	example := manual.Example(t, "docs/deno.md", "Deno and JSR")
	l.Exec("sh", "-ec", `PATH=$0:$PATH; `+example, filepath.Dir(testkit.Binary(t)))
	l.loads(l.Project, "patched")
}

func TestTamperedRegistryIsRefused(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, denoVersions()[0], "")
	before := l.Snapshot()
	for _, name := range []string{"/@lab/leaf/1.0.0/mod_test.ts", "/@lab/leaf/1.0.0_meta.json"} {
		l.feed.Reset()
		l.feed.Fault(name, testkit.Always, http.StatusOK, l.answers[name]+" ")
		l.fails("digest", "get", l.fix.UUID, "--mode", "vendored", "--yes")
		l.Unchanged(before, ".socket")
	}
}

func TestFixJoinsTheLinksOfTwoBranches(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, denoVersions()[0], "")
	other := l.offerForMid()
	git := func(args ...string) testkit.Result {
		identity := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
		return l.TryExec(testkit.Tool(t, "git"), append(identity, args...)...)
	}
	commit := func() {
		git("add", "--all")
		git("commit", "--message=step")
	}
	git("init", "--initial-branch=main")
	commit()
	git("branch", "side")
	l.Run("get", l.fix.UUID, "--mode", "vendored", "--yes")
	commit()
	git("checkout", "side")
	l.Run("get", other.UUID, "--mode", "vendored", "--yes")
	commit()
	if r := git("merge", "main"); !strings.Contains(r.Stdout, "conflict in deno.lock") {
		t.Fatalf("there is no conflict:\n%s", r.Output())
	}
	l.Run("fix")
	l.loads(l.Project, "patched")
	if r := l.Run("status", "--json"); len(r.JSON("events").Array()) != 2 {
		t.Error(r.Output())
	}
}

// The reference client finds a package only when it is pointed at the directory.
func TestTakeoverFromTheReferenceClient(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, denoVersions()[0], withVendorDir)
	fix := testkit.MakePatch(t, leafPURL, leaf("flawed"), testkit.Files{"mod.ts": leaf("patched")["mod.ts"]})
	l.feed.Add(fix)
	before := l.Snapshot()
	prefix := l.Path("vendor/http_" + strings.NewReplacer("http://", "", ":", "_").Replace(l.feed.URL))
	l.Exec(testkit.Reference(t), "get", fix.UUID, "--save-only", "--yes")
	l.Exec(testkit.Reference(t), "apply", "--global-prefix", prefix)
	l.Run("status")
	l.Run("status", "--global-prefix", prefix)
	l.attests()
	l.Run("rollback")
	l.Unchanged(before, ".socket")
}
