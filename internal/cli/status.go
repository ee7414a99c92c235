package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Check that every patch is in effect, and fail if not",
		Long: `Show each patch with its mode, hash every installed copy, and look for an
interrupted run, here and in the projects below that have patches. It writes
nothing and needs no network.`,
		Example: "  npm ci && socket-patch status    # the gate for a CI job",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.status(cmd.Context())
			if a.project != nil {
				a.statusBelow(cmd.Context(), r.Envelope)
			}
			noteIfIdle(r.Envelope)
			return a.finish(cmd, r, err)
		},
	}
	a.bindProjects(cmd)
	return cmd
}

// status checks one project.
func (a *app) status(ctx context.Context) (*report.Recover, error) {
	r := &report.Recover{Envelope: report.NewEnvelope("status", a.dryRun)}
	store, err := a.open(ctx, txn.Options{ReadOnly: true})
	if err != nil {
		return r, err
	}
	look := func() error {
		r.Envelope = report.NewEnvelope("status", a.dryRun)
		s, err := a.project.Observe(store.Disk(), survey.Everything)
		if err != nil {
			return err
		}
		return check(s, r.Envelope, "")
	}
	if found := store.Recovered(); found != nil { // there is no snapshot, but the files are worth a look
		r.SetRecovery(found)
		err = errors.Join(pending(found), look())
	} else {
		err = a.snapshot(ctx, store, look)
	}
	return r, errors.Join(err, store.Close())
}

// statusBelow adds the projects that have patches or, with --recursive, all.
func (a *app) statusBelow(ctx context.Context, r *report.Envelope) {
	others, unlisted := a.others(ctx, false)
	r.Warn(unlisted...)
	for _, f := range others {
		if !f.HasPatches && !a.recursive {
			a.unread = append(a.unread, f.Name)
			continue
		}
		there, err := a.in(ctx, f).status(ctx)
		r.Absorb(placeOf(f), there.Envelope, explain(err))
	}
}

// audit is status for the patches of one mode.
func (a *app) audit(ctx context.Context, command string, mode driver.Mode) (r *report.Envelope, err error) {
	start := func() {
		r = report.NewEnvelope(command, a.dryRun)
		r.Checking = true
	}
	start()
	err = a.inspect(ctx, a.openToAudit, survey.Everything, func(s *survey.State) error {
		start()
		if mode == driver.Agent && !s.Manifest.Exists() && len(s.Known()) == 0 {
			r.Status = report.NoManifest
		}
		return check(s, r, mode)
	})
	noteIfIdle(r)
	return r, err
}

func noteIfIdle(r *report.Envelope) {
	if len(r.Events) == 0 {
		r.Closing = "There is no patch to check."
	}
}

// check reports the verdict on each patch of a mode, or of all if only is empty.
func check(s *survey.State, r *report.Envelope, only driver.Mode) (err error) {
	var orphans []survey.Orphan
	if only != driver.Agent {
		orphans, err = s.Orphans(s.Ecosystems())
		if err != nil {
			return err
		}
	}
	driftCode := func(k survey.Known) string {
		if d := s.Drivers.Of(k.Package.Type); d != nil && only == driver.Agent {
			return d.DriftCode
		}
		return ""
	}
	covered := func(k survey.Known) bool { return only == "" || k.Mode == only || driftCode(k) != "" }
	known := index.Filter(s.Known(), covered)
	warnOfInstalls(s, r, known)
	for _, v := range verdict.Judge(s, known) {
		problem := v.Problem()
		if only == driver.Vendored { // what is committed, whatever is installed
			problem = v.Committed()
		}
		if problem != nil && driftCode(v.Known) != "" {
			problem = diag.New(driftCode(v.Known), "%w", problem)
		}
		i := slices.IndexFunc(orphans, func(o survey.Orphan) bool { return o.UUID == v.UUID })
		if i >= 0 && v.Mode == driver.Vendored {
			if v.Repin {
				problem = orphans[i].Problem()
			}
			orphans = slices.Delete(orphans, i, i+1)
		}
		r.AddVerdict(v, problem)
	}
	r.AddOrphans(orphans)
	return nil
}

// warnOfInstalls passes on what the drivers noticed, in the ecosystems that have patches.
func warnOfInstalls(s *survey.State, r *report.Envelope, known []survey.Known) {
	for _, eco := range s.Ecosystems() {
		if slices.ContainsFunc(known, func(k survey.Known) bool { return k.Package.Type == eco.Type() }) {
			r.Warn(eco.Installs.Warnings...)
		}
	}
}
