// Package rust has the rules of Rust, for merging it. Its parser is rustc's.
package rust

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/source"
)

// Language returns the rules for a crate of an edition.
func Language(edition string) *source.Language {
	l := &source.Language{
		Extensions: []string{".rs"},
		Literal:    literal,
		Groups:     []string{"::"},
		Continues:  continues,
		Define:     define,
		Alone:      alone,
	}
	l.Check = func(ctx context.Context, files ecosystems.Tree, name string) (source.Report, error) {
		invalid, err := parse(ctx, edition, files[name].Data)
		return source.Report{Invalid: invalid, Undefined: undefined(l.Read(string(files[name].Data)))}, err
	}
	return l
}

func literal(text string, at int, _ source.Token) (int, source.TokenKind) {
	if end := source.SlashComment(text, at); end > 0 {
		return end, source.Comment
	}
	rest := strings.TrimPrefix(text[at:], "b")
	open := len(text) - len(rest)
	if raw, ok := strings.CutPrefix(rest, "r"); ok {
		hashes := len(raw) - len(strings.TrimLeft(raw, "#"))
		if strings.HasPrefix(raw[hashes:], `"`) {
			return source.Until(text, open+hashes+2, `"`+raw[:hashes], false), source.String
		}
	}
	_, size := utf8.DecodeRuneInString(rest[min(1, len(rest)):])
	// Otherwise a quote begins a lifetime.
	isChar := strings.HasPrefix(rest, `'\`) || strings.HasPrefix(rest, "'") && strings.HasPrefix(rest[1+size:], "'")
	if isChar || strings.HasPrefix(rest, `"`) {
		return source.Until(text, open+1, rest[:1], true), source.String
	}
	return 0, source.Mark
}

// item returns a statement's code less its attributes and qualifiers.
func item(code source.Tokens) source.Tokens {
	for {
		switch {
		case code.At(0).Is("#") && code.At(1).Is("["), code.At(0).Is("pub") && code.At(1).Is("("):
			code = code[min(len(code.Inside(1))+3, len(code)):]
		case code.At(0).Is("pub async unsafe default"), code.At(0).Is("const") && code.At(1).Is("fn unsafe"):
			code = code[1:]
		default:
			return code
		}
	}
}

// continues keeps an item with its attributes and its where clause.
func continues(statement []source.Token, next source.Token) bool {
	tokens := source.Tokens(statement)
	return len(item(tokens)) == 0 || next.Is("where") || tokens.Index("where") >= 0 && tokens.Index("{ ;") < 0
}

func define(s *source.Statement) {
	code := item(s.Terms)
	attributes := s.Terms[:len(s.Terms)-len(code)].Join()
	name := code.At(1).Text
	switch first := code.At(0); {
	case s.Closes > 0:
		return
	case first.Is("#"), first.Is("extern") && code.At(1).Is("crate"):
		s.Kind = source.Import
		return
	case first.Is("use"):
		s.Kind = source.Import
		s.Module = name
		s.Binds = slices.Sorted(maps.Keys(paths(code[1:], "")))
		return
	case first.Is("impl"):
		s.Kind = source.Container
		s.Name = strings.Join(code.Words(), " ")
		return
	case first.Is("fn"):
		s.Kind = source.Function
		for _, parameter := range code.Inside(code.Index("(")).Split() {
			if parameter.Index("self") < 0 {
				s.Params = append(s.Params, strings.Join(parameter.Texts(), " "))
			}
		}
	case first.Is("struct enum trait mod union"):
		s.Kind = source.Container
	case first.Is("const static type"):
		s.Kind = source.Value
	case first.Is("macro_rules"):
		s.Kind = source.Value
		name = code.At(2).Text
	default:
		return
	}
	s.Name = name
	s.Binds = []string{name}
	if s.Parent != nil && s.Parent.Kind == source.Container {
		s.Name = s.Parent.Name + "." + name
	}
	if strings.Contains(attributes, "#[cfg(test)]") || strings.Contains(attributes, "#[test]") {
		s.Kind = source.Test
	}
}

// paths returns what a use declaration imports, by the name that it binds.
func paths(tree source.Tokens, prefix string) map[string]string {
	all := map[string]string{}
	if open := tree.Index("{"); open >= 0 {
		for _, part := range tree.Inside(open).Split() {
			maps.Copy(all, paths(part, prefix+tree[:open].Join()))
		}
		return all
	}
	if end := tree.Index(";"); end >= 0 {
		tree = tree[:end]
	}
	full := strings.TrimSuffix(prefix+strings.ReplaceAll(strings.Join(tree.Texts(), " "), " :: ", "::"), "::self")
	all[full[strings.LastIndexAny(full, ": ")+1:]] = full
	return all
}

func alone(s *source.Statement, name string) string {
	if s.Kind != source.Import || len(s.Binds) < 2 {
		return ""
	}
	code := item(s.Terms)
	return s.Text[:code[0].End] + " " + paths(code[1:], "")[name] + ";\n"
}

// undefined returns the names of functions, types and constants that a file uses
// without a path and does not define. The compiler has the last word.
func undefined(file *source.File) []string {
	names := map[string]bool{}
	for _, s := range file.Statements {
		for i, t := range s.Tokens {
			isItem := strings.ToLower(t.Text) != t.Text || s.Tokens.At(i+1).Is("( :: !")
			if t.Kind == source.Word && isItem && !s.Tokens.At(i-1).Is(". ::") && s.Within(source.Test) == nil {
				names[t.Text] = true
			}
		}
	}
	for _, s := range file.Statements {
		for _, bound := range s.Binds {
			delete(names, bound)
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// parse has rustc read a file inside a module that is never compiled, so that it
// expands no macro and looks for no other file.
func parse(ctx context.Context, edition string, text []byte) (invalid string, err error) {
	cmd := exec.CommandContext(ctx, "rustc", "--edition="+edition, //nolint:gosec // one argument
		"--crate-type=lib", "--error-format=short", "--cap-lints=allow", "--emit=dep-info=-", "-")
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	cmd.Stdin = bytes.NewReader(slices.Concat([]byte("#[cfg(any())] mod merged { "), text, []byte("\n}")))
	_, err = cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && bytes.HasPrefix(exit.Stderr, []byte("<anon>")) {
		invalid, _, _ = strings.Cut(strings.TrimPrefix(string(exit.Stderr), "<anon>:"), "\n")
		return invalid, nil
	}
	if err != nil {
		return "", diag.New(codes.ParserUnavailable, "rustc cannot check the merged code: %w", err).
			Fix("put Rust 1.72 or later on the PATH")
	}
	return "", nil
}
