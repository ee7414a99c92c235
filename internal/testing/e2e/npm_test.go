package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// An npmSite is a real project, with the copies that each patch must reach.
type npmSite struct {
	*testkit.Project
	npm    string
	copies map[string]*testkit.Patch
}

// newNPMSite installs a nested, a scoped and an aliased package, two copies of
// one release, and a near miss of it.
func newNPMSite(t *testing.T, version string, flags ...string) npmSite {
	t.Helper()
	feed := testkit.NewFeed(t)
	s := npmSite{Project: testkit.NewProject(t, feed), npm: testkit.NPMTool(t, "npm", version, "npm")}
	if strings.HasPrefix(version, "12.") {
		s.Project = s.With("PATH=" + filepath.Dir(testkit.Node(t, "22.24.0")) + string(os.PathListSeparator) + os.Getenv("PATH"))
	}
	s.Project = s.With("npm_config_ignore_scripts=true", "npm_config_audit=false", "npm_config_fund=false", "npm_config_cache="+t.TempDir())
	s.Write(testkit.Files{"package.json": `{"name": "app", "version": "1.0.0", "dependencies": {
		"debug": "2.6.9", "ms": "2.1.3", "old-ms": "npm:ms@2.0.0", "@sindresorhus/is": "0.7.0"}}`})
	s.Exec(s.npm, append([]string{"install"}, flags...)...)
	ms, scoped := s.NPMPatch("node_modules/old-ms", "index.js"), s.NPMPatch("node_modules/@sindresorhus/is", "dist/index.js")
	feed.Add(ms, scoped)
	s.copies = map[string]*testkit.Patch{"node_modules/old-ms": ms, "node_modules/debug/node_modules/ms": ms, "node_modules/@sindresorhus/is": scoped}
	return s
}

func (s npmSite) cleanInstall() {
	s.T.Helper()
	s.Remove("node_modules")
	s.With("npm_config_cache="+s.T.TempDir()).Exec(s.npm, "ci")
}

func (s npmSite) expect(patched bool, when string) {
	s.T.Helper()
	for dir, fix := range s.copies {
		if s.Patched(dir, fix) != patched || s.Pristine(dir, fix) == patched {
			s.T.Fatalf("%s: %s should be patched: %v", when, dir, patched)
		}
	}
	if strings.Contains(s.Read("node_modules/ms/index.js"), testkit.Mark) {
		s.T.Fatalf("%s: another version was patched", when)
	}
}

func TestNPMPinsInstallPatched(t *testing.T) {
	const keep, omit = "--omit-lockfile-registry-resolved=false", "--omit-lockfile-registry-resolved=true"
	for _, c := range []struct {
		name, version string
		flags         []string
		shrinkwrap    bool
	}{
		{"6 lock 1", "6.14.18", nil, false},
		{"7 lock 2", "7.24.2", nil, false},
		{"8 shrinkwrap", "8.19.4", []string{keep}, true},
		{"9 lock 3 without resolved", "9.9.4", []string{omit}, false},
		{"10 lock 1", "10.9.4", []string{keep, "--lockfile-version=1"}, false},
		{"11 lock 2 without resolved", "11.19.1", []string{omit, "--lockfile-version=2"}, false},
		{"12 lock 3", "12.2.3", []string{keep}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.version != "11.19.1" {
				testkit.MatrixOnly(t)
			}
			testkit.Slow(t)
			s := newNPMSite(t, c.version, c.flags...)
			if c.shrinkwrap {
				s.Exec(s.npm, "shrinkwrap")
			}
			before := s.Snapshot("node_modules")

			if r := s.Run("scan", "--mode", "hosted"); c.version != "6.14.18" {
				s.cleanInstall()
				s.expect(true, "hosted")
				testkit.Proves(t, "npm", c.version, "hosted")
				s.Run("status")
			} else if !strings.Contains(r.Stderr, "npm 6 ignores") || s.TryExec(s.npm, "ci").Code == 0 {
				t.Errorf("npm 6 cannot install a hosted pin, which should be said and then fail aloud: %s", r.Output())
			}

			s.Run("vendor")
			s.cleanInstall()
			s.expect(true, "ejected")
			testkit.Proves(t, "npm", c.version, "vendored")
			s.Run("status")

			s.Run("vendor", "--revert")
			s.Unchanged(before, "node_modules")
		})
	}
}

func TestNPMKeepsVendoredPinsWhenItRewritesAVersion2Lock(t *testing.T) {
	testkit.MatrixOnly(t)
	testkit.Slow(t)
	const keep = "--omit-lockfile-registry-resolved=false"
	s := newNPMSite(t, "11.19.1", keep, "--lockfile-version=2")
	before := s.Snapshot("node_modules", ".socket")
	s.Run("scan", "--mode", "vendored")
	s.Exec(s.npm, "install", "--package-lock-only", "--ignore-scripts", "--prefer-offline", keep)
	s.cleanInstall()
	s.expect(true, "vendored")
	s.Run("status")
	s.Run("vendor", "--revert")
	s.Unchanged(before, "node_modules", ".socket")
}

func TestNPMAgentModeAndLocalBuild(t *testing.T) {
	testkit.Slow(t)
	s := newNPMSite(t, "11.19.1")
	installed := s.Snapshot(".socket")
	s.Run("scan", "--mode", "agent")
	s.expect(true, "scan")
	testkit.Proves(t, "npm", "11.19.1", "agent")
	s.Run("rollback", "--offline")
	s.Unchanged(installed, ".socket")

	s.Run("vendor", "--offline")
	s.cleanInstall()
	s.expect(true, "built offline")

	s.Run("apply", "--unpin", "--offline")
	s.cleanInstall()
	s.expect(false, "unpinned and reinstalled")
	if r := s.Try("status", "--json"); r.Code != 1 || r.JSON("summary.failed").Int() != 2 {
		t.Fatalf("status passed over unpatched copies: %s", r.Output())
	}
	s.Run("apply", "--offline")
	s.expect(true, "applied again")
}

func TestNPMPinsThatNPMStripsAreNoticedAndMended(t *testing.T) {
	testkit.Slow(t)
	s := newNPMSite(t, "11.19.1", "--omit-lockfile-registry-resolved=true")
	s.Write(testkit.Files{".npmrc": "omit-lockfile-registry-resolved=true\n"})
	before := s.Snapshot("node_modules")
	if r := s.Run("scan", "--mode", "hosted"); !strings.Contains(r.Stderr, "omit-lockfile-registry-resolved") {
		t.Errorf("no warning about the setting: %s", r.Output())
	}
	s.Exec(s.npm, "install")
	if r := s.Try("status", "--json"); r.Code != 1 || r.JSON("events.0.errorCode").Str != "not_pinned" {
		t.Fatalf("status missed the lost pins: %s", r.Output())
	}
	s.Run("scan", "--mode", "hosted")
	s.cleanInstall()
	s.expect(true, "pinned again")
	s.Run("rollback")
	s.Unchanged(before, "node_modules")
}

func TestNPMWorkspacesAndBundledCopies(t *testing.T) {
	testkit.Slow(t)
	feed := testkit.NewFeed(t)
	p, npm := testkit.NewProject(t, feed).With("npm_config_ignore_scripts=true"), testkit.Tool(t, "npm")
	carrier := testkit.Files{"package.json": `{"name": "carrier", "version": "1.0.0", "dependencies": {"ms": "2.0.0"}, "bundleDependencies": ["ms"]}`}
	published := testkit.Project{T: t, Dir: testkit.NPMPackage(t, "ms", "2.0.0")}
	for name, text := range published.ReadTree(".") {
		carrier["node_modules/ms/"+name] = text
	}
	p.Write(testkit.Files{
		"carrier.tgz":             string(testkit.Tarball(t, "package/", carrier)),
		"package.json":            `{"name": "app", "version": "1.0.0", "workspaces": ["packages/*"], "dependencies": {"ms": "2.1.3", "carrier": "file:carrier.tgz"}}`,
		"packages/a/package.json": `{"name": "a", "version": "1.0.0", "dependencies": {"ms": "2.0.0"}}`,
	})
	p.Exec(npm, "install", "--prefer-offline")
	const member, bundled = "packages/a/node_modules/ms", "node_modules/carrier/node_modules/ms"
	fix := p.NPMPatch(member, "index.js")
	feed.Add(fix)

	r := p.Run("scan", "--mode", "hosted", "--json")
	if !r.JSON(`redirect.warnings.#(code=="redirect_npm_bundled_instance_skipped")`).Exists() {
		t.Errorf("the bundled copy went unmentioned: %s", r.Stdout)
	}
	p.Exec(npm, "ci", "--prefer-offline")
	if !p.Patched(member, fix) || !p.Pristine(bundled, fix) {
		t.Fatal("the pin should reach the workspace's copy, and cannot reach the bundled one")
	}
	if p.Try("status").Code != 1 || p.Try("vex").Code != 1 {
		t.Error("a package with an unpatched bundled copy passed for patched")
	}

	p.Run("scan", "--mode", "agent", "--unpin")
	if p.Run("status"); !p.Patched(bundled, fix) {
		t.Error("agent mode missed the bundled copy")
	}
}

func TestNPMHandOver(t *testing.T) {
	testkit.Slow(t)
	s, reference := newNPMSite(t, "11.19.1", "--omit-lockfile-registry-resolved=false"), testkit.Reference(t)
	// The reference client does not see aliased copies.
	s.Exec(s.npm, "uninstall", "old-ms", "--omit-lockfile-registry-resolved=false")
	delete(s.copies, "node_modules/old-ms")
	before := s.Snapshot(".socket")
	patches := func(r testkit.Result, want int64) {
		t.Helper()
		if got := r.JSON("summary.discovered").Int(); got != want {
			t.Fatalf("listed %d patches, want %d: %s", got, want, r.Stdout)
		}
	}

	s.Exec(reference, "scan", "--mode", "hosted", "--json")
	patches(s.Run("list", "--json"), 2)
	s.Run("rollback")
	s.Unchanged(before, ".socket")
	s.Exec(reference, "scan", "--mode", "hosted", "--json")
	s.Run("vendor")
	s.Run("vendor", "--check")
	s.Exec(reference, "vendor", "--revert")
	s.Unchanged(before, ".socket")

	s.Exec(reference, "scan", "--mode", "agent", "--json")
	s.Run("status")
	s.Run("rollback", "--offline")
	s.Unchanged(before, ".socket")

	s.Exec(reference, "scan", "--mode", "vendored", "--json")
	s.Run("vendor", "--check")
	s.Run("scan", "--mode", "hosted")
	s.Run("rollback")
	s.Unchanged(before, ".socket")

	s.Remove(".socket")
	s.Run("scan", "--mode", "agent")
	patches(s.Exec(reference, "list", "--json"), 2)
	s.Exec(reference, "rollback", "--offline")
	s.expect(false, "rolled back by the reference client")
	s.Exec(reference, "apply", "--offline")
	s.Run("rollback", "--offline")
	s.Unchanged(before, ".socket")

	s.Run("vendor")
	if r := s.Exec(reference, "vex", "--json", "--output", filepath.Join(t.TempDir(), "vex.json")); r.JSON("summary.verified").Int() != 2 {
		t.Errorf("the reference client does not accept our artifacts: %s", r.Stdout)
	}
	s.Exec(reference, "vendor", "--revert")
	s.Unchanged(before, ".socket")
}
