// Package source reads program text as far as merging needs: into statements
// that compare equal however they are laid out, and the definitions among them.
// What differs between languages is a Language, in a package of its own below
// this one. Whether a text is valid is for the language's real parser to say.
package source

import (
	"context"
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// A Language is the rules of one.
type Language struct {
	Extensions []string
	// Literal returns the end of the comment or string that begins at text[at],
	// or 0. previous is the token before.
	Literal func(text string, at int, previous Token) (end int, kind TokenKind)
	// Indented is set if blocks are made by indentation, and not by braces.
	Indented bool
	// Groups has the tokens after which a brace opens no block, and Lists those
	// after which a parenthesis opens one.
	Groups, Lists []string
	// Continues reports whether a statement goes on past the end of a line, beyond
	// what brackets and operators say.
	Continues func(statement []Token, next Token) bool
	// Define fills in what a statement defines, and may take from its Terms what
	// does not change its meaning.
	Define func(s *Statement)
	// Synonyms maps a word to another that code of a different age has in its place.
	Synonyms map[string]string
	// Alone rewrites a definition so that it can stand by itself and bind only
	// one name. It returns "" if the definition can as it is.
	Alone func(s *Statement, name string) string
	// SharedScope is set if the files of a directory see each other's definitions.
	SharedScope bool
	// Imports returns, for each module that a statement loads, the package's
	// files that it could be, likeliest first.
	Imports func(s *Statement, from string) [][]string
	// Check parses one of a package's files with a real parser.
	Check func(ctx context.Context, files ecosystems.Tree, name string) (Report, error)
}

// Owns reports whether a file is in the language.
func (l *Language) Owns(name string) bool { return slices.Contains(l.Extensions, path.Ext(name)) }

// A Report is what a parser found. Only what a merge adds to it counts, so it may
// list names that the runtime supplies.
type Report struct {
	// Invalid is the first error, if there is one.
	Invalid string
	// Undefined has the names that are used where nothing binds them.
	Undefined []string
	// Unused has the imported names that nothing uses, if the language forbids that.
	Unused []string
}
