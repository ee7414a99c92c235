package source

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A TokenKind is coarse, as no grammar depends on it.
type TokenKind int

// The kinds of token.
const (
	Mark TokenKind = iota
	Word
	Number
	String
	Comment
)

// A Token lies at [Start, End) of its statement's text.
type Token struct {
	Text       string
	Kind       TokenKind
	Start, End int
}

// Is reports whether the token is one of a list, separated by spaces.
func (t Token) Is(list string) bool {
	return t.Kind != String && t.Text != "" && strings.Contains(" "+list+" ", " "+t.Text+" ")
}

// Unquoted returns a string's text less its quotes.
func (t Token) Unquoted() string { return strings.Trim(t.Text, "\"'`") }

const operators = "=== !== ... => == != <= >= && || -> :: := .. ?. ?? ++ -- += -= *= /= |= &= **"

func (l *Language) scan(text string) (tokens []Token) {
	var previous Token
	marks := strings.Fields(operators)
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if unicode.IsSpace(r) || r == '\ufeff' {
			at += size
			continue
		}
		end, kind := l.Literal(text, at, previous)
		switch {
		case end > 0:
		case isWordly(r):
			end = len(text) - len(strings.TrimLeftFunc(text[at:], isWordly))
			kind = Word
			if unicode.IsDigit(r) {
				kind = Number
			}
		default:
			end = at + size
			if i := slices.IndexFunc(marks, func(m string) bool { return strings.HasPrefix(text[at:], m) }); i >= 0 {
				end = at + len(marks[i])
			}
		}
		token := Token{Text: text[at:end], Kind: kind, Start: at, End: end}
		tokens = append(tokens, token)
		if kind != Comment {
			previous = token
		}
		at = end
	}
	return tokens
}

func isWordly(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// Until returns the index after the first closer from text[at] on, or the text's
// end. With escapes, a backslash hides the next character.
func Until(text string, at int, closer string, escapes bool) int {
	for ; at < len(text); at++ {
		if strings.HasPrefix(text[at:], closer) {
			return at + len(closer)
		}
		if escapes && text[at] == '\\' {
			at++
		}
	}
	return len(text)
}

// LineEnd returns the index of the line ending after text[at].
func LineEnd(text string, at int) int {
	if n := strings.IndexByte(text[at:], '\n'); n >= 0 {
		return at + n
	}
	return len(text)
}

// SlashComment returns the end of a // or /* comment at text[at], or 0.
func SlashComment(text string, at int) int {
	switch {
	case strings.HasPrefix(text[at:], "//"):
		return LineEnd(text, at)
	case strings.HasPrefix(text[at:], "/*"):
		return Until(text, at+2, "*/", false)
	}
	return 0
}

// Tokens are a statement's, or a part of them.
type Tokens []Token

// At returns the zero Token outside the list.
func (tokens Tokens) At(i int) Token {
	if i < 0 || i >= len(tokens) {
		return Token{}
	}
	return tokens[i]
}

// Index returns the first token that is one of a list and in no bracket, or -1.
func (tokens Tokens) Index(list string) int {
	depth := 0
	for i, t := range tokens {
		if depth == 0 && t.Is(list) {
			return i
		}
		depth += nesting(t)
	}
	return -1
}

func nesting(t Token) int {
	switch {
	case t.Kind != Mark:
		return 0
	case t.Is("( [ {"):
		return 1
	case t.Is(") ] }"):
		return -1
	}
	return 0
}

// Inside returns what the bracket at an index holds, as far as the tokens go.
func (tokens Tokens) Inside(open int) Tokens {
	if open < 0 || open >= len(tokens) {
		return nil
	}
	rest := tokens[open+1:]
	if end := rest.Index(") ] }"); end >= 0 {
		return rest[:end]
	}
	return rest
}

// Split returns the parts between commas that are in no bracket.
func (tokens Tokens) Split() (parts []Tokens) {
	for len(tokens) > 0 {
		comma := tokens.Index(",")
		if comma < 0 {
			return append(parts, tokens)
		}
		parts = append(parts, tokens[:comma])
		tokens = tokens[comma+1:]
	}
	return parts
}

// Texts returns each token's text.
func (tokens Tokens) Texts() []string {
	texts := make([]string, len(tokens))
	for i, t := range tokens {
		texts[i] = t.Text
	}
	return texts
}

// Join returns the texts with nothing between them.
func (tokens Tokens) Join() string { return strings.Join(tokens.Texts(), "") }

// Words returns the names and keywords.
func (tokens Tokens) Words() (words []string) {
	for _, t := range tokens {
		if t.Kind == Word {
			words = append(words, t.Text)
		}
	}
	return words
}
