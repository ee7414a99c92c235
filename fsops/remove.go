package fsops

import "path/filepath"

// Remove deletes the named file durably.
func Remove(name string) error {
	if err := (Disk{}).Remove(name); err != nil {
		return err
	}
	return Disk{}.SyncDir(filepath.Dir(name))
}
