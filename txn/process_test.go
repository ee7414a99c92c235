package txn_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/txn"
)

// TestMain lets the test binary stand in for another process.
func TestMain(m *testing.M) {
	role := os.Getenv("TXN_TEST_ROLE")
	if role == "" {
		os.Exit(m.Run())
	}
	if err := play(role); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func play(role string) error {
	opts := options()
	opts.LockTimeout = 5 * time.Minute
	store, err := txn.Open(context.Background(), ".", opts)
	if err != nil {
		return err
	}
	for role == "count for ever" && err == nil {
		err = store.Update(context.Background(), role, count)
	}
	if err != nil {
		return err
	}
	return store.Update(context.Background(), role, roles[role])
}

const manyFiles = 100_000

var roles = map[string]func(*txn.Tx) error{
	"count": count,
	"hold": func(*txn.Tx) error {
		fmt.Println("locked")
		_, err := io.ReadAll(os.Stdin)
		return err
	},
	"hundreds of files": func(tx *txn.Tx) (err error) {
		for i := 0; i < 300 && err == nil; i++ {
			err = write(tx, fmt.Sprint(i/2, "/", i), "")
		}
		return err
	},
	"huge file": func(tx *txn.Tx) error { return tx.WriteFrom("huge", io.LimitReader(rand.Reader, 1<<30)) },
	"many files": func(tx *txn.Tx) (err error) {
		for i := 0; i < manyFiles && err == nil; i++ {
			err = write(tx, fmt.Sprintf("node_modules/package-%d/lib/file-%d.js", i/20, i), strings.Repeat(rand.Text(), 80))
		}
		return err
	},
}

func process(t *testing.T, root, role string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Dir, cmd.Stderr = root, os.Stderr
	cmd.Env = append(os.Environ(), "TXN_TEST_ROLE="+role, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func count(tx *txn.Tx) error {
	data, err := tx.ReadFile("a")
	n, _ := strconv.Atoi(string(data))
	return errors.Join(err, write(tx, "a", strconv.Itoa(n+1)), write(tx, "b", strconv.Itoa(n+1)))
}

func TestSixteenProcessesLoseNoUpdate(t *testing.T) {
	root := project(t, files{"a": "0"})
	var group errgroup.Group
	for range 16 {
		group.Go(process(t, root, "count").Run)
	}
	must(t, group.Wait())
	wantTree(t, root, files{"a": "16", "b": "16"})
}

func TestGoroutinesLoseNoUpdate(t *testing.T) {
	root := project(t, files{"a": "0"})
	store := open(t, root)
	var group errgroup.Group
	for range 8 {
		group.Go(func() error { return store.Update(t.Context(), "count", count) })
		group.Go(func() error { _, err := store.History(txn.Query{}); return err })
	}
	group.Go(func() error { _, err := store.Prune(); return err })
	must(t, group.Wait())
	wantTree(t, root, files{"a": "8", "b": "8"})
}

func TestHeldLockIsReportedUntilItsHolderDies(t *testing.T) {
	root := project(t, nil)
	holder := process(t, root, "hold")
	_, err1 := holder.StdinPipe()
	out, err2 := holder.StdoutPipe()
	must(t, err1, err2, holder.Start())
	_, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)

	// The free lock sorts first, and must be let go when the other is refused.
	both := func(o *txn.Options) { o.Locks, o.LockTimeout = append(o.Locks, ".a/lock"), 30*time.Millisecond }
	_, err = reopen(t, root, both)
	wantErr(t, err, txn.ErrLocked)
	_, err = reopen(t, root, readOnly)
	must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = txn.Open(ctx, root, txn.Options{Locks: options().Locks, LockTimeout: time.Hour})
	wantErr(t, err, context.Canceled)

	must(t, holder.Process.Kill())
	_ = holder.Wait() // reports the kill
	_, err = reopen(t, root, both)
	must(t, err)
}
