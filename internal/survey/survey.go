// Package survey observes a project: what its lockfiles say, what is installed,
// and which patches its stored files name. It writes nothing.
//
// The manifest and the ledgers only say what is wanted and what was there
// before. Whether a patch is in effect is for package verdict to say.
package survey

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
)

// A Project is what stays fixed while a command runs.
type Project struct {
	// Env is handed to each driver, with its Entries filled in.
	Env     ecosystems.Project
	Drivers driver.Set
	// Only limits the command to these purl types, if it has any.
	Only         []string
	ManifestPath string
	Service      Service
	Now          func() time.Time
	// Merged names the files whose conflicts a driver has settled in the transaction.
	Merged []string
	// Tool is set by the commands that may run the project's build tool.
	Tool driver.Runner

	// resolutions maps a purl type to its resolution.
	resolutions sync.Map

	// installs maps a purl type to its driver.Installs, so that a second
	// Observe does not walk again. A plan confirms each copy that it uses.
	installs sync.Map
}

// Service is the part of the patch API that plans use. *api.Client is one.
type Service interface {
	View(ctx context.Context, uuid string) (*patch.Patch, error)
	Blob(ctx context.Context, hash string) ([]byte, error)
	Diff(ctx context.Context, uuid string) ([]byte, error)
	References(ctx context.Context, uuids []string) (map[string]api.Reference, error)
	Download(ctx context.Context, r api.Reference) (name string, data []byte, err error)
	Fetch(ctx context.Context, url string, login api.Login) ([]byte, error)
}

// A Scope says which ecosystems Observe looks into.
type Scope int

const (
	// Everything is every selected ecosystem.
	Everything Scope = iota
	// Recorded is those that the manifest has a patch for.
	Recorded
)

// A State is a project as it was observed.
type State struct {
	*Project
	Manifest *manifest.Manifest
	Vendored *ledger.Vendored
	Hosted   *ledger.Hosted
	Native   *ledger.Native
	// FS is what the project was observed through.
	FS ecosystems.FS

	observed map[string]*Ecosystem
	purls    map[driver.Key]PURLs
	hashes   sync.Map // file name → hash
}

// Observe reads the project through fsys, which is the transaction if a plan
// is to follow.
func (p *Project) Observe(fsys ecosystems.FS, scope Scope) (*State, error) {
	s := &State{Project: p, FS: fsys, observed: map[string]*Ecosystem{}}
	// The records are read beside the ecosystems, unless they decide which of
	// those to look into, or a damaged one would be told of only after a build.
	readRecords := sync.OnceValue(s.readRecords)
	if scope == Recorded || p.Tool.Run != nil {
		if err := readRecords(); err != nil {
			return nil, err
		}
	}
	env, err := p.envThrough(fsys)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	for _, d := range p.Drivers {
		if p.Selected(d.Type()) && (scope == Everything || s.hasSaved(d.Type())) {
			eco := &Ecosystem{Driver: d, Env: env}
			s.observed[d.Type()] = eco
			group.Go(func() error { return s.observe(eco) })
		}
	}
	recordsErr := readRecords()
	err = group.Wait()
	if recordsErr != nil {
		return nil, recordsErr
	}
	return s, err
}

// hasSaved reports whether the manifest has a patch of a purl type.
func (s *State) hasSaved(typ string) bool {
	for key, purls := range s.purls {
		if key.Type() == typ && len(purls.Manifest) > 0 {
			return true
		}
	}
	return false
}

// observe reads an ecosystem's locks while it walks its install.
func (s *State) observe(eco *Ecosystem) error {
	s.resolve(eco)
	readLocks := sync.OnceValue(func() error { return eco.readLocks(s.FS) })
	eco.Env.Entries = func() []ecosystems.Entry {
		_ = readLocks() // the error is returned below
		return eco.AllEntries()
	}
	go eco.Env.Entries()

	var walkErr error
	if known, ok := s.installs.Load(eco.Type()); ok {
		eco.setInstalls(known.(driver.Installs))
	} else {
		walkErr = eco.SurveyInstalls()
	}
	if err := cmp.Or(readLocks(), walkErr); err != nil {
		return err
	}
	s.installs.Store(eco.Type(), eco.Installs)
	return nil
}

// Forget makes the next Observe walk the installs again, as it must after a
// commit or a wait for the user. p may be nil.
func (p *Project) Forget() {
	if p != nil {
		p.installs.Clear()
	}
}

// Selected reports whether the command covers a purl type.
func (p *Project) Selected(typ string) bool { return len(p.Only) == 0 || slices.Contains(p.Only, typ) }

// Supports reports whether there is a driver for a purl type.
func (p *Project) Supports(typ string) bool { return p.Drivers.Of(typ) != nil }

// Unsupported is the problem with a package that has no driver.
func Unsupported(pkg ecosystems.Package) *diag.Error {
	return diag.New(codes.UnsupportedEcosystem, "%s is left as it is: the %s ecosystem is unsupported", pkg, pkg.Type).
		Fix("leave it out with --ecosystems")
}

// Key returns a release's key.
func (p *Project) Key(pkg ecosystems.Package) driver.Key { return p.Drivers.Key(pkg) }

// KeyOf returns the key of the release that a valid purl names.
func (p *Project) KeyOf(purl string) driver.Key { return p.Key(PackageOf(purl)) }

// Same reports whether two packages are one release.
func (p *Project) Same(a, b ecosystems.Package) bool { return p.Key(a) == p.Key(b) }

// PackageOf parses a purl that is known to be valid.
func PackageOf(purl string) ecosystems.Package {
	pkg, _ := ecosystems.ParsePURL(purl)
	return pkg
}

// Variant returns the qualifiers of a purl, which name a release variant.
func Variant(purl string) string {
	_, qualifiers, _ := strings.Cut(purl, "?")
	return qualifiers
}
