package gemfile

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A token is one word of Ruby. Comments and the bodies of here documents give none.
type token struct {
	kind       kind
	start, end int
	// value lacks a string's quotes and the colon of a symbol or a label.
	value string
}

type kind int

const (
	lineEnd kind = iota
	word
	label  // require:
	symbol // :test
	plainString
	// otherValue is a literal that is not read: a string with escapes or code in it, a regexp, a %w list.
	otherValue
	punctuation
)

// is reports whether t is one of these words or marks.
func (t token) is(values ...string) bool {
	return (t.kind == word || t.kind == punctuation) && slices.Contains(values, t.value)
}

// expectsValue reports whether an expression may begin after t.
func (t token) expectsValue() bool {
	return t.kind == lineEnd || t.kind == label || t.kind == punctuation && !t.is(")", "]", "}") ||
		t.is("if", "unless", "elsif", "when", "then", "else", "do", "and", "or", "not", "begin")
}

// maxNesting bounds the recursion into code within strings.
const maxNesting = 100

type scanner struct {
	text   string
	at     int
	tokens []token
	// heredocs are the closing words of the documents that begin on this line.
	heredocs []string
	// unclosed is set if the text ends inside a literal.
	unclosed bool
}

// scan reads a text that ends in a newline, up to its end or to __END__.
func scan(text string) *scanner {
	s := &scanner{text: text}
	for s.at < len(text) {
		atLineStart := s.at == 0 || text[s.at-1] == '\n'
		rest := text[s.at:]
		switch {
		case atLineStart && (strings.HasPrefix(rest, "__END__\n") || strings.HasPrefix(rest, "__END__\r\n")):
			return s
		case atLineStart && strings.HasPrefix(rest, "=begin"):
			s.skipLinesThrough(func(line string) bool { return strings.HasPrefix(line, "=end") })
		case rest[0] == '#':
			s.at += strings.IndexByte(rest, '\n')
		case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, "\\\r\n"):
			s.at += strings.IndexByte(rest, '\n') + 1
		case rest[0] == '\n':
			s.endLine()
		case rest[0] <= ' ':
			s.at++
		default:
			start := s.at
			kind, value := s.next(rest)
			s.tokens = append(s.tokens, token{kind: kind, start: start, end: s.at, value: value})
		}
	}
	return s
}

func (s *scanner) endLine() {
	s.tokens = append(s.tokens, token{kind: lineEnd, start: s.at, end: s.at + 1})
	s.at++
	for _, closing := range s.heredocs {
		s.skipLinesThrough(func(line string) bool { return strings.TrimSpace(line) == closing })
	}
	s.heredocs = nil
}

func (s *scanner) skipLinesThrough(isLast func(line string) bool) {
	for line := range strings.Lines(s.text[s.at:]) {
		s.at += len(line)
		if isLast(line) {
			return
		}
	}
	s.unclosed = true
}

var (
	heredoc = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^<<[~-]?["']?([A-Za-z_]\w*)["']?`) })
	percent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^%[qQwWiIrsx]?[^\w\s=]`) })
)

// next moves past the token with which rest begins.
func (s *scanner) next(rest string) (kind, string) {
	start := s.at
	switch c := rest[0]; {
	case c == '"' || c == '\'' || c == '`':
		s.skipQuoted(c != '\'', 0)
		inside := s.text[start+1 : max(start+1, s.at-1)]
		if c == '`' || strings.ContainsAny(inside, "\\\n") || c == '"' && strings.Contains(inside, "#") {
			return otherValue, ""
		}
		return plainString, inside
	case c == '/' && s.beginsLiteral(rest):
		s.skipQuoted(true, 0)
		return otherValue, ""
	case c == '%' && s.beginsLiteral(rest) && percent().MatchString(rest):
		s.at += len(percent().FindString(rest)) - 1
		s.skipQuoted(!strings.ContainsRune("qwis", rune(rest[1])), 0)
		return otherValue, s.text[start:s.at]
	case c == '<' && heredoc().MatchString(rest):
		match := heredoc().FindStringSubmatch(rest)
		s.heredocs = append(s.heredocs, match[1])
		s.at += len(match[0])
		return otherValue, ""
	case c == '$' && rest[1] > ' ': // $' and its kin open no string
		s.at += 2
		return otherValue, ""
	case c == ':' && isWordByte(rest[1]):
		s.at++
		return symbol, s.takeWord()
	case isWordByte(c):
		name := s.takeWord()
		if s.text[s.at] == ':' && s.text[s.at+1] != ':' {
			s.at++
			return label, name
		}
		return word, name
	case strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, "::"):
		s.at++
	}
	s.at++
	return punctuation, s.text[start:s.at]
}

// beginsLiteral tells a regexp or a % literal from a division, as Ruby does.
func (s *scanner) beginsLiteral(rest string) bool {
	if len(s.tokens) == 0 {
		return true
	}
	last := s.tokens[len(s.tokens)-1]
	return last.expectsValue() || last.kind == word && last.end < s.at && rest[1] > ' '
}

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func (s *scanner) takeWord() string {
	start := s.at
	for isWordByte(s.text[s.at]) {
		s.at++
	}
	if c := s.text[s.at]; (c == '?' || c == '!') && s.text[s.at+1] != '=' {
		s.at++
	}
	return s.text[start:s.at]
}

// skipQuoted moves from an opening delimiter past the one that closes it.
func (s *scanner) skipQuoted(interpolates bool, nesting int) {
	opening := s.text[s.at]
	closing := opening
	if i := strings.IndexByte("([{<", opening); i >= 0 {
		closing = ")]}>"[i]
	}
	isCode := opening == '{' && nesting > 0
	depth := 1
	for s.at++; s.at < len(s.text) && depth > 0 && nesting < maxNesting; {
		switch c := s.text[s.at]; {
		case c == '\\':
			s.at += 2
		case interpolates && strings.HasPrefix(s.text[s.at:], "#{"):
			s.at++
			s.skipQuoted(false, nesting+1)
		case isCode && (c == '"' || c == '\''):
			s.skipQuoted(c == '"', nesting+1)
		case c == closing:
			depth--
			s.at++
		case c == opening:
			depth++
			s.at++
		default:
			s.at++
		}
	}
	if depth > 0 {
		s.at = len(s.text)
		s.unclosed = true
	}
}
