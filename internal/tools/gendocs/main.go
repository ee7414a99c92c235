// Command gendocs writes docs/cli.md from the commands themselves, docs/errors.md from the table of codes and, on
// request, man pages and shell completions. Run it in the repository's root.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/socketpatch/socket-patch/internal/cli"
)

func main() {
	man := flag.String("man", "", "write man pages to this `directory`, and no reference")
	completions := flag.String("completions", "", "write shell completions to this `directory`, and no reference")
	flag.Parse()
	var err error
	if *man != "" {
		err = writeMan(*man)
	}
	if *completions != "" {
		err = errors.Join(err, writeCompletions(*completions))
	}
	if *man == "" && *completions == "" {
		err = writeManual()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func writeManual() error {
	page, err := errorsPage(codesFile)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile("docs/errors.md", []byte(page), 0o644),
		os.WriteFile("docs/cli.md", []byte(reference()), 0o644),
	)
}

func writeMan(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	root.Long = root.Short + ".\n\n# EXIT STATUS\n\n" + asList(exitCodes) + "# ENVIRONMENT\n\n" + precedence + "\n\n" + asList(variables)
	nameVariable := func(f *pflag.Flag) {
		if f.Usage = strings.ReplaceAll(f.Usage, "`", ""); len(cli.Variables(f)) > 0 {
			f.Usage += " (`" + cli.Variables(f)[0] + "`)"
		}
	}
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		cmd.LocalFlags().VisitAll(nameVariable)
	}
	return writePages(root, dir)
}

func writePages(cmd *cobra.Command, dir string) error {
	var page strings.Builder
	if err := doc.GenMan(cmd, &doc.GenManHeader{Section: "1", Source: "socket-patch " + cli.Version, Manual: "socket-patch"}, &page); err != nil {
		return err
	}
	text := strings.ReplaceAll(page.String(), "[=false]", "") // our switches take no value
	err := os.WriteFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"), []byte(text), 0o644)
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			err = errors.Join(err, writePages(child, dir))
		}
	}
	return err
}

func asList(rows [][]string) string {
	var text strings.Builder
	for _, row := range rows[1:] {
		text.WriteString(row[0] + ": " + row[1] + "\n\n")
	}
	return text.String()
}

func writeCompletions(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root := cli.Commands()
	return errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(dir, "socket-patch.bash"), true),
		root.GenZshCompletionFile(filepath.Join(dir, "_socket-patch")),
		root.GenFishCompletionFile(filepath.Join(dir, "socket-patch.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(dir, "socket-patch.ps1")),
	)
}
