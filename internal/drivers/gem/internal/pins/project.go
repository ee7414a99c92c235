// Package pins is the format of a Gemfile and its lock, which say each pin twice.
//
//	vendored  a path in the declaration, and a PATH section in the lock
//	hosted    a source block around the declaration, and a GEM section of its own
//
// Bundler goes by the Gemfile and rewrites the lock to suit it. So the Gemfile
// changes first: in between, a frozen install fails and a plain one is patched.
package pins

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/version"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// Type is the purl type.
const Type = "gem"

// Names returns the Gemfile that Bundler goes by, and its lock. Neither need exist.
func Names(fsys fs.FS) (manifest, lock string) {
	exists := func(name string) bool {
		_, err := fs.Stat(fsys, name)
		return err == nil
	}
	if exists("gems.rb") || !exists("Gemfile") && exists("gems.locked") {
		return "gems.rb", "gems.locked"
	}
	return "Gemfile", "Gemfile.lock"
}

// A Project is a Gemfile and its lock. One that is missing reads as empty.
type Project struct {
	GemfileName, LockName string
	HasGemfile, HasLock   bool
	Gemfile               *gemfile.File
	Lock                  *lockfile.Lock
	// Gemspecs are the project's own, if the Gemfile takes them in.
	Gemspecs map[string]*gemfile.File

	// registries are the GEM sections of the lock, less those of patch servers.
	registries []*lockfile.Source
}

// Load reads a project.
func Load(fsys fs.FS) (*Project, error) {
	p := &Project{Gemspecs: map[string]*gemfile.File{}}
	p.GemfileName, p.LockName = Names(fsys)
	manifest, manifestErr := splice.Read(fsys, p.GemfileName)
	lock, lockErr := splice.Read(fsys, p.LockName)
	for _, err := range []error{manifestErr, lockErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, diag.New(codes.LockUnread, "%w", err)
		}
	}
	p.HasGemfile = manifestErr == nil
	p.HasLock = lockErr == nil
	p.Gemfile = gemfile.Parse(manifest)
	p.Lock = lockfile.Parse(lock)
	p.findRegistries()
	if strings.TrimSpace(lock) != "" && !p.Lock.Dependencies.Present {
		return nil, diag.New(codes.LockUnread, "%s has no DEPENDENCIES, so it is not a whole lockfile", p.LockName).
			Fix("restore it from version control, or delete it and run `bundle lock`")
	}
	if p.Gemfile.UsesGemspec {
		names, _ := fs.Glob(fsys, "*.gemspec") // the pattern is well formed
		for _, name := range names {
			text, _ := splice.Read(fsys, name) // then its gems are declared somewhere unknown
			p.Gemspecs[name] = gemfile.Parse(text)
		}
	}
	return p, nil
}

// save stages the files that have changed.
func (p *Project) save(tx *txn.Tx) error {
	if p.HasGemfile {
		if err := write(tx, p.GemfileName, p.Gemfile.String(), ecosystems.Before); err != nil {
			return err
		}
	}
	if !p.HasLock {
		return nil
	}
	return write(tx, p.LockName, p.Lock.String(), txn.Switch)
}

func write(tx *txn.Tx, name, text string, phase txn.Phase) error {
	return tx.WriteFile(name, []byte(text), append(pinning.Secrecy(text), txn.InPhase(phase))...)
}

// Declarations returns the Gemfile's for one gem.
func (p *Project) Declarations(name string) []*gemfile.Declaration {
	return p.Gemfile.Named(name)
}

// IsDevelopmentNeed reports whether the project's gemspec asks for a gem to develop with.
func (p *Project) IsDevelopmentNeed(name string) bool {
	for _, spec := range p.Gemspecs {
		if len(gemfile.Named(spec.DevelopmentNeeds, name)) > 0 {
			return true
		}
	}
	return false
}

// Canonical is the driver's.
func Canonical(pkg ecosystems.Package) ecosystems.Package {
	pkg.Version = version.Canonical(pkg.Version)
	return pkg
}

// Release returns the release that a spec locks.
func Release(s *lockfile.Spec) ecosystems.Package {
	return ecosystems.NewPackage(Type, s.Name, s.Version)
}

// Specs returns a release's specs, one for each platform.
func (p *Project) Specs(pkg ecosystems.Package) (specs []*lockfile.Spec) {
	for _, s := range p.Lock.Named(pkg.Name) {
		if Canonical(Release(s)) == Canonical(pkg) {
			specs = append(specs, s)
		}
	}
	return specs
}

// A place is where one of the two files takes a gem from.
type place struct {
	origin         ecosystems.Origin
	uuid, location string
}

func (p place) isPin() bool { return p.uuid != "" }

func atPath(dir string) place {
	dir = path.Clean(dir)
	if uuid := patch.VendoredUUID(dir); uuid != "" {
		return place{origin: ecosystems.Vendored, uuid: uuid, location: dir}
	}
	return place{origin: ecosystems.Local, location: dir}
}

// atIndex knows a patch server's registry by its address, which ends in the patch's uuid.
func atIndex(address string) place {
	address = strings.TrimSuffix(address, "/")
	uuid := path.Base(address)
	if strings.HasPrefix(address, "http") && strings.Contains(address, "/patch") && patch.IsUUID(uuid) {
		return place{origin: ecosystems.Hosted, uuid: uuid, location: address + "/"}
	}
	return place{origin: ecosystems.Registry, location: address + "/"}
}

func lockedAt(s *lockfile.Source) place {
	switch {
	case s.Kind == lockfile.Path:
		return atPath(s.Remote())
	case s.Kind != lockfile.Gem:
		return place{origin: ecosystems.Foreign, location: s.Remote()}
	case len(s.Remotes) == 1:
		return atIndex(s.Remote())
	}
	return place{origin: ecosystems.Registry}
}

func declaredAt(d *gemfile.Declaration) place {
	if d.Path != "" {
		return atPath(d.Path)
	}
	if d.OwnSource != "" {
		return place{origin: ecosystems.Foreign}
	}
	return atIndex(d.Source)
}

func (p *Project) findRegistries() {
	p.registries = nil
	for _, s := range p.Lock.Sources {
		if lockedAt(s).origin == ecosystems.Registry {
			p.registries = append(p.registries, s)
		}
	}
}

// Registries returns the addresses of those that the lock names, less the patch servers.
func (p *Project) Registries() (remotes []string) {
	for _, s := range p.registries {
		for _, remote := range s.Remotes {
			if !atIndex(remote).isPin() {
				remotes = append(remotes, remote)
			}
		}
	}
	return remotes
}

// DefaultRegistry returns the address of the one that serves the gems which name none, or "".
func (p *Project) DefaultRegistry() string {
	remotes := p.Registries()
	if len(remotes) == 0 {
		return ""
	}
	for _, remote := range remotes {
		if remote == atIndex(p.Gemfile.Source).location {
			return remote
		}
	}
	for _, source := range p.registries {
		for _, s := range source.Specs {
			if line := p.Lock.Dependencies.Get(s.Name); line != "" && !lockfile.ParseRequirement(line).OwnSource {
				return source.Remote()
			}
		}
	}
	return remotes[0]
}
