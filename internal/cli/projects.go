package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
)

// bindProjects adds the flags of a command that runs through forEachProject.
func (r *run) bindProjects(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&r.recursive, "recursive", "r", false, "take in every project below this one too")
	cmd.Flags().StringArrayVar(&r.exclude, "exclude", nil,
		"pass over the projects in directories that match this `glob`, from the top; may be repeated")
}

func (r *run) checkProjectFlags() error {
	for i, glob := range r.exclude {
		clean, valid := project.CleanGlob(glob)
		if !valid {
			return fmt.Errorf("--exclude %q is not a glob; close each [ and {", glob)
		}
		r.exclude[i] = clean
	}
	switch {
	case r.recursive && r.isGlobal():
		return errors.New("global installs have no projects below them; leave out --recursive")
	case r.recursive && filepath.IsAbs(r.manifestPath):
		return errors.New("with --recursive each project has its own manifest; give a relative --manifest-path")
	}
	return nil
}

// work is what a command does in one project. It must use the app that it is
// given, and make its report anew.
type work func(ctx context.Context, a *app) (report.Report, error)

// forEachProject does a command's work in the project or, with --recursive, in
// one after another. It prints one report, as finish does.
func (a *app) forEachProject(cmd *cobra.Command, do work) error {
	r, err := a.workInProjects(cmd, do)
	return a.finish(cmd, r, err)
}

// workInProjects is forEachProject for a command that has more to do before it finishes.
func (a *app) workInProjects(cmd *cobra.Command, do work) (report.Report, error) {
	ctx := cmd.Context()
	if !a.recursive {
		r, err := do(ctx, a)
		a.nameOthers(ctx)
		return r, err
	}
	all := report.NewRepository(cmd.Name(), a.dryRun)
	if err := a.locate(ctx); err != nil {
		return all, err
	}
	found, unlisted := a.search(false).Walk(ctx)
	all.Warnings = report.Warnings(unlisted...)
	if len(found) == 0 {
		return all, diag.New(codes.NoProjects, "there is no project in or below %s", a.project.Env.Root).
			Fix("check --cwd and --exclude")
	}
	defer a.printer.Enter(report.Place{})
	for _, f := range found {
		if ctx.Err() != nil {
			break
		}
		a.printer.Enter(placeOf(f))
		there := a.in(ctx, f)
		r, err := do(ctx, there)
		result := there.conclude(cmd, r, err)
		all.Add(f.Name, result)
		if !a.json && !result.IsIdle() {
			result.Print(a.printer)
		}
	}
	return all, context.Cause(ctx)
}

// nameOthers notes the projects below this one, which the command has not read.
func (a *app) nameOthers(ctx context.Context) {
	if a.project == nil || a.unheard() {
		return
	}
	others, unlisted := a.others(ctx, false)
	a.printer.Warnings(report.Warnings(unlisted...))
	for _, f := range others {
		a.unread = append(a.unread, f.Name)
	}
}

// others returns the projects below a located one, or all others in its repository.
func (a *app) others(ctx context.Context, wholeRepository bool) ([]project.Found, []*diag.Error) {
	if a.isGlobal() {
		return nil, nil
	}
	found, unlisted := a.search(wholeRepository).Walk(ctx)
	return index.Filter(found, func(f project.Found) bool { return f.Name != "." }), unlisted
}

func placeOf(f project.Found) report.Place {
	at := report.Place{Name: f.Name, Dir: f.Root}
	here, _ := os.Getwd() // without it, the absolute path serves
	if dir, err := filepath.Rel(here, f.Root); err == nil && filepath.IsLocal(dir) {
		at.Dir = dir
	}
	at.Dir = filepath.ToSlash(at.Dir)
	return at
}

// in returns the run at work in another project.
func (r *run) in(ctx context.Context, f project.Found) *app {
	there := &app{run: r, project: r.newProject(ctx, f.Root), memberOf: f.MemberOf}
	if filepath.IsAbs(r.manifestPath) { // which is the first project's alone
		there.project.ManifestPath = manifest.DefaultPath
	}
	return there
}

// search describes the projects around a located one.
func (a *app) search(wholeRepository bool) project.Search {
	return project.Search{
		Base:            filepath.FromSlash(a.project.Env.Root),
		WholeRepository: wholeRepository,
		Drivers:         index.Filter(a.drivers, func(d *driver.Driver) bool { return a.project.Selected(d.Type()) }),
		Exclude:         a.exclude,
	}
}
