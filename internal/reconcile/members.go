package reconcile

import (
	"io"
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

// inspectMember hashes a file that lies inside its copy's archive.
func (p *planner) inspectMember(packed driver.Packed, c ecosystems.Copy, f *FileOutcome) error {
	f.path = path.Join(c.Dir, packed.WholeName(c.Package)+"!", f.Name) // as Java names a member
	f.packed = func() ([]byte, error) { return packed.ReadCopy(p.tx, c, f.Name) }
	data, err := f.packed()
	if absent(err) {
		return nil
	}
	f.Current = patch.Hash(data)
	return err
}

// stageMembers rewrites a copy's archive once for all its members that change.
// It returns the archive's name, if there are any.
func stageMembers(d *ecosystems.Draft, j *job, out *CopyOutcome, opts []txn.Option) (written []string, err error) {
	members := map[string][]byte{}
	for _, f := range out.Files {
		switch {
		case f.Status != Ready || f.packed == nil:
		case f.data.Reader == nil:
			members[f.Name] = nil
		default:
			members[f.Name], err = io.ReadAll(io.NewSectionReader(f.data, 0, f.data.Size()))
		}
		if err != nil {
			return nil, err
		}
	}
	if len(members) == 0 {
		return nil, nil
	}
	return []string{j.eco.Packed.WholeName(out.Package)}, j.eco.Packed.Repack(d, out.staged, members, opts...)
}
