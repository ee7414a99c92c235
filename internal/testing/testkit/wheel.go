package testkit

import (
	"os"
	"path/filepath"
	"testing"
)

// PyPIFile returns a data file from a wheel. Nothing in the wheel is run.
func PyPIFile(t testing.TB, name, version, member string) []byte {
	t.Helper()
	python := Tool(t, "python3")
	home := install(t, "wheel-"+name+"@"+version, func(dir string) error {
		return run(dir, python, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:",
			"--ignore-requires-python", "--target", ".", name+"=="+version)
	})
	data, err := os.ReadFile(filepath.Join(home, filepath.FromSlash(member)))
	check(t, err)
	return data
}
