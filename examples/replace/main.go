// Replace changes a string in many files, all or nothing.
//
//	go run ./examples/replace OLD NEW FILE...
//
// Kill it at any moment: the next run first finishes or discards what it began.
// Its state is in .txn, under the working directory.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/socketpatch/socket-patch/txn"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "replace:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	if len(args) < 3 {
		return errors.New("usage: replace OLD NEW FILE [FILE...]")
	}
	store, err := txn.Open(ctx, ".", txn.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if r := store.Recovered(); r != nil {
		_, _ = fmt.Fprintf(out, "an interrupted run was %s\n", r.Outcome)
	}

	changed := 0
	err = store.Update(ctx, "replace", func(tx *txn.Tx) error {
		for _, file := range args[2:] {
			name := filepath.ToSlash(filepath.Clean(file))
			data, err := tx.ReadFile(name)
			if err != nil {
				return err
			}
			if err := tx.WriteFile(name, bytes.ReplaceAll(data, []byte(args[0]), []byte(args[1]))); err != nil {
				return err
			}
		}
		changed = len(tx.Changes())
		return nil
	})
	if err == nil {
		_, err = fmt.Fprintf(out, "files changed: %d\n", changed)
	}
	return err
}
