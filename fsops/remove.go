package fsops

import "path/filepath"

// Remove deletes the named file durably.
func Remove(name string) error {
	if err := (system{}).Remove(name); err != nil {
		return err
	}
	return system{}.SyncDir(filepath.Dir(name))
}
