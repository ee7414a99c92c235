package author

import (
	"context"
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/service/api"
)

const maxDownloads = 8

// published returns, for each package, its files as the registry has them or
// else an error. The trees must not be changed.
func (a *Author) published(ctx context.Context, packages ...ecosystems.Package) ([]ecosystems.Tree, []error) {
	trees, errs := make([]ecosystems.Tree, len(packages)), make([]error, len(packages))
	entries, err := reconcile.OriginalEntries(a.State, packages)
	if err != nil {
		return trees, slices.Repeat([]error{err}, len(packages))
	}
	sources := make([]ecosystems.Entry, len(packages))
	var group errgroup.Group
	group.SetLimit(maxDownloads)
	for i, pkg := range packages {
		group.Go(func() error {
			if sources[i], errs[i] = source(pkg, entries[a.State.Key(pkg)]); errs[i] == nil {
				trees[i], errs[i] = a.fetchOnce(ctx, sources[i])
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	for i, e := range sources {
		if errs[i] == nil && e.Integrity == "" {
			a.warn(diag.New(codes.ArchiveUnverified, "no lockfile has a digest of the archive of %s, so the registry is taken at its word", e.Package))
		}
	}
	return trees, errs
}

// source picks the lock entry that says most about the registry's archive.
func source(pkg ecosystems.Package, entries []ecosystems.Entry) (ecosystems.Entry, error) {
	best, found := ecosystems.Entry{Package: pkg}, len(entries) == 0
	for _, e := range entries {
		if e.Origin == ecosystems.Registry && best.Integrity == "" {
			best = e
		}
		found = found || e.Origin != ecosystems.Foreign && e.Origin != ecosystems.Local
	}
	if !found {
		return best, diag.New(codes.PackageNotPublished, "%s does not get %s from a registry", entries[0].File, pkg).Fix("make the change in its source")
	}
	return best, nil
}

func (a *Author) fetchOnce(ctx context.Context, e ecosystems.Entry) (ecosystems.Tree, error) {
	if tree, ok := a.downloads.Load(e); ok {
		return tree.(ecosystems.Tree), nil
	}
	tree, err := a.fetch(ctx, e)
	if err == nil {
		a.downloads.Store(e, tree)
	}
	return tree, err
}

func (a *Author) fetch(ctx context.Context, e ecosystems.Entry) (ecosystems.Tree, error) {
	eco := a.State.Ecosystem(e.Package.Type)
	address, err := eco.Published(a.State.Env, e)
	if e.Package.Type == "pypi" && (err != nil || !strings.HasSuffix(address, ".whl")) {
		if a.Offline {
			return nil, diag.New(codes.Offline, "the published wheel of %s is needed, but %w", e.Package, api.ErrOffline).Fix("run without --offline")
		}
		address, err = a.askPip(e.Package)
	}
	if err != nil {
		return nil, err
	}
	var archive []byte
	if u, _ := url.Parse(address); u != nil && u.Scheme == "file" { // from pip's find-links
		archive, err = a.State.Env.Disk.ReadFile(u.Path)
	} else {
		archive, err = a.State.Download(ctx, eco, address)
	}
	if err != nil {
		return nil, err
	}
	if e.Integrity != "" && !eco.Accepts(archive, e.Integrity) {
		return nil, diag.New(codes.IntegrityMismatch, "the registry's archive of %s does not have the digest in %s", e.Package, e.File).
			Fix("check which registry is configured, and who changed the lockfile")
	}
	return eco.Unpack(e.Package, archive)
}

// askPip returns the address of the wheel that pip would install into the
// package's environment. Most Python locks do not give one.
func (a *Author) askPip(pkg ecosystems.Package) (string, error) {
	commands := [][]string{{"python3", "-Im", "pip"}}
	if python := a.interpreter(pkg); python != "" {
		// An environment made by uv or PDM has no pip of its own.
		commands = [][]string{{python, "-Im", "pip"}, {"python3", "-Im", "pip", "--python", python}}
	}
	query := []string{"install", "--dry-run", "--quiet", "--no-input", "--report", "-", "--no-deps", "--ignore-installed", "--only-binary", ":all:", "--", pkg.Name + "==" + pkg.Version}
	var failures []error
	for _, command := range commands {
		report, err := a.State.Env.Ask(command[0], slices.Concat(command[1:], query)...)
		if address := gjson.Get(report, "install.0.download_info.url").Str; address != "" {
			return address, nil
		}
		failures = append(failures, err)
	}
	return "", diag.New(codes.WheelNotFound, "pip cannot find a wheel of %s: %v", pkg, errors.Join(failures...)).
		Fix("check that it is published as a wheel, and that pip 22.3 or later is set up for your index")
}

// interpreter returns the Python of the virtualenv that has a package, or "".
func (a *Author) interpreter(pkg ecosystems.Package) string {
	for _, c := range a.State.Copies(pkg) {
		for _, relative := range []string{"../../../bin/python", "../../Scripts/python.exe"} {
			name := path.Join(c.Dir, relative)
			if _, err := a.State.Env.Disk.Stat(name); err != nil {
				continue
			}
			if !filepath.IsAbs(name) {
				name = path.Join(a.State.Env.Root, name)
			}
			return name
		}
	}
	return ""
}

func (a *Author) publishedOne(ctx context.Context, pkg ecosystems.Package) (ecosystems.Tree, error) {
	trees, errs := a.published(ctx, pkg)
	return trees[0], errs[0]
}
