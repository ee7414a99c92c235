package manual

import (
	"bufio"
	"os"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func appReader(t *testing.T) *reader {
	testkit.Slow(t)
	r := newReader(t)
	r.installApp()
	return r
}

func TestREADME(t *testing.T) {
	r := appReader(t)
	want := Example(t, "README.md", "Use")
	var got strings.Builder
	for line := range strings.Lines(want) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			got.WriteString(line + r.sh("exec 2>&1\n"+command).Stdout)
		}
	}
	if got.String() != want {
		t.Errorf("the README's transcript should now be:\n%s", &got)
	}
	r.wantMinimist(true)

	r.follow("README.md", map[string]step{
		"socket-patch": func(*reader, string) {}, // make test cannot run itself; see TestDemo and install_test.go
		"Use":          prints("Object.create(null)", "Vendored pkg:npm/tough-cookie@2.5.0"),
	})
}

func TestGettingStarted(t *testing.T) {
	appReader(t).follow("docs/getting-started.md", map[string]step{
		"See what can be patched": func(r *reader, example string) {
			before := r.Snapshot()
			r.wantIn(r.sh(example).Stdout, "CVE-2021-44906", "+++ b/package-lock.json")
			r.Unchanged(before)
		},
		"Patch": leavesMinimist(true),
		"Attest": func(r *reader, example string) {
			r.wantIn(r.sh("git ls-tree -r --name-only HEAD").Stdout, "minimist-1.2.5.tgz")
			r.sh(example)
			r.wantIn(r.Read("openvex.json"), "CVE-2021-44906", "not_affected")
		},
		"Go back": leavesMinimist(false),
	})
}

func TestModes(t *testing.T) {
	appReader(t).follow("docs/modes.md", map[string]step{
		"The install hook": func(r *reader, example string) {
			r.sh(example + "npm ci")
			r.wantMinimist(true)
		},
		"Ejecting": func(r *reader, example string) {
			r.sh("socket-patch setup --remove && socket-patch scan --mode hosted")
			r.wantIn(r.Read("package-lock.json"), r.feed.URL)
			r.wantIn(r.sh(example).Stdout, "vendored")
			r.wantMinimist(true)
		},
	})
}

func TestStatusAndFix(t *testing.T) {
	r := appReader(t)
	r.sh("git switch -qc other-branch && socket-patch scan --mode vendored && npm ci")
	r.commit()
	r.follow("docs/status.md", map[string]step{
		"Status and fix": prints("patched"),
		"Merging branches": func(r *reader, example string) {
			r.sh("git switch -q main && npm ci")
			r.feed.Add(r.NPMPatch("node_modules/tough-cookie", "lib/memstore.js"))
			r.Run("get", "tough-cookie", "--mode", "vendored")
			r.commit()
			merge, rest, _ := strings.Cut(example, "\n")
			r.wantIn(r.TryExec("sh", "-c", merge).Stdout, "Merge conflict in .socket/")
			r.sh(rest)
			r.wantIn(r.Run("status").Stdout, "minimist", "tough-cookie")
			r.wantMinimist(true)
		},
	})
}

func TestCI(t *testing.T) {
	appReader(t).follow("docs/ci.md", map[string]step{
		"In CI":                          prints("no patch to check"),
		"Taking new patches every night": leavesMinimist(true),
		"Agent mode in a production install": func(r *reader, example string) {
			r.sh("socket-patch scan --mode agent --unpin && socket-patch setup && rm -r node_modules")
			r.feed.Reset()
			r.wantIn(r.sh(example).Stdout, "agent")
			r.wantMinimist(true)
			if sent := r.feed.Requests(""); len(sent) > 0 {
				r.t.Errorf("the install sent %v", sent)
			}
		},
	})
}

// The three pages share a project, since each needs only a patch to have been applied.
func TestHistoryRecoveryAndOwnership(t *testing.T) {
	r := appReader(t)
	r.Run("scan", "--mode", "agent")
	r.follow("docs/recovery.md", map[string]step{"After an interrupted run": leavesMinimist(true)})

	first := r.Run("history", "--json").JSON("transactions.0.id").Str[:4]
	r.follow("docs/history.md", map[string]step{
		"See what changed": func(r *reader, example string) {
			prints("committed", "+++ b/.socket/manifest.json")(r, strings.ReplaceAll(example, "3f9a", first))
		},
		"Undo": func(r *reader, example string) {
			r.Run("vendor")
			prints("Undid `vendor`", "Undid `scan")(r, strings.ReplaceAll(example, "3f9a", first))
			r.wantMinimist(false)
		},
		"How much is kept": func(r *reader, example string) {
			r.Run("scan", "--mode", "agent")
			r.sh(example)
			if left := r.Run("history", "--json").JSON("transactions").Array(); len(left) > 0 {
				r.t.Errorf("the history still has %v", left)
			}
		},
		"A damaged history": leavesMinimist(true),
	})

	r.Run("rollback")
	r.follow("docs/ownership.md", map[string]step{"Shared stores": leavesMinimist(true)})
}

func TestRepositories(t *testing.T) {
	r := appReader(t)
	fixture := r.copyTo("test/fixtures")
	r.Remove("node_modules") // a vendored pin is in effect with nothing installed
	r.Write(testkit.Files{"api/package.json": appManifest, "api/package-lock.json": r.Read("package-lock.json")})
	r.follow("docs/repositories.md", map[string]step{"Repositories": prints("api", "OpenVEX")})
	r.wantIn(r.Read("api/package-lock.json"), ".socket/vendor")
	if fixture.Exists(".socket") {
		t.Error("the excluded project was patched")
	}
}

func TestNativeMode(t *testing.T) {
	testkit.MatrixOnly(t)
	r := appReader(t)
	r.bin.Symlink("pnpm", testkit.NPMTool(t, "pnpm", "10.28.0", "pnpm"))
	r.Remove("node_modules", "package-lock.json")
	r.sh("pnpm install")
	r.follow("docs/native.md", map[string]step{
		"Native mode": leavesMinimist(true),
		"Upgrading": func(r *reader, example string) {
			r.Write(testkit.Files{"package.json": strings.Replace(r.Read("package.json"), `"1.2.5"`, `"1.2.6"`, 1)})
			r.sh(example + "socket-patch status")
			r.wantIn(r.Read("node_modules/minimist/package.json"), `"1.2.6"`)
		},
	})
}

func TestOwnPatches(t *testing.T) {
	r := appReader(t)
	takesFromDirectory := r.copyTo("../from")
	takesFromServer := r.copyTo("../served")
	r.follow("docs/own-patches.md", map[string]step{
		"create": func(r *reader, example string) {
			r.sh("edit() { printf '" + testkit.Mark + "' >> \"$1\"; }\nEDITOR=edit\n" + example + "npm ci")
			r.wantMinimist(true)
		},
		"scan --from": func(r *reader, example string) {
			r.copyTo("../platform")
			takesFromDirectory.sh(example + "npm ci")
			takesFromDirectory.wantMinimist(true)
		},
		"serve": func(r *reader, example string) {
			serve, scan, _ := strings.Cut(example, "\n")
			address := r.startServer(serve)
			takesFromServer.sh(strings.ReplaceAll(scan, "http://127.0.0.1:8473", address) + "npm ci")
			takesFromServer.wantIn(takesFromServer.Read("package-lock.json"), address)
			takesFromServer.wantMinimist(true)
		},
	})
}

// startServer runs a `serve` command until the test ends, on a free port, and returns its address.
func (r *reader) startServer(command string) string {
	command, _, _ = strings.Cut(command, "#")
	server := r.Command("sh", "-c", "exec "+command+" --listen 127.0.0.1:0")
	server.Stderr = os.Stderr
	out, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		r.t.Fatalf("serve did not start: %v", err)
	}
	return strings.TrimSpace(line[strings.LastIndex(line, " "):])
}

func TestDemo(t *testing.T) {
	testkit.Slow(t)
	testkit.MatrixOnly(t)
	checkout := testkit.NewProject(t, nil)
	checkout.Dir = Root(t)
	checkout.Exec("go", "run", "./examples/demo", "-binary", testkit.Binary(t)) // it checks its own claims
}
