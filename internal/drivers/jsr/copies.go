package jsr

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/receipt"
)

func (eco) Copies(p ecosystems.Project) ([]ecosystems.Copy, error) {
	found, err := survey(p)
	return found.Copies, err
}

func survey(env ecosystems.Project) (found driver.Installs, _ error) {
	if env.GlobalPrefix != "" {
		return driver.Installs{Copies: copiesBelow(env.Disk, env.GlobalPrefix)}, nil
	}
	if env.Global { // Deno checks its cache at every run, so an edit would only break it
		return found, nil
	}
	p, err := load(env.Disk)
	if err != nil {
		return found, err
	}
	found.Copies = p.unwritableCopies(env.Disk)
	switch {
	case p.config.keepsVendorDir():
		found.Copies = append(found.Copies, p.vendorCopies(env)...)
	case len(p.lock.entries())+len(p.links) > 0:
		found.InArchives = diag.New(codes.SharedStore,
			"Deno loads JSR packages from its cache, which other projects share and which it checks at every run").
			Fix("run `socket-patch vendor`, or set \"vendor\": true in deno.json and run `deno install`")
	}
	listed := p.lock.document != nil || p.config.keepsVendorDir() && len(found.Copies) > len(p.own)+len(p.links)
	if !listed && p.config.document != nil {
		found.Unread, err = p.unlisted(env)
	}
	return found, err
}

// unlisted tells of a project that has no lock, and imports something from the
// registry. If all its packages are its own or linked, Deno writes no lock.
func (p *project) unlisted(env ecosystems.Project) ([]*ecosystems.Problem, error) {
	im, err := readImports(env, p)
	if err == nil {
		err = im.follow()
	}
	if err != nil || len(im.unlocked) == 0 {
		return nil, err
	}
	problem := diag.New(codes.PackagesUnlisted, "the project imports %s, but no lockfile lists it", im.unlocked[0])
	return []*ecosystems.Problem{problem.Fix("%s", noLock(nil).Remedy)}, nil
}

// unwritableCopies are the user's packages and our artifacts. An artifact is the
// only whole copy of its release, and supplies the files for the next one.
func (p *project) unwritableCopies(fsys ecosystems.FS) (copies []ecosystems.Copy) {
	for _, o := range p.own {
		if dir, err := fsys.RealPath(o.dir); err == nil && (o.dir != "." || p.lock.lists(o.pkg)) {
			why := diag.New(codes.FirstPartySource, "%s in %s is your own source, and is left alone", o.pkg, o.dir).
				Fix("fix it there")
			copies = append(copies, ecosystems.Copy{Package: o.pkg, Dir: dir, Owner: ecosystems.Source, Why: why})
		}
	}
	for _, l := range p.links {
		if _, err := fsys.Stat(l.dir); err == nil {
			copies = append(copies, ecosystems.Copy{Package: l.pkg, Dir: l.dir, Owner: ecosystems.Unused})
		}
	}
	return copies
}

// vendorCopies goes by the lock, as Deno never clears vendor/ of what it no longer uses.
func (p *project) vendorCopies(env ecosystems.Project) (copies []ecosystems.Copy) {
	entries := p.entries()
	for _, s := range vendorStores(env) {
		if p.lock.document == nil {
			entries = nil
			for _, c := range copiesBelow(env.Disk, path.Dir(s.pathOf("any.ts"))) {
				entries = append(entries, ecosystems.Entry{Package: c.Package})
			}
		}
		for _, e := range entries {
			dir := s.dirOf(e.Package)
			c := ecosystems.Copy{Package: e.Package, Dir: dir, Home: vendorDir, Owner: ecosystems.Private}
			actual, err := env.Disk.RealPath(c.Dir)
			if err != nil || p.isOwn(c.Package) || p.isLinked(c.Package) && !hasReceipt(env.Disk, c) {
				continue
			}
			if actual != c.Dir {
				why := diag.New(codes.SharedStore, "%s leads to %s, which other projects may use", c.Dir, actual).
					Fix("replace the link with a directory, or use --mode vendored")
				c = ecosystems.Copy{Package: c.Package, Dir: actual, Why: why}
			}
			copies = append(copies, c)
		}
	}
	return copies
}

// hasReceipt reports whether agent mode has patched a copy. Under a link Deno does
// not load that copy, but it must stay in sight until its patch is taken out.
func hasReceipt(fsys fs.FS, c ecosystems.Copy) bool {
	r, err := receipt.Read(fsys, c.Home)
	return err != nil || r.Copies[receipt.Key(c)] != nil
}

// copiesBelow lists each @SCOPE/NAME/VERSION in a directory.
func copiesBelow(fsys ecosystems.FS, root string) (copies []ecosystems.Copy) {
	root, err := fsys.RealPath(root)
	if err != nil {
		return nil
	}
	_ = fs.WalkDir(fsys, root, func(dir string, e fs.DirEntry, err error) error {
		below := strings.TrimPrefix(dir, root+"/")
		switch {
		case err != nil || !e.IsDir() || dir == root:
			return nil
		case below[0] == '@' && strings.Count(below, "/") < 2:
			return nil
		}
		if pkg, ok := parseID(path.Dir(below) + "@" + e.Name()); ok {
			copies = append(copies, ecosystems.Copy{Package: pkg, Dir: dir, Home: root, Owner: ecosystems.Private})
		}
		return fs.SkipDir
	})
	return copies
}

// confirm has only the project to check, since a copy's path holds its version.
func confirm(fsys ecosystems.FS) driver.Check {
	loaded := sync.OnceValues(func() (*project, error) { return load(fsys) })
	return func(c ecosystems.Copy) error {
		if c.Home != vendorDir {
			return nil
		}
		switch p, err := loaded(); {
		case err != nil:
			return err
		case p.isOwn(c.Package):
			return errors.New("your own source has taken its place")
		case p.lock.document != nil && !p.lock.lists(c.Package) && !p.isLinked(c.Package):
			return errors.New(p.lock.name + " no longer lists it")
		}
		return nil
	}
}

func (eco) NameIn(c ecosystems.Copy, name string) string {
	if c.Owner == ecosystems.Source || patch.VendoredUUID(c.Dir) != "" {
		return name
	}
	return storedName(name)
}

func (eco) Awaits(fsys ecosystems.FS, c ecosystems.Copy, name string) bool {
	data, _ := fsys.ReadFile(path.Join(path.Dir(c.Dir), storedName(c.Package.Version+listSuffix)))
	published, _ := parseList(data) // without it, a file that is missing is reported as such
	_, listed := published.Files["/"+name]
	return listed
}
