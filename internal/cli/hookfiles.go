package cli

import (
	"path"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/txn"
)

// stageHookSupport writes or removes the files of our own that hooks need, each
// on the safe side of the edit that names it.
func stageHookSupport(tx *txn.Tx, files []driver.HookFile) error {
	for _, f := range index.Filter(files, driver.HookFile.Changes) {
		if f.New != "" {
			if err := tx.WriteFile(f.Path, []byte(f.New), txn.InPhase(txn.Add)); err != nil {
				return err
			}
			continue
		}
		if err := tx.Remove(f.Path, txn.InPhase(txn.Clean)); err != nil {
			return err
		}
		dir := path.Dir(f.Path)
		if left, err := tx.ReadDir(dir); err == nil && len(left) == 0 && dir != path.Dir(project.StateDir) {
			if err := tx.Remove(dir, txn.InPhase(txn.Clean)); err != nil {
				return err
			}
		}
	}
	return nil
}
