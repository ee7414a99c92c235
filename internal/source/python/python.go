// Package python has the rules of Python, for merging it. Its parser is the
// project's own interpreter, which also knows what syntax that version has.
package python

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/source"
)

//go:embed check.py
var checkScript string

// Language returns the rules, with the interpreter that is to parse.
func Language(interpreter string) *source.Language {
	check := func(ctx context.Context, files ecosystems.Tree, name string) (r source.Report, err error) {
		// Isolated and without site, it runs nothing that is installed.
		cmd := exec.CommandContext(ctx, interpreter, "-ISc", checkScript) //nolint:gosec // the project's Python
		cmd.Stdin = bytes.NewReader(files[name].Data)
		out, err := cmd.Output()
		if err != nil {
			return r, diag.New(codes.ParserUnavailable, "%s cannot check %s: %w", interpreter, name, err).
				Fix("install the project, or put Python 3.8 or later on the PATH")
		}
		err = json.Unmarshal(out, &r)
		return r, err
	}
	return &source.Language{
		Extensions: []string{".py"},
		Literal:    literal,
		Indented:   true,
		Continues:  isDecorators,
		Define:     define,
		Alone:      alone,
		Imports:    imports,
		Check:      check,
	}
}

func literal(text string, at int, _ source.Token) (int, source.TokenKind) {
	if text[at] == '#' {
		return source.LineEnd(text, at), source.Comment
	}
	open := len(text) - len(strings.TrimLeft(text[at:], "rRbBuUfF"))
	if open-at > 2 || open == len(text) || text[open] != '"' && text[open] != '\'' {
		return 0, source.Mark
	}
	quote := text[open : open+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[open:], triple) {
		quote = triple
	}
	return source.Until(text, open+len(quote), quote, true), source.String
}

func isDecorators(statement []source.Token, _ source.Token) bool {
	return statement[0].Is("@") && source.Tokens(statement).Index("def class") < 0
}

func define(s *source.Statement) {
	source.OneQuote(s.Terms)
	code := s.Terms
	switch keyword := code.Index("def class"); {
	case len(code) == 1 && code[0].Kind == source.String:
		code[0].Text = `""` // a block's only statement, which documents it
	case code.At(0).Is("import from"):
		defineImport(s)
	case keyword >= 0 && code[keyword].Is("class"):
		s.Kind = source.Container
		name(s, code.At(keyword+1).Text)
	case keyword >= 0:
		defineFunction(s, keyword)
	case s.Opens == 0 && code.At(0).Kind == source.Word && code.At(1).Is("= :") &&
		!code[0].Is("else try finally except"):
		if equals := code.Index("="); equals > 0 {
			s.Terms = slices.Concat(code[:1], code[equals:])
		}
		s.Kind = source.Value
		name(s, code[0].Text)
	}
}

func name(s *source.Statement, bare string) {
	s.Name = bare
	s.Binds = []string{bare}
	if s.Parent != nil && s.Parent.Kind == source.Container {
		s.Name = s.Parent.Name + "." + bare
	}
}

// defineFunction also takes the annotations out of the code, as they do nothing.
func defineFunction(s *source.Statement, keyword int) {
	code := s.Terms
	s.Kind = source.Function
	name(s, code.At(keyword+1).Text)
	if slices.Contains(code[:keyword].Texts(), "overload") {
		s.Kind = source.Test
	}
	open := keyword + code[keyword:].Index("(")
	list := code.Inside(open)
	if open < keyword || open+len(list)+1 >= len(code) {
		return
	}
	plain := slices.Clone(code[:open+1])
	at := open + 1
	for _, parameter := range list.Split() {
		at += len(parameter) + 1
		end, equals := parameter.Index(": ="), parameter.Index("=")
		if end < 0 {
			end = len(parameter)
		}
		plain = append(plain, parameter[:end]...)
		if equals >= 0 {
			plain = append(plain, parameter[equals:]...)
		}
		if code.At(at - 1).Is(",") {
			plain = append(plain, code[at-1])
		}
		if bare := parameter[:end].Join(); bare != "self" && bare != "cls" {
			s.Params = append(s.Params, bare)
		}
	}
	rest := code[open+len(list)+1:]
	s.Terms = slices.Concat(plain, rest[:1], rest[max(rest.Index(":"), 1):])
}

// imported returns the parts of an import statement, each a name and perhaps an alias.
func imported(s *source.Statement) []source.Tokens {
	list := s.Tokens[s.Tokens.Index("import")+1:]
	if list.At(0).Is("(") {
		list = list.Inside(0)
	}
	return list.Split()
}

func boundBy(part source.Tokens) string { return part.At(part.Index("as") + 1).Text }

func defineImport(s *source.Statement) {
	s.Kind = source.Import
	s.Module = s.Tokens[1:max(s.Tokens.Index("import"), 1)].Join()
	s.Terms = slices.DeleteFunc(s.Terms, func(t source.Token) bool { return t.Is("( )") })
	for _, part := range imported(s) {
		s.Binds = append(s.Binds, boundBy(part))
	}
}

func alone(s *source.Statement, name string) string {
	if s.Kind != source.Import || len(s.Binds) < 2 {
		return ""
	}
	part := imported(s)[slices.Index(s.Binds, name)]
	return s.Text[:s.Tokens[s.Tokens.Index("import")].End] + " " + s.Text[part[0].Start:part[len(part)-1].End] + "\n"
}

func imports(s *source.Statement, from string) (modules [][]string) {
	if s.Kind != source.Import {
		return nil
	}
	absolute := strings.TrimLeft(s.Module, ".")
	base := strings.ReplaceAll(absolute, ".", "/")
	if dots := len(s.Module) - len(absolute); dots > 0 {
		base = path.Join(from, strings.Repeat("../", dots), base)
	}
	files := func(name string) []string { return []string{name + ".py", name + "/__init__.py"} }
	modules = append(modules, files(base))
	for _, part := range imported(s) {
		if as := part.Index("as"); as > 0 {
			part = part[:as]
		}
		modules = append(modules, files(path.Join(base, strings.ReplaceAll(part.Join(), ".", "/"))))
	}
	return modules
}
