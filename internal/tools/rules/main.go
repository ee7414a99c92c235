// Command rules checks what golangci-lint cannot. Run it in the repository's root; it only parses, so it is quick.
//
//	go run ./internal/tools/rules [-shrink] [DIR...]
//
// The rules are:
//
//	columns  a line has at most 120 columns
//	header   the header of an if or a switch may declare, and has no other statement
//	name     the core names no ecosystem, package manager or lockfile
//	code     an error code is a constant of the table, and each constant is used
//
// Code that is older than a rule is counted in backlog.txt. A file may have no more findings than it has there.
package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log"
	"os"
	"path"
	"slices"
	"strings"
)

// A source is one parsed Go file.
type source struct {
	name      string // slash-separated, from the repository's root
	text      string
	tree      *ast.File
	positions *token.FileSet
}

// A finding is one breach of a rule.
type finding struct {
	file, rule string
	line       int
	message    string
}

func main() {
	log.SetFlags(0)
	shrink := flag.Bool("shrink", false, "lower the counts in "+backlogFile+" to what is left")
	flag.Parse()
	sources, err := parseAll(os.DirFS("."))
	if err != nil {
		log.Fatal(err)
	}
	allowed, err := readBacklog(backlogFile)
	if err != nil {
		log.Fatal(err)
	}
	findings := check(sources)
	if *shrink {
		if err := os.WriteFile(backlogFile, []byte(allowed.shrunkTo(findings).String()), 0o644); err != nil {
			log.Fatal(err)
		}
	}
	failed := false
	for _, f := range allowed.excess(findings) {
		if flag.NArg() == 0 || isBelow(f.file, flag.Args()...) {
			fmt.Printf("%s:%d: %s (%s)\n", f.file, f.line, f.message, f.rule)
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
}

func check(sources []*source) []finding {
	names := ecosystemNames()
	var findings []finding
	for _, s := range sources {
		findings = slices.Concat(findings, longLines(s), busyHeaders(s), names.inCore(s))
	}
	return append(findings, looseCodes(sources)...)
}

func parseAll(fsys fs.FS) (sources []*source, _ error) {
	positions := token.NewFileSet()
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		notOurs := entry.Name()[0] == '.' || entry.Name() == "testdata" || name == "bin" || name == "dist"
		if entry.IsDir() && notOurs {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" {
			return nil
		}
		text, err := fs.ReadFile(fsys, name)
		if err != nil {
			return err
		}
		tree, err := parser.ParseFile(positions, name, text, parser.ParseComments|parser.SkipObjectResolution)
		sources = append(sources, &source{name: name, text: string(text), tree: tree, positions: positions})
		return err
	})
	return sources, err
}

func (s *source) finding(at ast.Node, rule, format string, args ...any) finding {
	line := s.positions.Position(at.Pos()).Line
	return finding{file: s.name, rule: rule, line: line, message: fmt.Sprintf(format, args...)}
}

// isProduct reports whether the file may be linked into socket-patch.
func (s *source) isProduct() bool {
	isTest := strings.HasSuffix(s.name, "_test.go")
	return !isTest && !isBelow(s.name, "internal/testing", "internal/tools", "examples", "fuzz")
}

func isBelow(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return strings.HasPrefix(name+"/", path.Clean(dir)+"/")
	})
}
