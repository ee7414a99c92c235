package gemfile

import "strings"

// A call is a method's name and its arguments.
type call struct {
	name      string
	arguments []argument
	// after is the token that follows it.
	after token
}

// An argument is positional if it has no key.
type argument struct {
	key        string
	value      []token
	start, end int
}

// maxCall bounds the tokens of one call, so that open brackets cannot make reading quadratic.
const maxCall = 2000

// readCall reads the call whose name is the first of tokens.
func readCall(tokens []token) call {
	c := call{name: tokens[0].value}
	rest := tokens[1:min(len(tokens), maxCall)]
	bracketed := len(rest) > 0 && rest[0].is("(") && rest[0].start == tokens[0].end
	if bracketed {
		rest = rest[1:]
	}
	var current []token
	depth := 0
	last := tokens[0]
	for i, t := range rest {
		switch {
		case t.kind == lineEnd && (bracketed || depth > 0 || last.expectsValue()):
			continue
		case depth == 0 && bracketed && t.is(")") && i+1 < len(rest):
			c.add(current)
			c.after = rest[i+1]
			return c
		case depth == 0 && !bracketed && endsCall(t):
			c.add(current)
			c.after = t
			return c
		case depth == 0 && t.is(","):
			c.add(current)
			current = nil
		default:
			current = append(current, t)
		}
		if t.is("(", "[", "{") {
			depth++
		} else if t.is(")", "]", "}") {
			depth--
		}
		last = t
	}
	c.after = token{kind: otherValue} // it does not end
	return c
}

func endsCall(t token) bool {
	return t.kind == lineEnd ||
		t.is(";", ")", "}", "do", "end", "if", "unless", "while", "until", "rescue", "and", "or")
}

func (c *call) add(tokens []token) {
	if len(tokens) == 0 {
		return
	}
	a := argument{value: tokens, start: tokens[0].start, end: tokens[len(tokens)-1].end}
	switch {
	case tokens[0].kind == label:
		a.key = tokens[0].value
		a.value = tokens[1:]
	case len(tokens) > 1 && tokens[1].is("=>"):
		a.key = tokens[0].value
		a.value = tokens[2:]
	}
	c.arguments = append(c.arguments, a)
}

// text returns the value if it is a string that needs no evaluation.
func (a argument) text() (string, bool) {
	frozen := len(a.value) == 3 && a.value[1].is(".") && a.value[2].is("freeze")
	if (len(a.value) == 1 || frozen) && a.value[0].kind == plainString {
		return a.value[0].value, true
	}
	return "", false
}

// names returns the symbols or strings of a value that is one, or a list of them.
func (a argument) names() (names []string, literal bool) {
	for _, t := range a.value {
		switch {
		case t.kind == symbol || t.kind == plainString:
			names = append(names, t.value)
		case t.kind == otherValue && len(t.value) > 3 && (t.value[1] == 'i' || t.value[1] == 'w'):
			names = append(names, strings.Fields(t.value[3:len(t.value)-1])...)
		case !t.is("[", ",", "]"):
			return nil, false
		}
	}
	return names, true
}

// firstText returns the first argument, or "" unless it is a plain string.
func (c call) firstText() string {
	if len(c.arguments) == 0 || c.arguments[0].key != "" {
		return ""
	}
	text, _ := c.arguments[0].text()
	return text
}
