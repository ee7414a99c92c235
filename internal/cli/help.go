package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// dressHelp completes the commands' help and the values that shells offer.
func dressHelp(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range append(slices.Clone(root.Commands()), root) {
		for _, flag := range []string{"ecosystems", "download-mode", "vendor-source", "mode"} {
			if cmd.Flags().Lookup(flag) != nil || cmd.PersistentFlags().Lookup(flag) != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag, completeChoices(flag)) // the flag exists
			}
		}
		if cmd.Name() == "completion" {
			cmd.Short = "Print the completion script for a shell"
			cmd.Example = "  source <(socket-patch completion bash)"
			cmd.Long = "Print the completion script for bash, zsh, fish or powershell."
		}
	}
	root.SetUsageFunc(printUsage)
}

func completeChoices(flag string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return choices(flag), cobra.ShellCompDirectiveNoFileComp
	}
}

// printUsage does without cobra's templates. They call methods by name, so the
// linker would keep every method of every dependency, and each start pay for it.
func printUsage(cmd *cobra.Command) error {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if names := Variables(flag); len(names) > 0 {
			flag.Usage += " [$" + names[0] + "]"
		}
	})
	var forms, children strings.Builder
	if cmd.Runnable() {
		fmt.Fprintf(&forms, "  %s\n", cmd.UseLine())
	}
	closing := ""
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&forms, "  %s [command]\n", cmd.CommandPath())
		closing = fmt.Sprintf("\nUse \"%s [command] --help\" for more information about a command.\n",
			cmd.CommandPath())
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() || child.Name() == "help" {
			fmt.Fprintf(&children, "  %-*s %s\n", child.NamePadding(), child.Name(), child.Short)
		}
	}
	var sections []string
	add := func(title, body string) {
		body = strings.TrimRight(body, " \n")
		if body != "" {
			sections = append(sections, title+":\n"+body+"\n")
		}
	}
	add("Usage", forms.String())
	if len(cmd.Aliases) > 0 {
		add("Aliases", "  "+cmd.NameAndAliases())
	}
	add("Examples", cmd.Example)
	add("Available Commands", children.String())
	add("Flags", cmd.LocalFlags().FlagUsagesWrapped(100))
	add("Global Flags", cmd.InheritedFlags().FlagUsagesWrapped(100))
	_, err := fmt.Fprint(cmd.OutOrStderr(), strings.Join(sections, "\n"), closing)
	return err
}
