package composer

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/lock"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// installedList is Composer's record of an install, inside the vendor directory.
const installedList = "composer/installed.json"

func survey(p ecosystems.Project) (driver.Installs, error) {
	copies, err := eco{}.Copies(p)
	found := driver.Installs{Copies: copies}
	if err != nil || p.Global {
		return found, err
	}
	found.Warnings = lock.Unguarded(p)
	if len(copies) == 0 && len(lock.Find(p)) == 0 && needsPackages(config.Read(p).Manifest) {
		found.Unread = append(found.Unread, diag.New(codes.PackagesUnlisted,
			"neither a lock nor an install says which packages %s gets", config.ManifestName(p)).
			Fix("run `composer install`"))
	}
	return found, nil
}

// needsPackages passes over PHP itself and its extensions, which have no vendor.
func needsPackages(manifest string) bool {
	for _, section := range []string{"require", "require-dev"} {
		for name := range jsonedit.Get(manifest, section).Map() {
			if strings.Contains(name, "/") {
				return true
			}
		}
	}
	return false
}

func (eco) Copies(p ecosystems.Project) ([]ecosystems.Copy, error) {
	if p.Global {
		return globalCopies(p)
	}
	if _, err := p.Disk.Stat(config.ManifestName(p)); err != nil && len(lock.Find(p)) == 0 {
		return nil, nil
	}
	v, err := openVendor(p, config.Read(p).VendorDir())
	if v == nil {
		return nil, err
	}
	copies := v.copies()
	return append(copies, v.unlisted(copies)...), nil
}

func globalCopies(p ecosystems.Project) (copies []ecosystems.Copy, _ error) {
	dirs := []string{p.GlobalPrefix}
	if p.GlobalPrefix == "" {
		dirs = nil
		for _, home := range config.Homes(p) {
			dirs = append(dirs, path.Join(home, "vendor"))
		}
	}
	seen := map[string]bool{}
	for _, dir := range dirs {
		v, err := openVendor(p, dir)
		if err != nil {
			return nil, err
		}
		if v != nil && !seen[v.real] {
			seen[v.real] = true
			copies = append(copies, v.copies()...)
		}
	}
	return copies, nil
}

// A vendor is an install directory.
type vendor struct {
	p ecosystems.Project

	// real is its path, with every link resolved.
	real      string
	installed []gjson.Result
}

// openVendor returns nil if there is no such directory.
func openVendor(p ecosystems.Project, dir string) (*vendor, error) {
	if _, err := p.Disk.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	resolved, err := p.Disk.RealPath(dir)
	if err != nil {
		return nil, diag.New(codes.InstallUnreadable, "%w", err).Fix("check the permissions of %s", dir)
	}
	installed, err := readInstalled(p.Disk, resolved)
	if err != nil {
		return nil, err
	}
	return &vendor{p: p, real: resolved, installed: installed}, nil
}

// readInstalled returns the entries of installedList. Composer 1 writes a bare list.
func readInstalled(fsys fs.FS, vendorDir string) ([]gjson.Result, error) {
	name := path.Join(vendorDir, installedList)
	text, err := splice.Read(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	list := gjson.Parse(strings.TrimPrefix(text, splice.BOM))
	if err == nil && !gjson.Valid(list.Raw) {
		err = errors.New("it is not valid JSON")
	}
	if err != nil {
		return nil, diag.New(codes.InstallUnreadable, "%s cannot be read: %s", name, diag.Cause(err)).
			Fix("delete %s and run `composer install`", vendorDir)
	}
	if list.IsObject() {
		list = list.Get("packages")
	}
	return list.Array(), nil
}

func (v *vendor) copies() (copies []ecosystems.Copy) {
	for _, entry := range v.installed {
		described := lock.Describe(entry)
		usual := path.Join("..", entry.Get("name").Str, entry.Get("target-dir").Str)
		// Composer works out install-path from the real vendor directory.
		place := config.Resolve(v.p, path.Join(v.real, "composer"), cmp.Or(entry.Get("install-path").Str, usual))
		c, found := v.copyAt(place, described.Package)
		if !found || entry.Get("type").Str == "metapackage" {
			continue
		}
		switch {
		case described.Origin == ecosystems.Local:
			c.Owner = ecosystems.Source
			c.Why = diag.New("", "%s is your own source, from the path %s", c.Package.Name, described.Location)
		case c.Dir != place:
			c.Why = diag.New("", "%s is a link to %s, which Composer did not install", place, c.Dir).
				Fix("delete the link and run `composer install`")
		case !v.owns(place):
			c.Why = diag.New("", "%s is in %s, which other projects may load", c.Package, c.Dir).
				Fix("install into a vendor directory inside the project, or use --mode vendored or --mode hosted")
		default:
			c.Owner = ecosystems.Private
		}
		copies = append(copies, c)
	}
	return copies
}

// copyAt returns a copy that may not be written yet.
func (v *vendor) copyAt(place string, pkg ecosystems.Package) (c ecosystems.Copy, found bool) {
	dir, err := v.p.Disk.RealPath(place)
	if _, statErr := v.p.Disk.Stat(place); err != nil || errors.Is(statErr, fs.ErrNotExist) || pkg.Version == "" {
		return c, false
	}
	return ecosystems.Copy{Package: pkg, Dir: dir, Home: v.real, Owner: ecosystems.Shared}, true
}

// owns reports whether a real directory is the project's to write.
func (v *vendor) owns(dir string) bool {
	if v.p.Global {
		return strings.HasPrefix(dir, v.real+"/")
	}
	inProject := v.real == "." || patch.IsLocal(v.real)
	return inProject && patch.IsLocal(dir) && !strings.HasPrefix(dir+"/", ".socket/")
}

// unlisted finds what lies where the lock puts a release, though Composer has no
// record of it. PHP may load it all the same, so it is checked.
func (v *vendor) unlisted(listed []ecosystems.Copy) (copies []ecosystems.Copy) {
	known := map[string]bool{}
	for _, c := range listed {
		known[c.Package.Name] = true
	}
	for _, e := range v.p.Entries() {
		if known[e.Package.Name] || e.Origin == ecosystems.Local || !patch.IsLocal(e.Package.Name) {
			continue
		}
		known[e.Package.Name] = true
		if c, found := v.copyAt(path.Join(v.real, e.Package.Name), e.Package); found {
			c.Why = diag.New(codes.CopyMisplaced, "%s is not in Composer's list of what it has installed", c.Dir).
				Fix("run `composer install`")
			copies = append(copies, c)
		}
	}
	return copies
}

func confirm(fsys ecosystems.FS) driver.Check {
	nameOf := func(entry gjson.Result) string { return strings.ToLower(entry.Get("name").Str) }
	byHome := map[string]map[string][]gjson.Result{}
	return func(c ecosystems.Copy) error {
		if byHome[c.Home] == nil {
			installed, err := readInstalled(fsys, c.Home)
			if err != nil {
				return err
			}
			byHome[c.Home] = index.By(installed, nameOf)
		}
		for _, entry := range byHome[c.Home][strings.ToLower(c.Package.Name)] {
			now := lock.Describe(entry)
			if now.Origin != ecosystems.Local && release.Same(now.Package, c.Package) {
				return nil
			}
		}
		return errors.New("that is no longer what Composer has installed there")
	}
}
