package cargo

import (
	"errors"
	"io/fs"
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// checksumName lists the files of a crate that `cargo vendor` wrote. Cargo
// refuses to build one that differs.
const checksumName = ".cargo-checksum.json"

// Touched keeps the list of checksums true.
func (eco) Touched(d *ecosystems.Draft, c ecosystems.Copy, names []string, opts ...txn.Option) (ecosystems.Sidecar, error) {
	advice := diag.New(codes.CargoCleanNeeded, "cargo assumes that the sources of %s never change", c.Package).
		Fix("run `cargo clean -p %s` if it has been built", c.Package.Name)
	sidecar, list := ecosystems.Sidecar{Advice: advice}, path.Join(c.Dir, checksumName)
	text, err := jsonedit.Read(d, list)
	if errors.Is(err, fs.ErrNotExist) {
		return sidecar, nil
	} else if err != nil {
		return sidecar, err
	}
	// Distributions empty the list to turn the check off.
	if len(jsonedit.Get(text, "files").Map()) == 0 {
		return sidecar, nil
	}
	for _, name := range names {
		switch data, err := d.ReadFile(path.Join(c.Dir, name)); {
		case errors.Is(err, fs.ErrNotExist):
			text = jsonedit.Delete(text, "files", name)
		case err != nil:
			return sidecar, err
		default:
			text = jsonedit.Set(text, jsonedit.Quote(patch.SHA256(data)), "files", name)
		}
	}
	sidecar.Rewritten = []string{checksumName}
	return sidecar, d.WriteFile(list, []byte(text), opts...)
}

// archiveChecksum returns the sha256 of the archive that dir was unpacked from.
func archiveChecksum(fsys fs.FS, dir string) string {
	text, _ := jsonedit.Read(fsys, path.Join(dir, checksumName))
	return jsonedit.Get(text, "package").Str
}
