package javascript

import (
	"context"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/source"
)

func check(_ context.Context, files ecosystems.Tree, name string) (r source.Report, _ error) {
	text := strings.TrimPrefix(string(files[name].Data), "\ufeff")
	if strings.HasPrefix(text, "#!") {
		text = "//" + text
	}
	tree, err := js.Parse(parse.NewInputString(text), js.Options{})
	if err != nil { // CommonJS may return from the top
		var inlineErr error
		tree, inlineErr = js.Parse(parse.NewInputString(text), js.Options{Inline: true})
		if inlineErr != nil {
			r.Invalid, _, _ = strings.Cut(err.Error(), "\n")
			return r, nil
		}
	}
	uses := &usage{constants: map[*js.Var]bool{}, imported: map[string]bool{}}
	js.Walk(uses, tree)
	for _, v := range tree.Undeclared {
		if v.Uses > 0 && v.Decl == js.NoDecl && !uses.imported[string(v.Data)] {
			r.Undefined = append(r.Undefined, string(v.Data))
		}
	}
	for _, v := range uses.assigned {
		if uses.constants[declared(v)] {
			r.Invalid = "the constant " + string(v.Data) + " is assigned to"
		}
	}
	return r, nil
}

// usage finds what the parser's scopes do not tell.
type usage struct {
	constants map[*js.Var]bool
	imported  map[string]bool
	assigned  []*js.Var
}

func (u *usage) Enter(node js.INode) js.IVisitor {
	switch n := node.(type) {
	case *js.ImportStmt:
		u.imported[string(n.Default)] = true
		for _, alias := range n.List {
			u.imported[string(alias.Binding)] = true
		}
	case *js.VarDecl:
		for _, element := range n.List {
			if v, ok := element.Binding.(*js.Var); ok && n.TokenType == js.ConstToken {
				u.constants[declared(v)] = true
			}
		}
	case *js.BinaryExpr:
		if v, ok := n.X.(*js.Var); ok && (n.Op == js.EqToken || n.Op == js.AddEqToken || n.Op == js.SubEqToken) {
			u.assigned = append(u.assigned, v)
		}
	}
	return u
}

func (u *usage) Exit(js.INode) {}

func declared(v *js.Var) *js.Var {
	for v.Link != nil {
		v = v.Link
	}
	return v
}
