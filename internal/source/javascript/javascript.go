// Package javascript has the rules of JavaScript, for merging it.
package javascript

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/source"
)

// Language returns the rules.
func Language() *source.Language {
	return &source.Language{
		Extensions: []string{".js", ".cjs", ".mjs"},
		Literal:    literal,
		Groups:     []string{"import", "export", "const", "let", "var"},
		Continues:  continues,
		Define:     define,
		Synonyms:   map[string]string{"const": "var", "let": "var"},
		Alone:      alone,
		Imports:    imports,
		Check:      check,
	}
}

func literal(text string, at int, previous source.Token) (int, source.TokenKind) {
	if end := source.SlashComment(text, at); end > 0 {
		return end, source.Comment
	}
	switch text[at] {
	case '#':
		if at == 0 {
			return source.LineEnd(text, at), source.Comment
		}
	case '"', '\'':
		return source.Until(text, at+1, text[at:at+1], true), source.String
	case '`':
		return templateEnd(text, at+1), source.String
	case '/':
		isOperand := previous.Kind == source.Mark && !previous.Is(") ] ++ --")
		if isOperand || previous.Is("return typeof case in of void delete throw else yield") {
			return patternEnd(text, at+1), source.String
		}
	}
	return 0, source.Mark
}

func templateEnd(text string, at int) int {
	for depth := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\':
			at++
		case c == '`' && depth == 0:
			return at + 1
		case c == '`':
			at = templateEnd(text, at+1) - 1
		case c == '{' && (depth > 0 || text[at-1] == '$'):
			depth++
		case c == '}' && depth > 0:
			depth--
		}
	}
	return len(text)
}

// patternEnd returns the end of a regular expression and its flags.
func patternEnd(text string, at int) int {
	for inClass := false; at < len(text) && text[at] != '\n'; at++ {
		switch c := text[at]; {
		case c == '\\':
			at++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			return len(text) - len(strings.TrimLeft(text[at+1:], "dgimsuvy"))
		}
	}
	return min(at, len(text))
}

// continues keeps a condition together with a body that has no braces.
func continues(statement []source.Token, _ source.Token) bool {
	tokens := source.Tokens(statement)
	for i, t := range tokens {
		if t.Is("if for while") && i+len(tokens.Inside(i+1))+3 == len(tokens) && tokens.At(len(tokens)-1).Is(")") {
			return !t.Is("while") || !tokens[0].Is("}")
		}
	}
	return false
}

func define(s *source.Statement) {
	s.Terms = simplify(s.Terms)
	code := s.Terms
	for code.At(0).Is("export default async static , *") && !code.At(1).Is("( : =") {
		code = code[1:]
	}
	switch {
	case s.Closes > 0 || len(code) == 0:
	case len(code) == 1 && code[0].Text == `"use strict"`:
		s.Kind = source.Import
	case code[0].Is("import") && !code.At(1).Is("( ."):
		defineImport(s, code[1:max(code.Index("from"), 1)], code[len(code)-1])
	case code[0].Is("function class"):
		defineValue(s, code)
		if words := code[1:max(code.Index("( { extends"), 1)].Words(); len(words) == 1 {
			s.Name = words[0]
			s.Binds = words
		}
	case isMember(s) && defineMember(s, code):
	default:
		defineAssignment(s, code)
	}
}

// simplify takes out the choices of style: quotes, a last semicolon, and the
// parentheses around an arrow function's one parameter.
func simplify(code source.Tokens) (plain source.Tokens) {
	source.OneQuote(code)
	for i := 0; i < len(code); i++ {
		switch {
		case code[i].Is(";") && (i == len(code)-1 || code[i+1].Is("}")):
		case code[i].Is("(") && code.At(i+1).Kind == source.Word && code.At(i+2).Is(")") && code.At(i+3).Is("=>"):
			plain = append(plain, code[i+1])
			i += 2
		default:
			plain = append(plain, code[i])
		}
	}
	return plain
}

func defineImport(s *source.Statement, names source.Tokens, module source.Token) {
	s.Kind = source.Import
	s.Module = module.Unquoted()
	for i, t := range names {
		if t.Kind == source.Word && !t.Is("as") && !names.At(i+1).Is("as :") {
			s.Binds = append(s.Binds, t.Text)
		}
	}
}

func isMember(s *source.Statement) bool {
	return s.Parent != nil && (s.Parent.Kind == source.Container || s.Parent.Kind == source.Value)
}

// defineMember reads a method or a property of a class or of an object.
func defineMember(s *source.Statement, code source.Tokens) bool {
	accessor := ""
	if code[0].Is("get set") && !code.At(1).Is("( : = ,") {
		accessor = code[0].Text + " "
		code = code[1:]
	}
	end := code.Index("( : =")
	if end <= 0 || code[0].Is("if for while switch return const let var") || code[:end].Index(".") >= 0 {
		return false
	}
	if code[end].Is("(") {
		if !code.At(end + len(code.Inside(end)) + 2).Is("{") {
			return false
		}
		s.Kind = source.Function
		s.Params = parameters(code.Inside(end))
	} else {
		defineValue(s, code[end+1:])
	}
	s.Name = qualify(s.Parent.Name + "." + accessor + strings.Trim(code[:end].Join(), `"`))
	return true
}

// qualify gives a function one name, whether a class, a prototype or an object has it.
func qualify(name string) string {
	name = strings.TrimSuffix(strings.Replace(name, ".prototype", "", 1), ".constructor")
	for _, prefix := range []string{"module.exports.", "exports.", "."} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

func defineAssignment(s *source.Statement, code source.Tokens) {
	if code[0].Is("var let const") {
		code = code[1:]
	}
	equals := code.Index("=")
	if equals <= 0 {
		if len(code) < len(s.Terms) && code.At(0).Kind == source.Word {
			s.Kind = source.Value
			s.Name = code[0].Text
			s.Binds = []string{s.Name}
		}
		return
	}
	target, value := code[:equals], code[equals+1:]
	switch {
	case value.At(0).Is("require") && value.At(2).Kind == source.String && target.Index(".") < 0 && s.Opens == 0:
		defineImport(s, target, value[2])
	case target[0].Kind == source.Word && !target[0].Is("if for while else return case") && target.Index("(") < 0:
		defineValue(s, value)
		s.Name = qualify(target.Join())
		if len(target) == 1 {
			s.Binds = []string{s.Name}
		}
	}
}

// defineValue says what kind of thing an expression is.
func defineValue(s *source.Statement, value source.Tokens) {
	if chained := value.Index("="); chained > 0 && value[:chained].Index("=> function") < 0 {
		value = value[chained+1:]
	}
	for value.At(0).Is("async") || value.At(0).Is("(") && value.At(1).Is("function") {
		value = value[1:]
	}
	s.Kind = source.Function
	switch arrow := value.Index("=>"); {
	case value.At(0).Is("class"):
		s.Kind = source.Container
	case value.At(0).Is("function"):
		s.Params = parameters(value.Inside(value.Index("(")))
	case arrow == 1:
		s.Params = value[:1].Texts()
	case arrow > 0 && value[0].Is("("):
		s.Params = parameters(value.Inside(0))
	default:
		s.Kind = source.Value
	}
}

func parameters(list source.Tokens) (names []string) {
	for _, parameter := range list.Split() {
		if equals := parameter.Index("="); equals > 0 {
			parameter = parameter[:equals]
		}
		names = append(names, parameter.Join())
	}
	return names
}

// alone takes one name out of a list of them, and gives one of several
// declarations a keyword of its own.
func alone(s *source.Statement, name string) string {
	open := slices.IndexFunc(s.Tokens, func(t source.Token) bool { return t.Is("{") })
	if s.Kind == source.Import && len(s.Binds) > 1 && open == 1 {
		inside := s.Tokens.Inside(open)
		for _, part := range inside.Split() {
			if part.At(len(part)-1).Text == name {
				kept := s.Text[part[0].Start:part[len(part)-1].End]
				return s.Text[:s.Tokens[open].End] + " " + kept + " " + s.Text[s.Tokens[open+len(inside)+1].Start:]
			}
		}
	}
	declared := s.Tokens[0].Is("var let const function class async export import")
	if s.Opens > 0 || declared && !s.Tokens[len(s.Tokens)-1].Is(",") {
		return ""
	}
	text := strings.Trim(s.Text[s.Tokens[0].Start:s.Tokens[len(s.Tokens)-1].End], ",; ")
	if !declared {
		text = "var " + text
	}
	return s.Indent() + text + ";\n"
}

func imports(s *source.Statement, from string) (modules [][]string) {
	for i, t := range s.Tokens {
		loads := s.Tokens.At(i-1).Is("from import") || s.Tokens.At(i-1).Is("(") && s.Tokens.At(i-2).Is("require import")
		if t.Kind == source.String && loads && strings.HasPrefix(t.Unquoted(), ".") {
			modules = append(modules, Files(path.Join(path.Dir(from), t.Unquoted())))
		}
	}
	return modules
}

// Files returns those that Node.js tries for a path.
func Files(name string) []string {
	return []string{name, name + ".js", name + ".json", path.Join(name, "index.js")}
}
