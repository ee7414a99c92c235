package testkit

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// MavenPlugin returns a local repository that has a plugin, given as GROUP:ARTIFACT:VERSION. A test copies it.
func MavenPlugin(t testing.TB, plugin string) string {
	t.Helper()
	mvn := Tool(t, "mvn")
	home := install(t, "maven-"+strings.ReplaceAll(plugin, ":", "+"), func(dir string) error {
		repository := filepath.Join(dir, "repository")
		if err := run(dir, mvn, "--batch-mode", "-Dmaven.repo.local="+repository, plugin+":help"); err != nil {
			return err
		}
		// These tie each file to the repository that it came from, which a test does not have.
		return filepath.WalkDir(repository, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "_remote.repositories" {
				return os.Remove(name)
			}
			return err
		})
	})
	return filepath.Join(home, "repository")
}
