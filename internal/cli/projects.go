package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/report"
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
	ctx := cmd.Context()
	if !a.recursive {
		r, err := do(ctx, a)
		return a.finish(cmd, r, err)
	}
	all := report.NewRepository(cmd.Name(), a.dryRun)
	if err := a.locate(ctx); err != nil {
		return a.finish(cmd, all, err)
	}
	found, unlisted := a.search(false).Walk(ctx)
	all.Warnings = report.Warnings(unlisted...)
	if len(found) == 0 {
		return a.finish(cmd, all, diag.New(codes.NoProjects, "there is no project in or below %s", a.project.Env.Root).
			Fix("check --cwd and --exclude"))
	}
	for _, f := range found {
		if ctx.Err() != nil {
			break
		}
		there := a.in(ctx, f)
		r, err := do(ctx, there)
		result := there.conclude(cmd, r, err)
		all.Add(f.Name, result)
		if !a.json {
			result.Print(a.printer)
		}
	}
	return a.finish(cmd, all, context.Cause(ctx))
}

// in returns the run at work in another project.
func (r *run) in(ctx context.Context, f project.Found) *app {
	return &app{run: r, project: r.newProject(ctx, f.Root)}
}

// search describes the projects around a located one.
func (a *app) search(wholeRepository bool) project.Search {
	s := project.Search{
		Base:            filepath.FromSlash(a.project.Env.Root),
		WholeRepository: wholeRepository,
		Drivers:         index.Filter(a.drivers, func(d *driver.Driver) bool { return a.project.Selected(d.Type()) }),
		Exclude:         a.exclude,
	}
	for _, u := range drivers.Unbuilt() {
		if a.project.Selected(u.Type) {
			s.Signs = append(s.Signs, u.Sign)
		}
	}
	return s
}
