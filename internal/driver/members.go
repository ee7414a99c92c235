package driver

import (
	"io/fs"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// Patterns are globs of member directories. One that begins with ! excludes.
type Patterns []string

// Match reports whether a directory, named from the root, is a member.
func (patterns Patterns) Match(dir string) (member bool) {
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if doublestar.MatchUnvalidated(path.Clean(pattern), dir) {
			if negated {
				return false
			}
			member = true
		}
	}
	return member
}

// MembersInTOML returns the members and exclusions in a table of a TOML file. A file
// that does not parse has none: whoever needs more of it reports that.
func MembersInTOML(fsys fs.FS, name string, table ...string) (patterns Patterns) {
	doc, err := tomledit.Read(fsys, name)
	if err != nil {
		return nil
	}
	for _, item := range doc.Get(table...).Get("members").Items() {
		patterns = append(patterns, item.Str())
	}
	for _, item := range doc.Get(table...).Get("exclude").Items() {
		patterns = append(patterns, "!"+item.Str())
	}
	return patterns
}
