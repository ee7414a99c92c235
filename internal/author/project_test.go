package author_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// These tests use a made-up registry. Package e2e has the real tools.

const (
	index   = "one\ntwo\nthree\n"
	top     = "node_modules/x"
	nested  = "node_modules/@s/y/node_modules/x"
	scoped  = "node_modules/@s/y"
	ghsa    = "GHSA-2222-cccc-ffff"
	journal = ".socket/txn"
)

// A project has @s/y 1.0.0, with a copy of x below it, and x 1.0.0.
type project struct {
	*testkit.Project
	feed *testkit.Feed
}

// later has index.js of the releases after 1.0.0 that differ in it.
var later = map[string]string{"2.1.0": "zero\n" + index, "3.0.0": "one\nII\nthree\n", "4.0.0": "one\n2\nthree\n"}

func published(name, version string) testkit.Files {
	needs := ""
	if version == "2.0.0" {
		needs = `, "dependencies": {"@s/y": "^1.0.0"}`
	}
	return testkit.Files{
		"package.json": fmt.Sprintf(`{"name": %q, "version": %q%s}`, name, version, needs),
		"index.js":     cmp.Or(later[version], index), "lib/b.js": "b\n", ".gitignore": "dist\n",
	}
}

func newProject(t *testing.T, nestedVersion string) *project {
	t.Parallel()
	return layOut(t, nestedVersion)
}

func layOut(t *testing.T, nestedVersion string) *project {
	feed := testkit.NewFeed(t)
	p := &project{testkit.NewProject(t, feed), feed}
	archives := map[string][]byte{}
	feed.Mux.HandleFunc("/registry/", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(archives[r.URL.Path])
	})
	entries := map[string]any{"": map[string]string{"name": "app"}}
	for dir, id := range map[string][2]string{top: {"x", "1.0.0"}, scoped: {"@s/y", "1.0.0"},
		nested: {"x", nestedVersion}} {
		files := published(id[0], id[1])
		archive, route := testkit.Tarball(t, "package/", files),
			"/registry/"+id[0]+"/-/"+path.Base(id[0])+"-"+id[1]+".tgz"
		archives[route] = archive
		entries[dir] = map[string]string{"version": id[1], "resolved": feed.URL + route,
			"integrity": patch.SRI(archive)}
		for name, text := range files { // npm renames this one
			p.Write(testkit.Files{dir + "/" + strings.Replace(name, ".gitignore", ".npmignore", 1): text})
		}
	}
	lock, _ := json.MarshalIndent(map[string]any{"lockfileVersion": 3, "packages": entries}, "", "  ")
	p.Write(testkit.Files{"package.json": `{"name": "app", "private": true}`, "package-lock.json": string(lock)})
	return p
}

func (p *project) call(ctx context.Context, args ...string) (int, gjson.Result) {
	args = append(args, "--json")
	code, stdout := p.typing(ctx, "", args...)
	testkit.CheckAnswer(p.T, args, stdout)
	return code, gjson.Get(stdout, "@ugly")
}

// typing runs a command at a terminal, or without one if nothing is typed.
func (p *project) typing(ctx context.Context, typed string, args ...string) (int, string) {
	var stdout, stderr strings.Builder
	env := map[string]string{"SOCKET_NO_CONFIG": "1", "SOCKET_PROXY_URL": p.feed.URL, "SOCKET_API_URL": p.feed.URL}
	code := cli.Run(ctx, append(args, "--cwd", p.Dir), cli.Env{
		Stdin: strings.NewReader(typed), Stdout: &stdout, Stderr: &stderr,
		Getenv:     func(name string) string { return env[name] },
		IsTerminal: func(any) bool { return typed != "" },
	})
	return code, stdout.String()
}

func (p *project) ok(args ...string) gjson.Result {
	p.T.Helper()
	code, report := p.call(p.T.Context(), args...)
	if code != 0 {
		p.T.Fatalf("%v exited with %d: %s", args, code, report)
	}
	return report
}

// refused expects an error that has the code and the text, and no change.
func (p *project) refused(code, text string, args ...string) {
	p.T.Helper()
	before := p.Snapshot()
	exit, report := p.call(p.T.Context(), args...)
	if e := report.Get("error"); exit != 1 || e.Get("code").Str != code ||
		!strings.Contains(e.Get("message").Str, text) {
		p.T.Fatalf("%v exited with %d: %s\nwant %s with %q", args, exit, report, code, text)
	}
	p.Unchanged(before)
}

func (p *project) record(purl string) gjson.Result {
	return gjson.Get(p.Read(".socket/manifest.json"), "patches").Map()[purl]
}

func (p *project) holds(files testkit.Files) {
	p.T.Helper()
	got := testkit.Files{}
	for name := range files {
		got[name] = p.Read(name)
	}
	if !maps.Equal(got, files) {
		p.T.Fatalf("got %q, want %q", got, files)
	}
}

func diffOf(name, old, changed string) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\n", name) + udiff.Unified("a/"+name, "b/"+name, old, changed)
}
