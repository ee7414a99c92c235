package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/verdict"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) setupCommand() *cobra.Command {
	var (
		check, remove, replace bool
		request                driver.HookRequest
	)
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Add hooks that patch again after every install",
		Long: `Add install hooks for agent mode: scripts in package.json and composer.json, a
small wheel under .socket/hook for Python, and a plugin for Bundler. The npm
scripts need the dependency socket-patch-go. The reference client's hooks count
as set up.`,
		Example: `  socket-patch setup --exclude packages/docs
  socket-patch setup --replace    # take over from the reference client
  socket-patch setup --check      # fail if a hook or a patch is missing`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := report.NewSetup(check, remove, a.dryRun)
			switch {
			case check:
				return a.finish(cmd, r, a.checkHooks(cmd.Context(), r, request))
			case remove:
				request.Goal = driver.RemoveHook
			case replace:
				request.Goal = driver.ReplaceHook
			}
			return a.finish(cmd, r, a.setup(cmd.Context(), r, request))
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&check, "check", false,
		"write nothing, and fail if a hook is missing or an installed package is unpatched")
	flags.BoolVar(&remove, "remove", false, "take the hooks out")
	flags.BoolVar(&replace, "replace", false, "put these hooks in place of older ones and the reference client's")
	flags.StringSliceVar(&request.Exclude, "exclude", nil,
		"workspace members to leave alone, as a comma-separated `list`; the manifest remembers them")
	cmd.MarkFlagsMutuallyExclusive("check", "remove", "replace")
	fromEnv(flags, "exclude", "SOCKET_SETUP_EXCLUDE")
	return cmd
}

// planHooks also returns the members to exclude, if the manifest lacks any of them.
func (a *app) planHooks(
	fsys fs.FS, request driver.HookRequest,
) (plan *driver.HookPlan, remember []string, err error) {
	m, err := manifest.Read(fsys, a.project.ManifestPath)
	if err != nil {
		return nil, nil, err
	}
	all := m.Setup.Exclude
	for _, dir := range request.Exclude {
		dir = path.Clean(filepath.ToSlash(strings.TrimSpace(dir)))
		if dir != "." && !slices.Contains(all, dir) {
			all = append(all, dir)
		}
	}
	if len(all) > len(m.Setup.Exclude) && request.Goal != driver.RemoveHook {
		remember = all
	}
	request.Exclude = all
	return a.planEachHook(fsys, request), remember, nil
}

func (a *app) planEachHook(fsys fs.FS, request driver.HookRequest) *driver.HookPlan {
	all := &driver.HookPlan{Managers: map[string]string{}}
	for _, d := range a.drivers {
		if d.Hooks == nil || !a.project.Selected(d.Type()) {
			continue
		}
		plan := d.Hooks.Plan(fsys, request)
		all.Files = append(all.Files, plan.Files...)
		all.Support = append(all.Support, plan.Support...)
		all.Warnings = append(all.Warnings, plan.Warnings...)
		all.NeedsManifest = all.NeedsManifest || plan.NeedsManifest
		maps.Copy(all.Managers, plan.Managers)
	}
	return all
}

func (a *app) setup(ctx context.Context, r *report.Setup, request driver.HookRequest) error {
	store, err := a.openToRead(ctx)
	if err != nil {
		return err
	}
	plan, remember, err := a.planHooks(store.Disk(), request)
	if err := errors.Join(err, store.Close()); err != nil {
		return err
	}
	var names []string
	for _, f := range slices.Concat(plan.Files, plan.Support) {
		if f.Changes() {
			names = append(names, f.Path)
		}
	}
	if len(names) > 0 && !a.consent(ctx, hookQuestion(plan, names)) {
		r.Status = "success"
		return nil
	}
	if len(names) > 0 || remember != nil || plan.NeedsManifest && a.project.Lacks(a.project.ManifestPath) {
		label := map[driver.HookGoal]string{
			driver.AddHook: "setup", driver.ReplaceHook: "setup --replace", driver.RemoveHook: "setup --remove",
		}[request.Goal]
		_, err = a.transact(ctx, label, func(tx *txn.Tx) (err error) {
			plan, remember, err = a.planHooks(tx, request)
			if err != nil {
				return err
			}
			return errors.Join(stageHooks(tx, plan), a.rememberExcluded(tx, remember), a.startManifest(tx, plan))
		})
	}
	if err == nil {
		r.AddPlan(plan)
	}
	return err
}

func stageHooks(tx *txn.Tx, plan *driver.HookPlan) error {
	for _, f := range plan.Files {
		if !f.Changes() {
			continue
		}
		var opts []txn.Option
		if report.HasCredentials(f.Old) {
			opts = append(opts, txn.Secret())
		}
		if err := tx.WriteFile(f.Path, []byte(f.New), opts...); err != nil {
			return err
		}
	}
	return stageHookSupport(tx, plan.Support)
}

func (a *app) rememberExcluded(tx *txn.Tx, members []string) error {
	if members == nil {
		return nil
	}
	text, err := jsonedit.Read(tx, a.project.ManifestPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	list, err := jsonedit.Encode(members)
	if err != nil {
		return err
	}
	text = jsonedit.Set(cmp.Or(text, "{\n  \"patches\": {}\n}"), strings.TrimSpace(list), "setup", "exclude")
	return tx.WriteFile(a.project.ManifestPath, []byte(text))
}

func (a *app) checkHooks(ctx context.Context, r *report.Setup, request driver.HookRequest) error {
	var (
		plan     *driver.HookPlan
		verdicts []verdict.Verdict
	)
	err := a.inspect(ctx, a.openToAudit, survey.Recorded, func(s *survey.State) (err error) {
		verdicts = verdict.Judge(s, slices.DeleteFunc(s.Known(), func(k survey.Known) bool { return !k.InManifest }))
		plan, _, err = a.planHooks(s.Env.Disk, request)
		return err
	})
	if err != nil {
		return err
	}
	r.AddPlan(plan)
	for _, v := range verdicts {
		if problem := v.Problem(); problem != nil {
			r.AddUnpatched(v.PURL, problem)
		}
	}
	return nil
}
