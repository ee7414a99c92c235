// Renamepkg renames a package of a Go module, all or nothing.
//
//	renamepkg [-n] internal/util internal/text
//	renamepkg -undo
//
// It moves the directory, and rewrites the package clause and every import and
// use. Run it in the module's root, and kill it at any moment: the next run
// first finishes or undoes what it began. Its state is in .txn.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"time"

	"github.com/socketpatch/socket-patch/txn"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "renamepkg:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	flags := flag.NewFlagSet("renamepkg", flag.ContinueOnError)
	dryRun := flags.Bool("n", false, "only list what would change")
	undo := flags.Bool("undo", false, "take back the last run")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *undo && flags.NArg() != 0 || !*undo && flags.NArg() != 2 {
		return errors.New("usage: renamepkg [-n] OLD_DIR NEW_DIR, or renamepkg [-n] -undo")
	}

	store, err := txn.Open(ctx, ".", txn.Options{ReadOnly: *dryRun, LockTimeout: time.Minute})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if r := store.Recovered(); r != nil && !*dryRun {
		fmt.Fprintf(out, "the interrupted %q was %s\n", r.Label, r.Outcome)
	}

	from, to := dirName(flags.Arg(0)), dirName(flags.Arg(1))
	label, edit := "rename "+from+" to "+to, func(tx *txn.Tx) error { return renamePackage(tx, from, to) }
	if *undo {
		label = "undo"
		edit = func(tx *txn.Tx) error { return undoLast(store, tx) }
	}
	var changes []txn.Change
	plan := func(tx *txn.Tx) error {
		err := edit(tx)
		changes = tx.Changes()
		return err
	}
	if *dryRun {
		// It takes no lock, so the snapshot keeps it from seeing half of another run.
		err = store.Snapshot(ctx, func(fs.FS) error { return store.Plan(plan) })
	} else {
		err = updateAgain(ctx, store, label, plan)
	}
	if err == nil {
		report(out, changes)
	}
	return err
}

func dirName(arg string) string { return path.Clean(filepath.ToSlash(arg)) }

// updateAgain starts over if an editor saved a file meanwhile, or added one that
// might import the package. Nothing has been written in that case.
func updateAgain(ctx context.Context, store *txn.Store, label string, plan func(*txn.Tx) error) (err error) {
	for range 3 {
		err = store.Update(ctx, label, plan)
		if !errors.Is(err, txn.ErrChanged) {
			break
		}
	}
	return err
}

func undoLast(store *txn.Store, tx *txn.Tx) error {
	entries, err := store.History(txn.Query{})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Outcome != txn.Aborted {
			return tx.Undo(entry.ID)
		}
	}
	return errors.New("there is nothing to undo")
}

func report(out io.Writer, changes []txn.Change) {
	for _, c := range changes {
		switch {
		case !c.New.Exists || c.New.Mode.IsDir():
		case c.From != "":
			fmt.Fprintf(out, "move  %s -> %s\n", c.From, c.Path)
		default:
			fmt.Fprintf(out, "write %s\n", c.Path)
		}
	}
}
