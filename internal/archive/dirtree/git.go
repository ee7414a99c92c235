package dirtree

import (
	"maps"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// The rules by which git commits every file, and each byte for byte.
const (
	ignoreNothing  = "!*"
	convertNothing = "* -text -filter -ident -working-tree-encoding"
)

// KeepInGit stages those rules for everything below dir.
func KeepInGit(tx *txn.Tx, dir string) error {
	for name, rule := range map[string]string{".gitignore": ignoreNothing, ".gitattributes": convertNothing} {
		if err := tx.WriteFile(path.Join(dir, name), []byte(rule+"\n"), txn.InPhase(txn.Add)); err != nil {
			return err
		}
	}
	return nil
}

// Committable returns a package's files such that a commit keeps them. Its own
// settings for git lie deeper than ours and would overrule them, so those that
// would drop or convert a file get our rule as their last line.
func Committable(files ecosystems.Tree) ecosystems.Tree {
	out := maps.Clone(files)
	for name, file := range files {
		rule := ""
		switch base := path.Base(name); {
		case base == ".gitignore" && ignoresAny(string(file.Data), path.Dir(name), files):
			rule = ignoreNothing
		case base == ".gitattributes" && converts(string(file.Data)):
			rule = convertNothing
		default:
			continue
		}
		if text := string(file.Data); !strings.HasSuffix(strings.TrimSpace(text), "\n"+rule) {
			file.Data = []byte(splice.AppendLine(text, rule))
			out[name] = file
		}
	}
	return out
}

func converts(attributes string) bool {
	for word := range strings.FieldsSeq(attributes) {
		switch name, _, _ := strings.Cut(word, "="); name {
		case "text", "!text", "eol", "crlf", "filter", "ident", "working-tree-encoding":
			return true
		}
	}
	return false
}

// ignoresAny errs towards yes: it reads no exceptions.
func ignoresAny(rules, dir string, files ecosystems.Tree) bool {
	for line := range strings.Lines(rules) {
		pattern := strings.TrimSuffix(strings.TrimSpace(line), "/")
		if pattern == "" || pattern[0] == '#' || pattern[0] == '!' {
			continue
		}
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = path.Join(dir, pattern)
		for name := range files {
			if doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name) {
				return true
			}
		}
	}
	return false
}
