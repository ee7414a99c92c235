// Package manual reads the pages of the manual, so that tests can run what a reader would copy from them. Its own
// tests check every page's links and flags, and run the examples of the pages about everyday tasks.
package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// A Page is a Markdown file of this repository.
type Page struct {
	Name     string
	Headings []string
	Blocks   []Block
	// Prose is the text outside the blocks.
	Prose string
}

// A Block is fenced code, and the heading above it.
type Block struct{ Heading, Language, Code string }

var goMod = sync.OnceValues(func() ([]byte, error) { return exec.Command("go", "env", "GOMOD").Output() })

// Root returns the top of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	name, err := goMod()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(string(name))
}

// Read returns a page by its path from the top, such as "docs/ci.md".
func Read(t testing.TB, name string) Page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(t), name))
	if err != nil {
		t.Fatal(err)
	}
	page := Page{Name: name}
	var heading string
	var open *Block
	var prose strings.Builder
	for line := range strings.Lines(string(text)) {
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && open == nil:
			open = &Block{Heading: heading, Language: language}
		case isFence:
			page.Blocks = append(page.Blocks, *open)
			open = nil
		case open != nil:
			open.Code += line
		case strings.HasPrefix(line, "#"):
			heading = strings.TrimSpace(strings.TrimLeft(line, "#"))
			page.Headings = append(page.Headings, heading)
		default:
			prose.WriteString(line)
		}
	}
	page.Prose = prose.String()
	return page
}

// Example returns the first block of code under a page's heading.
func Example(t testing.TB, name, heading string) string {
	t.Helper()
	for _, block := range Read(t, name).Blocks {
		if block.Heading == heading {
			return block.Code
		}
	}
	t.Fatalf("%s has no example under %q", name, heading)
	return ""
}
