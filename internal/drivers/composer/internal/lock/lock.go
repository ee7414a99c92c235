// Package lock reads and pins composer.lock.
//
// A pin has three parts, as each alone would let flawed code through:
//
//  1. The entry's dist leads to the patched package, and its reference is the
//     patch's uuid. Composer installs again only if a reference has changed.
//  2. The entry has no source and no mirrors, which Composer would prefer or fall back to.
//  3. A repository in composer.json defines the same entry. Without it,
//     `composer update` and `update --lock` go back to the registry in silence.
//
// The lock changes first. Alone it installs patched, with a warning that it is out of date.
package lock

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Format is the ecosystems.Format of composer.lock. Package pinning edits the
// entries, and Format then brings composer.json in step with them.
type Format struct{ pinning.Format }

// New returns the format.
func New() Format {
	return Format{pinning.Format{
		Rules: pinning.Rules{Canonical: release.Canonical, Digest: digest, ValidLocation: validLocation},
		Tool:  release.Type,
		File:  config.Lock,
		Find:  Find,
		Load:  load,
		Codes: pinning.Codes{
			Unparseable: codes.RedirectComposerLockMalformed,
			Hosted: pinning.Refusals{
				OwnSource: codes.RedirectComposerOwnSource, NotLocked: codes.RedirectComposerPkgNotFound,
				BadLocation: codes.RedirectComposerInvalidURL, NoDigest: codes.RedirectComposerMissingSHA1,
			},
			Vendored: pinning.Refusals{
				OwnSource: codes.VendorForeignEntrySkipped, NotLocked: codes.VendorLockEntryNotFound,
				BadLocation: codes.VendorPathUnsafe,
			},
		},
	}}
}

// digest has the uuid stand in for a directory's, since Composer checks none.
func digest(pin *ecosystems.Pin) string {
	if pin.Mode == ecosystems.Vendored {
		return pin.UUID
	}
	return patch.SHA1Integrity(pin.Digests.SHA1)
}

func validLocation(pin *ecosystems.Pin) bool {
	_, uuid := patchOf(distType(pin.Mode), pin.Location)
	return uuid != "" && strings.EqualFold(uuid, pin.UUID)
}

// Pin implements ecosystems.Format.
func (f Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	if err := f.Format.Pin(d, pins); err != nil {
		return err
	}
	for _, pin := range pins {
		if pin.Err == nil && slices.Contains(pin.Changed, config.Manifest) {
			pin.Warn(diag.New(codes.VendorDepManifestStale,
				"the patch changes the %s of %s, but Composer goes by the lock's requirements and autoload rules",
				config.Manifest, pin.Package).Fix("check that the package needs no others"))
		}
	}
	return guard(d, pins)
}

// Unpin implements ecosystems.Format.
func (f Format) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	if err := f.Format.Unpin(d, pins); err != nil {
		return err
	}
	editor, err := f.Open(pinning.Staged(d))
	if err != nil {
		return err
	}
	if editor != nil {
		warnOfLostOriginals(editor.Parsed(), pins)
	}
	return guard(d, pins)
}
