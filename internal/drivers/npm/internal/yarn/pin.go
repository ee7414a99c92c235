package yarn

import (
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

var kinds = yarnlock.Kinds{Hosted: "redirect_yarn_classic_entry", Vendored: "yarn_lock_block"}

// hostedCodes are this format's own.
var hostedCodes = lockkit.Codes{
	NotFound:      codes.RedirectYarnClassicEntryNotFound,
	MissingSHA512: codes.RedirectYarnClassicMissingSHA512,
	Local:         codes.RedirectYarnClassicLinkEntrySkipped,
	Foreign:       codes.RedirectYarnClassicForeignEntrySkipped,
}

// Pin implements ecosystems.Format.
func (Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	f, entries, err := load(d)
	if f == nil {
		return err
	}
	selected := lockkit.Select(pins, entries, yarnlock.Name, hostedCodes)
	blocks, vendored := slices.Clone(f.Blocks), false
	for i, b := range f.Blocks {
		pin := selected.For(entries[i].Package)
		if pin == nil || !lockkit.Pinnable(entries[i]) {
			continue
		}
		blocks[i] = pinned(b, pin)
		if blocks[i] != b {
			f.Record(d, pin, kinds, i, b, blocks[i])
			vendored = vendored || pin.Mode == ecosystems.Vendored
		}
	}
	if vendored {
		warnOfMigration(d)
	}
	return f.Save(d, blocks)
}

func pinned(b yarnlock.Block, pin *ecosystems.Pin) yarnlock.Block {
	resolved := pin.Location
	if pin.Mode == ecosystems.Vendored {
		resolved = "file:./" + resolved // without the dot, Yarn asks the registry
	}
	// Yarn names its cache entry after this digest.
	if pin.Digests.SHA1 != "" {
		resolved += "#" + pin.Digests.SHA1
	}
	b = b.With("resolved", "resolved "+quote(resolved)).With("integrity", "integrity "+quote(pin.Digests.SHA512))
	manifest, packed := pin.Artifact.Files["package.json"]
	if !packed || !slices.Contains(pin.Changed, "package.json") {
		return b
	}
	updated := withDependencies(b, string(manifest.Data))
	if updated != b {
		pin.Warn(diag.New(codes.VendorDepManifestRewritten, "the patch changes the dependencies of %s, and %s now says so", pin.Package, yarnlock.Name).
			Fix("run yarn install to lock what they need"))
	}
	return updated
}

// withDependencies copies the dependencies of a package.json to a block, where
// an optional one is listed only as that.
func withDependencies(b yarnlock.Block, manifest string) yarnlock.Block {
	optional := jsonedit.Get(manifest, "optionalDependencies").Map()
	for _, field := range []string{"dependencies", "optionalDependencies"} {
		want := map[string]string{}
		for name, spec := range jsonedit.Get(manifest, field).Map() {
			if field != "dependencies" || !optional[name].Exists() {
				want[name] = spec.Str
			}
		}
		var rows []string
		for _, name := range slices.Sorted(maps.Keys(want)) {
			rows = append(rows, quote(name)+" "+quote(want[name]))
		}
		if !maps.Equal(want, b.Table(field)) {
			b = b.WithTable(field, rows)
		}
	}
	return b
}

// quote spells a string as Yarn does: bare only if it is a plain word.
func quote(s string) string {
	plain := s != "" && ('a' <= s[0] && s[0] <= 'z' || 'A' <= s[0] && s[0] <= 'Z') &&
		!strings.HasPrefix(s, "true") && !strings.HasPrefix(s, "false") && !strings.ContainsAny(s, ": \t\r\n\\\",[]")
	if plain {
		return s
	}
	return jsonedit.Quote(s)
}

func warnOfMigration(d *ecosystems.Draft) {
	manifest, _ := jsonedit.Read(d.Project.Disk, "package.json") // unreadable, it chooses no Yarn either
	if !strings.HasPrefix(jsonedit.Get(manifest, "packageManager").Str, "yarn@1.") {
		d.Warn(diag.New(codes.YarnClassicBerryMigrationRisk, "Yarn 2 or later would convert this %s and drop the vendored patches without a word", yarnlock.Name).
			Fix(`name your Yarn in package.json, as in "packageManager": "yarn@1.22.22"`))
	}
}
