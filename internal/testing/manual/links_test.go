package manual

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func allPages(t *testing.T) []Page {
	names, err := fs.Glob(os.DirFS(Root(t)), "docs/*.md")
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d pages: %v", len(names), err)
	}
	var pages []Page
	for _, name := range append(names, "README.md", "CONTRIBUTING.md") {
		pages = append(pages, Read(t, name))
	}
	return pages
}

var (
	linkPattern = regexp.MustCompile(`\]\(([^):\s]+)\)`) // with no colon, so not a URL
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// A link leads to a file, by its path from the top, and perhaps to a heading in it.
type link struct{ file, anchor string }

func linksOf(page Page) (links []link) {
	for _, match := range linkPattern.FindAllStringSubmatch(page.Prose, -1) {
		file, anchor, _ := strings.Cut(match[1], "#")
		if file == "" {
			file = path.Base(page.Name)
		}
		links = append(links, link{path.Join(path.Dir(page.Name), file), anchor})
	}
	return links
}

// anchorOf spells a heading as GitHub does in a link.
func anchorOf(heading string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range allPages(t) {
		for _, l := range linksOf(page) {
			if _, err := os.Stat(filepath.Join(Root(t), l.file)); err != nil {
				t.Errorf("%s links to %s, which is not there", page.Name, l.file)
				continue
			}
			isTarget := func(heading string) bool { return anchorOf(heading) == l.anchor }
			if l.anchor != "" && !slices.ContainsFunc(Read(t, l.file).Headings, isTarget) {
				t.Errorf("%s links to #%s, which %s lacks", page.Name, l.anchor, l.file)
			}
		}
	}
}

func TestTheREADMELinksToEveryPage(t *testing.T) {
	links := linksOf(Read(t, "README.md"))
	for _, page := range allPages(t) {
		leadsThere := func(l link) bool { return l.file == page.Name }
		if page.Name != "README.md" && !slices.ContainsFunc(links, leadsThere) {
			t.Errorf("README.md does not link to %s", page.Name)
		}
	}
}
