package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const killToken = "npm_s3cr3tT0ken"

// clone copies the project, journal included.
func (s laidSite) clone() laidSite {
	s.T.Helper()
	p := *s.Project
	p.Dir = filepath.Join(s.T.TempDir(), "app")
	if err := os.CopyFS(p.Dir, os.DirFS(s.Dir)); err != nil {
		s.T.Fatal(err)
	}
	s.Project = &p
	return s
}

// state leaves out the artifacts' labels, which hold the time.
func (s laidSite) state() testkit.Snapshot {
	state := s.Snapshot()
	for name := range state {
		if strings.HasSuffix(name, ".vendor.json") {
			state[name] = "label"
		}
	}
	return state
}

func (s laidSite) signalAt(n int, signal syscall.Signal, command string) (exit int, reached bool) {
	t := s.T.(*testing.T)
	return signalAtStep(t, s.Command(testkit.Binary(t), strings.Fields(command+" --silent")...), n, signal)
}

func (s laidSite) expectNoToken() {
	s.T.Helper()
	_ = filepath.WalkDir(s.Path(".socket"), func(name string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(name); strings.Contains(string(data), killToken) {
			s.T.Errorf("%s holds the token", name)
		}
		return nil
	})
}

func hostedLaidSite(t *testing.T) laidSite {
	s := newLaidSite(t, "a", "b")
	s.Write(testkit.Files{".npmrc": "//registry.example/:_authToken=" + killToken + "\n"})
	s.Run("scan", "--mode", "hosted")
	return s
}

func savedLaidSite(t *testing.T) laidSite {
	s := newLaidSite(t, "a", "b")
	for _, fix := range s.fixes {
		s.Run("get", fix.UUID, "--save-only")
	}
	return s
}

func TestTheBinaryStoppedAtEveryStep(t *testing.T) {
	for command, setUp := range map[string]func(*testing.T) laidSite{"vendor": hostedLaidSite, "apply": savedLaidSite} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM} {
			t.Run(command+" "+signal.String(), func(t *testing.T) {
				testkit.Slow(t)
				start := setUp(t)
				done := start.clone()
				done.Run(command)
				oldTree, newTree, ends := start.state(), done.state(), map[bool]int{}
				for step := 1; ; step++ {
					s := start.clone()
					exit, reached := s.signalAt(step, signal, command)
					if !reached {
						break
					}
					if got := s.source("a"); command == "vendor" && got != "hosted" && got != "vendored" {
						t.Fatalf("step %d: before recovery, a comes from %s", step, got)
					}
					if signal == syscall.SIGKILL {
						s.Run("recover", "--offline")
					} else {
						s.Run("recover", "--dry-run") // fails if the signal left anything pending
					}
					finished := newTree.Diff(s.state()) == ""
					if diff := oldTree.Diff(s.state()); !finished && (diff != "" || exit == 0) {
						t.Fatalf("step %d: exit %d, and neither old nor new:\n%s", step, exit, diff)
					}
					if exit != 0 && exit != 128+int(signal) {
						t.Fatalf("step %d: exit %d", step, exit)
					}
					s.expectNoToken()
					ends[finished]++
				}
				if t.Logf("%d steps ended old and %d new", ends[false], ends[true]); ends[false] == 0 || ends[true] == 0 {
					t.Error("the steps did not fall on both sides of the commit")
				}
			})
		}
	}
}

// killedMidway returns a project whose command was killed soon after its commit.
func killedMidway(start laidSite, command string) laidSite {
	start.T.Helper()
	for step := 1; ; step += 4 {
		s := start.clone()
		if _, reached := s.signalAt(step, syscall.SIGKILL, command); !reached {
			s.T.Fatal("no step left a committed transaction pending")
		}
		if s.Try("recover", "--dry-run", "--json").JSON("recovery.outcome").Str == "replayed" {
			return s
		}
	}
}

func TestLifeGoesOnAfterAKilledEject(t *testing.T) {
	testkit.Slow(t)
	start := hostedLaidSite(t)
	crashed := killedMidway(start, "vendor")
	edit := func() laidSite {
		s := crashed.clone()
		s.Write(testkit.Files{"package-lock.json": s.Read("package-lock.json") + "\n"})
		return s
	}

	s := crashed.clone() // also a project that was copied or moved
	for _, command := range []string{"status", "vendor --check", "vendor --dry-run", "recover --dry-run"} {
		s.fails(command+" --json", "recovery_pending")
	}
	if r := s.Run("list"); !strings.Contains(r.Stderr, "Finished") || s.source("a") != "vendored" || strings.Contains(r.Output(), killToken) {
		t.Errorf("list should recover first: %s", r.Output())
	}

	s = edit()
	mine := s.Read("package-lock.json")
	s.fails("apply --json", "recovery_conflict", "package-lock.json", "--abort", "--force")
	if s.Run("recover", "--abort"); s.Read("package-lock.json") != mine || !strings.Contains(s.Read(".npmrc"), "allow-remote") {
		t.Error("--abort should keep the edit and what its pins need")
	}
	s.Run("vendor")
	s.Run("vendor", "--check")

	s = edit()
	saved := s.Run("recover", "--force", "--json").JSON("recovery.saved.0").Str
	if s.Read(saved) != mine || s.source("a") != "vendored" {
		t.Error("--force should save the edit and finish")
	}

	s = crashed.clone()
	s.Remove(".socket/txn")
	s.Run("vendor")
	s.Run("vendor", "--revert")
	if s.source("a") != "registry" || !strings.Contains(s.Read("package-lock.json"), "/a/-/a-1.0.0.tgz") {
		t.Errorf("the way back was lost with the journal:\n%s", s.Read("package-lock.json"))
	}
}

func TestGitCheckoutAfterAKilledEject(t *testing.T) {
	testkit.Slow(t)
	git, start := testkit.Tool(t, "git"), hostedLaidSite(t)
	s := killedMidway(start, "vendor")
	commit := func(p laidSite) {
		p.Exec(git, "add", "-A")
		p.Exec(git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "state")
	}
	s.Exec(git, "init", "-q")
	commit(s)
	if tracked := s.Exec(git, "ls-files", ".socket/txn").Stdout; tracked != "" {
		t.Errorf("git tracks the journal: %s", tracked)
	}
	s.Exec(git, "checkout", "-qb", "other")
	s.Write(testkit.Files{"package-lock.json": `{"lockfileVersion": 3}`})
	commit(s)
	s.fails("recover --json", "recovery_conflict")
	s.Exec(git, "checkout", "-q", "-")
	if s.Run("recover"); s.source("a") != "vendored" {
		t.Errorf("a comes from %s", s.source("a"))
	}
}

func TestAReinstallAfterAKilledApplyIsNoConflict(t *testing.T) {
	testkit.Slow(t)
	crashed := killedMidway(savedLaidSite(t), "apply")

	s := crashed.clone()
	s.Remove("node_modules")
	if s.Run("recover"); s.Exists("node_modules") {
		t.Error("recovery made node_modules again")
	}

	s = crashed.clone()
	s.Write(testkit.Files{"node_modules/a/package.json": `{"name": "a", "version": "2.0.0"}`, "node_modules/a/index.js": "two\n"})
	upgraded := s.ReadTree("node_modules/a")
	s.Run("recover")
	// Recovery may delete the files that the killed run had staged there.
	leftAlone := s.Read("node_modules/a/index.js") == "two\n"
	for name, text := range s.ReadTree("node_modules/a") {
		before, existed := upgraded[name]
		leftAlone = leftAlone && existed && text == before
	}
	applied := s.Try("apply") // which fails for a, since the lock has another version
	if !leftAlone || !s.Patched("node_modules/b", s.fixes["b"]) {
		t.Errorf("recovery should leave the upgraded package (%t) and apply finish the other:\n%s",
			leftAlone, applied.Output())
	}
}

func TestSixteenProcessesLoseNoUpdate(t *testing.T) {
	t.Parallel()
	s := newLaidSite(t, strings.Split("abcdefghijklmnop", "")...)
	var wg sync.WaitGroup
	for name, fix := range s.fixes {
		mode := []string{"agent", "vendored", "hosted"}[name[0]%3]
		wg.Go(func() {
			if r := s.Try("get", fix.UUID, "--mode", mode, "--lock-timeout", "120"); r.Code != 0 {
				t.Errorf("%s: %s", name, r.Output())
			}
		})
	}
	wg.Wait()
	for name, fix := range s.fixes {
		if want := []string{"registry", "vendored", "hosted"}[name[0]%3]; s.source(name) != want || s.Patched("node_modules/"+name, fix) != (want == "registry") {
			t.Errorf("%s comes from %s, want %s", name, s.source(name), want)
		}
	}
	if got := s.Run("list", "--json").JSON("summary.discovered").Int(); got != 16 {
		t.Errorf("%d records are left", got)
	}

	lock := flock.New(s.Path(".socket/apply.lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	s.fails("rollback --json", "lock_held", "--lock-timeout")
}
