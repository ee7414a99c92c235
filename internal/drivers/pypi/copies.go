package pypi

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/parallel"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

func (eco) Copies(p ecosystems.Project) ([]ecosystems.Copy, error) {
	var copies []ecosystems.Copy
	for _, s := range findSites(p) {
		entries, err := p.Disk.ReadDir(s.dir)
		if errors.Is(err, syscall.ENOTDIR) {
			continue
		} else if err != nil {
			return nil, diag.New("", "the Python environment cannot be read: %w", err).Fix("check its permissions")
		}
		links := dirLinks(p.Disk, s.dir, "", entries)
		found := make([]*ecosystems.Copy, len(entries))
		parallel.Each(len(entries), parallel.Cores(), func(i int) {
			if d, ok := readDist(p.Disk, s.dir, entries[i].Name()); ok {
				found[i] = new(d.copy(p, s.own, links))
			}
		})
		seen := map[ecosystems.Package]bool{} // some have both kinds of metadata
		for _, c := range found {
			if c != nil && !seen[c.Package] {
				seen[c.Package] = true
				copies = append(copies, *c)
			}
		}
	}
	return copies, nil
}

// A dist is an installed distribution.
type dist struct {
	ecosystems.Package
	fsys ecosystems.FS
	// info is the name of its metadata directory in site.
	site, info string
}

func (d dist) path(file string) string { return path.Join(d.site, d.info, file) }

// readDist reads a .dist-info, or the .egg-info that older installers and
// Linux distributions leave.
func readDist(fsys ecosystems.FS, site, info string) (dist, bool) {
	d := dist{fsys: fsys, site: site, info: info}
	metadata := "METADATA"
	stem, ok := strings.CutSuffix(info, ".dist-info")
	if !ok {
		metadata = "PKG-INFO"
		stem, ok = strings.CutSuffix(info, ".egg-info")
		stem, _, _ = strings.Cut(stem, "-py3")
	}
	if !ok || strings.HasPrefix(info, "~") { // pip sets a distribution aside under a tilde
		return d, false
	}
	var name, version string
	if file, err := fsys.Open(d.path(metadata)); err == nil {
		for header, value := range pep.Headers(file) {
			switch header {
			case "name":
				name = value
			case "version":
				version = value
			}
			if name != "" && version != "" {
				break
			}
		}
		_ = file.Close() // it was only read
	}
	d.Package = pep.Package(cmp.Or(name, pep.Stem(stem).Name), cmp.Or(version, pep.Stem(stem).Version))
	return d, d.Name != "" && d.Version != ""
}

// findDist returns the distribution of a copy.
func findDist(fsys ecosystems.FS, c ecosystems.Copy) (dist, error) {
	// Listing a large environment once for each patch would take seconds.
	usual := strings.ReplaceAll(c.Package.Name, "-", "_") + "-" + c.Package.Version + ".dist-info"
	if d, ok := readDist(fsys, c.Dir, usual); ok && d.Package == c.Package && exists(fsys, d.path("METADATA")) {
		return d, nil
	}
	entries, err := fsys.ReadDir(c.Dir)
	if err != nil {
		return dist{}, err
	}
	for _, prefix := range []string{c.Package.Name, ""} { // the likely ones first
		for _, entry := range entries {
			if !strings.HasPrefix(pep.Name(entry.Name()), prefix) {
				continue
			}
			if d, ok := readDist(fsys, c.Dir, entry.Name()); ok && d.Package == c.Package {
				return d, nil
			}
		}
	}
	return dist{}, diag.New(codes.PyPIDistNotFound, "%s is not in %s", c.Package, c.Dir).Fix("install it again")
}

// editable returns the URL of the source tree that d stands for, if it does.
func (d dist) editable() string {
	data, err := d.fsys.ReadFile(d.path("direct_url.json"))
	if err != nil || !gjson.GetBytes(data, "dir_info.editable").Bool() {
		return ""
	}
	return cmp.Or(gjson.GetBytes(data, "url").Str, "a directory")
}

func (d dist) copy(p ecosystems.Project, own bool, links map[string]string) ecosystems.Copy {
	c := ecosystems.Copy{Package: d.Package, Dir: d.site, Home: d.site, Owner: ecosystems.Private}
	if source := d.editable(); source != "" {
		c.Owner = ecosystems.Source
		c.Why = diag.New(codes.FirstPartySource, "%s is an editable install of %s, your own source, and is left alone", d.Package, source)
		return c
	}
	if !own {
		c.Owner = ecosystems.Shared
		c.Why = diag.New("", "%s is in %s, which is not known to be this project's environment", d.Package, absolute(p, d.site)).
			Fix("install into .venv or activate the project's virtual environment, use --mode vendored or --mode hosted, or pass --global")
		return c
	}
	for _, link := range d.linksAmong(links) {
		switch target := links[link]; {
		case within(mirrorFiles(d.site), target):
			c.Owner = ecosystems.Unshared
		case !within(d.site, target):
			c.Owner, c.Why = ecosystems.Shared, d.whyShared(link, absolute(p, target))
			return c
		}
	}
	return c
}

func (d dist) whyShared(link, target string) *ecosystems.Problem {
	if entry := pdmCacheEntry(d.fsys, link, target); entry != "" {
		return diag.New("", "%s links into PDM's package cache, %s, which other projects share", d.Package, path.Dir(entry)).
			Fix("run `pdm config install.cache_method hardlink` and `pdm sync --reinstall`, pass --unshare, or use --mode vendored or --mode hosted")
	}
	return diag.New("", "%s of %s leads to %s, outside this project's environment", link, d.Package, target).
		Fix("install a private copy, or use --mode vendored or --mode hosted")
}

// pdmCacheEntry returns CACHE/packages/WHEEL if a link leads into its lib.
func pdmCacheEntry(fsys ecosystems.FS, link, target string) string {
	entry, ok := strings.CutSuffix(target, "/lib/"+link)
	if !ok || !exists(fsys, entry+"/referrers") {
		return ""
	}
	return entry
}

// dirLinks maps the packages below site that are links to their real paths.
// It looks inside namespace packages, which several distributions share. A link
// deeper in a package is caught when a file below it is to be written.
func dirLinks(fsys ecosystems.FS, site, dir string, entries []fs.DirEntry) map[string]string {
	links := map[string]string{}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		full := path.Join(site, name)
		switch {
		case entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0: // a Windows junction is irregular
			if info, err := fsys.Stat(full); err == nil && info.IsDir() {
				links[name], _ = fsys.RealPath(full)
			}
		case entry.IsDir() && !strings.ContainsAny(entry.Name(), ".-") && entry.Name() != pycache && !exists(fsys, full+"/__init__.py"):
			inner, _ := fsys.ReadDir(full)
			maps.Copy(links, dirLinks(fsys, site, name, inner))
		}
	}
	return links
}

// linksAmong returns the links that d's files lie below, sorted.
func (d dist) linksAmong(links map[string]string) (mine []string) {
	if len(links) == 0 {
		return nil
	}
	r, _ := d.record() // without one, each file is still checked before it is written
	for link := range links {
		if link == d.info || slices.ContainsFunc(r.rows, func(row row) bool { return within(link, row.name) }) {
			mine = append(mine, link)
		}
	}
	slices.Sort(mine)
	return mine
}
