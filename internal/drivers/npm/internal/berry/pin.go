package berry

import (
	"errors"
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const (
	// cacheKey stands for the zips of Yarn 4, uncompressed. Compressed ones
	// depend on its build of zlib, so nobody else can tell their checksums.
	cacheKey = "10c0"
	settings = ".yarnrc.yml"
)

var kinds = yarnlock.Kinds{Hosted: "redirect_yarn_berry_entry", Vendored: "yarn_berry_lock_entry"}

// hostedCodes are this format's own.
var hostedCodes = lockkit.Codes{
	NotFound: codes.RedirectYarnBerryEntryNotFound,
	Local:    codes.RedirectYarnBerryLinkEntrySkipped,
	Foreign:  codes.RedirectYarnBerryForeignEntrySkipped,
}

// Pin implements ecosystems.Format.
func (Format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	l, err := load(d)
	if l == nil {
		return err
	}
	selected, err := l.selectPins(d, pins)
	if err != nil {
		return err
	}
	v := vendoring{d: d, lock: l}
	var blocks []yarnlock.Block
	for i, b := range l.Blocks {
		pin := selected.For(l.entries[i].Package)
		switch {
		case pin == nil || !lockkit.Pinnable(l.entries[i]) || l.entries[i].SelfPatched:
			blocks = append(blocks, b)
		case pin.Mode == ecosystems.Hosted:
			is := l.hosted(b, pin)
			if is != b {
				l.Record(d, pin, kinds, i, b, is)
			}
			blocks = append(blocks, is)
		default:
			var parts []yarnlock.Block
			parts, err = v.vendor(i, pin)
			blocks = append(blocks, parts...)
			if err != nil {
				pin.Err = err
			}
		}
	}
	if v.manifest != nil {
		// A resolution without its block installs patched or fails aloud. A
		// block without its resolution is dropped in silence.
		if err := v.manifest.save(d, ecosystems.Before); err != nil {
			return err
		}
	}
	return l.save(d, blocks)
}

func (l *lock) hosted(b yarnlock.Block, pin *ecosystems.Pin) yarnlock.Block {
	b = withField(b, "resolution", published(entry(b).Package)+"::__archiveUrl="+encode(pin.Location))
	if hasChecksum(b) {
		b = l.withChecksum(b, pin.Digests.YarnBerry10c0)
	}
	return b
}

// published returns the resolution of the registry's release.
func published(pkg ecosystems.Package) string { return pkg.Name + "@npm:" + pkg.Version }

// selectPins refuses the pins that the lock cannot take and returns the rest.
func (l *lock) selectPins(d *ecosystems.Draft, pins []*ecosystems.Pin) (lockkit.Selection, error) {
	compressed, err := isCompressed(d)
	if err != nil {
		return nil, err
	}
	selected := lockkit.Select(pins, l.packages(), yarnlock.Name, hostedCodes)
	for _, pin := range selected {
		switch problem := l.tooNew(); {
		case problem != nil:
			selected.Refuse(pin, problem)
		case compressed || l.metadata.Get("cacheKey") != cacheKey:
			selected.Refuse(pin, cacheUnsupported(pin))
		case pin.Mode == ecosystems.Hosted && !strings.HasPrefix(pin.Digests.YarnBerry10c0, cacheKey+"/"):
			selected.Refuse(pin, diag.New(codes.RedirectYarnBerryMissingChecksum, "the patch service gave no Yarn checksum for %s", pin.Package).
				Fix("use --mode vendored"))
		}
	}
	for _, e := range l.entries {
		if pin := selected.For(e.Package); pin != nil && e.SelfPatched && lockkit.Pinnable(e) && e.Location != pin.Location {
			selected.Refuse(pin, selfPatched(pin, e))
		}
	}
	return selected, nil
}

// isCompressed reads the setting, which may be newer than the lock's cacheKey.
func isCompressed(fsys fs.FS) (bool, error) {
	text, err := splice.Read(fsys, settings)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var rc map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &rc); err != nil {
		// The parser's message may quote a line that holds a token.
		return false, diag.New("", "%s is not a valid YAML mapping", settings).Fix("run yarn config to see where")
	}
	level := rc["compressionLevel"].Value
	return level != "" && level != "0" && !strings.HasPrefix(level, "$"), nil
}

func cacheUnsupported(pin *ecosystems.Pin) *ecosystems.Problem {
	code := codes.RedirectYarnBerryCacheUnsupported
	if pin.Mode == ecosystems.Vendored {
		code = codes.VendorYarnBerryCacheUnsupported
	}
	return diag.New(code, "the checksum that %s needs for %s is known only for Yarn 4 with an uncompressed cache (cacheKey %s)", yarnlock.Name, pin.Package, cacheKey).
		Fix("set compressionLevel to 0 in %s and install with Yarn 4, or use --mode agent", settings)
}

// selfPatched refuses a package that Yarn patches too. That block names its
// own source, and its checksum covers the result of a patch that only Yarn applies.
func selfPatched(pin *ecosystems.Pin, e ecosystems.Entry) *ecosystems.Problem {
	code := codes.RedirectYarnBerryUnsupportedProtocol
	if pin.Mode == ecosystems.Vendored {
		code = codes.VendorOverrideConflict
	}
	return diag.New(code, "Yarn applies a patch of its own to %s (%s in %s), which a pin would miss or lose", pin.Package, e.Key, yarnlock.Name).
		Fix("use --mode agent, or add the fix with `yarn patch %s`", pin.Package.Name)
}
