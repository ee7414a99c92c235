package cli_test

import (
	"context"
	"encoding/base64"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for line, want := range map[string]string{
		"":                              "name a command",
		"aply":                          "did you mean apply?",
		"apply --ofline":                "did you mean --offline?",
		"scan --mode vendord":           "did you mean vendored?",
		"list -e npm,pipy":              "did you mean pypi?",
		"vendor --vendor-source biuld":  "did you mean build?",
		"list --silent=true":            "takes no value",
		"list extra":                    "extra",
		"remove":                        "arg",
		"scan --apply --mode hosted":    "choose one",
		"scan --detached":               "--mode vendored",
		"scan --batch-size -1":          "negative",
		"apply --lock-timeout soon":     "soon",
		"setup --check --remove":        "check",
		"vendor --check --revert":       "check",
		"recover --abort --force":       "abort",
		"history --set-aside abc":       "no ID",
		"gc --history-days 99999999999": "range",
	} {
		if r := d.exits(2, line).says(want); r.stdout != "" {
			t.Errorf("want nothing on stdout from %s", r)
		}
		d.exits(2, line+" --json").has("status=error", "error.code=invalid_args")
	}
	d.with("SOCKET_DRY_RUN=maybe").exits(2, "list").says("SOCKET_DRY_RUN")
	d.with("SOCKET_JSON=1").exits(2, "list --nonsense").has("error.code=invalid_args")
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	d := bareDesk(t, nil)
	for _, cmd := range cli.Commands().Commands() {
		d.ok(cmd.Name()+" --help").says("Examples:", "socket-patch "+cmd.Name()).never("--api-url", "$SOCKET_OFFLINE")
		if top := d.ok("--help"); strings.Count(top.stdout, "\n  "+cmd.Name()+" ") != 1 {
			t.Errorf("want %s in one group of %s", cmd.Name(), top)
		}
	}
	d.ok("--help").says("Patch dependencies:\n  scan ", "--api-url", "$SOCKET_OFFLINE").never("\n  socket-patch Apply")
	d.ok("help scan").says("--batch-size", "$SOCKET_BATCH_SIZE")
	d.exits(2, "").says("Go back:").never("--api-url")
	d.ok("-V").says("socket-patch " + cli.Version + "\n")
	d.ok("--update 9.9.9 --force").says("does not update itself")
	d.ok("--update --json").has("command=update", "events.0.errorCode=self_update_unsupported")
	d.ok("completion zsh").says("#compdef socket-patch")
	d.ok("__complete scan --mode h").says("hosted")
	d.ok("__complete apply --ecosystems p").says("pypi")
}

func TestEveryCommandTakesEveryGlobalFlagAndPrintsOneDocument(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode agent")
	before, url := d.Snapshot(), d.feed.URL
	flags := " -j -vsy --dry-run --strict --debug --no-telemetry --no-trust-lockfile-config --lock-timeout 1 " +
		"-e npm,deno -o acme" +
		" --api-token secret-token --download-mode blob --vendor-source auto --manifest-path " + manifest +
		" --cwd " + d.Dir +
		" --api-url " + url + " --proxy-url " + url + " --vendor-url " + url + " --patch-server-url " + url
	for _, line := range []string{
		"scan --mode hosted", "get left", "download left", d.fix.UUID, "apply", "vendor", "rollback", "remove " +
			leftPURL, "list", "status",
		"repair", "gc", "setup", "history", "undo", "recover",
	} {
		if r := d.ok(line + flags).never("secret-token"); r.get("status").Str == "" {
			t.Errorf("want a status from %s", r)
		}
	}
	d.Unchanged(before)
}

func TestVariablesAndTheLogin(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.with("SOCKET_JSON= Yes ", "SOCKET_DRY_RUN=on", "SOCKET_STRICT=").ok("apply").has("dryRun=true")
	d.ok("apply --manifest-path= --vendor-source= --ecosystems= --json").has("status=noManifest")
	d.with("SOCKET_ECOSYSTEMS=gem").ok("scan --json").has("scannedPackages=0")
	d.with("SOCKET_ECOSYSTEMS=gem").ok("scan --json -e npm").has("scannedPackages=2")
	d.with("SOCKET_PROXY_URL=", "SOCKET_PATCH_PROXY_URL="+d.feed.URL).ok("scan --json").has("totalPatches=1").
		says("old name")
	d.feed.Reset()
	d.with("SOCKET_BATCH_SIZE=1").ok("scan --json")
	if len(d.feed.Requests("/batch")) != 2 {
		t.Errorf("want two batches, not %v", d.feed.Requests(""))
	}

	const login = "data/socket/settings/config.json"
	d.Write(testkit.Files{
		login: base64.StdEncoding.EncodeToString([]byte(`{"apiToken": "saved", "defaultOrg": "acme"}`)),
	})
	d = d.with("SOCKET_NO_CONFIG=", "XDG_DATA_HOME="+d.Path("data"), "LOCALAPPDATA="+d.Path("data"))
	for _, c := range []struct{ env, flags, want string }{
		{"", "", "Bearer saved"},
		{"SOCKET_CLI_API_TOKEN=alias", "", "Bearer alias"},
		{"SOCKET_CLI_API_TOKEN=alias SOCKET_API_TOKEN=main", "", "Bearer main"},
		{"SOCKET_API_TOKEN=main SOCKET_NO_API_TOKEN=1", "--api-token flag", "Bearer flag"},
		{"SOCKET_API_TOKEN=main", "--api-token=", "Bearer main"},
		{"SOCKET_API_TOKEN=main SOCKET_NO_API_TOKEN=1", "--api-token=", ""},
		{"SOCKET_API_TOKEN=main SOCKET_CLI_NO_API_TOKEN=1", "", ""},
		{"SOCKET_NO_CONFIG=1", "", ""},
	} {
		d.feed.Reset()
		d.with(strings.Fields(c.env)...).ok("scan --json " + c.flags)
		if got := d.feed.Requests("/batch")[0].Header.Get("Authorization"); got != c.want {
			t.Errorf("%s %s: sent %q, want %q", c.env, c.flags, got, c.want)
		}
	}
	d.Write(testkit.Files{login: "{"})
	d.ok("scan --json").has("status=success").says("ignored")
}

func TestTheLock(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("get left --save-only")
	lock := flock.New(d.Path(".socket/apply.lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	writers := []string{
		"apply", "rollback", "vendor", "remove " + leftPURL, "repair", "scan --sync", "get left", "setup", "undo",
	}
	for _, line := range writers {
		d.exits(1, line+" --json").has("error.code=lock_held", "events=[]")
	}
	d.ok("list")
	d.ok("history")
	if err := lock.Unlock(); err != nil {
		t.Fatal(err)
	}
	d.Remove(".socket/apply.lock")
	d.Write(testkit.Files{".socket/apply.lock/file": ""})
	for _, line := range writers {
		d.exits(1, line+" --json").has("error.code=lock_io")
	}
	d.wantPatched(false)
}

func TestASignalChangesNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("get left --save-only")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cli.Interrupt{Signal: syscall.SIGTERM})
	d.under(ctx).exits(143, "apply --json").has("error.code=interrupted").says("nothing was changed")
	d.wantPatched(false)
}

func TestColourAndEscapes(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const escape = "\x1b]0;owned\x07\u009b2J\u202e"
	d.fix.Description = escape
	d.fix.Vulnerabilities["GHSA-"+escape] = patch.Vulnerability{
		CVEs: []string{"CVE-" + escape}, Summary: escape, Severity: escape,
	}
	d.feed.Add(d.fix, d.rival())
	terminal := d.typing("y\n1\n")
	terminal.ok("scan --dry-run").says("\x1b[31mhigh\x1b[0m")
	d.ok("scan --dry-run").never("\x1b")
	terminal.with("TERM=dumb").ok("scan --dry-run").never("\x1b")
	for _, line := range []string{"scan", "list", "history -v", "vendor --dry-run -v"} {
		if line == "history -v" {
			line += " " + d.lastID()
		}
		terminal.with("NO_COLOR=1").ok(line).never("\x1b", "\x07", "\u009b", "\u202e")
	}
	d.feed.Fault("/", testkit.Always, 400, escape)
	d.exits(1, "scan").never("\x1b", "\x07", "\u009b", "\u202e")
	if r := d.ok("apply --silent"); r.stdout+r.stderr != "" {
		t.Errorf("want silence from %s", r)
	}
}

func TestFromAWorkspaceMember(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("compares paths as text")
	}
	d := newDesk(t)
	d.Write(testkit.Files{
		"package.json": `{"workspaces": ["p/*"]}`, "p/a/package.json": "{}", "p/own/package.json": "{}",
		"p/own/yarn.lock": "", "src/main.js": "",
		"pyproject.toml": "[tool.uv.workspace]\nmembers = [\"py/*\"]\n", "py/a/pyproject.toml": "",
	})
	in := func(dir string) *desk { return d.with("SOCKET_CWD="+d.Path(dir), "SOCKET_ECOSYSTEMS=npm") }
	in("p/a").ok("scan --mode agent").says("Working in " + d.Dir + ",")
	d.wantPatched(true)
	in("py/a").ok("status --json").has("summary.verified=1")
	in("p/a").ok("history --json --path ../../" + left).has("transactions.#=1")
	in("p/a").with("npm_lifecycle_event=postinstall").ok("apply --json").has("status=noManifest")
	in("p/own").ok("scan --json").has("scannedPackages=0")
	in("src").ok("list").says(leftPURL)
	in(left).ok("list").says(leftPURL)
	if d.Exists("p/a/.socket") {
		t.Error("the member got a .socket")
	}
}
