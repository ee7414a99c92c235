package txn_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/socketpatch/socket-patch/txn"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// scratchStore opens a store on a new directory.
func scratchStore() (store *txn.Store, cleanUp func()) {
	root, err := os.MkdirTemp("", "example")
	check(err)
	store, err = txn.Open(context.Background(), root, txn.Options{})
	check(err)
	return store, func() { check(errors.Join(store.Close(), os.RemoveAll(root))) }
}

func Example() {
	store, cleanUp := scratchStore()
	defer cleanUp()

	check(store.Update(context.Background(), "install", func(tx *txn.Tx) error {
		return errors.Join(
			tx.WriteFile("bin/tool", []byte("#!/bin/sh\n"), txn.Perm(0o755)),
			tx.WriteFile("etc/version", []byte("1.0")),
			tx.MkdirAll("var/cache"),
		)
	}))
	version, err := store.Disk().ReadFile("etc/version")
	fmt.Println(string(version), err)
	// Output: 1.0 <nil>
}

// A transaction is an fs.FS that shows its own edits, and Plan discards them.
func ExampleStore_Plan() {
	store, cleanUp := scratchStore()
	defer cleanUp()

	check(store.Plan(func(tx *txn.Tx) error {
		check(tx.WriteFile("notes/a.txt", []byte("a")))
		check(tx.WriteFile("notes/b.txt", []byte("b")))
		check(tx.Remove("notes/a.txt"))
		fmt.Println(fs.Glob(tx, "notes/*"))
		return nil
	}))
	fmt.Println(fs.Glob(store.Disk(), "notes/*"))
	// Output:
	// [notes/b.txt] <nil>
	// [] <nil>
}

func ExampleTx_Savepoint() {
	store, cleanUp := scratchStore()
	defer cleanUp()

	check(store.Update(context.Background(), "unpack", func(tx *txn.Tx) error {
		for _, name := range []string{"good", "bad"} {
			err := tx.Savepoint(func() error {
				if err := tx.WriteFile(name+".txt", nil); err != nil || name == "good" {
					return err
				}
				return errors.New("wrong checksum")
			})
			fmt.Println(name, err)
		}
		return nil
	}))
	fmt.Println(fs.Glob(store.Disk(), "*.txt"))
	// Output:
	// good <nil>
	// bad wrong checksum
	// [good.txt] <nil>
}

func ExampleTx_Rename() {
	store, cleanUp := scratchStore()
	defer cleanUp()
	ctx := context.Background()

	check(store.Update(ctx, "build", func(tx *txn.Tx) error {
		return errors.Join(tx.WriteFile("live/version", []byte("1")), tx.WriteFile("next/version", []byte("2")))
	}))
	check(store.Update(ctx, "swap", func(tx *txn.Tx) error {
		return errors.Join(tx.Rename("live", "spare"), tx.Rename("next", "live"), tx.Rename("spare", "next"))
	}))

	// A reader, in this process or another, never sees half of the swap.
	var live, next []byte
	check(store.Snapshot(ctx, func(fsys fs.FS) (err error) {
		live, err = fs.ReadFile(fsys, "live/version")
		if err == nil {
			next, err = fs.ReadFile(fsys, "next/version")
		}
		return err
	}))
	fmt.Println(string(live), string(next))
	// Output: 2 1
}

func ExampleTx_Undo() {
	store, cleanUp := scratchStore()
	defer cleanUp()
	ctx := context.Background()

	for _, level := range []string{"quiet", "loud"} {
		check(store.Update(ctx, "set "+level, func(tx *txn.Tx) error { return tx.WriteFile("level", []byte(level)) }))
	}
	last, err := store.History(txn.Query{Path: "level", Limit: 1})
	check(err)
	check(store.Update(ctx, "undo", func(tx *txn.Tx) error { return tx.Undo(last[0].ID) }))

	level, err := store.Disk().ReadFile("level")
	fmt.Printf("before %q it was %s %v\n", last[0].Label, level, err)
	// Output: before "set loud" it was quiet <nil>
}
