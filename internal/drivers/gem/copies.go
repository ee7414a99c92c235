package gem

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/pins"
)

func (eco) Copies(p ecosystems.Project) ([]ecosystems.Copy, error) {
	found, err := survey(p)
	return found.Copies, err
}

// survey finds the locked gems. A home also has those of earlier locks and of
// other projects, which Bundler does not load.
func survey(p ecosystems.Project) (found driver.Installs, err error) {
	if p.Global {
		found.Copies, err = allCopies(p.Disk, globalHomes(p))
		return found, err
	}
	manifest, lock := pins.Names(p.Disk)
	if !exists(p.Disk, manifest) && !exists(p.Disk, lock) {
		return found, nil
	}
	if other := otherGemfile(p, manifest); other != "" {
		found.Unread = append(found.Unread, diag.New(codes.LockUnread,
			"Bundler is set to use %s, and only %s is read", other, manifest).
			Fix("unset BUNDLE_GEMFILE, or run `bundle config unset gemfile`"))
	}
	homes := projectHomes(p)
	if exists(p.Disk, lock) {
		found.Copies, err = lockedCopies(p, homes)
		return found, err
	}
	found.Copies, err = allCopies(p.Disk, slices.DeleteFunc(homes, func(h home) bool { return !h.own }))
	project, loadErr := pins.Load(p.Disk)
	if loadErr == nil && len(found.Copies) == 0 && (len(project.Gemfile.Gems()) > 0 || project.Gemfile.UsesGemspec) {
		found.Unread = append(found.Unread, diag.New(codes.PackagesUnlisted,
			"there is no %s to say which gems %s gets", lock, manifest).Fix("run `bundle lock`"))
	}
	return found, err
}

// otherGemfile returns the one that a setting puts in place of the project's, or "".
func otherGemfile(p ecosystems.Project, manifest string) string {
	settings := config.Read(p)
	if settings.Get("gemfile") == "" {
		return ""
	}
	chosen, err := p.Disk.RealPath(settings.Resolve(settings.Get("gemfile")))
	usual, _ := p.Disk.RealPath(manifest)
	// One outside is that of whichever project started this program.
	if err != nil || chosen == usual || !isOwn(p, chosen) {
		return ""
	}
	return chosen
}

// list returns the names in a directory that need not exist.
func list(fsys fs.FS, dir string) (names []string, _ error) {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, diag.New(codes.InstallUnreadable, "%w", err).Fix("check its permissions")
	}
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, nil
}

// readings returns the releases that a full name, NAME-VERSION[-PLATFORM], may stand
// for. The likeliest is first: names and platforms have numbers too, but seldom dotted ones.
func readings(fullName string) (releases []ecosystems.Package) {
	words := strings.Split(fullName, "-")
	for i, word := range words {
		if i == 0 || word == "" || word[0] < '0' || word[0] > '9' {
			continue
		}
		pkg := ecosystems.NewPackage(pins.Type, strings.Join(words[:i], "-"), word)
		if strings.Contains(word, ".") {
			releases = slices.Insert(releases, 0, pkg)
		} else {
			releases = append(releases, pkg)
		}
	}
	return releases
}

// isInstalled tells a gem from the empty directory that RubyGems keeps for one that is part of Ruby.
func (h home) isInstalled(fsys fs.FS, fullName string) bool {
	dir := h.copyOf(fullName)
	return exists(fsys, dir+"/lib") || exists(fsys, h.specOf(fullName)) || len(glob(fsys, dir, "*.gemspec")) > 0
}

// copyAt says who owns the gem in a directory of the home.
func (h home) copyAt(fsys ecosystems.FS, dir string, pkg ecosystems.Package) (ecosystems.Copy, bool) {
	real, err := fsys.RealPath(dir)
	c := ecosystems.Copy{Package: pkg, Dir: real, Home: h.dir, Owner: ecosystems.Private}
	if !h.own || real != dir {
		c.Owner = ecosystems.Shared
		c.Why = diag.New(codes.SharedStore, "%s is in %s, which other projects may load", pkg, real).Fix(useOwnPath)
	}
	return c, err == nil
}

func allCopies(fsys ecosystems.FS, homes []home) ([]ecosystems.Copy, error) {
	return copiesIn(fsys, homes, func(ecosystems.Package) bool { return true })
}

func copiesIn(fsys ecosystems.FS, homes []home, wanted func(ecosystems.Package) bool) ([]ecosystems.Copy, error) {
	var copies []ecosystems.Copy
	for _, h := range homes {
		names, err := list(fsys, h.copyOf(""))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			releases := readings(name)
			i := slices.IndexFunc(releases, wanted)
			if i < 0 || !h.isInstalled(fsys, name) {
				continue
			}
			if c, ok := h.copyAt(fsys, h.copyOf(name), releases[i]); ok {
				copies = append(copies, c)
			}
		}
	}
	return distinct(copies), nil
}

// distinct keeps the first copy in each directory.
func distinct(copies []ecosystems.Copy) []ecosystems.Copy {
	seen := map[string]bool{}
	return slices.DeleteFunc(copies, func(c ecosystems.Copy) bool {
		repeated := seen[c.Dir]
		seen[c.Dir] = true
		return repeated
	})
}

func lockedCopies(p ecosystems.Project, homes []home) (copies []ecosystems.Copy, err error) {
	fromRegistry := map[ecosystems.Package]bool{}
	vendored := map[ecosystems.Package]bool{}
	for _, e := range p.Entries() {
		switch e.Origin {
		case ecosystems.Local:
			copies = append(copies, ownSource(p, e)...)
		case ecosystems.Foreign:
			copies = append(copies, checkouts(p, homes, e)...)
		case ecosystems.Vendored:
			vendored[pins.Canonical(e.Package)] = true
		default:
			fromRegistry[pins.Canonical(e.Package)] = true
		}
	}
	installed, err := copiesIn(p.Disk, homes, func(pkg ecosystems.Package) bool {
		return fromRegistry[pins.Canonical(pkg)] || vendored[pins.Canonical(pkg)]
	})
	for _, c := range installed {
		if !fromRegistry[pins.Canonical(c.Package)] {
			c.Owner = ecosystems.Unused
		}
		copies = append(copies, c)
	}
	return distinct(copies), err
}

// gemIn returns a gem's directory in a path or a checkout, which may hold several.
func gemIn(fsys fs.FS, dir, name string) string {
	found := glob(fsys, dir, "*/"+name+".gemspec")
	if len(found) > 0 && !exists(fsys, path.Join(dir, name+".gemspec")) {
		return path.Dir(found[0])
	}
	return dir
}

func ownSource(p ecosystems.Project, e ecosystems.Entry) []ecosystems.Copy {
	dir, err := p.Disk.RealPath(gemIn(p.Disk, config.Read(p).Resolve(e.Location), e.Package.Name))
	if err != nil {
		return nil
	}
	why := diag.New(codes.FirstPartySource, "%s at %s is your own source and is left alone", e.Package, dir).
		Fix("make the change there")
	return []ecosystems.Copy{{Package: e.Package, Dir: dir, Owner: ecosystems.Source, Why: why}}
}

// checkouts returns the copies of a gem from git, which Bundler names by repository and commit.
func checkouts(p ecosystems.Project, homes []home, e ecosystems.Entry) (copies []ecosystems.Copy) {
	project, err := pins.Load(p.Disk)
	if err != nil {
		return nil // reading the lock reports it
	}
	const shortCommit = 12
	for _, spec := range project.Specs(e.Package) {
		if spec.Source.Kind != lockfile.Git || len(spec.Source.Revision) < shortCommit {
			continue
		}
		for _, h := range homes {
			for _, dir := range glob(p.Disk, h.dir, "bundler/gems/*-"+spec.Source.Revision[:shortCommit]) {
				if c, ok := h.copyAt(p.Disk, gemIn(p.Disk, dir, spec.Name), e.Package); ok {
					copies = append(copies, c)
				}
			}
		}
	}
	return copies
}

// confirm has little to check, since a copy's directory is named after its release.
func confirm(fsys ecosystems.FS) driver.Check {
	loaded := sync.OnceValues(func() (*pins.Project, error) { return pins.Load(fsys) })
	return func(c ecosystems.Copy) error {
		if _, err := fsys.Stat(c.Dir); err != nil {
			return err
		}
		project, err := loaded()
		if err != nil {
			return err
		}
		if project.Lock.Find(lockfile.Path, c.Dir) != nil {
			return errors.New("the project now takes it for its own source")
		}
		return nil
	}
}
