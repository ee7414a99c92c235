package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// proofsVariable names the file in which `make support` collects what the tests prove.
const proofsVariable = "TEST_PROOFS"

// Proves says that this test, if it passes, has seen a real tool load the patched bytes in these modes.
// The manual's support matrix is made of these calls. Each must stand in the body of a Test function.
func Proves(t testing.TB, tool, version string, modes ...string) {
	name := os.Getenv(proofsVariable)
	if name == "" {
		return
	}
	t.Cleanup(func() {
		if t.Failed() || t.Skipped() {
			return
		}
		file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		check(t, err)
		test, _, _ := strings.Cut(t.Name(), "/")
		for _, mode := range modes {
			_, err := fmt.Fprintf(file, "%s\t%s\t%s\t%s\n", tool, mode, version, test)
			check(t, err)
		}
		check(t, file.Close())
	})
}

// VersionOf asks a tool that the tests do not choose, for Proves. It runs nothing unless proofs are being collected.
func (p *Project) VersionOf(command ...string) string {
	if os.Getenv(proofsVariable) == "" {
		return ""
	}
	said := p.Exec("env", command...).Stdout // env looks in the project's PATH
	return regexp.MustCompile(`\d+\.\d+(\.\d+)?(-rc\.\d+)?`).FindString(said)
}

// Root returns the directory of the checkout.
func Root(t testing.TB) string {
	dir, err := os.Getwd()
	check(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil || dir == filepath.Dir(dir) {
			return dir
		}
		dir = filepath.Dir(dir)
	}
}
