package source

import (
	"slices"
	"strings"
)

// A Kind says what a statement defines.
type Kind int

// The kinds of statement.
const (
	Plain Kind = iota
	Function
	// A Container is a class, a type or the like, whose members are definitions.
	Container
	Value
	// An Import loads a module, or otherwise belongs at the head of a file.
	Import
	// Test code is left as it is.
	Test
)

// A Statement is whole lines of a file: a simple statement, or what opens or
// closes a block. Where indentation closes a block, a statement with no text does.
type Statement struct {
	// Lead is the comments and blank lines before Text.
	Lead, Text string
	// Tokens are all of Text but its comments. Terms are those that give its
	// meaning, each in one spelling.
	Tokens, Terms Tokens
	// It closes so many blocks, and then opens so many.
	Closes, Opens int
	// Depth counts the blocks around it, of which Parent opens the innermost.
	Depth  int
	Parent *Statement
	File   *File
	Index  int

	Kind Kind
	// Name is the definition's, after its container's and a dot if it has one.
	Name string
	// Binds has the names that it brings into its scope.
	Binds []string
	// Params are a function's, less the receiver.
	Params []string
	// Module is what an import loads.
	Module string

	// Key is equal for statements that differ only in layout. Loose also makes
	// synonyms equal.
	Key, Loose string
}

// Bare returns the name less its container's.
func (s *Statement) Bare() string { return s.Name[strings.LastIndexByte(s.Name, '.')+1:] }

// Indent returns the space before the statement.
func (s *Statement) Indent() string { return s.Text[:len(s.Text)-len(strings.TrimLeft(s.Text, " \t"))] }

// Span returns the statement with all that it opens, and what closes that.
func (s *Statement) Span() []*Statement {
	all := s.File.Statements[s.Index:]
	n := 1
	for open := s.Opens; open > 0 && n < len(all); n++ {
		open += all[n].Opens - all[n].Closes
	}
	return all[:n]
}

// Within returns the nearest statement around s that is of a kind, or nil.
func (s *Statement) Within(kind Kind) *Statement {
	around := s.Parent
	for around != nil && around.Kind != kind {
		around = around.Parent
	}
	return around
}

// Mentions reports whether a name is among the statement's words.
func (s *Statement) Mentions(name string) bool {
	return slices.ContainsFunc(s.Tokens, func(t Token) bool { return t.Kind == Word && t.Text == name })
}

// A File is a text as statements.
type File struct {
	// Head and Tail are the comments before and after them all.
	Head, Tail string
	Statements []*Statement
	// Step is one level of indentation.
	Step string
}

// Keys returns the statements' keys.
func Keys(statements []*Statement) []string {
	keys := make([]string, len(statements))
	for i, s := range statements {
		keys[i] = s.Key
	}
	return keys
}

// Text returns statements as their file has them.
func Text(statements []*Statement) string {
	var text strings.Builder
	for _, s := range statements {
		text.WriteString(s.Lead + s.Text)
	}
	return text.String()
}
