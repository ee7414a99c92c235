package pep

import (
	"strings"
	"text/scanner"
)

// A Truth is the value of a marker where not every variable is known.
type Truth int

// In this order, "and" is the lesser of two truths and "or" the greater.
const (
	False Truth = iota
	Maybe
	True
)

// Evaluate returns the value of a marker. An empty one is true, and one that
// does not parse may be.
func Evaluate(marker string, variables map[string]string) Truth {
	if marker == "" {
		return True
	}
	e := &evaluator{variables: variables}
	e.Init(strings.NewReader(strings.ReplaceAll(marker, "'", `"`)))
	e.Mode = scanner.ScanIdents | scanner.ScanStrings
	e.Error = func(*scanner.Scanner, string) {} // what is left over shows it
	e.advance()
	value := e.either(0)
	if e.word != "" {
		return Maybe
	}
	return value
}

type evaluator struct {
	scanner.Scanner
	variables map[string]string
	// word is the next token, or "" at the end.
	word string
}

func (e *evaluator) advance() (passed string) {
	passed = e.word
	e.Scan()
	e.word = e.TokenText()
	return passed
}

func (e *evaluator) either(depth int) Truth {
	value := e.both(depth)
	for e.word == "or" {
		e.advance()
		value = max(value, e.both(depth))
	}
	return value
}

func (e *evaluator) both(depth int) Truth {
	value := e.comparison(depth)
	for e.word == "and" {
		e.advance()
		value = min(value, e.comparison(depth))
	}
	return value
}

func (e *evaluator) comparison(depth int) Truth {
	const maxDepth = 100
	if e.word == "(" && depth < maxDepth {
		e.advance()
		value := e.either(depth + 1)
		e.advance()
		return value
	}
	left := e.advance()
	operator := e.advance()
	for e.word == "=" || e.word == "in" {
		operator += e.advance()
	}
	right := e.advance()
	a, aKnown := e.value(left)
	b, bKnown := e.value(right)
	if !aKnown || !bKnown {
		return Maybe
	}
	if left == "extra" {
		b = Name(b)
	}
	switch {
	case operator == "in" || operator == "notin":
		return truth(strings.Contains(b, a) == (operator == "in"))
	case strings.HasSuffix(left, "_version"):
		return truth(Allows(operator+b, a))
	case operator == "==" || operator == "!=":
		return truth((a == b) == (operator == "=="))
	}
	return Maybe
}

func (e *evaluator) value(word string) (value string, known bool) {
	if strings.HasPrefix(word, `"`) {
		return strings.Trim(word, `"`), true
	}
	value, known = e.variables[word]
	return value, known
}

func truth(fact bool) Truth {
	if fact {
		return True
	}
	return False
}
