package npm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/txn"
)

// A tree is a project in TOP/app, with room beside it for stores.
type tree struct {
	ecosystems.Project
	store   *txn.Store
	entries []ecosystems.Entry
	// want holds "DIR NAME@VERSION OWNER" for each copy that layOut was told of.
	want []string
}

func newTree(t testing.TB, layout string) *tree {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	root := filepath.Join(top, "app")
	must(t, os.Mkdir(root, 0o755))
	store, err := txn.Open(t.Context(), root, txn.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	tr := &tree{store: store}
	tr.Project = ecosystems.Project{
		Disk: store.Disk(), Root: filepath.ToSlash(root),
		Entries: func() []ecosystems.Entry { return tr.entries },
		Getenv:  func(string) string { return "" },
		Ask:     func(string, ...string) (string, error) { return "", exec.ErrNotFound },
	}
	tr.layOut(t, layout)
	return tr
}

// layOut adds one thing for each line. TOP stands for the project's parent.
//
//	DIR NAME@VERSION [OWNER]    a package, which Copies should find if OWNER is given
//	LINK -> TARGET
//	FILE = TEXT                 with \n for a new line
//	lock NAME@VERSION ORIGIN [LOCATION]
func (tr *tree) layOut(t testing.TB, layout string) {
	t.Helper()
	origins := map[string]ecosystems.Origin{"registry": ecosystems.Registry, "hosted": ecosystems.Hosted, "local": ecosystems.Local}
	for line := range strings.Lines(strings.ReplaceAll(layout, "TOP", filepath.Dir(tr.Root))) {
		words := append(strings.Fields(line), "", "", "", "")
		name := filepath.Join(tr.Root, words[0])
		switch {
		case words[0] == "":
		case words[0] == "lock":
			tr.entries = append(tr.entries, ecosystems.Entry{Package: release(words[1]), Origin: origins[words[2]], Location: words[3]})
		case words[1] == "->":
			must(t, os.MkdirAll(filepath.Dir(name), 0o755))
			must(t, os.RemoveAll(name))
			must(t, os.Symlink(words[2], name))
		case words[1] == "=":
			_, text, _ := strings.Cut(strings.TrimSpace(line), "=")
			write(t, name, strings.ReplaceAll(strings.TrimSpace(text), `\n`, "\n"))
		default:
			pkg := release(words[1])
			write(t, name+"/package.json", fmt.Sprintf(`{"name": %q, "version": %q}`, pkg.Name, pkg.Version))
			if words[2] != "" {
				tr.want = append(tr.want, strings.Join(words[:3], " "))
			}
		}
	}
}

func (tr *tree) describe(c ecosystems.Copy) string {
	owners := map[ecosystems.Owner]string{
		ecosystems.Shared: "shared", ecosystems.Private: "private", ecosystems.Source: "source", ecosystems.Unshared: "unshared",
	}
	dir := strings.Replace(c.Dir, filepath.Dir(tr.Root), "..", 1)
	return fmt.Sprintf("%s %s@%s %s", dir, c.Package.Name, c.Package.Version, owners[c.Owner])
}

func release(id string) ecosystems.Package {
	at := strings.LastIndexByte(id, '@')
	return ecosystems.NewPackage("npm", id[:at], id[at+1:])
}

func write(t testing.TB, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(text), 0o644))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
