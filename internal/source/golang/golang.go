// Package golang has the rules of Go, for merging it.
package golang

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/source"
)

// Language returns the rules.
func Language() *source.Language {
	return &source.Language{
		Extensions:  []string{".go"},
		Literal:     literal,
		Lists:       []string{"import", "const", "var", "type"},
		Define:      define,
		Alone:       alone,
		SharedScope: true,
		Check:       check,
	}
}

func literal(text string, at int, _ source.Token) (int, source.TokenKind) {
	// A build constraint is no mere comment.
	if strings.HasPrefix(text[at:], "//go:build") {
		return source.LineEnd(text, at), source.String
	}
	if end := source.SlashComment(text, at); end > 0 {
		return end, source.Comment
	}
	if c := text[at]; c == '"' || c == '\'' || c == '`' {
		return source.Until(text, at+1, string(c), c != '`'), source.String
	}
	return 0, source.Mark
}

// keywordOf returns the word that declares a statement, which may be its list's.
func keywordOf(s *source.Statement) (keyword string, rest source.Tokens) {
	const keywords = "import const var type"
	switch {
	case s.Closes > 0, s.Terms.At(0).Is(keywords) && s.Terms.At(1).Is("("):
		return "", nil
	case s.Terms.At(0).Is(keywords + " func package"):
		return s.Terms[0].Text, s.Terms[1:]
	case s.Parent != nil && s.Parent.Terms.At(0).Is(keywords) && s.Parent.Terms.At(1).Is("("):
		return s.Parent.Terms[0].Text, s.Terms
	}
	return "", nil
}

func define(s *source.Statement) {
	keyword, rest := keywordOf(s)
	switch {
	case len(rest) == 0:
	case keyword == "package":
		s.Kind = source.Import
	case keyword == "import":
		s.Kind = source.Import
		s.Module = rest[len(rest)-1].Unquoted()
		s.Binds = append(rest.Words(), importName(s.Module))[:1]
	case keyword == "func" && s.Depth == 0:
		defineFunction(s, rest)
	case keyword != "func":
		s.Kind = source.Value
		if keyword == "type" && s.Opens > 0 {
			s.Kind = source.Container
		}
		s.Name = rest[0].Text
		s.Binds = []string{s.Name}
	}
}

func defineFunction(s *source.Statement, code source.Tokens) {
	s.Kind = source.Function
	if code[0].Is("(") {
		receiver := code.Inside(0)
		code = code[min(len(receiver)+2, len(code)):]
		if generic := receiver.Index("["); generic > 0 {
			receiver = receiver[:generic]
		}
		s.Name = receiver.At(len(receiver)-1).Text + "."
	} else {
		s.Binds = []string{code[0].Text}
	}
	s.Name += code.At(0).Text
	for _, parameter := range code.Inside(code.Index("(")).Split() {
		s.Params = append(s.Params, strings.Join(parameter.Texts(), " "))
	}
}

// importName guesses a package's name from its path.
func importName(importPath string) string {
	prefix, _, _ := module.SplitPathVersion(importPath)
	return strings.TrimPrefix(path.Base(prefix), "go-")
}

// alone takes a declaration out of its list.
func alone(s *source.Statement, _ string) string {
	if keyword, rest := keywordOf(s); len(rest) == len(s.Terms) && s.Opens == 0 {
		return keyword + " " + strings.TrimLeft(s.Text, " \t")
	}
	return ""
}

// check resolves names as far as the parser does. The compiler has the last word.
func check(_ context.Context, files ecosystems.Tree, name string) (r source.Report, _ error) {
	file, err := parser.ParseFile(token.NewFileSet(), name, files[name].Data, parser.DeclarationErrors)
	if err != nil {
		return source.Report{Invalid: err.Error()}, nil //nolint:nilerr // that is the finding
	}
	used := map[string]bool{}
	for _, identifier := range file.Unresolved { // go/types would cost every start
		used[identifier.Name] = true
	}
	for _, spec := range file.Imports {
		bound := importName(strings.Trim(spec.Path.Value, "\"`"))
		if spec.Name != nil {
			bound = spec.Name.Name
		}
		if !used[bound] && bound != "_" && bound != "." {
			r.Unused = append(r.Unused, bound)
		}
		delete(used, bound)
	}
	for sibling, content := range files {
		if path.Dir(sibling) == path.Dir(name) && path.Ext(sibling) == ".go" && !source.IsAside(sibling) {
			other, _ := parser.ParseFile(token.NewFileSet(), sibling, content.Data, 0) // what parses counts
			maps.DeleteFunc(used, func(word string, _ bool) bool { return declares(other, word) })
		}
	}
	r.Undefined = slices.Sorted(maps.Keys(used))
	return r, nil
}

func declares(file *ast.File, name string) bool {
	return file != nil && file.Scope != nil && file.Scope.Lookup(name) != nil
}
