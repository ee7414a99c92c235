package survey

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// A mergedDisk is the disk as it will be once some files have lost their
// conflict markers. Drivers read the disk, which does not show a transaction.
type mergedDisk struct {
	ecosystems.FS
	files map[string][]byte
}

func (m mergedDisk) ReadFile(name string) ([]byte, error) {
	if data, ok := m.files[name]; ok {
		return slices.Clone(data), nil
	}
	return m.FS.ReadFile(name)
}

// envThrough returns the project's Env, with the Merged files as fsys has them.
func (p *Project) envThrough(fsys ecosystems.FS) (ecosystems.Project, error) {
	env := p.Env
	if len(p.Merged) == 0 {
		return env, nil
	}
	disk := mergedDisk{FS: env.Disk, files: map[string][]byte{}}
	for _, name := range p.Merged {
		data, err := fsys.ReadFile(name)
		switch {
		case err == nil:
			disk.files[name] = data
		case !errors.Is(err, fs.ErrNotExist): // the plan may have removed it since
			return env, err
		}
	}
	env.Disk = disk
	return env, nil
}
