package testkit

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/patch"
)

// Files maps slash-separated names to contents.
type Files map[string]string

// Path returns the absolute path of a name in the project.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, filepath.FromSlash(name)) }

// Write creates files and their directories. It replaces an existing file, as
// that may be a hard link into a package manager's store.
func (p *Project) Write(files Files) {
	p.T.Helper()
	for name, text := range files {
		mode := fs.FileMode(0o644)
		if info, err := os.Stat(p.Path(name)); err == nil {
			mode = info.Mode().Perm()
			check(p.T, os.Remove(p.Path(name)))
		}
		check(p.T, os.MkdirAll(filepath.Dir(p.Path(name)), 0o755))
		check(p.T, os.WriteFile(p.Path(name), []byte(text), mode))
	}
}

// Read returns a file's contents.
func (p *Project) Read(name string) string {
	p.T.Helper()
	data, err := os.ReadFile(p.Path(name))
	check(p.T, err)
	return string(data)
}

// Exists reports whether there is anything at name.
func (p *Project) Exists(name string) bool {
	_, err := os.Lstat(p.Path(name))
	return err == nil
}

// Remove deletes files and directories.
func (p *Project) Remove(names ...string) {
	p.T.Helper()
	for _, name := range names {
		check(p.T, os.RemoveAll(p.Path(name)))
	}
}

// ReadTree returns the regular files below dir, less any node_modules there.
func (p *Project) ReadTree(dir string) Files {
	p.T.Helper()
	files := Files{}
	check(p.T, fs.WalkDir(os.DirFS(p.Path(dir)), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == "node_modules":
			return fs.SkipDir
		case d.Type().IsRegular():
			files[name] = p.Read(dir + "/" + name)
		}
		return nil
	}))
	return files
}

// A Snapshot describes each file, link and directory of a project.
type Snapshot map[string]string

// Snapshot leaves out the given names, and what no command promises to put
// back: the journal, the lock and the .socket directory that holds them.
func (p *Project) Snapshot(except ...string) Snapshot {
	p.T.Helper()
	except = append([]string{".socket/txn", ".socket/apply.lock", ".socket/.gitignore"}, except...)
	shot := Snapshot{}
	check(p.T, fs.WalkDir(os.DirFS(p.Dir), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(except, name) && d.IsDir():
			return fs.SkipDir
		case slices.Contains(except, name), name == ".socket":
			return nil
		}
		shot[name], err = p.describe(name, d)
		return err
	}))
	return shot
}

func (p *Project) describe(name string, d fs.DirEntry) (string, error) {
	if d.Type() == fs.ModeSymlink {
		target, err := os.Readlink(p.Path(name))
		return "link to " + target, err
	}
	info, err := d.Info()
	if err != nil || !d.Type().IsRegular() {
		return d.Type().String(), err
	}
	return fmt.Sprintf("%v %.16s", info.Mode(), patch.SHA256([]byte(p.Read(name)))), nil
}

// Diff lists what differs in a later snapshot, or returns "".
func (s Snapshot) Diff(later Snapshot) string {
	both := maps.Clone(s)
	maps.Copy(both, later)
	var diff strings.Builder
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if s[name] != later[name] {
			fmt.Fprintf(&diff, "%s: %q became %q\n", name, s[name], later[name])
		}
	}
	return diff.String()
}

// Unchanged fails the test unless the project still matches a snapshot taken
// with the same exceptions.
func (p *Project) Unchanged(before Snapshot, except ...string) {
	p.T.Helper()
	if diff := before.Diff(p.Snapshot(except...)); diff != "" {
		p.T.Fatalf("the project changed:\n%s", diff)
	}
}

// Symlink puts a link in place of whatever is at name.
func (p *Project) Symlink(name, target string) {
	p.T.Helper()
	p.Remove(name)
	check(p.T, os.MkdirAll(filepath.Dir(p.Path(name)), 0o755))
	check(p.T, os.Symlink(target, p.Path(name)))
}
