package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/socketpatch/socket-patch/internal/service/api"
)

func (a *app) isTerminal(stream any) bool {
	if a.IsTerminal != nil {
		return a.IsTerminal(stream)
	}
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// interactive reports whether there is someone to ask.
func (a *app) interactive() bool {
	return !a.yes && !a.json && !a.dryRun && a.isTerminal(a.Stdin)
}

// confirm asks a question whose default is yes. With nobody to ask, it is yes.
func (a *app) confirm(ctx context.Context, question string) bool {
	if !a.interactive() {
		return true
	}
	answer, ok := a.ask(ctx, question+" [Y/n] ")
	return ok && (answer == "" || answer == "y" || answer == "yes")
}

// consent is confirm with no for the default.
func (a *app) consent(ctx context.Context, question string) bool {
	if !a.interactive() {
		return true
	}
	answer, _ := a.ask(ctx, question+" [y/N] ")
	return answer == "y" || answer == "yes"
}

// pick has the user choose among the patches for one purl, which come best first.
// With nobody to ask, it is the first.
func (a *app) pick(ctx context.Context, options []api.Brief) (index int, ok bool) {
	if len(options) < 2 || !a.interactive() {
		return 0, true
	}
	menu := []string{"Several patches fix " + options[0].PURL + ":"}
	for i, b := range options {
		severity := *cmp.Or(b.Severity, new("unknown"))
		fixes := strings.Join(b.GHSAIDs, ", ")
		menu = append(menu, fmt.Sprintf("  %d) %s  %s  %s  %s", i+1, b.UUID, severity, fixes, b.Title))
	}
	question := fmt.Sprintf("Which one, from 1 to %d? [1] ", len(options))
	answer, ok := a.ask(ctx, append(menu, question)...)
	for ; ok && answer != ""; answer, ok = a.ask(ctx, question) {
		if n, err := strconv.Atoi(answer); err == nil && n >= 1 && n <= len(options) {
			return n - 1, true
		}
	}
	return 0, ok
}

// ask gives up on a signal or at the end of the input.
func (a *app) ask(ctx context.Context, prompt ...string) (answer string, ok bool) {
	if a.answers == nil {
		a.answers = bufio.NewReader(a.Stdin)
	}
	a.printer.Prompt(prompt...)
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		if line, err := a.answers.ReadString('\n'); err == nil {
			lines <- strings.ToLower(strings.TrimSpace(line))
		}
	}()
	select {
	case answer, ok = <-lines:
	case <-ctx.Done():
	}
	if a.project != nil {
		a.project.Forget() // the user had time to install
	}
	if !ok {
		a.printer.Prompt("", "") // ends the line
	}
	return answer, ok
}
