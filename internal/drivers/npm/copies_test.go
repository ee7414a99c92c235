package npm

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
)

// check requires the wanted copies, and an error with the code, if any.
func (tr *tree) check(t *testing.T, code string) []ecosystems.Copy {
	t.Helper()
	copies, err := eco{}.Copies(tr.Project)
	if diag.Code(err, "") != code || (err == nil) != (code == "") {
		t.Errorf("got error %v, want code %q", err, code)
	}
	var got []string
	for _, c := range copies {
		got = append(got, tr.describe(c))
		if c.Owner == ecosystems.Private && !within(c.Dir, c.Home) {
			t.Errorf("%s has the home %q", c.Dir, c.Home)
		}
		if refused := c.Owner == ecosystems.Shared || c.Owner == ecosystems.Source; refused && c.Why.Remedy == "" {
			t.Errorf("%s is refused with no way out", c.Dir)
		}
	}
	slices.Sort(got)
	slices.Sort(tr.want)
	if !slices.Equal(got, tr.want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(tr.want, "\n"))
	}
	return copies
}

func TestLayouts(t *testing.T) {
	layouts, err := txtar.ParseFile("testdata/layouts.txtar")
	must(t, err)
	for _, layout := range layouts.Files {
		t.Run(layout.Name, func(t *testing.T) { newTree(t, string(layout.Data)).check(t, "") })
	}
}

func TestManifestWithByteOrderMark(t *testing.T) {
	newTree(t, "node_modules/a a@1 private\n"+
		"node_modules/a/package.json = \ufeff{\r\\n\t\"author\": {\"name\": \"x\"}, \"name\": \"a\", \"version\": \"1\"}").check(t, "")
}

// Discovery reads only the start of a manifest, which must not cut a value.
func TestLongManifests(t *testing.T) {
	var layout strings.Builder
	for n := range 50 {
		fmt.Fprintf(&layout, "node_modules/p%d a@1.2.30 private\n", n)
		fmt.Fprintf(&layout, `node_modules/p%d/package.json = {"readme": "%s", "name": "a", "version": "1.2.30"}`+"\n", n, strings.Repeat("x", 64<<10-5-n))
	}
	newTree(t, layout.String()).check(t, "")
}

func TestPlugAndPlay(t *testing.T) {
	newTree(t, ".pnp.cjs = loader\nyarn.lock = lock\ndocs/node_modules/a a@1 private").check(t, "yarn_pnp_unsupported")
	newTree(t, ".pnp.cjs = loader\npnpm-lock.yaml = lock").check(t, "pnpm_pnp_unsupported")
}

func TestBrokenManifestRefusesWhatItMightBe(t *testing.T) {
	const layout = "node_modules/b b@1 private\nnode_modules/a/package.json = {\"name\": \"a\", \"ver\n"
	newTree(t, layout).check(t, "install_unreadable")

	tr := newTree(t, layout+"lock a@1 registry")
	tr.want = append(tr.want, "node_modules/a a@1 shared")
	if why := tr.check(t, "")[0].Why; !strings.Contains(why.Msg, "node_modules/a/package.json") {
		t.Errorf("refused with %v", why)
	}
}

// denied is a disk on which one name cannot be read.
type denied struct {
	ecosystems.FS
	name string
}

func deny[T any](d denied, name string, read func(string) (T, error)) (none T, err error) {
	if name == d.name {
		return none, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return read(name)
}

func (d denied) ReadFile(name string) ([]byte, error)       { return deny(d, name, d.FS.ReadFile) }
func (d denied) ReadDir(name string) ([]fs.DirEntry, error) { return deny(d, name, d.FS.ReadDir) }
func (d denied) Lstat(name string) (fs.FileInfo, error)     { return deny(d, name, d.FS.Lstat) }
func (d denied) ReadLink(name string) (string, error)       { return deny(d, name, d.FS.ReadLink) }

func TestNothingUnreadableIsPassedOver(t *testing.T) {
	const link, dir = "apps/m/node_modules/@s/a", "node_modules/.pnpm/a/node_modules/a"
	tr := newTree(t, "package.json = {\"workspaces\": [\"apps/*\"]}\ndata/x = x\n"+link+" -> ../../../../"+dir+"\n"+dir+" a@1")
	codes := map[string]string{"data": "directory_unsearched"}
	for name := range upward(dir + "/package.json") {
		codes[name] = "install_unreadable"
	}
	for name := range upward(link) {
		codes[name] = "install_unreadable"
	}
	for name, code := range codes {
		p := tr.Project
		p.Disk = denied{p.Disk, name}
		if _, err := (eco{}).Copies(p); diag.Code(err, "") != code || !errors.Is(err, fs.ErrPermission) {
			t.Errorf("with %s unreadable: %v", name, err)
		}
	}
}

func TestGlobalRoots(t *testing.T) {
	tr := newTree(t, `
		node_modules/local local@1
		../npm/lib/node_modules/a a@1 private
		../npm/lib/node_modules/linked -> ../../../checkout
		../checkout linked@1 source
		../pnpm/node_modules/.modules.yaml = virtualStoreDir: ../.pnpm
		../pnpm/node_modules/b -> ../.pnpm/b@1/node_modules/b
		../pnpm/.pnpm/b@1/node_modules/b b@1 private
		../yarn/node_modules/c c@1 private
		../bun/install/global/node_modules/d d@1 private`)
	top := path.Dir(tr.Root)
	answers := map[string]string{"npm": "/npm/lib/node_modules", "pnpm": "/pnpm/node_modules", "yarn": "/yarn", "bun": "/bun/bin"}
	tr.Global = true
	tr.Ask = func(program string, _ ...string) (string, error) { return "a notice\n" + top + answers[program], nil }
	tr.check(t, "")

	tr.Ask = func(string, ...string) (string, error) { return "", &exec.ExitError{} }
	tr.want = nil
	tr.check(t, "global_root_unknown")

	tr.want = []string{"../yarn/node_modules/c c@1 private"}
	for _, tr.GlobalPrefix = range []string{top + "/yarn", top + "/yarn/node_modules"} {
		tr.check(t, "")
	}
}

// BenchmarkCopies reads 2 kB manifests. In the store each package has three dependencies.
func BenchmarkCopies(b *testing.B) {
	for _, layout := range []string{"hoisted", "store"} {
		for _, n := range []int{1300, 13000} {
			b.Run(fmt.Sprint(layout, "/", n), func(b *testing.B) {
				tr := newTree(b, manyPackages(n, layout == "store"))
				for b.Loop() {
					if copies, err := (eco{}).Copies(tr.Project); len(copies) != n {
						b.Fatal(len(copies), err)
					}
				}
			})
		}
	}
}

func manyPackages(n int, store bool) string {
	var layout strings.Builder
	entry := func(i int) string { return fmt.Sprintf("p%d@1/node_modules/p%[1]d", i) }
	for i := range n {
		dir := fmt.Sprint("node_modules/p", i)
		if store {
			dir = "node_modules/.pnpm/" + entry(i)
			fmt.Fprintf(&layout, "node_modules/.pnpm/node_modules/p%d -> ../%s\n", i, entry(i))
			for _, dep := range []int{(2*i + 1) % n, (2*i + 2) % n, (i + 7) % n} {
				if dep != i {
					fmt.Fprintf(&layout, "%s/p%d -> ../../%s\n", path.Dir(dir), dep, entry(dep))
				}
			}
		}
		fmt.Fprintf(&layout, "%s/package.json = {\"name\": \"p%d\", \"version\": \"1\", \"x\": \"%2000s\"}\n", dir, i, "")
	}
	if store {
		layout.WriteString("node_modules/p0 -> .pnpm/" + entry(0))
	}
	return layout.String()
}
