package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"strings"
	"unicode/utf8"
)

const (
	maxColumns = 120
	tab        = "    "
)

// longLines passes over lines that lie wholly inside a raw string, such as a fixture, as they cannot be wrapped.
func longLines(s *source) (findings []finding) {
	quoted := map[int]bool{}
	for node := range ast.Preorder(s.tree) {
		if literal, ok := node.(*ast.BasicLit); ok {
			last := s.positions.Position(literal.End()).Line
			for line := s.positions.Position(literal.Pos()).Line + 1; line < last; line++ {
				quoted[line] = true
			}
		}
	}
	for i, line := range strings.Split(s.text, "\n") {
		width := utf8.RuneCountInString(strings.ReplaceAll(line, "\t", tab))
		if width > maxColumns && !quoted[i+1] {
			message := fmt.Sprintf("the line has %d columns, and the limit is %d", width, maxColumns)
			findings = append(findings, finding{file: s.name, rule: "columns", line: i + 1, message: message})
		}
	}
	return findings
}

func busyHeaders(s *source) (findings []finding) {
	for node := range ast.Preorder(s.tree) {
		var first ast.Stmt
		switch statement := node.(type) {
		case *ast.IfStmt:
			first = statement.Init
		case *ast.SwitchStmt:
			first = statement.Init
		case *ast.TypeSwitchStmt:
			first = statement.Init
		}
		assignment, assigns := first.(*ast.AssignStmt)
		declares := assigns && assignment.Tok == token.DEFINE
		if first != nil && !declares {
			findings = append(findings, s.finding(first, "header", "give this side effect a line of its own"))
		}
	}
	return findings
}
