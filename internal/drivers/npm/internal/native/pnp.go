package native

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

var packageLocation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"packageLocation": ?"([^"]*)/node_modules/((?:@[^/"]+/)?[^/"]+)/"`)
})

// Loaded implements driver.Patcher. It reads where Plug'n'Play loads packages
// from out of the loader's table, and never runs the loader.
func (Patcher) Loaded(p ecosystems.Project, patches []*driver.NativePatch) error {
	homes := map[string][]string{}
	for _, name := range []string{".pnp.cjs", ".pnp.js", ".pnp.data.json"} {
		text, err := p.Disk.ReadFile(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, match := range packageLocation().FindAllSubmatch(text, -1) {
			home, name := string(match[1]), string(match[2])
			// A virtual package is another name for one that is also listed.
			if !strings.Contains(home, "/__virtual__/") && !strings.Contains(home, "/$$virtual/") {
				homes[name] = append(homes[name], home)
			}
		}
	}
	for _, patch := range patches {
		patch.Archived = map[string]fs.FS{}
		for _, name := range installedNames(patch) {
			for _, home := range homes[name] {
				if err := addLoaded(p, patch, home, name); err != nil {
					return diag.New(codes.FileNotFound, "%s: %w", home, err).Fix("delete it, and run `yarn install`")
				}
			}
		}
	}
	return nil
}

// installedNames returns a release's name and its aliases.
func installedNames(p *driver.NativePatch) []string {
	all := []string{p.Package.Name}
	for _, e := range p.Entries {
		name, _ := lockkit.Split(strings.Trim(e.Key, `"`))
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

// addLoaded adds the package in a zip or an unplugged directory, if it is the patch's release.
func addLoaded(p ecosystems.Project, patch *driver.NativePatch, home, name string) error {
	place := path.Clean(home)
	if strings.HasPrefix(place, "../") {
		place = path.Join(p.Root, place)
	}
	var files fs.FS = below{FS: p.Disk, dir: path.Join(place, "node_modules", name)}
	if strings.HasSuffix(place, ".zip") {
		data, err := p.Disk.ReadFile(place)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the cache was emptied, so nothing is installed
		}
		if err != nil {
			return err
		}
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return err
		}
		files = below{FS: archive, dir: path.Join("node_modules", name)}
	}
	manifest, err := jsonedit.Read(files, manifestName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	stated := lockkit.Package(jsonedit.Get(manifest, "name").Str, jsonedit.Get(manifest, "version").Str)
	if lockkit.Same(stated, patch.Package) {
		patch.Archived[place] = files
	}
	return err
}

// below is fs.Sub for a directory that may be named by an absolute path.
type below struct {
	fs.FS
	dir string
}

func (b below) Open(name string) (fs.File, error) { return b.FS.Open(path.Join(b.dir, name)) }
