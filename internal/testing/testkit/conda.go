package testkit

import (
	"path/filepath"
	"strings"
	"testing"
)

// Conda installs packages from conda-forge, such as "jq=1.8", in an environment
// of their own, and returns the directory of its programs.
func Conda(t testing.TB, packages ...string) string {
	t.Helper()
	micromamba := Tool(t, "micromamba")
	home := install(t, "conda-"+strings.ReplaceAll(strings.Join(packages, "+"), "=", "-"), func(dir string) error {
		create := []string{"create", "-q", "-y", "-p", "./env", "--override-channels", "-c", "conda-forge"}
		return run(dir, micromamba, append(create, packages...)...)
	})
	return filepath.Join(home, "env", "bin")
}
