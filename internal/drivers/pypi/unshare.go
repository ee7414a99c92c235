package pypi

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/txn"
)

// An unshared package stays a link, so that one rename switches it and PDM can
// still uninstall it. The link leads below mirrorFiles, and the link that it
// replaced waits below mirrorLinks.
const mirror = "/.socket-unshared"

func mirrorFiles(site string) string { return site + mirror + "/v1/files" }
func mirrorLinks(site string) string { return site + mirror + "/v1/links" }

// linksOf returns the directory links of a copy, with their real paths.
func linksOf(d *ecosystems.Draft, c ecosystems.Copy) (names []string, targets map[string]string, err error) {
	installed, err := findDist(d, c)
	if err != nil {
		return nil, nil, err
	}
	entries, err := d.Project.Disk.ReadDir(c.Dir)
	targets = dirLinks(d.Project.Disk, c.Dir, "", entries)
	return installed.linksAmong(targets), targets, err
}

// Unshare copies a distribution's packages out of PDM's cache.
func (eco) Unshare(d *ecosystems.Draft, c ecosystems.Copy) (ecosystems.Copy, error) {
	links, targets, err := linksOf(d, c)
	if err != nil {
		return c, err
	}
	possible := len(links) > 0 && slices.Contains(findSites(d.Project), site{c.Dir, true})
	for _, link := range links {
		possible = possible && pdmCacheEntry(d, link, absolute(d.Project, targets[link])) != ""
	}
	if !possible {
		return c, diag.New(codes.UnshareFailed, "only a project's links into PDM's cache can be unshared: %w", c.Why)
	}
	for _, link := range links {
		if err := unshare(d, c, link, targets[link]); err != nil {
			return c, err
		}
	}
	c.Owner, c.Why = ecosystems.Unshared, nil
	return c, nil
}

func unshare(d *ecosystems.Draft, c ecosystems.Copy, link, target string) error {
	private := path.Join(mirrorFiles(c.Dir), link)
	group := txn.Reinstallable(c.Dir)
	first := []txn.Option{group, txn.InPhase(txn.Add)}
	text, err := d.ReadLink(path.Join(c.Dir, link))
	if err == nil {
		err = d.RemoveAll(private, first...) // what a reinstall has left behind
	}
	if err == nil {
		err = copyTree(d, target, private, first)
	}
	if err == nil {
		err = d.Symlink(text, path.Join(mirrorLinks(c.Dir), link), first...)
	}
	if err != nil {
		return err
	}
	up := strings.Repeat("../", strings.Count(link, "/"))
	return d.Symlink(up+strings.TrimPrefix(private, c.Dir+"/"), path.Join(c.Dir, link), group)
}

func copyTree(d *ecosystems.Draft, from, to string, opts []txn.Option) error {
	disk := d.Project.Disk
	return fs.WalkDir(disk, from, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == pycache:
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		file, err := readFile(disk, name)
		if err != nil {
			return err
		}
		return d.WriteFile(to+strings.TrimPrefix(name, from), file.Data, append(slices.Clip(opts), txn.Perm(mode(file)))...)
	})
}

// checkMirrored refuses a change that Reshare would not take back.
func checkMirrored(d *ecosystems.Draft, c ecosystems.Copy, names []string) error {
	links, _, err := linksOf(d, c)
	for _, name := range names {
		if err == nil && !slices.ContainsFunc(links, func(link string) bool { return within(link, name) }) {
			return diag.New(codes.UnshareFailed, "the patch for %s changes %s, which is not in a directory that can be unshared", c.Package, name).
				Fix("run `pdm config install.cache_method hardlink` and `pdm sync --reinstall`")
		}
	}
	return err
}

// Reshare puts the links into the cache back.
func (eco) Reshare(d *ecosystems.Draft, c ecosystems.Copy) error {
	links, _, err := linksOf(d, c)
	for _, link := range links {
		err = errors.Join(err, reshare(d, c, link))
	}
	return err
}

func reshare(d *ecosystems.Draft, c ecosystems.Copy, link string) error {
	name, saved := path.Join(c.Dir, link), path.Join(mirrorLinks(c.Dir), link)
	group := txn.Reinstallable(c.Dir)
	text, err := d.ReadLink(saved)
	if err == nil {
		err = d.Symlink(text, name, group)
	}
	if err == nil {
		_, err = d.Stat(name)
	}
	if err != nil {
		return diag.New("", "%s cannot go back to PDM's cache: %w", c.Package, err).Fix("run `pdm sync --reinstall`")
	}
	last := []txn.Option{group, txn.InPhase(txn.Clean)}
	for _, name := range []string{saved, path.Join(mirrorFiles(c.Dir), link)} {
		if err := errors.Join(d.RemoveAll(name, last...), removeEmpty(d, path.Dir(name), c.Dir, last)); err != nil {
			return err
		}
	}
	return nil
}
