package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/socketpatch/socket-patch/internal/cli"
)

const precedence = "A flag wins over its variable, and a variable over the Socket CLI's login. An empty flag or variable is unset. " +
	"A switch takes no value; its variable takes `1`, `true`, `t`, `yes`, `y` or `on`, or `0`, `false`, `f`, `no`, `n` or `off`."

var exitCodes = [][]string{
	{"Code", "Meaning"},
	{"0", "Done and durable. Also a harmless skip, a search that finds nothing and a declined question."},
	{"1", "Something failed, even one package; the lock is held; or a check found a problem."},
	{"2", "The command line or a variable makes no sense. Also `vex`, when it fails for another reason than having nothing to attest."},
	{"128 + n", "Signal n stopped the command. The message says whether the change was dropped or completed."},
}

var variables = [][]string{
	{"Variable", "Effect"},
	{"`SOCKET_NO_API_TOKEN`, `SOCKET_CLI_NO_API_TOKEN`", "Take a token from `--api-token` alone."},
	{"`SOCKET_NO_CONFIG`", "Ignore the Socket CLI's login, `socket/settings/config.json` under `XDG_DATA_HOME` or the system's data directory."},
	{"`SOCKET_NPM_REGISTRY`, `SOCKET_CRATES_REGISTRY`, `SOCKET_GOPROXY`", "Where published packages come from when the lockfile gives no address."},
	{"`NO_COLOR`", "Use no colour. With `TERM=dumb` there are no progress bars either."},
}

const behaviour = `## Questions, output and the project's root

` + "`scan`, `get`, `remove`, `undo` and `setup` ask before they write, but only on a terminal. With `--yes` or `--json`, or without a terminal, they go ahead." + `

` + "With `--json`, standard output is exactly one JSON document, also after an error. Notices go to standard error. Scripts should match `status` and the error codes, not the wording. [A JSON Schema](output.schema.json) describes every answer." + `

` + "`--dry-run` plans the same change, writes nothing, and shows the diff of the lockfiles and settings with credentials masked. `--verbose` adds the installed files." + `

` + "In a member of an npm, pnpm, Yarn, Bun, uv or Cargo workspace that has neither a lockfile nor patches of its own, a command works on the workspace's root and says so. An install hook stays where it is." + `

`

func reference() string {
	root := cli.Commands()
	var out strings.Builder
	out.WriteString("# Command reference\n\n<!-- Written by `go run ./internal/tools/gendocs`. Change the commands' help, not this file. -->\n\n")
	index := [][]string{{"To", "Command", "What it does"}}
	for _, group := range cli.Groups(root) {
		title := group.Title
		for _, cmd := range group.Commands {
			index = append(index, []string{title, fmt.Sprintf("[`%s`](#%[1]s)", cmd.Name()), cmd.Short})
			title = ""
		}
	}
	out.WriteString(table(index) + "`socket-patch UUID` is short for `socket-patch get UUID`, and `socket-patch -V` prints the version.\n\n")
	for _, cmd := range root.Commands() {
		out.WriteString(section(cmd))
	}
	out.WriteString("## Flags of every command\n\n" + flagTable(root.PersistentFlags()))
	out.WriteString("## Environment\n\n" + precedence + "\n\n" + table(variables) + behaviour)
	out.WriteString("## Exit codes\n\n" + table(exitCodes))
	return strings.TrimSuffix(out.String(), "\n")
}

func section(cmd *cobra.Command) string {
	text := "## " + cmd.Name() + "\n\n    socket-patch " + cmd.Use + "\n\n" + cmd.Long
	if cmd.Long == "" {
		text += cmd.Short + "."
	}
	if len(cmd.Aliases) > 0 {
		text += " Also called " + code(cmd.Aliases...) + "."
	}
	example := strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")
	return text + "\n\n```sh" + example + "\n```\n\n" + flagTable(cmd.LocalFlags())
}

func flagTable(flags *pflag.FlagSet) string {
	rows := [][]string{{"Flag", "Variable", "Meaning"}}
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "[]", "0"}, f.DefValue) {
			usage += " (default: " + code(f.DefValue) + ")"
		}
		if !f.Hidden {
			rows = append(rows, []string{code(name), code(cli.Variables(f)...), usage})
		}
	})
	return table(rows)
}

func code(words ...string) string {
	if len(words) == 0 {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

func table(rows [][]string) string {
	if len(rows) == 1 {
		return ""
	}
	var out strings.Builder
	for i, row := range rows {
		out.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			out.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return out.String() + "\n"
}
