package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/attest"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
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
	// choose may run more than once, and must not print.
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
		out.before, err = a.observe(ctx, a.openToAudit, c.scope)
		if err != nil {
			return nil, err
		}
		goals, err := c.choose(out.before)
		if err != nil {
			return out, err
		}
		if len(goals) == 0 {
			a.changed = true
			a.judge(out.before)
			return out, nil
		}
	}
	out.changed, err = a.transact(ctx, c.label, func(tx *txn.Tx) error { return a.plan(ctx, tx, c, out) })
	if err != nil {
		return out, err
	}
	a.changed = true
	a.outcomes = out.Outcomes
	if !a.dryRun {
		a.warnIfIgnored(out.Result)
	}
	return out, nil
}

// plan stages a change, and fills in out.
func (a *app) plan(ctx context.Context, tx *txn.Tx, c change, out *outcome) (err error) {
	if c.prepare != nil {
		if err := c.prepare(tx); err != nil {
			return err
		}
	}
	out.before, err = a.project.Observe(tx, c.scope)
	if err != nil {
		return err
	}
	goals, err := c.choose(out.before)
	if err != nil {
		return err
	}
	if err := a.checkDownloadMode(); err != nil && slices.ContainsFunc(goals, mayDownload) {
		return err
	}
	if a.dryRun {
		a.judge(out.before)
	}
	if c.first != nil {
		if err := c.first(tx, out.before, goals); err != nil {
			return err
		}
	}
	opts := c.options
	opts.Strict = a.strict
	opts.DownloadMode = a.downloadMode
	opts.VendorSource = a.vendorSource
	opts.KeepTrustSettings = a.keepTrustSettings
	step, done := a.printer.Progress("Preparing packages", len(goals))
	defer done()
	opts.Progress = step
	out.Result, err = reconcile.Plan(ctx, out.before, tx, goals, opts)
	if err == nil && c.then != nil {
		err = c.then(tx, out.before, out.Result)
	}
	// With nothing to commit the project is as it was observed, hashes included.
	if err == nil && !a.dryRun && a.needsVerdict() && len(tx.Changes()) == 0 {
		a.judge(out.before)
	}
	return err
}

func mayDownload(g reconcile.Goal) bool {
	return g.Files == reconcile.Patched || g.Pin == reconcile.PinVendored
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
	ignored, _ := a.project.Env.Ask("git", append([]string{"check-ignore", "--"}, artifacts...)...)
	if ignored != "" {
		first, _, _ := strings.Cut(ignored, "\n")
		warning := diag.New(codes.VendorArtifactIgnored, "git ignores %s, so other checkouts cannot install", first).
			Fix("drop the ignore rule that covers .socket/vendor")
		result.Warnings = append(result.Warnings, warning)
	}
}

func noManifest(path string) error {
	return diag.New(codes.ManifestNotFound, "there is no %s, and no lockfile pins a patch", path).
		Fix("run `socket-patch scan`, or name the project's root with --cwd")
}

func isNoManifest(err error) bool { return diag.Code(err, "") == codes.ManifestNotFound }

// match returns the patch that id names, or all if it is empty.
func match(s *survey.State, id string) ([]survey.Known, error) {
	known := s.Known()
	switch {
	case len(known) == 0 && !s.Manifest.Exists():
		return nil, noManifest(s.Manifest.Path)
	case id == "":
		return known, nil
	}
	known = s.Match(id)
	if len(known) == 0 {
		return nil, diag.New(codes.NotFound, "the project has no patch %s", id).
			Fix("give a name, name@version, purl or uuid, as `socket-patch list` shows them")
	}
	// Records that share a uuid are one patch.
	if slices.ContainsFunc(known, func(k survey.Known) bool { return k.UUID != known[0].UUID }) && !patch.IsUUID(id) {
		var releases []string
		for _, k := range known {
			releases = append(releases, k.Package.String())
		}
		return nil, diag.New(codes.PackageAmbiguous, "%s fits several patched releases: %s",
			id, strings.Join(releases, ", ")).Fix("give one of these purls")
	}
	return known, nil
}
