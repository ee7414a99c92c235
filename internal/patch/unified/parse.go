// Package unified applies unified diffs to a package's files, as each of the
// tools that write them would.
package unified

import (
	"errors"
	"regexp"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// A Dialect is one way of applying a diff.
type Dialect int

const (
	// Upstream diffs were written for other sources, so hunks may lie anywhere
	// and added lines take the file's line ending. The other dialects add lines
	// just as the diff has them.
	Upstream Dialect = iota
	// Nearby looks for a hunk 20 lines either way.
	Nearby
	// ByNumber goes by line numbers alone.
	ByNumber
	// Anywhere looks through the whole file.
	Anywhere
)

// A Diff is a parsed unified diff.
type Diff struct {
	name    string
	dialect Dialect
	files   []*gitdiff.File
}

// Parse reads the output of git diff, git format-patch or diff -u. The name is
// for errors.
func Parse(name string, text []byte, dialect Dialect) (*Diff, error) {
	files, _, err := gitdiff.Parse(strings.NewReader(mendHeaders(tidy(string(text), dialect))))
	if err == nil && len(files) == 0 {
		err = errors.New(`it has no "---" and "+++" lines`)
	}
	if err != nil {
		return nil, diag.New(codes.DiffInvalid, "%s is not a unified diff: %w", name, err).
			Fix("make it again with git diff")
	}
	return &Diff{name: name, dialect: dialect, files: files}, nil
}

// tidy undoes what editors and checkouts do to a diff.
func tidy(text string, dialect Dialect) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSuffix(line, "\n")
		if line == "" || line[0] != '+' || strings.HasPrefix(line, "+++ ") {
			line = strings.TrimSuffix(line, "\r")
		}
		out.WriteString(line + "\n")
	}
	first, _, _ := strings.Cut(text, "\n")
	if dialect == Upstream && strings.HasSuffix(first, "\r") {
		return strings.ReplaceAll(out.String(), "\r\n", "\n")
	}
	return out.String()
}

// mendHeaders rewrites those that package managers write and git would not: two
// different names for a file that comes or goes, and an empty file with no
// `diff --git` line.
func mendHeaders(text string) string {
	for _, rule := range [][2]string{
		{`(?m)^diff --git a/.* b/(.*)(\nnew file mode )`, "diff --git a/$1 b/$1$2"},
		{`(?m)^diff --git a/(.*?) b/.*(\ndeleted file mode )`, "diff --git a/$1 b/$1$2"},
		{`(?m)^--- /dev/null\t\n\+\+\+ b/(.*)\t\n(@@ -0,0 \+0,0 @@\n)?([^@]|\z)`,
			"diff --git a/$1 b/$1\nnew file mode 100644\n\n$3"},
		{`(?m)^--- a/(.*)\t\n\+\+\+ /dev/null\t\n(@@ -0,0 \+0,0 @@\n)?([^@]|\z)`,
			"diff --git a/$1 b/$1\ndeleted file mode 100644\n\n$3"},
	} {
		form := regexp.MustCompile(rule[0])
		// A match takes the first letter of the next header, which a second pass then finds.
		text = form.ReplaceAllString(form.ReplaceAllString(text, rule[1]), rule[1])
	}
	return text
}
