package author

import (
	"context"
	"net/url"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/parallel"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
)

const maxDownloads = 8

// A download is a release as its registry publishes it. Files must not be changed.
type download struct {
	files    ecosystems.Tree
	verified bool
	err      error
}

// A lead is what the project knows of where a release is published.
type lead struct {
	ecosystems.Entry
	locked bool
	// beside is the address that a lock has for another version.
	beside string
}

func (a *Author) publishedOne(ctx context.Context, pkg ecosystems.Package) (ecosystems.Tree, error) {
	got := a.published(ctx, pkg)[0]
	return got.files, got.err
}

// published downloads releases, which need not be the project's.
func (a *Author) published(ctx context.Context, packages ...ecosystems.Package) []download {
	got := make([]download, len(packages))
	sources := make([]lead, len(packages))
	for i, pkg := range packages {
		sources[i], got[i].err = a.source(pkg)
	}
	parallel.Each(len(packages), maxDownloads, func(i int) {
		if got[i].err == nil {
			got[i] = a.fetchOnce(ctx, sources[i])
		}
	})
	for i, pkg := range packages {
		unverified := diag.New(codes.ArchiveUnverified,
			"there is no digest of the archive of %s, so the registry is taken at its word", pkg)
		warned := slices.ContainsFunc(a.Warnings, func(w *diag.Error) bool { return w.Msg == unverified.Msg })
		if got[i].err == nil && !got[i].verified && !warned {
			a.warn(unverified)
		}
	}
	return got
}

// source picks the lock entry that says most about the registry's archive. For a
// release that no lock has, that of another version tells which registry to ask.
func (a *Author) source(pkg ecosystems.Package) (lead, error) {
	if a.State.Ecosystem(pkg.Type) == nil {
		return lead{}, survey.Unsupported(pkg)
	}
	locked := pkg
	if others := a.State.OtherVersions(pkg); len(others) > 0 && !a.State.Has(pkg) {
		locked = others[0]
	}
	originals, err := reconcile.OriginalEntries(a.State, []ecosystems.Package{locked})
	entries := originals[a.State.Key(locked)]
	best := lead{Entry: ecosystems.Entry{Package: locked}, locked: true}
	found := len(entries) == 0
	for _, e := range entries {
		if e.Origin == ecosystems.Registry && best.Integrity == "" {
			best.Entry = e
		}
		found = found || e.Origin != ecosystems.Foreign && e.Origin != ecosystems.Local
	}
	switch {
	case err != nil:
		return best, err
	case !a.State.Same(locked, pkg):
		return lead{Entry: ecosystems.Entry{Package: pkg, File: best.File}, beside: best.Location}, nil
	case !found:
		return best, diag.New(codes.PackageNotPublished, "%s does not get %s from a registry", entries[0].File, pkg).
			Fix("make the change in its source")
	}
	return best, nil
}

func (a *Author) fetchOnce(ctx context.Context, e lead) download {
	if got, ok := a.downloads.Load(e); ok {
		return got.(download)
	}
	located, err := a.locate(ctx, e)
	if err != nil {
		return download{err: err}
	}
	files, err := a.fetch(ctx, located)
	got := download{files: files, verified: located.Integrity != "", err: err}
	if err == nil {
		a.downloads.Store(e, got)
	}
	return got
}

func (a *Author) locate(ctx context.Context, e lead) (ecosystems.Entry, error) {
	locate := a.authoring(e.Package).Locate
	if locate == nil {
		return e.Entry, nil
	}
	located, err := locate(a.registry(ctx, e), e.Entry)
	if located.Location != e.Location {
		located.Origin = ecosystems.Foreign // so that the address is used as it is
	}
	if located.Integrity != e.Integrity {
		located.File = "the registry's index"
	}
	return located, err
}

func (a *Author) fetch(ctx context.Context, e ecosystems.Entry) (ecosystems.Tree, error) {
	address, err := url.Parse(e.Location)
	if err != nil || address.Scheme != "file" || survey.IsRegistry(e) {
		return a.State.Published(ctx, e)
	}
	archive, err := a.State.Env.Disk.ReadFile(address.Path)
	if err != nil {
		return nil, err
	}
	return a.State.Ecosystem(e.Package.Type).Open(e, archive)
}

// registry lets a driver ask about a package.
func (a *Author) registry(ctx context.Context, l lead) driver.Registry {
	pkg := l.Package
	eco := a.State.Ecosystem(pkg.Type)
	r := driver.Registry{Project: eco.Env, Copies: a.State.Copies(pkg), Locked: l.locked, Beside: l.beside}
	for _, other := range a.State.OtherVersions(pkg) {
		r.Copies = slices.Concat(r.Copies, a.State.Copies(other))
	}
	r.Get = func(url string) ([]byte, error) { return a.State.Download(ctx, eco, url) }
	if a.Offline {
		r.Offline = diag.New(codes.Offline, "the published %s is needed, but %w", pkg, api.ErrOffline).
			Fix("run without --offline")
	}
	return r
}
