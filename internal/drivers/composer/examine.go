package composer

import (
	"cmp"
	"maps"
	"path"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// examine finds the pins that would not give a patched install, though the lock has them.
func examine(p ecosystems.Project, claims []driver.Claim) (doubts []driver.Doubt, _ error) {
	if p.Global {
		return nil, nil
	}
	settings := config.Read(p)
	ignoresLock := settings.Get("lock").Type == gjson.False
	asks := jsonedit.Get(settings.Manifest, "require-dev").Map()
	maps.Copy(asks, jsonedit.Get(settings.Manifest, "require").Map())
	for _, claim := range claims {
		problem := cmp.Or(outgrown(p, claim, asks), leftOutOfCopy(p.Disk, claim))
		if ignoresLock && claim.Mode != driver.Agent {
			problem = diag.New(codes.PinIgnored, `"lock" is false in Composer's settings, so it ignores the pin of %s`,
				claim.Package).Fix("run `composer config lock true`")
		}
		if problem != nil {
			doubts = append(doubts, driver.Doubt{Package: claim.Package, Kind: driver.Ignored, Problem: problem})
		}
	}
	return doubts, nil
}

// outgrown finds a requirement that has been raised past a release since the lock
// was written. The next update takes another version, which may have the flaw.
func outgrown(p ecosystems.Project, claim driver.Claim, asks map[string]gjson.Result) *ecosystems.Problem {
	manifest := config.ManifestName(p)
	for _, e := range claim.Entries {
		constraint := asks[e.Package.Name].Str
		if e.File == config.LockOf(manifest) && constraint != "" && release.Rejects(constraint, e.Package) {
			return diag.New(codes.PinIgnored, "%s asks for %s %s, but %s has the patched %s",
				manifest, e.Package.Name, constraint, e.File, e.Package.Version).
				Fix("run `composer update %s`, then `socket-patch fix`", e.Package.Name)
		}
	}
	return nil
}

// leftOutOfCopy finds a patched file that Composer would not copy from an artifact.
// Pack prevents that, but the reference client does not.
func leftOutOfCopy(fsys ecosystems.FS, claim driver.Claim) *ecosystems.Problem {
	for _, e := range claim.Entries {
		if e.Origin != ecosystems.Vendored {
			continue
		}
		attributes, _ := splice.Read(fsys, path.Join(e.Location, attributesFile)) // most have none
		for _, f := range claim.Files {
			if !f.Deleted && !isExported(attributes, f.Name) {
				return diag.New(codes.PinIgnored, "Composer would not install the patched %s of %s, "+
					"which its %s marks export-ignore", f.Name, claim.Package, attributesFile).
					Fix("run `socket-patch vendor --revert`, install, and vendor again")
			}
		}
	}
	return nil
}
