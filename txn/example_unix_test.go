//go:build unix

package txn_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/socketpatch/socket-patch/txn"
)

// With phases, the link has a target at every moment, even before recovery.
func ExampleInPhase() {
	store, cleanUp := scratchStore()
	defer cleanUp()

	release := func(old, next string) {
		check(store.Update(context.Background(), "release", func(tx *txn.Tx) error {
			return errors.Join(
				tx.WriteFile(next+"/index.html", []byte(next), txn.InPhase(txn.Add)),
				tx.Symlink(next, "current"),
				tx.RemoveAll(old, txn.InPhase(txn.Clean)),
			)
		}))
		fmt.Println(store.Disk().RealPath("current/index.html"))
	}
	release("v0", "v1")
	release("v1", "v2")
	// Output:
	// v1/index.html <nil>
	// v2/index.html <nil>
}
