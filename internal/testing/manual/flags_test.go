package manual

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/cli"
)

var (
	spanPattern = regexp.MustCompile("`([^`]+)`")
	// callPattern matches a call at the start of a command, up to whatever ends it in a shell.
	callPattern = regexp.MustCompile(`(?m)(?:^|[$&;|("] *|RUN |run: )socket-patch +([a-z][^#&;|>)"\n]*)`)
)

// callsIn returns the arguments of each call of socket-patch in a page. Prose often leaves out the program's name, so
// a span that begins with a command's name counts too.
func callsIn(page Page) (calls [][]string) {
	var snippets []string
	for _, block := range page.Blocks {
		if block.Language != "" && block.Language != "text" { // those hold output
			snippets = append(snippets, block.Code)
		}
	}
	root := cli.Commands()
	for _, span := range spanPattern.FindAllStringSubmatch(page.Prose, -1) {
		words := strings.Fields(span[1])
		if cmd, _, _ := root.Find(words[:min(1, len(words))]); cmd != root {
			words = append([]string{"socket-patch"}, words...)
		}
		snippets = append(snippets, strings.Join(words, " "))
	}
	for _, snippet := range snippets {
		for _, call := range callPattern.FindAllStringSubmatch(snippet, -1) {
			calls = append(calls, strings.Fields(call[1]))
		}
	}
	return calls
}

// checkCall says which command or flag of a call does not exist. It leaves values alone, as many are placeholders.
func checkCall(args []string) error {
	root := cli.Commands()
	root.InitDefaultHelpCmd()
	cmd, _, _ := root.Find(args[:1])
	if cmd == root {
		return fmt.Errorf("there is no command %s", args[0])
	}
	cmd.InitDefaultHelpFlag()
	for _, arg := range args {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		isUnknownLong := strings.HasPrefix(arg, "--") && name != "" && cmd.Flags().Lookup(name) == nil
		isUnknownShort := len(arg) == 2 && arg == "-"+name && cmd.Flags().ShorthandLookup(name) == nil
		if isUnknownLong || isUnknownShort {
			return fmt.Errorf("%s has no flag %s", cmd.Name(), arg)
		}
	}
	return nil
}

func TestEveryCommandAndFlagInTheManualExists(t *testing.T) {
	for _, page := range allPages(t) {
		if page.Name == "docs/migration.md" { // whose prose also names what only the reference client has
			page.Prose = ""
		}
		for _, args := range callsIn(page) {
			if err := checkCall(args); err != nil {
				t.Errorf("%s: `%s`: %v", page.Name, strings.Join(args, " "), err)
			}
		}
	}
}

func TestAWrongCallIsNoticed(t *testing.T) {
	calls := callsIn(Page{
		Prose:  "Run `vendor --undo`, `socket-patch mend` or `npm ci --omit=dev`.",
		Blocks: []Block{{Language: "sh", Code: "npm ci && socket-patch vex -Z out.json    # --fine\n"}},
	})
	if len(calls) != 3 {
		t.Fatalf("found %q", calls)
	}
	for _, args := range calls {
		if checkCall(args) == nil {
			t.Errorf("%q passes", args)
		}
	}
}
