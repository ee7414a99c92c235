package main

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
)

const codesFile = "internal/diag/codes/codes.go"

const errorsIntroduction = "# Error codes\n\n" +
	"<!-- Written by `make docs` from " + codesFile + ". -->\n\n" +
	"With `--json`, each error, warning and skipped package has a code. Match on the code, which keeps its\n" +
	"spelling and its meaning. The message beside it gives the cause and the remedy, and its wording may change.\n" +
	"[Commands](cli.md) lists the exit codes.\n\n" +
	"| Code | Meaning |\n|---|---|\n"

// errorsPage lists the constants of a Go file, each with its comment.
func errorsPage(name string) (string, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, nil, parser.ParseComments)
	if err != nil {
		return "", err
	}
	pkg, err := doc.NewFromFiles(files, []*ast.File{file}, "codes", doc.PreserveAST)
	if err != nil {
		return "", err
	}
	meanings := map[string]string{}
	for _, group := range pkg.Consts {
		for _, spec := range group.Decl.Specs {
			code, meaning, err := describeCode(spec.(*ast.ValueSpec))
			if err != nil {
				return "", fmt.Errorf("%s: %w", files.Position(spec.Pos()), err)
			}
			if meanings[code] != "" {
				return "", fmt.Errorf("%s: %s is in the table twice", files.Position(spec.Pos()), code)
			}
			meanings[code] = meaning
		}
	}
	var page strings.Builder
	page.WriteString(errorsIntroduction)
	for _, code := range slices.Sorted(maps.Keys(meanings)) {
		fmt.Fprintf(&page, "| `%s` | %s |\n", code, strings.ReplaceAll(meanings[code], "|", `\|`))
	}
	return page.String(), nil
}

func describeCode(spec *ast.ValueSpec) (code, meaning string, err error) {
	var literal *ast.BasicLit
	if len(spec.Values) == 1 {
		literal, _ = spec.Values[0].(*ast.BasicLit)
	}
	if literal == nil {
		return "", "", fmt.Errorf("%s must be one string, spelled out", spec.Names[0])
	}
	meaning = strings.TrimSpace(spec.Doc.Text())
	if meaning == "" || strings.Contains(meaning, "\n") {
		return "", "", fmt.Errorf("%s needs a comment of one line above it, for the manual", spec.Names[0])
	}
	return strings.Trim(literal.Value, `"`), meaning, nil
}
