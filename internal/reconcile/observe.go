// Package reconcile is the one path that every command takes:
//
//	observe → choose a Goal per package → plan the difference
//
// Commands differ only in their goals. A plan is staged in one transaction,
// and a package whose part fails stays as it was. What is patched is read
// from the lockfiles and the hashes of the installed files; the manifest and
// the ledgers only say what is wanted and what was there before.
package reconcile

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
)

// A Project is what stays fixed while a command runs.
type Project struct {
	// Env is handed to each ecosystem, with its Entries filled in.
	Env        ecosystems.Project
	Ecosystems []ecosystems.Ecosystem
	// Only limits the command to these purl types, if it has any.
	Only         []string
	ManifestPath string
	Service      Service
	Now          func() time.Time

	installs sync.Map // purl type → *install, so that a second Observe does not walk again
}

// Service is the part of the patch API that plans use. *api.Client is one.
type Service interface {
	View(ctx context.Context, uuid string) (*patch.Patch, error)
	Blob(ctx context.Context, hash string) ([]byte, error)
	Diff(ctx context.Context, uuid string) ([]byte, error)
	References(ctx context.Context, uuids []string) (map[string]api.Reference, error)
	Download(ctx context.Context, r api.Reference) (name string, data []byte, err error)
	Fetch(ctx context.Context, url string) ([]byte, error)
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

	fsys  ecosystems.FS
	sites map[string]*site
	keys  map[ecosystems.Package]*keys
}

// A site is one ecosystem's share of a project.
type site struct {
	ecosystems.Ecosystem
	*install
	env     ecosystems.Project
	locks   []lock
	entries map[ecosystems.Package][]ecosystems.Entry
}

type lock struct {
	*ecosystems.Lock
	format ecosystems.Format
}

type install struct {
	copies map[ecosystems.Package][]ecosystems.Copy
	// sealed says why packages cannot be patched in place, if they cannot.
	sealed *diag.Error
	// unsearched names a directory of the project that may not be listed.
	unsearched *diag.Error
}

// keys are the purls that the stored files use for one package.
type keys struct {
	manifest         []string // one for each release variant
	vendored, hosted string
}

// Observe reads the project through fsys, which is the transaction if a plan
// is to follow.
func (p *Project) Observe(fsys ecosystems.FS, scope Scope) (*State, error) {
	s := &State{Project: p, fsys: fsys, sites: map[string]*site{}}
	if err := s.readRecords(); err != nil {
		return nil, err
	}
	recorded := map[string]bool{}
	for pkg, k := range s.keys {
		recorded[pkg.Type] = recorded[pkg.Type] || len(k.manifest) > 0
	}
	var group errgroup.Group
	for _, eco := range p.Ecosystems {
		if p.Selected(eco.Type()) && (scope == Everything || recorded[eco.Type()]) {
			site := &site{Ecosystem: eco, env: p.Env}
			s.sites[eco.Type()] = site
			group.Go(func() error { return s.survey(site) })
		}
	}
	return s, group.Wait()
}

// Selected reports whether the command covers a purl type.
func (p *Project) Selected(typ string) bool { return len(p.Only) == 0 || slices.Contains(p.Only, typ) }

// Supports reports whether an ecosystem is built for a purl type.
func (p *Project) Supports(typ string) bool {
	return slices.ContainsFunc(p.Ecosystems, func(e ecosystems.Ecosystem) bool { return e.Type() == typ })
}

func (s *State) readRecords() (err error) {
	const foreignJournal = patch.VendorRoot + "/.commit-journal.json"
	if _, err := s.fsys.Lstat(foreignJournal); err == nil {
		return diag.New(codes.RecoveryPending, "%s is an unfinished change of the reference client", foreignJournal).
			Fix("run that client's `vendor` once more, or restore the lockfile and .socket from version control and delete the file")
	}
	if s.Manifest, err = manifest.Read(s.fsys, s.ManifestPath); err != nil {
		return err
	}
	if s.Vendored, err = ledger.ReadVendored(s.fsys); err != nil {
		return err
	}
	if s.Hosted, err = ledger.ReadHosted(s.fsys); err != nil {
		return err
	}
	s.keys = map[ecosystems.Package]*keys{}
	of := func(purl string) *keys {
		pkg := PackageOf(purl)
		if s.keys[pkg] == nil {
			s.keys[pkg] = &keys{}
		}
		return s.keys[pkg]
	}
	for _, purl := range slices.Sorted(maps.Keys(s.Manifest.Patches)) {
		k := of(purl)
		k.manifest = append(k.manifest, purl)
	}
	if s.Env.Global { // pins belong to the project
		return nil
	}
	for purl := range s.Vendored.Entries {
		of(purl).vendored = purl
	}
	for purl := range s.Hosted.Records {
		of(purl).hosted = purl
	}
	return nil
}

// PackageOf parses a purl that is known to be valid.
func PackageOf(purl string) ecosystems.Package {
	pkg, _ := ecosystems.ParsePURL(purl)
	return pkg
}

// survey reads an ecosystem's locks while it walks its install.
func (s *State) survey(site *site) error {
	var lockErr error
	read := sync.OnceValue(func() []ecosystems.Entry {
		if !s.Env.Global {
			site.locks, lockErr = site.readLocks(s.fsys)
		}
		all := entriesOf(site.locks)
		site.entries = byPackage(all)
		return all
	})
	site.env.Entries = read
	go read()

	var walkErr error
	if known, ok := s.installs.Load(site.Type()); ok {
		site.install = known.(*install)
	} else if site.install, walkErr = discover(site, site.env); walkErr == nil {
		s.installs.Store(site.Type(), site.install)
	}
	if read(); lockErr != nil {
		return lockErr
	}
	return walkErr
}

type rooted struct {
	ecosystems.FS
	root string
}

func (r rooted) Root() string { return r.root }

func (s *site) readLocks(fsys ecosystems.FS) ([]lock, error) {
	var locks []lock
	for _, format := range s.Formats() {
		l, err := format.Read(rooted{fsys, s.env.Root})
		if err != nil {
			return nil, err
		}
		if l != nil {
			locks = append(locks, lock{l, format})
		}
	}
	return locks, nil
}

func entriesOf(locks []lock) (all []ecosystems.Entry) {
	if len(locks) == 1 {
		return locks[0].Entries
	}
	for _, l := range locks {
		all = append(all, l.Entries...)
	}
	return all
}

func byPackage(entries []ecosystems.Entry) map[ecosystems.Package][]ecosystems.Entry {
	return index.By(entries, func(e ecosystems.Entry) ecosystems.Package { return e.Package })
}

func discover(eco ecosystems.Ecosystem, env ecosystems.Project) (*install, error) {
	copies, err := eco.Copies(env)
	found := &install{copies: index.By(copies, func(c ecosystems.Copy) ecosystems.Package { return c.Package })}
	if problem, ok := errors.AsType[*diag.Error](err); ok && strings.HasSuffix(problem.Code, "_pnp_unsupported") {
		found.sealed = problem
	} else if ok && problem.Code == codes.DirectoryUnsearched {
		found.unsearched = problem
	} else if err != nil {
		return nil, err
	}
	return found, nil
}

// absent reports whether err means only that there is no such file.
func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// Forget makes the next Observe walk the installs again, as a commit may have
// changed which copies there are. p may be nil.
func (p *Project) Forget() {
	if p != nil {
		p.installs.Clear()
	}
}
