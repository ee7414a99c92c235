package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/findings"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// A backporting is one run of backport.
type backporting struct {
	*app
	ownFlags
	author author.Author
	report *report.Backport

	fix            author.Fix
	advisories     []string
	test, findings string
	resume, accept bool
}

func (a *app) backportCommand() *cobra.Command {
	b := &backporting{app: a}
	cmd := &cobra.Command{
		Use:   "backport PACKAGE [PATH...]",
		Short: "Merge a later release's fix into the version that you have",
		Long: `Download the fixed release and the one before it, and merge the difference in
their code into the project's version: into every one below the fix, if PACKAGE
names none. The result is a patch of your own. Paths within the package, if
given, say where the fix lies. A conflict changes nothing in the install.`,
		Example: `  socket-patch backport tough-cookie@2.5.0 --fixed-in 4.1.3 --vuln CVE-2023-26136
  socket-patch backport --continue               # after settling a conflict
  socket-patch backport --findings grype.json    # all that a scanner found`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := errors.Join(b.resolve(), b.checkUsage(args)); err != nil {
				return err
			}
			b.author.Offline = a.offline
			b.report = report.NewBackport(a.dryRun)
			err := b.run(cmd.Context(), append(args, "")[0], args[min(1, len(args)):])
			b.report.Warn(b.author.Warnings...)
			return a.finish(cmd, b.report, err)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&b.fix.FixedIn, "fixed-in", "", "the first `version` that has the fix")
	flags.StringVar(&b.fix.Flawed, "flawed", "", "the `version` to compare that with; by default the one before")
	flags.StringSliceVar(&b.advisories, "vuln", nil, "an advisory's `id` that the fix is for; may be repeated")
	flags.StringVar(&b.test, "test", "", "keep the patch only if this shell `command` fails before it and passes after")
	flags.StringVar(&b.findings, "findings", "", "port what the JSON report in this `file` of a scanner lists")
	flags.BoolVar(&b.resume, "continue", false, "take up the files that a conflict left")
	flags.BoolVar(&b.accept, "accept", false, "vouch for a package's backports, so that VEX says not_affected")
	b.bind(cmd)
	return cmd
}

func (b *backporting) checkUsage(args []string) error {
	forms := slices.DeleteFunc([]bool{b.fix.FixedIn != "", b.findings != "", b.resume, b.accept},
		func(set bool) bool { return !set })
	switch {
	case len(forms) != 1:
		return errors.New("give one of --fixed-in, --findings, --continue and --accept")
	case b.fix.FixedIn == "" && (b.fix.Flawed != "" || len(b.advisories) > 0 || len(args) > 1):
		return errors.New("--flawed, --vuln and paths go with --fixed-in")
	case b.findings != "" && (len(args) > 0 || b.test != ""), b.accept && b.test != "":
		return errors.New("--findings takes no package, and --test goes with --fixed-in or --continue")
	case len(args) == 0 && (b.accept || b.fix.FixedIn != ""):
		return errors.New("name the package")
	}
	return nil
}

func (b *backporting) run(ctx context.Context, spec string, paths []string) error {
	if b.findings != "" {
		return b.portFindings(ctx)
	}
	var ports []*author.Port
	err := b.study(ctx, func() (err error) {
		switch {
		case b.resume:
			ports, err = b.author.Continue(ctx, spec)
		case b.accept:
			ports = make([]*author.Port, 1)
			ports[0], err = b.author.Unproved(ctx, spec)
		default:
			ports, err = b.portEach(ctx, spec, paths)
		}
		return err
	})
	if err != nil {
		return err
	}
	return b.keep(ctx, ports)
}

// study gives the author the project, in a transaction that is never committed.
// No lock is held afterwards, while the user reads the diff.
func (b *backporting) study(ctx context.Context, look func() error) error {
	store, err := b.openToRead(ctx)
	if err != nil {
		return err
	}
	_, done := b.printer.Progress("Merging", -1)
	defer done()
	err = store.Plan(func(tx *txn.Tx) (err error) {
		b.author.State, err = b.project.Observe(tx, survey.Everything)
		if err != nil {
			return err
		}
		return look()
	})
	return errors.Join(err, store.Close())
}

func (b *backporting) portEach(ctx context.Context, spec string, paths []string) (ports []*author.Port, err error) {
	b.fix.Paths = paths
	fixes, err := b.author.Fixes(spec, b.fix, b.advisories)
	if err != nil {
		return nil, err
	}
	for _, fix := range fixes {
		port, err := b.author.Backport(ctx, fix)
		if err != nil {
			return nil, err
		}
		ports = append(ports, port)
	}
	return ports, nil
}

// portFindings takes each fix by itself, so that one that fails holds up no other.
func (b *backporting) portFindings(ctx context.Context) error {
	text, err := b.readInput(b.findings, "--findings")
	if err != nil {
		return err
	}
	found, err := findings.Parse(b.findings, text)
	if err != nil {
		return err
	}
	var tasks []author.Task
	err = b.study(ctx, func() error {
		tasks = b.author.Triage(found)
		return nil
	})
	if err != nil {
		return err
	}
	b.report.AsTable = true
	for _, task := range tasks {
		if task.Outlook != author.ToPort {
			b.report.AddRow(task.Fix, task.Outlook)
			continue
		}
		var port *author.Port
		err := b.study(ctx, func() (err error) {
			port, err = b.author.Backport(ctx, task.Fix)
			return err
		})
		if err == nil {
			err = b.keep(ctx, []*author.Port{port})
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			b.report.AddRow(task.Fix, author.Failed)
			b.report.Add(report.Failure(task.PURL, explain(err), codes.BackportConflict))
		}
	}
	return nil
}

// review shows the diffs and asks. A person who says yes has accepted them.
func (b *backporting) review(ctx context.Context, ports []*author.Port) bool {
	for _, port := range ports {
		if !b.json && (!b.yes || b.accept) {
			b.printer.Say("%s:", port.Package)
			b.printer.Diffs([]report.FileChange{{Diff: port.Change.Diff()}})
		}
	}
	if !b.consent(ctx, "Is this a sound fix, to be applied and attested?") {
		return false
	}
	for _, port := range ports {
		if b.interactive() || b.accept {
			port.Vouch(patch.Accepted)
		}
	}
	return true
}
