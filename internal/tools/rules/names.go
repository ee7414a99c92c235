package main

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers"
)

var core = []string{
	"internal/attest", "internal/author", "internal/cli", "internal/driver", "internal/patch", "internal/project",
	"internal/reconcile", "internal/report", "internal/service", "internal/state", "internal/survey",
	"internal/verdict",
}

// allowName, with a reason after it, exempts the statement, field or declaration that it stands on. It is for names
// that someone else has fixed, such as the patch API's, and for examples in help text.
const allowName = "//rules:allow-name "

// names are what the core may not say: whole words in any case, and parts of file names.
type names struct {
	words, files []string
	word         *regexp.Regexp
}

// ecosystemNames adds to those that the drivers declare, so a new driver's files are covered unasked.
func ecosystemNames() names {
	n := names{
		words: strings.Fields(`berry bun bundler conda crate crates dotnet gemfile gradle npmrc npx pdm pip pipenv pnpm
			poetry python ruby rubygems rush rust uv venv vlt yarn yarnrc`),
		files: []string{"go.sum", "go.work", "dist-info", "pylock"},
		// Splits NPMLockV1 into NPM, Lock and V.
		word: regexp.MustCompile(`PyPI|NuGet|[A-Z]?[a-z]+|[A-Z]+`),
	}
	for _, d := range drivers.All() {
		n.words = append(n.words, d.Type(), d.Flag)
		for _, pattern := range slices.Concat(d.Files.Manifests, d.Files.Locks, d.Files.InstallDirs, d.Files.Settings) {
			// A plain word, such as vendor, has other meanings too.
			literal := strings.Trim(pattern, "*")
			if strings.ContainsAny(literal, "._-") && len(literal) > len(".txt") {
				n.files = append(n.files, literal)
			}
		}
	}
	return n
}

// find returns a name that text holds, or "".
func (n names) find(text string) string {
	for _, file := range n.files {
		if strings.Contains(text, file) {
			return file
		}
	}
	for _, word := range n.word.FindAllString(text, -1) {
		// A run of capitals also takes the first letter of the next word.
		isRun := word == strings.ToUpper(word)
		word = strings.ToLower(word)
		if slices.Contains(n.words, word) || isRun && len(word) > 1 && slices.Contains(n.words, word[:len(word)-1]) {
			return word
		}
	}
	return ""
}

func (n names) inCore(s *source) (findings []finding) {
	if !s.isProduct() || !isBelow(s.name, core...) {
		return nil
	}
	comments := ast.NewCommentMap(s.positions, s.tree, s.tree.Comments)
	ast.Inspect(s.tree, func(node ast.Node) bool {
		if isAllowed(comments[node]) {
			return false
		}
		text := ""
		switch node := node.(type) {
		case *ast.ImportSpec:
			return false // depguard checks these
		case *ast.KeyValueExpr:
			return !isHelpText(s, node)
		case *ast.Ident:
			text = node.Name
		case *ast.BasicLit:
			if node.Kind == token.STRING {
				text, _ = strconv.Unquote(node.Value) // it has parsed
			}
		}
		if name := n.find(text); name != "" {
			findings = append(findings, s.finding(node, "name", "the core names %s; ask the driver", name))
		}
		return true
	})
	return findings
}

func isAllowed(groups []*ast.CommentGroup) bool {
	for _, group := range groups {
		for _, comment := range group.List {
			if strings.HasPrefix(comment.Text, allowName) {
				return true
			}
		}
	}
	return false
}

// isHelpText reports whether a field describes a command to people, who need real names in its examples.
func isHelpText(s *source, field *ast.KeyValueExpr) bool {
	return isBelow(s.name, "internal/cli") && slices.Contains([]string{"Short", "Long", "Example"}, nameOf(field.Key))
}

// nameOf returns the last identifier of x, pkg.X or a.b.c, and "" for any other expression.
func nameOf(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	}
	return ""
}
