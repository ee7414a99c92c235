package source

import (
	"path"
	"slices"
	"strings"
)

// IsAside reports whether a package's file is by its name a test, a document, a
// tool's settings or a description of types: nothing that its users run.
func IsAside(name string) bool {
	dirs := strings.Split(strings.ToLower(name), "/")
	base := dirs[len(dirs)-1]
	for depth, dir := range dirs[:len(dirs)-1] {
		// Below the top, a directory with such a name may be part of the product.
		if strings.HasPrefix(dir, ".") || among(dir, asideAnywhere) || depth == 0 && among(dir, asideAtTop) {
			return true
		}
	}
	stem, _, _ := strings.Cut(base, ".")
	document := among(path.Ext(base), ".txt .html") || stem == base
	return strings.HasPrefix(base, ".") || document && among(strings.Split(stem, "-")[0], documents) ||
		slices.ContainsFunc(strings.Fields(asideFiles), func(pattern string) bool {
			matches, _ := path.Match(pattern, base) // the patterns are well formed
			return matches
		})
}

const (
	asideAnywhere = "tests __tests__ testdata __mocks__ __snapshots__"
	asideAtTop    = "test spec doc docs example examples bench benches benchmark benchmarks fuzz man coverage " +
		"changelog changelog.d changes news"
	documents  = "readme license licence copying notice authors contributors changelog changes history news makefile"
	asideFiles = "*.md *.markdown *.rst *.adoc *.map *.d.ts *.d.mts *.d.cts *.pyi py.typed *.flow *.lock *.nix " +
		"*.orig *_test.go *.test.* *.spec.* test.js tests.js test_*.py conftest.py tests.rs bower.json " +
		"component.json tsconfig*.json jsdoc.json karma.conf.js gruntfile.js gulpfile.js rollup.config.* " +
		"webpack.config.* eslint.config.* jest.config.* tox.ini"
)

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
