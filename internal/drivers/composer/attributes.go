package composer

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// attributesFile marks with export-ignore the files that a package's archive leaves out.
const attributesFile = ".gitattributes"

// exportIgnored returns the pattern of a line that has that mark, or "".
func exportIgnored(line string) string {
	words := strings.Fields(line)
	if len(words) != 2 || words[1] != "export-ignore" || words[0][0] == '#' {
		return ""
	}
	return words[0]
}

// exportEverything comments those lines out. Composer obeys them when it copies
// from a path, and could leave out a file that the archive has.
func exportEverything(attributes string) string {
	var out strings.Builder
	for line := range strings.Lines(attributes) {
		if exportIgnored(line) != "" {
			out.WriteString("# ")
		}
		out.WriteString(line)
	}
	return out.String()
}

// isExported reports whether the archive of a repository would have a file.
func isExported(attributes, name string) bool {
	for line := range strings.Lines(attributes) {
		pattern := strings.TrimSuffix(exportIgnored(line), "/")
		if pattern == "" {
			continue
		}
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		if doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "/")+"/**", name) {
			return false
		}
	}
	return true
}

// isGitSetting reports whether Pack may rewrite a file.
func isGitSetting(name string) bool {
	return path.Base(name) == attributesFile || path.Base(name) == ".gitignore"
}
