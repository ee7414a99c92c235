package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// interactive reports whether there is someone to ask.
func (a *app) interactive() bool {
	in, ok := a.Stdin.(*os.File)
	return ok && !a.yes && !a.json && !a.dryRun && term.IsTerminal(int(in.Fd()))
}

// confirm asks a question whose default is yes. With nobody to ask, it is yes.
func (a *app) confirm(ctx context.Context, question string) bool {
	if !a.interactive() {
		return true
	}
	answer, ok := a.ask(ctx, question+" [Y/n] ")
	return ok && (answer == "" || answer == "y" || answer == "yes")
}

// ask gives up on a signal or at the end of the input.
func (a *app) ask(ctx context.Context, prompt string) (answer string, ok bool) {
	_, _ = fmt.Fprint(a.Stderr, prompt)
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		if line, err := bufio.NewReader(a.Stdin).ReadString('\n'); err == nil {
			lines <- strings.ToLower(strings.TrimSpace(line))
		}
	}()
	select {
	case answer, ok = <-lines:
	case <-ctx.Done():
	}
	return answer, ok
}
