package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/attest"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// A change is what a command wants done.
type change struct {
	label   string
	scope   survey.Scope
	options reconcile.Options
	// prepare may stage edits that the project needs before it can be observed.
	prepare func(*txn.Tx) error
	// choose may run twice, and must not print.
	choose func(*survey.State) ([]reconcile.Goal, error)
	// first and then may stage more, before and after the goals are planned.
	first func(*txn.Tx, *survey.State, []reconcile.Goal) error
	then  func(*txn.Tx, *survey.State, *reconcile.Result) error
}

// An outcome is a change that was committed or, in a dry run, planned.
type outcome struct {
	*reconcile.Result
	// before is the project as the change found it.
	before  *survey.State
	changed []string
}

// reconcile takes the one path of every command that writes.
func (a *app) reconcile(ctx context.Context, c change) (*outcome, error) {
	out := &outcome{Result: &reconcile.Result{}}
	err := a.locate(ctx)
	if err != nil {
		return nil, err
	}
	// A project that has no .socket does not get one for nothing.
	if c.first == nil && a.project.Lacks(project.StateDir) {
		if out.before, err = a.observe(ctx, a.openToAudit, c.scope); err != nil {
			return nil, err
		}
		if goals, err := c.choose(out.before); err != nil || len(goals) == 0 {
			return out, err
		}
	}
	opts, badMode := c.options, a.checkDownloadMode()
	opts.Strict, opts.DownloadMode, opts.VendorSource, opts.KeepTrustSettings = a.strict, a.downloadMode, a.vendorSource, a.keepTrustSettings
	out.changed, err = a.transact(ctx, c.label, func(tx *txn.Tx) (err error) {
		if c.prepare != nil {
			if err := c.prepare(tx); err != nil {
				return err
			}
		}
		if out.before, err = a.project.Observe(tx, c.scope); err != nil {
			return err
		}
		goals, err := c.choose(out.before)
		if slices.ContainsFunc(goals, func(g reconcile.Goal) bool { return g.Files == reconcile.Patched || g.Pin == reconcile.PinVendored }) {
			err = cmp.Or(err, badMode)
		}
		if err == nil && c.first != nil {
			err = c.first(tx, out.before, goals)
		}
		if err != nil {
			return err
		}
		step, done := a.printer.Progress("Preparing packages", len(goals))
		defer done()
		opts.Progress = step
		if out.Result, err = reconcile.Plan(ctx, out.before, tx, goals, opts); err != nil || c.then == nil {
			return err
		}
		return c.then(tx, out.before, out.Result)
	})
	if err == nil && a.committed {
		a.warnIfIgnored(out.Result)
	}
	return out, err
}

// warnIfIgnored catches an ignore rule above the artifacts, such as .socket/,
// which their own .gitignore cannot lift.
func (a *app) warnIfIgnored(result *reconcile.Result) {
	var artifacts []string
	for _, o := range result.Outcomes {
		if o.Rewired && o.Artifact != "" {
			artifacts = append(artifacts, o.Artifact)
		}
	}
	if len(artifacts) == 0 || !attest.InRepository(a.project.Env) {
		return
	}
	// git exits 1 when it ignores none of them.
	if ignored, _ := a.project.Env.Ask("git", append([]string{"check-ignore", "--"}, artifacts...)...); ignored != "" {
		first, _, _ := strings.Cut(ignored, "\n")
		result.Warnings = append(result.Warnings, diag.New(codes.VendorArtifactIgnored, "git ignores %s, so other checkouts cannot install", first).
			Fix("drop the ignore rule that covers .socket/vendor"))
	}
}

func noManifest(s *survey.State) error {
	return diag.New(codes.ManifestNotFound, "there is no %s, and no lockfile pins a patch", s.Manifest.Path).
		Fix("run `socket-patch scan`, or name the project's root with --cwd")
}

// match returns the patches that id names, or all if it is empty.
func match(s *survey.State, id string) ([]survey.Known, error) {
	known := s.Known()
	switch {
	case len(known) == 0 && !s.Manifest.Exists():
		return nil, noManifest(s)
	case id == "":
		return known, nil
	}
	if known = s.Match(id); len(known) == 0 {
		return nil, diag.New(codes.NotFound, "the project has no patch %s", id).Fix("give a purl with its version, or a uuid, as `socket-patch list` shows them")
	}
	return known, nil
}
