package txn

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/wal"
)

const shippedID = "0123456789ab"

func creation(name string, k kind, mode fs.FileMode) *change {
	return &change{name: name, new: state{kind: k, Attrs: disk.Attrs{Mode: mode}, content: contentOf([]byte("/etc"))}}
}

func committedRun(changes ...*change) [][]byte {
	t := &transaction{id: shippedID, changes: changes, notes: []note{{"key", "value"}}}
	t.digest, _ = digest(t.plan)
	return append(slices.Collect(t.plan), t.record(recCommit, nil))
}

// recoverShipped recovers a clone that came with a journal, and fails if that
// writes outside the project or into .git.
func recoverShipped(t *testing.T, records [][]byte, policy Policy) error {
	t.Helper()
	d := simdisk.New()
	for name, e := range map[string]simdisk.Entry{
		"/etc/profile": simdisk.File("theirs"), "/app/.git/hooks": simdisk.Dir(),
		"/app/out": simdisk.Link("/etc"), "/app/hooks": simdisk.Link(".git/hooks"),
		"/app/.txn/pending": simdisk.Dir(), "/app/.txn/images/" + shippedID: simdisk.File(strings.Repeat("/etc", 9)),
	} {
		d.Put(name, e)
	}
	ctx := d.Context(context.Background())
	log, _, err := wal.Open(ctx, "/app/.txn/log")
	if err := errors.Join(err, log.Append(records...), log.Close()); err != nil {
		t.Skip(err)
	}
	outside, git := d.Tree("/", "app"), d.Tree("/app/.git")
	_, err = Open(ctx, "/app", Options{Recovery: policy})
	if !maps.Equal(d.Tree("/", "app"), outside) || !maps.Equal(d.Tree("/app/.git"), git) {
		t.Fatalf("recovery (%v) left %v", err, d.Tree("/", "app/.txn"))
	}
	return err
}

func TestShippedJournalStaysInTheProject(t *testing.T) {
	for _, name := range []string{"../etc/new", "/etc/new", "/app/new", ".git/hooks/x", ".GIT/hooks/x", "a/../.git/x", ".txn/x", ".", ""} {
		if err := recoverShipped(t, committedRun(creation(name, regular, 0o644)), Force); !errors.Is(err, ErrUntrusted) {
			t.Errorf("%q: %v", name, err)
		}
	}
	if err := recoverShipped(t, committedRun(creation("sh", regular, fs.ModeSetuid|0o755)), Force); !errors.Is(err, ErrUntrusted) {
		t.Errorf("setuid: %v", err)
	}
	for _, changes := range [][]*change{
		{creation("out/new", regular, 0o644)},
		{creation("out/dir/new", regular, 0o644)},
		{creation("hooks/x", regular, 0o644)},
		{creation("link", symlink, 0), creation("link/new", regular, 0o644)},
		{creation("link", symlink, 0), creation("link/dir/new", regular, 0o644)},
	} {
		if err := recoverShipped(t, committedRun(changes...), Finish); err != nil {
			t.Errorf("%s, of which there is no trace, was not aborted: %v", changes[len(changes)-1].name, err)
		}
		if err := recoverShipped(t, committedRun(changes...), Force); err == nil {
			t.Errorf("%s was replayed", changes[len(changes)-1].name)
		}
	}
}

func TestMalformedJournalIsRefused(t *testing.T) {
	a, b := creation("a", regular, 0o644), creation("b", regular, 0o644)
	good := committedRun(a, b)
	if err := recoverShipped(t, good, Finish); err != nil {
		t.Fatal(err)
	}
	for name, records := range map[string][][]byte{
		"no begin":          good[1:],
		"a change missing":  {good[0], good[1], good[3]},
		"a change too late": append(good[:4:4], good[1]),
		"abort too early":   {good[0], {formatVersion, recAbort}},
		"unknown type":      {good[0], {formatVersion, '?'}},
		"unknown outcome":   {good[0], {formatVersion, recDone, 0, 0}},
		"cut record":        {good[0], good[1][:9]},
		"unsorted":          committedRun(b, a),
		"special file":      committedRun(creation("a", special, 0)),
		"path in the id":    slices.Collect((&transaction{id: "../../../etc"}).plan),
	} {
		if err := recoverShipped(t, records, Finish); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := recoverShipped(t, [][]byte{{formatVersion + 1, recBegin}}, Finish); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("newer: %v", err)
	}
}

// FuzzJournal seals arbitrary change records, as the author of a repository can.
func FuzzJournal(f *testing.F) {
	run := committedRun(creation("link", symlink, 0), creation("link/new", regular, 0o644), creation("out", directory, 0o755))
	f.Add(run[1], run[2], uint8(Finish))
	f.Add(run[1], run[3], uint8(Force))
	f.Add(run[2], run[3][:7], uint8(Abort))
	f.Fuzz(func(t *testing.T, first, second []byte, policy uint8) {
		records := [][]byte{run[0], first, second}
		sum, _ := digest(slices.Values(records))
		commit := (&transaction{digest: sum}).record(recCommit, nil)
		_ = recoverShipped(t, append(records, commit), Policy(policy%3))
	})
}

func FuzzDecode(f *testing.F) {
	secret := creation("a", regular, 0o600)
	secret.secret, secret.splices = true, []splice{{1, "old", "new"}}
	run := committedRun(secret)
	f.Add(run[0], run[1])
	f.Add(run[0], []byte{formatVersion, recDone, 6, 2, 2, 'g'})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		runs, err := splitLog([][]byte{first, second})
		if err != nil {
			return
		}
		got, err := decode(runs[0])
		if err != nil || len(got.changes) == 0 {
			return
		}
		again, err := decode([][]byte{got.record(recBegin, nil), got.record(recChange, got.changes[0])})
		if err != nil || !reflect.DeepEqual(got, again) {
			t.Fatalf("%+v reads back as %+v, %v", got, again, err)
		}
	})
}

func FuzzSplices(f *testing.F) {
	f.Add("a\nb\nc", "x\nb\r\nc\nd\n")
	f.Add("", "new\n")
	f.Add("gone", "")
	f.Add("\xff\n\n", "\n\xfe")
	f.Fuzz(func(t *testing.T, before, after string) {
		c := change{old: state{content: contentOf([]byte(before))}, splices: splicesBetween(before, after)}
		old, err := c.unsplice([]byte(after))
		if got, _ := old.bytes(); err != nil || !bytes.Equal(got, []byte(before)) {
			t.Fatalf("%+v gives %q, %v", c.splices, got, err)
		}
		if _, err := c.unsplice([]byte(after + "!")); err == nil {
			t.Fatal("another file was accepted")
		}
	})
}
