package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/socketpatch/socket-patch/txn"
)

// A renaming is one run of the codemod.
type renaming struct {
	dir              string // the package's new directory
	oldPath, newPath string // its import paths
	oldName, newName string // what its files call it
}

// renamePackage moves the directory first. The walk then sees the tree as it
// will be, and files that need no edit, such as test data, are never copied.
func renamePackage(tx *txn.Tx, from, to string) error {
	goMod, err := tx.ReadFile("go.mod")
	if err != nil {
		return fmt.Errorf("run this in the root of a module: %w", err)
	}
	module := modfile.ModulePath(goMod)
	r := renaming{
		dir:     to,
		oldPath: path.Join(module, from), newPath: path.Join(module, to),
		oldName: path.Base(from), newName: path.Base(to),
	}
	if !token.IsIdentifier(r.newName) {
		return fmt.Errorf("%q cannot be the name of a package", r.newName)
	}
	if err := tx.Rename(from, to, txn.Exclusive()); err != nil {
		return err
	}
	moved, err := parseDir(tx, to)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(moved, func(f *source) bool { return f.ast.Name.Name == r.oldName }) {
		r.newName = r.oldName // a command, or a package that is not named after its directory
	}
	return fs.WalkDir(tx, ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if dir != "." && isPassedOver(entry.Name()) {
			return fs.SkipDir
		}
		return r.rewriteDir(tx, dir)
	})
}

// isPassedOver reports whether the go command ignores a directory.
func isPassedOver(name string) bool {
	return name == "testdata" || name == "vendor" || name[0] == '.' || name[0] == '_'
}

func (r renaming) rewriteDir(tx *txn.Tx, dir string) error {
	files, err := parseDir(tx, dir)
	if err != nil {
		return err
	}
	taken := slices.ContainsFunc(files, func(f *source) bool { return len(f.identifiers(r.newName)) > 0 })
	for _, f := range files {
		if suffix, ok := strings.CutPrefix(f.ast.Name.Name, r.oldName); ok && dir == r.dir {
			if suffix == "" || suffix == "_test" {
				f.replace(f.ast.Name, r.newName+suffix)
			}
		}
		for _, spec := range f.ast.Imports {
			r.rewriteImport(f, spec, taken)
		}
		if len(f.edits) > 0 {
			err = errors.Join(err, tx.WriteFile(f.name, f.edited()))
		}
	}
	return err
}

func (r renaming) rewriteImport(f *source, spec *ast.ImportSpec, newNameTaken bool) {
	imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
	rest, ok := strings.CutPrefix(imported, r.oldPath)
	if !ok || rest != "" && rest[0] != '/' {
		return
	}
	text := strconv.Quote(r.newPath + rest)
	if rest != "" || spec.Name != nil || r.oldName == r.newName {
		f.replace(spec.Path, text)
		return
	}
	// Where either name means something else too, an alias is always right.
	uses := f.qualifiers(r.oldName)
	if newNameTaken || len(uses) != len(f.identifiers(r.oldName)) {
		f.replace(spec.Path, r.oldName+" "+text)
		return
	}
	f.replace(spec.Path, text)
	for _, use := range uses {
		f.replace(use, r.newName)
	}
}

// A source is a Go file and the edits to make in it.
type source struct {
	name  string
	text  []byte
	ast   *ast.File
	edits []edit
}

type edit struct {
	start, end int
	text       string
}

func parseDir(fsys fs.FS, dir string) (files []*source, err error) {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() || path.Ext(entry.Name()) != ".go" {
			continue
		}
		name := path.Join(dir, entry.Name())
		text, err := fs.ReadFile(fsys, name)
		if err != nil {
			return nil, err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, &source{name: name, text: text, ast: parsed})
	}
	return files, nil
}

// identifiers returns each use of a name, but for the package clause and what
// follows a dot.
func (f *source) identifiers(name string) (found []*ast.Ident) {
	selected := map[*ast.Ident]bool{f.ast.Name: true}
	for node := range ast.Preorder(f.ast) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			selected[node.Sel] = true
		case *ast.Ident:
			if node.Name == name && !selected[node] {
				found = append(found, node)
			}
		}
	}
	return found
}

// qualifiers returns each use of a name before a dot.
func (f *source) qualifiers(name string) (found []*ast.Ident) {
	for node := range ast.Preorder(f.ast) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if id, ok := selector.X.(*ast.Ident); ok && id.Name == name {
				found = append(found, id)
			}
		}
	}
	return found
}

func (f *source) replace(node ast.Node, text string) {
	start, end := int(node.Pos()-f.ast.FileStart), int(node.End()-f.ast.FileStart)
	f.edits = append(f.edits, edit{start: start, end: end, text: text})
}

// edited formats the result, which sorts the imports, only if the file was formatted.
func (f *source) edited() []byte {
	slices.SortFunc(f.edits, func(a, b edit) int { return cmp.Compare(b.start, a.start) })
	text := slices.Clone(f.text)
	for _, e := range f.edits {
		text = slices.Replace(text, e.start, e.end, []byte(e.text)...)
	}
	before, _ := format.Source(f.text) // it has been parsed
	if formatted, err := format.Source(text); err == nil && bytes.Equal(before, f.text) {
		return formatted
	}
	return text
}
