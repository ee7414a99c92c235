package cli

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
)

// locate finds the project, once, and sets a.project.
func (a *app) locate(ctx context.Context) (err error) {
	if a.project != nil {
		return nil
	}
	a.start, err = filepath.Abs(a.cwd)
	if err == nil {
		a.start, err = disk.RealPath(a.start)
	}
	if err == nil && a.globalPrefix != "" {
		a.globalPrefix, err = filepath.Abs(a.globalPrefix)
	}
	if err != nil {
		return diag.New(codes.InvalidArgs, "find the project: %w", err).Fix("check --cwd")
	}
	root := a.start
	// The hooks of a workspace's members run all at once, and its root has its own.
	if !a.isGlobal() && a.manifestPath == manifest.DefaultPath && !a.inHook() {
		root = project.Root(a.start, a.drivers)
	}
	if root != a.start {
		a.printer.Note("Working in %s, the root of this project.", root)
	}
	a.project = a.newProject(ctx, root)
	return nil
}

func (r *run) newProject(ctx context.Context, root string) *project.Project {
	return project.New(ctx, root, project.Settings{
		Drivers:      r.drivers,
		Only:         r.only,
		ManifestPath: r.manifestPath,
		Global:       r.isGlobal(),
		GlobalPrefix: r.globalPrefix,
		Service:      r.api,
		Getenv:       r.Getenv,
		LockTimeout:  time.Duration(r.lockTimeout) * time.Second,
		Trust:        r.trust,
		MayBuild:     r.mayBuild,
		Offline:      r.offline,
	})
}

func (r *run) isGlobal() bool { return r.global || r.globalPrefix != "" }

// inHook reports whether an install hook started this process.
func (r *run) inHook() bool {
	return slices.ContainsFunc(r.drivers, func(d *driver.Driver) bool {
		return d.Hooks != nil && d.Hooks.Running(r.Getenv)
	})
}
