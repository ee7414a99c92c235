package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/report"
)

// usageError reports a command line that makes no sense.
func (a *app) usageError(cmd *cobra.Command, err error, args []string) int {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		err = fmt.Errorf("%w%s", err, didYouMean("--"+unknown.GetSpecifiedName(), names))
		if unknown.GetSpecifiedName() == "mode" { // any command may advise another mode
			err = fmt.Errorf("%s has no --mode; `socket-patch scan --mode MODE` moves every patch to a mode, "+
				"and `socket-patch get PACKAGE --mode MODE` one", cmd.Name())
		}
	}
	a.configurePrinter()
	a.printer.Error("%v", err)
	a.printer.Note("See `%s --help`.", cmd.CommandPath())
	byEnv, _ := a.envBool("SOCKET_JSON")
	if a.json || byEnv || slices.Contains(args, "--json") || slices.Contains(args, "-j") {
		r := report.NewEnvelope(cmd.Name(), a.dryRun)
		r.Fail(diag.New(codes.InvalidArgs, "%w", err))
		a.printJSON(&report.Result{Report: r})
	}
	return 2
}

// didYouMean ends an error's message with the choices that are like word, if any are.
func didYouMean(word string, choices []string) string {
	// Cobra measures likeness only between commands.
	parent := &cobra.Command{SuggestionsMinimumDistance: 1}
	for _, choice := range choices {
		parent.AddCommand(&cobra.Command{Use: choice, Run: func(*cobra.Command, []string) {}})
	}
	for ; parent.SuggestionsMinimumDistance <= 2 && word != ""; parent.SuggestionsMinimumDistance++ {
		if like := parent.SuggestionsFor(word); len(like) > 0 {
			return " (did you mean " + strings.Join(like, " or ") + "?)"
		}
	}
	return ""
}

// notOneOf refuses a flag's value.
func notOneOf(value, what string, choices []string) *diag.Error {
	return diag.New("", "%q is not %s%s", value, what, didYouMean(value, choices)).
		Fix("choose from %s", strings.Join(choices, ", "))
}

// runRoot serves a command line that names no command.
func (a *app) runRoot(root *cobra.Command, args []string, update bool) error {
	if update {
		r := report.NewEnvelope("update", a.dryRun)
		r.Add(report.Skip("", diag.New(codes.SelfUpdateUnsupported, "socket-patch %s does not update itself", Version).
			Fix("update it with the package manager that installed it")))
		return a.finish(root, r, nil)
	}
	if len(args) == 0 {
		if !a.json {
			_, _ = fmt.Fprint(a.Stderr, overview(root)) // the error follows, wherever that goes
		}
		return errors.New("name a command")
	}
	var names []string
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
	}
	return fmt.Errorf("%q is not a command%s", args[0], didYouMean(args[0], names))
}

// checkBooleans refuses --json=true and its like, which cobra would take.
func checkBooleans(root *cobra.Command, args []string) (*cobra.Command, error) {
	cmd, _, _ := root.Find(args) // the root takes any arguments
	for _, arg := range args {
		name, _, hasValue := strings.Cut(arg, "=")
		if name, long := strings.CutPrefix(name, "--"); long && hasValue {
			if flag := cmd.Flag(name); flag != nil && flag.Value.Type() == "bool" {
				return cmd, fmt.Errorf("--%s takes no value", name)
			}
		}
	}
	return cmd, nil
}
