package nuget

import (
	"path"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/txn"
)

// Touched leaves a published copy's records alone: a restore checks the recorded hash, never the files.
//
// A copy that a pin brought loses them, so that a restore unpacks it again. Its folder is used anew whenever that pin
// is back, as after a checkout, and must not then hold files that were rolled back.
func (eco) Touched(
	d *ecosystems.Draft, c ecosystems.Copy, _ []string, opts ...txn.Option,
) (sidecar ecosystems.Sidecar, _ error) {
	if _, isPatched := originOf(d, c.Dir); isPatched {
		sidecar.Deleted = []string{metadataName, release.FileName(c.Package) + ".sha512"}
	}
	for _, name := range sidecar.Deleted {
		if err := d.RemoveAll(path.Join(c.Dir, name), append(opts, txn.InPhase(txn.Add))...); err != nil {
			return sidecar, err
		}
	}
	if _, err := d.Stat(path.Join(c.Dir, signatureName)); err == nil {
		sidecar.Advice = diag.New(codes.NuGetSignedPackageTampered,
			"%s is signed, and the signature covers only its published files", c.Package).
			Fix("nothing is needed, unless you check installed files against signatures")
	}
	return sidecar, nil
}
