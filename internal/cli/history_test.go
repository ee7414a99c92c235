package cli_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/txn"
)

func (d *desk) lastID() string { return d.ok("history --json").get("transactions.0.id").Str }

func TestHistoryListsAndFilters(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("history").says("empty")
	d.exits(1, "undo --json").has("error.code=nothing_to_undo")
	if d.Exists(".socket") {
		t.Error("reading an empty history made .socket")
	}
	d.ok("scan --mode agent")
	d.ok("apply") // changes nothing, so it is no transaction
	d.ok("vendor")
	d.ok("history --json").keys("transactions.0", "id time command packages outcome files").
		has(`transactions.#.command=["vendor","scan --mode agent"]`, `transactions.1.packages=["`+leftPURL+`"]`,
			"transactions.0.outcome=committed")
	d.ok("history").says("OUTCOME", d.lastID(), leftPURL)
	d.ok("history --json -n 1").has("transactions.#=1")
	for _, name := range []string{lockfile, "./" + lockfile, d.Path(lockfile), ".socket/vendor/"} {
		d.ok("history --json --path " + name).has(`transactions.#.command=["vendor"]`)
	}
	d.ok("history --json --path node_modules/lef").has("transactions=[]")
	d.ok("history --json --path .").has("transactions.#=2")
	d.ok("history "+d.lastID()[:8]).says("--- a/"+lockfile, `+      "resolved": "file:.socket/vendor/npm/`).
		never("+++ b/.socket/vendor")
	d.ok("history -v " + d.lastID()).says("+++ b/.socket/vendor/state.json")
	d.exits(1, "history --json nonsense").has("status=notFound")
}

func TestDiffsMaskCredentials(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Write(testkit.Files{
		".npmrc": "//registry.example/:_authToken=hunter2\n",
		lockfile: strings.ReplaceAll(d.Read(lockfile), d.feed.URL, "https://me:hunter2@registry.example"),
	})
	d.ok("scan --mode hosted --dry-run").says("+allow-remote=all", "https://***@registry.example").never("hunter2")
	d.ok("scan --mode hosted")
	for _, flags := range []string{"", "--json", "--verbose"} {
		d.ok("history "+d.lastID()+" "+flags).says("allow-remote=all", "https://***@registry.example").never("hunter2")
	}
	d.ok("undo --dry-run").says("-allow-remote=all").never("hunter2")
}

func TestUndoWalksBackEveryModeOffline(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	var states []testkit.Snapshot
	var ids []string
	for _, line := range []string{"scan --mode agent", "scan --mode hosted", "vendor", "remove " + leftPURL} {
		states = append(states, d.Snapshot())
		d.ok(line)
		ids = append(ids, d.lastID())
	}
	last := d.Snapshot()
	d.feed.Reset()
	d.ok("undo --dry-run --json").has("dryRun=true", "transactions.0.id="+ids[3])
	d.typing("n\n").ok("undo").says("Undo `remove`")
	d.Unchanged(last)
	d.ok("undo")
	d.Unchanged(states[3])
	d.ok("undo") // the undo
	d.Unchanged(last)
	for i := 3; i >= 0; i-- {
		d.ok("undo " + ids[i])
		d.Unchanged(states[i])
	}
	if requests := d.feed.Requests(""); len(requests) > 0 {
		t.Errorf("undo used the network: %v", requests)
	}
}

func TestUndoNamesAFileThatChangedSince(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode vendored")
	d.Write(testkit.Files{lockfile: d.Read(lockfile) + "\n"})
	before := d.Snapshot()
	d.exits(1, "undo --json").has("error.code=undo_conflict").says(lockfile)
	d.Unchanged(before)
}

// simulate moves the desk's files to a simulated disk, under the same names.
func (d *desk) simulate() *simdisk.Disk {
	disk := simdisk.New()
	err := filepath.WalkDir(d.Dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			disk.Put(name, simdisk.File(d.Read(strings.TrimPrefix(name, d.Dir+"/"))))
		}
		return err
	})
	if err != nil {
		d.T.Fatal(err)
	}
	// Commands look for it on the real disk before they take the lock.
	if err := os.MkdirAll(d.Path(".socket/txn"), 0o700); err != nil {
		d.T.Fatal(err)
	}
	return disk
}

func (d *desk) under(ctx context.Context) *desk {
	next := *d
	next.ctx = ctx
	return &next
}

func TestUndoSurvivesACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	disk := d.simulate()
	on := func(disk *simdisk.Disk) *desk { return d.under(disk.Context(t.Context())) }
	tree := func(disk *simdisk.Disk) map[string]simdisk.Entry {
		return disk.Tree(d.Dir, ".socket/txn", ".socket/apply.lock")
	}
	on(disk).ok("scan --mode hosted")
	hosted := tree(disk)
	on(disk).ok("vendor")
	vendored, steps := tree(disk), 0

	for killed := range disk.Crashes(func(ctx context.Context) { d.under(ctx).ok("undo") }) {
		steps++
		for _, after := range []*simdisk.Disk{
			killed.Kill(), killed.PowerCut(simdisk.KeepNone), killed.PowerCut(simdisk.Random(uint64(steps))),
		} {
			now := tree(after)
			lock := now[lockfile].Data
			archive := ".socket/vendor/npm/" + d.fix.UUID + "/left-1.0.0.tgz"
			if lock == hosted[lockfile].Data && now[".npmrc"] != hosted[".npmrc"] ||
				lock != hosted[lockfile].Data &&
					(lock != vendored[lockfile].Data || now[archive] != vendored[archive]) {
				t.Fatalf("step %d: the project would not install patched before recovery: %v", steps, now)
			}
			retried := after.Kill()
			recovery := on(after).ok("recover --json").get("recovery")
			now = tree(after)
			if !maps.Equal(now, hosted) && !maps.Equal(now, vendored) {
				t.Fatalf("step %d: recovery left a mixture: %v", steps, now)
			}
			if recovery.IsObject() { // typing the command again must not undo the undo
				on(retried).ok("undo")
				if !maps.Equal(tree(retried), hosted) {
					t.Fatalf("step %d: undo after %s left %v", steps, recovery, tree(retried))
				}
			}
		}
	}
	if steps < 20 || !maps.Equal(tree(disk), hosted) {
		t.Fatalf("after %d steps the project is %v", steps, tree(disk))
	}
}

func TestUndoAfterAnInterruptedCommandUndoesOnlyThat(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	disk := d.simulate()
	d.under(disk.Context(t.Context())).ok("scan --mode agent")
	patched, checked := disk.Tree(d.Dir, ".socket/txn"), 0
	for killed := range disk.Crashes(func(ctx context.Context) { d.under(ctx).ok("rollback") }) {
		after := d.under(killed.Context(t.Context()))
		if after.try("status --json").get("recovery.command").Str != "rollback" {
			continue
		}
		checked++
		after.ok("undo")
		if !maps.Equal(killed.Tree(d.Dir, ".socket/txn"), patched) {
			t.Fatalf("undo left %v", killed.Tree(d.Dir, ".socket/txn"))
		}
	}
	if checked == 0 {
		t.Error("no crash left the rollback pending")
	}
}

func TestADamagedHistoryBlocksNoPatching(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan --mode agent")
	d.ok("history --set-aside").says("not damaged")
	d.ok("gc") // moves the log to the history store
	names, _ := filepath.Glob(d.Path(".socket/txn/history/*"))
	for _, name := range names {
		if err := os.WriteFile(name, []byte("garbage"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	d.ok("rollback")
	d.ok("undo")
	d.wantPatched(true)
	d.ok("gc --json").has("warnings.0.code=history_damaged")
	d.exits(1, "history --json").has("error.code=history_damaged", "transactions.#=2").says("--set-aside")
	d.ok("history --set-aside --json").has("setAside.#=1")
	d.ok("history --json").has("transactions.#=2")
}

// Committing the transactions takes minutes unless TMPDIR is in memory.
func BenchmarkLongHistory(b *testing.B) {
	for _, count := range []int{0, 10_000} {
		d := newDesk(b)
		d.ok("scan --mode agent")
		store, err := txn.Open(d.ctx, d.Dir, txn.Options{Dir: ".socket/txn"})
		if err != nil {
			b.Fatal(err)
		}
		for i := range count {
			err := store.Update(d.ctx, "edit", func(tx *txn.Tx) error {
				tx.Annotate("packages", leftPURL)
				return tx.WriteFile("notes", fmt.Appendf(nil, "%500d", i))
			})
			if err != nil {
				b.Fatal(err)
			}
		}
		if err := store.Close(); err != nil {
			b.Fatal(err)
		}
		all := d.ok("history --json --limit 0").has(fmt.Sprint("transactions.#=", count+1))
		oldest := all.get(fmt.Sprintf("transactions.%d.id", count)).Str
		for _, c := range [][2]string{
			{"apply", "apply"}, {"history", "history"}, {"id", "history " + oldest},
			{"path", "history --path " + manifest},
		} {
			b.Run(fmt.Sprintf("%s/%d", c[0], count), func(b *testing.B) {
				for b.Loop() {
					if r := d.try(c[1]); r.code != 0 {
						b.Fatal(r)
					}
				}
			})
		}
	}
}
