// Package cli is the command line. A command parses its flags, chooses goals,
// hands them to package reconcile inside one transaction, and fills a report.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/service/api"
)

// Version is this release.
const Version = "0.1.0"

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.scanCommand(),
		a.getCommand(),
		a.applyCommand(),
		a.vendorCommand(),
		a.rollbackCommand(),
		a.removeCommand(),
		a.listCommand(),
		a.showCommand(),
		a.statusCommand(),
		a.fixCommand(),
		a.vexCommand(),
		a.sbomCommand(),
		a.setupCommand(),
		a.repairCommand(),
		a.historyCommand(),
		a.undoCommand(),
		a.recoverCommand(),
		a.backportCommand(),
		a.createCommand(),
		a.importCommand(),
		a.serveCommand(),
	}
}

// Env is the process as a command sees it.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	// IsTerminal, if set, answers for each stream in place of the system.
	IsTerminal func(stream any) bool
}

// An Interrupt is the cause of a context that a signal cancelled.
type Interrupt struct{ Signal syscall.Signal }

func (i Interrupt) Error() string { return fmt.Sprintf("stopped by a signal (%s)", i.Signal) }

// A run is what stays the same in every project: flags, printer and API client.
type run struct {
	Env
	globals
	drivers driver.Set
	printer *report.Printer
	api     *api.Client
	answers *bufio.Reader
	// start is the real path of --cwd, which may lie below the project's root.
	start string
	// trust lets the journal and the history write outside the project.
	trust     bool
	recursive bool
	exclude   []string
	// justPinned has the patches that this run has pinned, for --vex.
	justPinned map[pinnedIn]bool
	// committed is set once a transaction of this run has changed files.
	committed bool
	// served is set by serve, for which a signal is the way to end.
	served bool
	exit   int

	// mayBuild is set by the commands that may run the project's build tool.
	mayBuild bool
}

// An app is a run at work in one project.
type app struct {
	*run
	// project is nil until locate has found it.
	project *project.Project
	// memberOf has the purl types whose packages are a workspace's, not this project's.
	memberOf []string
	// preview is what a dry run would change.
	preview []report.FileChange
	// unread names the other projects that the command has passed over.
	unread []string
	closing
}

// pinnedIn is a patch in a project.
type pinnedIn struct{ root, uuid string }

func newApp(env Env) *app {
	printer := &report.Printer{Out: env.Stdout, Err: env.Stderr}
	return &app{run: &run{Env: env, drivers: drivers.All(), printer: printer, justPinned: map[pinnedIn]bool{}}}
}

// Run runs a command line and returns its exit code.
func Run(ctx context.Context, args []string, env Env) int {
	a := newApp(env)
	if len(args) > 0 && patch.IsUUID(args[0]) {
		args = append([]string{"get"}, args...)
	}
	if len(args) == 2 && (args[1] == "--version" || args[1] == "-V") { // the reference client's commands take it
		args = args[1:]
	}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	cmd, err := checkBooleans(root, args)
	if err == nil {
		cmd, err = root.ExecuteContextC(ctx)
	}
	if err != nil {
		return a.usageError(cmd, err, args)
	}
	if stop, ok := errors.AsType[Interrupt](context.Cause(ctx)); ok && !a.served {
		outcome := "nothing was changed"
		if a.committed {
			outcome = "the change was past its commit and is complete"
		}
		a.printer.Error("%v; %s", stop, outcome)
		return 128 + int(stop.Signal)
	}
	if err := a.printer.WriteErr(); err != nil {
		a.printer.Error("write to standard output: %v", err)
		return max(a.exit, 1)
	}
	return a.exit
}

// Commands returns the tree of commands, to be documented and not run.
func Commands() *cobra.Command { return newApp(Env{}).rootCommand() }

func (a *app) rootCommand() *cobra.Command {
	var update, version bool
	root := &cobra.Command{
		Use:   "socket-patch",
		Short: "Apply security patches to a project's dependencies, all or nothing",
		Example: `  socket-patch scan                    # see what can be patched
  socket-patch scan --mode vendored    # commit patched archives
  socket-patch status                  # fail if anything is unpatched`,
		Args:          cobra.ArbitraryArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if version {
				return nil
			}
			return a.configure(cmd)
		},
		RunE: func(root *cobra.Command, args []string) error {
			if version {
				a.printer.Say("socket-patch %s", Version)
				return nil
			}
			return a.runRoot(root, args, update)
		},
	}
	root.SetIn(a.Stdin)
	root.SetOut(a.printer.Raw())
	root.SetErr(a.Stderr)
	root.Flags().BoolVarP(&version, "version", "V", false, "print the version")
	a.bind(root.PersistentFlags())
	a.bindOptions(root.PersistentFlags())
	root.Flags().BoolVar(&update, "update", false, "say how to update; this program does not update itself")
	root.Flags().Bool("force", false, "")
	root.Flags().Lookup("force").Hidden = true // the reference client's --update takes it
	root.AddCommand(a.commands()...)
	dressHelp(root)
	return root
}

// finish prints a command's report, with the error that ended it if one did,
// and sets the exit code. It returns nil, as only usage errors go to cobra.
func (a *app) finish(cmd *cobra.Command, r report.Report, err error) error {
	result := a.conclude(cmd, r, err)
	if a.json {
		a.printJSON(result)
	} else {
		result.Print(a.printer)
	}
	if result.Failed() {
		a.exit = max(a.exit, 1)
	}
	return nil
}

// conclude completes the report on a project.
func (a *app) conclude(cmd *cobra.Command, r report.Report, err error) *report.Result {
	result := &report.Result{Report: r, Preview: a.preview, Unread: a.unread, DryRun: a.dryRun}
	if all, ok := r.(*report.Repository); ok {
		result.Standing = all.Standing()
	} else {
		result.Standing = a.standing(cmd.Context())
		result.LacksHook = a.lacksHook()
	}
	if err == nil && !r.Failed() {
		err = a.enforce(result.Standing)
	}
	if err == nil {
		return result
	}
	err = explain(err)
	if code := diag.Code(err, ""); code == codes.LockHeld || code == codes.LockIO {
		result.Report = report.NewEnvelope(cmd.Name(), a.dryRun)
	}
	result.Fail(err)
	if !errors.As(err, new(Interrupt)) { // Run tells of that
		result.Err = err
	}
	return result
}

func (a *app) printJSON(result *report.Result) {
	text, err := result.MarshalJSON()
	if err == nil {
		_, err = a.Stdout.Write(text)
	}
	if err != nil {
		a.printer.Error("write the report: %v", err)
		a.exit = 1
	}
}
