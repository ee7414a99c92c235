package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A Group is the commands for one thing that people come to do, the most used first.
type Group struct {
	Title    string
	Commands []*cobra.Command
}

// Groups sorts the root's commands for the help and the manual.
func Groups(root *cobra.Command) []Group {
	group := func(title string, names ...string) Group {
		g := Group{Title: title}
		for _, name := range names {
			cmd, _, _ := root.Find([]string{name}) // a test holds the names against the commands
			g.Commands = append(g.Commands, cmd)
		}
		return g
	}
	return []Group{
		group("Patch dependencies", "scan", "get", "apply", "vendor", "setup"),
		group("Keep them patched", "status", "fix", "list", "show", "repair"),
		group("Go back", "remove", "rollback", "undo", "history", "recover"),
		group("Make and share your own patches", "create", "backport", "import", "serve"),
		group("Tell scanners and auditors", "vex", "sbom"),
		group("Set up your shell", "completion"),
	}
}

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

// helpWidth is where the descriptions of flags wrap.
const helpWidth = 100

// printUsage does without cobra's templates. They call methods by name, so the
// linker would keep every method of every dependency, and each start pay for it.
func printUsage(cmd *cobra.Command) error {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if names := Variables(flag); len(names) > 0 {
			flag.Usage += " [$" + names[0] + "]"
		}
	})
	text := commandUsage(cmd)
	if !cmd.HasParent() {
		text = overview(cmd) +
			section("Flags without a command", cmd.LocalNonPersistentFlags().FlagUsagesWrapped(helpWidth)) +
			section("Flags of every command", cmd.PersistentFlags().FlagUsagesWrapped(helpWidth)) +
			"`socket-patch COMMAND --help` has a command's own flags, and examples.\n"
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text)
	return err
}

// overview is what a newcomer needs to choose a command.
func overview(root *cobra.Command) string {
	text := section("Usage", "  socket-patch COMMAND [flags]") + section("Examples", root.Example)
	for _, group := range Groups(root) {
		text += section(group.Title, listCommands(group.Commands))
	}
	return text
}

func commandUsage(cmd *cobra.Command) string {
	aliases := ""
	if len(cmd.Aliases) > 0 {
		aliases = "  " + cmd.NameAndAliases()
	}
	return section("Usage", "  "+cmd.UseLine()) +
		section("Aliases", aliases) +
		section("Examples", cmd.Example) +
		section("Commands", listCommands(cmd.Commands())) +
		section("Flags", cmd.LocalFlags().FlagUsagesWrapped(helpWidth)) +
		"`socket-patch --help` has the flags of every command, such as --json and --dry-run.\n"
}

func listCommands(commands []*cobra.Command) string {
	var lines strings.Builder
	for _, cmd := range commands {
		fmt.Fprintf(&lines, "  %-*s %s\n", cmd.NamePadding(), cmd.Name(), cmd.Short)
	}
	return lines.String()
}

// section ends with a blank line, and is empty if body is.
func section(title, body string) string {
	body = strings.TrimRight(body, " \n")
	if body == "" {
		return ""
	}
	return title + ":\n" + body + "\n\n"
}
