package txn_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/txn"
)

const token = "//registry.example/:_authToken=hunter2\n"

func hosted() files {
	return files{"lock": "hosted", "ledger": "hosted", ".npmrc": token + "allow-remote=all\n"}
}

func vendored() files {
	return files{"lock": "vendored", "ledger": "vendored", ".npmrc": token, "vendor/a.tgz": "archive"}
}

// eject renames four times: the archive, the ledger, the lock and .npmrc.
func eject(tx *txn.Tx) error {
	return errors.Join(
		write(tx, "vendor/a.tgz", "archive", txn.InPhase(txn.Add)),
		write(tx, "lock", "vendored"), write(tx, "ledger", "vendored"),
		write(tx, ".npmrc", token, txn.InPhase(txn.Clean), txn.Secret()),
	)
}

func halfEjected(t *testing.T) string {
	root := project(t, hosted())
	interrupt(t, root, 3, eject)
	return root
}

func with(tree, more files) files {
	maps.Copy(tree, more)
	return tree
}

func wantRecovery(t *testing.T, root string, want txn.Outcome, adjust ...func(*txn.Options)) *txn.Recovery {
	t.Helper()
	r, err := reopen(t, root, adjust...)
	if err != nil || r == nil || r.Outcome != want || r.Label != "interrupted" {
		t.Fatalf("recovery returned %+v, %v; want %v", r, err, want)
	}
	return r
}

func wantNoToken(t *testing.T, root string) {
	t.Helper()
	for name, data := range snapshot(t, filepath.Join(root, ".socket")) {
		if strings.Contains(data, "hunter2") {
			t.Errorf("the token is in %s", name)
		}
	}
}

func TestRecoveryFinishesOrUndoes(t *testing.T) {
	root := halfEjected(t)
	if r := wantRecovery(t, root, txn.Replayed); r.Files != 4 || !slices.Equal(r.Changed, []string{".npmrc"}) {
		t.Errorf("got %+v", r)
	}
	wantTree(t, root, vendored())
	wantNoToken(t, root)

	root = halfEjected(t)
	wantRecovery(t, root, txn.Aborted, abort)
	wantTree(t, root, hosted())
	wantNoToken(t, root)
}

func TestLockfileEditedAfterTheCrash(t *testing.T) {
	edited := func() string {
		root := halfEjected(t)
		put(t, root, files{"lock": "mine"})
		return root
	}
	root := edited()
	before := snapshot(t, root)
	if r := wantRecovery(t, root, txn.Replayed, readOnly); !slices.Equal(r.Conflicts, []string{"lock"}) {
		t.Errorf("foretold %+v", r)
	}
	_, err := reopen(t, root)
	wantConflict(t, err, "lock")
	wantTree(t, root, before)

	// The edited lock may point at the archive or at the patch server.
	wantRecovery(t, root, txn.Aborted, abort)
	wantTree(t, root, with(hosted(), files{"lock": "mine", "vendor/a.tgz": "archive"}))

	root = edited()
	r := wantRecovery(t, root, txn.Replayed, force)
	wantTree(t, root, vendored())
	opts := options()
	opts.Retention.MaxBytes = 1
	_, err = openWith(t, root, opts).Prune()
	must(t, err)
	if saved, err := os.ReadFile(filepath.Join(root, r.Saved[0])); err != nil || string(saved) != "mine" {
		t.Errorf("saved %q, %v", saved, err)
	}
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil && (os.Getenv("CI") == "" || runtime.GOOS == "windows") {
		t.Skip("git is not installed")
	}
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestGitCheckoutAfterTheCrash(t *testing.T) {
	root := project(t, hosted())
	git(t, root, "init", "-q")
	git(t, root, "add", ".")
	git(t, root, "commit", "-qm", "hosted")
	interrupt(t, root, 3, eject)
	if status := git(t, root, "status", "--porcelain", "-uall"); strings.Contains(status, stateDir) {
		t.Errorf("git sees the journal:\n%s", status)
	}
	git(t, root, "checkout", ".")
	git(t, root, "clean", "-fd")
	if r := wantRecovery(t, root, txn.Aborted); r.Changed != nil {
		t.Errorf("recovery changed %q", r.Changed)
	}
	must(t, os.RemoveAll(filepath.Join(root, ".git")))
	wantTree(t, root, hosted())
}

// Git does not restore installed files, so they are no sign that the user wants the rest.
func TestInstalledFilesAloneAreNoTrace(t *testing.T) {
	before := files{"manifest": "patched", "node_modules/a/index.js": "patched"}
	root := project(t, before)
	interrupt(t, root, 1, func(tx *txn.Tx) error {
		return errors.Join(write(tx, "node_modules/a/index.js", "published", txn.Reinstallable("a")),
			write(tx, "manifest", "empty", txn.InPhase(txn.Clean)))
	})
	if r := wantRecovery(t, root, txn.Aborted); !slices.Equal(r.Changed, []string{"node_modules/a/index.js"}) {
		t.Errorf("recovery reports %+v", r)
	}
	wantTree(t, root, before)
}

func TestPackagesChangedAfterTheCrash(t *testing.T) {
	installed := func() files {
		return files{"node_modules/a/index.js": "a", "node_modules/b/index.js": "b", "node_modules/c/package.json": "c"}
	}
	a := files{"node_modules/a/index.js": "A", "node_modules/a/lib/guard.js": "A"}
	bc := files{"node_modules/b/index.js": "B", "node_modules/c/lib/guard.js": "C", "node_modules/c/package.json": "c"}
	patch := func(tx *txn.Tx) error {
		for name, data := range with(maps.Clone(a), bc) {
			must(t, write(tx, name, data, txn.Reinstallable(strings.Split(name, "/")[1])))
		}
		return write(tx, "manifest", "patched")
	}
	for name, c := range map[string]struct {
		reinstalled, want files
		dropped           string
	}{
		"deleted":     {nil, files{}, "a b c"},
		"reinstalled": {installed(), with(maps.Clone(a), bc), ""},
		"upgraded":    {with(installed(), files{"node_modules/a/index.js": "v2"}), with(files{"node_modules/a/index.js": "v2"}, bc), "a"},
		"linked": {
			files{"node_modules/c": "-> ../src", "src/index.js": "mine"},
			files{"node_modules/c": "-> ../src", "src/index.js": "mine"}, "a b c",
		},
	} {
		for _, policy := range []txn.Policy{txn.Finish, txn.Force} {
			t.Run(name, func(t *testing.T) {
				root := project(t, installed())
				interrupt(t, root, 2, patch)
				must(t, os.RemoveAll(filepath.Join(root, "node_modules")))
				put(t, root, c.reinstalled)
				r := wantRecovery(t, root, txn.Replayed, func(o *txn.Options) { o.Recovery = policy })
				if got := strings.Join(r.Dropped, " "); got != c.dropped || r.Conflicts != nil {
					t.Errorf("got %+v, want %q dropped", r, c.dropped)
				}
				wantTree(t, root, with(c.want, files{"manifest": "patched"}))

				// An undo covers only what was done.
				must(t, undo(t, open(t, root), r.ID))
				wantTree(t, root, with(files{}, c.reinstalled))
			})
		}
	}
}

func TestDirectoryDeletedAfterTheCrash(t *testing.T) {
	root := project(t, files{"deep/dir/old": ""})
	interrupt(t, root, 1, func(tx *txn.Tx) error {
		return errors.Join(write(tx, "a", "a"), write(tx, "deep/dir/new", "n"))
	})
	must(t, os.RemoveAll(filepath.Join(root, "deep")))
	_, err := reopen(t, root)
	wantConflict(t, err, "deep/dir/new")
	wantRecovery(t, root, txn.Replayed, force)
	wantTree(t, root, files{"a": "a", "deep/dir/new": "n"})
}

func TestProjectMovedOrCopiedAfterTheCrash(t *testing.T) {
	root, other := halfEjected(t), project(t, nil)
	half := snapshot(t, root)
	must(t, os.CopyFS(other+"/copy", os.DirFS(root)))
	wantRecovery(t, other+"/copy", txn.Replayed)
	wantTree(t, other+"/copy", vendored())
	wantTree(t, root, half)

	must(t, os.Rename(root, other+"/moved"))
	wantRecovery(t, other+"/moved", txn.Replayed)
	wantTree(t, other+"/moved", vendored())
}

func TestJournalDeletedAfterTheCrash(t *testing.T) {
	root := halfEjected(t)
	must(t, os.RemoveAll(filepath.Join(root, stateDir)))
	store := open(t, root)
	if r := store.Recovered(); r != nil {
		t.Fatalf("recovered %+v", r)
	}
	must(t, store.Update(t.Context(), "again", eject))
	wantTree(t, root, vendored())
}

func TestPartOfTheJournalDeleted(t *testing.T) {
	for _, part := range []string{"log", "images"} {
		root := project(t, hosted())
		interrupt(t, root, 1, eject)
		before := snapshot(t, root)
		must(t, os.RemoveAll(filepath.Join(root, stateDir, part)))
		_, err := reopen(t, root)
		wantErr(t, err, txn.ErrCorrupt)
		wantTree(t, root, before)
	}
}

func TestTargetsOutsideTheRootNeedProof(t *testing.T) {
	global, root, clone := project(t, files{"index.js": "old"}), project(t, nil), project(t, nil)
	interrupt(t, root, 0, func(tx *txn.Tx) error { return write(tx, global+"/index.js", "new") })
	must(t, os.CopyFS(clone, os.DirFS(root)))
	_, err := reopen(t, clone, force)
	wantErr(t, err, txn.ErrUntrusted)
	wantTree(t, global, files{"index.js": "old"})

	r := wantRecovery(t, clone, txn.Replayed, trust, force)
	wantTree(t, global, files{"index.js": "new"})
	wantErr(t, undo(t, open(t, clone), r.ID), txn.ErrUntrusted)

	if runtime.GOOS == "windows" {
		t.Skip("Windows has no proof of authorship, so the author needs Trust too")
	}
	wantRecovery(t, root, txn.Aborted, abort)
	wantTree(t, global, files{"index.js": "old"})
}

func TestShippedLinksRedirectNothing(t *testing.T) {
	for _, name := range []string{".socket", ".socket/apply.lock", stateDir, stateDir + "/pending", stateDir + "/log", stateDir + "/images"} {
		t.Run(name, func(t *testing.T) {
			victim := project(t, files{"file": "theirs"})
			root := project(t, files{name: "-> " + victim})
			store, err := txn.Open(t.Context(), root, options())
			if err == nil {
				_, err = store.Prune()
				wantErr(t, err, txn.ErrUntrusted)
				err = errors.Join(store.Update(t.Context(), "", eject), store.Close())
			}
			wantErr(t, err, txn.ErrUntrusted)
			wantTree(t, victim, files{"file": "theirs"})
		})
	}
}

func TestConflictErrorIsShort(t *testing.T) {
	err := &txn.ConflictError{Paths: strings.Split("abcdefghijkl", "")}
	if want := "a, b, c, d, e, f, g, h, i, j and 2 more"; !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %q", err)
	}
}

// The directory's own change, to its mode, comes after the file in it.
func TestForceRemakesADirectoryThatWasToChangeMode(t *testing.T) {
	root := project(t, files{"dir/": ""})
	interrupt(t, root, 0, func(tx *txn.Tx) error {
		return errors.Join(write(tx, "dir/file", "f", txn.InPhase(txn.Add)), tx.Chmod("dir", 0o700))
	})
	must(t, os.Remove(filepath.Join(root, "dir")))
	wantRecovery(t, root, txn.Replayed, force)
	wantTree(t, root, files{"dir/file": "f"})
}
