package main

import (
	"go/ast"
	"go/token"
	"strings"
)

const codesFile = "internal/diag/codes/codes.go"

// looseCodes finds codes that the manual would not list, and constants that it would list in vain.
//
// A code is a plain string, so it is followed by name: whatever goes into a parameter, field, variable or function
// that is called code or ends in Code must hold no string literal and no concatenation.
func looseCodes(sources []*source) (findings []finding) {
	parameters := codeParameters(sources)
	used := map[string]bool{}
	var table *source
	for _, s := range sources {
		if s.name == codesFile {
			table = s
		}
		if s.name == codesFile || !s.isProduct() {
			continue
		}
		for node := range ast.Preorder(s.tree) {
			if selector, ok := node.(*ast.SelectorExpr); ok && nameOf(selector.X) == "codes" {
				used[selector.Sel.Name] = true
			}
			for _, code := range codesIn(s, node, parameters) {
				if isSpelledOut(code) {
					findings = append(findings, s.finding(code, "code", "use a constant of %s", codesFile))
				}
			}
		}
	}
	if table == nil {
		return findings
	}
	for node := range ast.Preorder(table.tree) {
		if spec, ok := node.(*ast.ValueSpec); ok && !used[spec.Names[0].Name] {
			findings = append(findings, table.finding(spec, "code", "nothing reports %s", spec.Names[0]))
		}
	}
	return findings
}

func holdsCode(name string) bool { return name == "code" || strings.HasSuffix(name, "Code") }

// A parameter is a position in the calls of a function, which is known by its own name and its package's.
type parameter struct {
	pkg, function string
	position      int
}

func codeParameters(sources []*source) map[parameter]bool {
	found := map[parameter]bool{{pkg: "diag", function: "Code", position: 1}: true}
	for _, s := range sources {
		for _, declaration := range s.tree.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok || !s.isProduct() {
				continue
			}
			p := parameter{pkg: s.tree.Name.Name, function: function.Name.Name}
			for _, field := range function.Type.Params.List {
				for _, name := range field.Names {
					found[p] = found[p] || holdsCode(name.Name)
					p.position++
				}
			}
		}
	}
	return found
}

// codesIn returns the expressions that a node uses as codes.
func codesIn(s *source, node ast.Node, parameters map[parameter]bool) (codes []ast.Expr) {
	pair := func(name string, value ast.Expr) {
		if holdsCode(name) {
			codes = append(codes, value)
		}
	}
	switch node := node.(type) {
	case *ast.CallExpr:
		for i, argument := range node.Args {
			local := parameter{pkg: s.tree.Name.Name, function: nameOf(node.Fun), position: i}
			imported := local
			if selector, ok := node.Fun.(*ast.SelectorExpr); ok {
				imported.pkg = nameOf(selector.X)
			}
			if parameters[local] || parameters[imported] {
				codes = append(codes, argument)
			}
		}
	case *ast.KeyValueExpr:
		pair(nameOf(node.Key), node.Value)
	case *ast.AssignStmt:
		for i, value := range node.Rhs {
			pair(nameOf(node.Lhs[i]), value)
		}
	case *ast.ValueSpec:
		for i, value := range node.Values {
			pair(node.Names[i].Name, value)
		}
	case *ast.BinaryExpr:
		pair(nameOf(node.X), node.Y)
		pair(nameOf(node.Y), node.X)
	case *ast.FuncDecl:
		for inner := range ast.Preorder(node) {
			if result, ok := inner.(*ast.ReturnStmt); ok && len(result.Results) > 0 {
				pair(node.Name.Name, result.Results[0])
			}
		}
	}
	return codes
}

// isSpelledOut reports whether an expression has a string literal, or adds to a constant of the table.
func isSpelledOut(expr ast.Expr) bool {
	adds, hasConstant := false, false
	for node := range ast.Preorder(expr) {
		switch node := node.(type) {
		case *ast.BasicLit:
			if node.Kind == token.STRING && node.Value != `""` {
				return true
			}
		case *ast.BinaryExpr:
			adds = adds || node.Op == token.ADD
		case *ast.SelectorExpr:
			hasConstant = hasConstant || nameOf(node.X) == "codes"
		}
	}
	return adds && hasConstant
}
