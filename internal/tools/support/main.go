// Command support runs each test that calls testkit.Proves, with every version of
// its tool, and writes the manual's support matrix from those that pass.
//
// With arguments, it runs only the tests of those names, and keeps the other proofs.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/base/index"
)

const (
	page = "docs/support.md"
	// record has a line for each proof, and names the test that gave it.
	record = "internal/tools/support/proofs.tsv"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(chosen []string) error {
	tests, err := provingTests(os.DirFS("."))
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		chosen = slices.Collect(maps.Keys(tests))
	}
	fresh, failure := prove(tests, chosen) // a test that fails loses its place in the table
	if fresh == "" {
		return failure
	}
	old, err := os.ReadFile(record)
	if err != nil {
		return err
	}
	kept := index.Filter(parse(string(old)), func(p proof) bool {
		return tests[p.test] != "" && !slices.Contains(chosen, p.test)
	})
	proofs := append(kept, parse(fresh)...)
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	return errors.Join(
		failure,
		os.WriteFile(record, []byte(format(proofs)), 0o666),
		os.WriteFile(page, []byte(withTable(string(text), proofs)), 0o666),
	)
}

// provingTests maps the name of each test that calls testkit.Proves to its directory.
func provingTests(fsys fs.FS) (map[string]string, error) {
	tests := map[string]string{}
	function := regexp.MustCompile(`(?ms)^func (Test\w+)\([^\n]*\{$(.*?)^\}$`)
	return tests, fs.WalkDir(fsys, "internal", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(fsys, name)
		for _, parts := range function.FindAllStringSubmatch(string(source), -1) {
			if strings.Contains(parts[2], "testkit.Proves(") {
				tests[parts[1]] = "./" + filepath.Dir(name)
			}
		}
		return err
	})
}

// prove runs tests, and returns what they recorded. A missing tool fails, as in CI.
func prove(tests map[string]string, chosen []string) (string, error) {
	log, err := os.CreateTemp("", "proofs")
	if err != nil {
		return "", err
	}
	defer func() { _ = errors.Join(log.Close(), os.Remove(log.Name())) }() // it is only scratch
	var dirs []string
	for _, test := range chosen {
		if tests[test] == "" {
			return "", fmt.Errorf("no test named %s calls testkit.Proves", test)
		}
		dirs = append(dirs, tests[test])
	}
	args := []string{"test", "-vet=off", "-count=1", "-timeout=0", "-run", "^(" + strings.Join(chosen, "|") + ")$"}
	cmd := exec.Command("go", append(args, slices.Compact(slices.Sorted(slices.Values(dirs)))...)...)
	cmd.Env = append(os.Environ(), "CI=true", "TEST_MATRIX=1", "TEST_PROOFS="+log.Name())
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	failure := cmd.Run()
	text, err := os.ReadFile(log.Name())
	return string(text), errors.Join(failure, err)
}
