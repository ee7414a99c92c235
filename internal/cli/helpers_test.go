package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	left     = "node_modules/left"
	leftPURL = "pkg:npm/left@1.0.0"
	lockfile = "package-lock.json"
	manifest = ".socket/manifest.json"
)

// A desk is a project laid out by hand, whose commands run in this process.
type desk struct {
	*testkit.Project
	feed *testkit.Feed
	// fix patches left, which is installed beside right.
	fix *testkit.Patch
	// typed, if set, is what the user types at a terminal.
	typed *string
	ctx   context.Context
}

func bareDesk(t testing.TB, files testkit.Files) *desk {
	feed := testkit.NewFeed(t)
	d := &desk{Project: testkit.NewProject(t, feed), feed: feed, ctx: t.Context()}
	d.Env = append(d.Env, "NO_COLOR=", "TERM=xterm", "npm_lifecycle_event=")
	d.Write(files)
	return d
}

func newDesk(t testing.TB) *desk {
	d := bareDesk(t, testkit.Files{
		"package.json": `{"name": "app", "version": "1.0.0", "private": true, ` +
			`"dependencies": {"left": "1.0.0", "right": "1.0.0"}}` +
			"\n",
	})
	packages := map[string]any{"": map[string]any{"name": "app"}}
	for _, name := range []string{"left", "right"} {
		dir := "node_modules/" + name
		d.Write(testkit.Files{
			dir + "/package.json": `{"name": "` + name + `", "version": "1.0.0"}`, dir + "/index.js": "// " + name +
				"\n",
		})
		packages[dir] = map[string]any{
			"version": "1.0.0", "resolved": d.feed.URL + "/" + name + "/-/" + name + "-1.0.0.tgz",
			"integrity": patch.SRI(testkit.Tarball(t, "package/", d.ReadTree(dir))),
		}
	}
	lock, err := json.MarshalIndent(map[string]any{"name": "app", "lockfileVersion": 3, "packages": packages}, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	d.Write(testkit.Files{lockfile: string(lock) + "\n"})
	d.fix = d.NPMPatch(left, "index.js")
	d.feed.Add(d.fix)
	return d
}

func (d *desk) with(env ...string) *desk {
	next := *d
	next.Project = d.With(env...)
	return &next
}

func (d *desk) typing(text string) *desk {
	next := *d
	next.typed = &text
	return &next
}

func (d *desk) getenv(name string) string {
	for _, pair := range slices.Backward(d.Env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return map[string]string{"SOCKET_CWD": d.Dir}[name]
}

type result struct {
	t              testing.TB
	line           string
	code           int
	stdout, stderr string
}

// try runs a command line, split at spaces, in which "" is an empty word.
func (d *desk) try(line string) result {
	args := strings.Fields(line)
	if i := slices.Index(args, `""`); i >= 0 {
		args[i] = ""
	}
	var stdout, stderr bytes.Buffer
	env := cli.Env{Stdin: unreadable{d.T}, Stdout: &stdout, Stderr: &stderr, Getenv: d.getenv}
	if d.typed != nil {
		env.Stdin, env.IsTerminal = strings.NewReader(*d.typed), func(any) bool { return true }
	}
	code := cli.Run(d.ctx, args, env)
	testkit.CheckAnswer(d.T, args, stdout.String())
	return result{d.T, line, code, stdout.String(), stderr.String()}
}

type unreadable struct{ t testing.TB }

func (u unreadable) Read([]byte) (int, error) {
	u.t.Error("read standard input, which is not a terminal")
	return 0, context.Canceled
}

// exits runs a command line that must end with code.
func (d *desk) exits(code int, line string) result {
	d.T.Helper()
	r := d.try(line)
	if r.code != code {
		d.T.Fatalf("want exit code %d from %s", code, r)
	}
	return r
}

func (d *desk) ok(line string) result {
	d.T.Helper()
	return d.exits(0, line)
}

func (d *desk) wantPatched(want bool) {
	d.T.Helper()
	if d.Patched(left, d.fix) != want || d.Pristine(left, d.fix) == want {
		d.T.Fatalf("want patched to be %t; index.js is %q", want, d.Read(left+"/index.js"))
	}
}

func (r result) String() string {
	return fmt.Sprintf("`%s`, which exited %d:\n%s%s", r.line, r.code, r.stdout, r.stderr)
}

func (r result) get(path string) gjson.Result {
	r.t.Helper()
	if !json.Valid([]byte(r.stdout)) {
		r.t.Fatalf("want one JSON document from %s", r)
	}
	return gjson.Get(r.stdout, path)
}

// has checks facts of the form PATH=VALUE, a gjson path and its compact text.
func (r result) has(facts ...string) result {
	r.t.Helper()
	for _, fact := range facts {
		i := strings.LastIndexByte(fact, '=')
		value := r.get(fact[:i])
		got := value.String()
		if value.Type == gjson.JSON {
			got = value.Get("@ugly").Raw
		}
		if got != fact[i+1:] {
			r.t.Errorf("want %s, not %s, from %s", fact, got, r)
		}
	}
	return r
}

// keys checks the keys of the object at path, in order.
func (r result) keys(path, want string) result {
	r.t.Helper()
	var got []string
	for key := range r.get(path).ForEach {
		got = append(got, key.Str)
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("want the keys %q at %s, not %q, from %s", want, path, got, r)
	}
	return r
}

func (r result) says(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			r.t.Errorf("want %q from %s", text, r)
		}
	}
	return r
}

func (r result) never(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.stdout+r.stderr, text) {
			r.t.Errorf("want no %q from %s", text, r)
		}
	}
	return r
}
