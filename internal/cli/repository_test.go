package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// copyTo makes another project, as the desk's own is before any command.
func (d *desk) copyTo(dirs ...string) {
	files := testkit.Files{"package.json": d.Read("package.json"), lockfile: d.Read(lockfile)}
	for _, pkg := range []string{left, "node_modules/right"} {
		for name, text := range d.ReadTree(pkg) {
			files[pkg+"/"+name] = text
		}
	}
	for _, dir := range dirs {
		for name, text := range files {
			d.Write(testkit.Files{dir + "/" + name: text})
		}
	}
}

// newRepository has the projects api and web, and is none itself.
func newRepository(t *testing.T) *desk {
	t.Parallel()
	d := newDesk(t)
	d.copyTo("api", "web")
	d.Remove("package.json", lockfile, "node_modules")
	return d
}

func (d *desk) in(dir string) *desk { return d.with("SOCKET_CWD=" + d.Path(dir)) }

// emptyEnvironment keeps a scan from the machine's own Python packages.
func (d *desk) emptyEnvironment(dir string) {
	d.Write(testkit.Files{dir + "/.venv/pyvenv.cfg": "", dir + "/.venv/lib/python3.11/site-packages/README": ""})
}

func (d *desk) setOrigin() {
	testkit.Tool(d.T, "git")
	d.Exec("git", "init", "-q")
	d.Exec("git", "remote", "add", "origin", "https://forge.example/acme/mono.git")
}

func (r result) endsWith(want string) result {
	r.t.Helper()
	if !strings.HasSuffix(r.stdout, want+"\n") {
		r.t.Errorf("want the last line to end with %q, from %s", want, r)
	}
	return r
}

func TestRecursive(t *testing.T) {
	d := newRepository(t)
	d.ok("scan --mode agent").says("did not read 2 other projects: api, web")
	d.ok("scan --json").keys("@this", scanKeys+" unreadProjects").has(`unreadProjects=["api","web"]`)

	d.ok("scan --mode agent --recursive --json").
		keys("@this", "command status dryRun projects").
		has(`projects.#.path=["api","web"]`, "projects.#.result.apply.applied=[1,1]")
	if batches, views := len(d.feed.Requests("/batch")), len(d.feed.Requests("/view/")); batches != 1 || views != 1 {
		t.Errorf("two projects with the same packages took %d batches and %d views", batches, views)
	}
	d.in("web").ok("history --json").has("transactions.#=1")
	if d.Exists(".socket") {
		t.Error("the top, which is no project, got a .socket")
	}

	d.in("web").ok("rollback")
	d.exits(1, "apply --check --recursive").says("Failed in 1 of 2 projects: web.")
	d.ok("apply --recursive --exclude web").never("web")
	d.ok("apply --recursive").says("== web\nPatched " + leftPURL).endsWith("Done in 2 projects.")
	d.ok("vendor --recursive --json").has("projects.#.result.summary.applied=[1,1]")
	d.ok("status --recursive --json").has(`events.#.project=["api","web"]`, "summary.verified=2")

	d.exits(1, "apply --recursive --exclude * --json").has("error.code=no_projects")
	d.exits(2, "apply --recursive --exclude [").says("not a glob")
	d.exits(2, "apply --recursive --global")
}

func TestAFailingProjectDoesNotStopTheOthers(t *testing.T) {
	d := newRepository(t)
	if err := os.Mkdir(d.Path("api/.socket"), 0o777); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(d.Path("api/.socket/apply.lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lock.Unlock() }()
	d.exits(1, "scan --mode agent --recursive --json").
		has("status=partialFailure", "projects.#.failed=[true,false]", "projects.0.result.error.code=lock_held")
	if !d.Pristine("api/"+left, d.fix) || !d.Patched("web/"+left, d.fix) {
		t.Error("want api left alone under its lock, and web patched")
	}
	d.exits(1, "apply --recursive --silent").says("error: api: ")
}

func TestStatusChecksThePatchedProjectsBelow(t *testing.T) {
	d := newRepository(t)
	d.in("web").ok("scan --mode agent")
	d.ok("status --json").has("summary.verified=1", `unreadProjects=["api"]`)
	d.in("web").ok("rollback")
	failed := d.exits(1, "status").says("PROJECT", "not in effect")
	d.ok("status --exclude web --exclude api").never("api")

	_, advice, _ := strings.Cut(failed.stderr, "`socket-patch ")
	advice, _, _ = strings.Cut(advice, "`")
	d.ok(strings.ReplaceAll(advice, "'", ""))
	d.ok("status")

	d.Remove("web/node_modules")
	d.exits(1, "status --json").has("events.0.details.state=unknown")
	d.Write(testkit.Files{"web/" + manifest: "{ torn"})
	d.exits(1, "status --json").has("events.0.project=web", "events.0.errorCode=manifest_invalid")
}

func TestTheHookLooksNeitherUpNorDown(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.copyTo("api")
	d.ok("scan --mode agent")
	d.Write(testkit.Files{"src/a.js": ""})
	hook := d.with("npm_lifecycle_event=postinstall")
	hook.ok("apply").never("api")
	hook.in("src").ok("apply").says("There is no " + manifest)
	d.ok("apply").says("api")
}

func TestAStatementAboutTheRepositoryNeedsEveryProject(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.copyTo("api")
	d.setOrigin()
	withheld := func(d *desk, line string) {
		t.Helper()
		d.exits(1, line).says("not attested for the whole repository").never("not_affected")
	}
	withheld(d, "scan --mode vendored --vex "+d.Path("v.json"))
	d.ok("fix")
	withheld(d, "vex")
	withheld(d, "vex --recursive")
	withheld(d, "vex --product pkg:generic/image@1")
	d.ok("vex --product pkg:npm/app@1.0.0").says("not_affected", "did not read 1 other project: api")
	d.ok("vex --exclude api").says("not_affected")

	d.ok("scan --mode vendored --recursive --json --vex " + d.Path("v.json")).has("vex.statements=1")
	withheld(d, "vex --recursive") // api is still installed as it was
	d.ok("fix --recursive")
	d.ok("vex --recursive").has("statements.#=1")
	d.ok("vex").has("statements.#=1")

	d.ok("vendor --revert")
	withheld(d.in("api"), "vex")
	d.ok("vendor")
	d.Write(testkit.Files{"api/" + lockfile: "{ torn"})
	withheld(d, "vex")
}

func TestAMemberWithALockOfAnotherEcosystem(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Write(testkit.Files{
		"package.json":         `{"workspaces": ["p/*"]}`,
		"p/a/package.json":     `{"dependencies": {"left": "1.0.0"}}`,
		"p/a/requirements.txt": "other==1.0\n",
	})
	d.emptyEnvironment("p/a")
	d.ok("scan --recursive --json").
		has(`projects.#.path=[".","p/a"]`, "projects.1.result.scannedPackages=1", "projects.1.result.warnings=")
}
