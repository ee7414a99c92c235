package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A compiled project is a Go or Rust program that prints a word from each of
// its dependencies. Their registry is the feed.
type compiled struct {
	*testkit.Project
	feed    *testkit.Feed
	cache   string   // of downloaded packages
	command []string // builds from the lock and runs the program
}

func (c *compiled) serve(path string, data []byte) {
	c.feed.Mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
}

func (c *compiled) emptyCache() {
	c.must(os.RemoveAll(c.cache))
}

func (c *compiled) must(err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
}

// prints builds on an empty cache and checks whose code runs.
func (c *compiled) prints(want string) {
	c.T.Helper()
	c.emptyCache()
	if got := strings.TrimSpace(c.Exec(c.command[0], c.command[1:]...).Output()); !strings.HasSuffix(got, "> "+want) {
		c.T.Fatalf("the program printed %q, want %q", got, want)
	}
}

func (c *compiled) scan(mode string, more ...string) testkit.Result {
	c.T.Helper()
	return c.Run(append([]string{"scan", "--json", "--mode", mode}, more...)...)
}

func (c *compiled) reference(args ...string) testkit.Result {
	c.T.Helper()
	return c.Exec(testkit.Reference(c.T), append(args, "--json", "--yes")...)
}

// attests checks that status passes and that vex covers n patches.
func (c *compiled) attests(n int64) {
	c.T.Helper()
	c.Run("status")
	if r := c.Run("vex", "--product", "pkg:generic/app"); r.JSON("statements.#").Int() != n {
		c.T.Fatalf("want %d statements:\n%s", n, r.Output())
	}
}

// says runs socket-patch, which must exit with code and mention each of wants.
func (c *compiled) says(code int, command string, wants ...string) {
	c.T.Helper()
	r := c.Try(strings.Fields(command)...)
	for _, want := range append(wants, "") {
		if r.Code != code || !strings.Contains(r.Output(), want) {
			c.T.Fatalf("%s: got exit code %d, want %d and %q:\n%s", command, r.Code, code, want, r.Output())
		}
	}
}

// vouch lets vex attest agent mode, for which Go and Cargo have no install hook.
func (c *compiled) vouch() {
	if name := ".socket/manifest.json"; c.Exists(name) && !strings.Contains(c.Read(name), `"manual"`) {
		c.Write(testkit.Files{name: `{"setup": {"manual": ["golang", "cargo"]},` + c.Read(name)[1:]})
	}
}

func (c *compiled) replace(name, old, with string) {
	c.T.Helper()
	if !strings.Contains(c.Read(name), old) {
		c.T.Fatalf("%s lacks %q:\n%s", name, old, c.Read(name))
	}
	c.Write(testkit.Files{name: strings.ReplaceAll(c.Read(name), old, with)})
}

// restoresInAnyOrder pins two patches in files saved in various ways, and
// takes them back in both orders.
func (c *compiled) restoresInAnyOrder(t *testing.T, modes, names []string, a, b *testkit.Patch) {
	clean := c.ReadTree(".")
	for form, save := range map[string]func(string) string{
		"no final newline": strings.TrimSpace,
		"BOM and CRLF":     func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"blank lines":      func(s string) string { return "\n" + s + "\n\n" },
	} {
		for _, name := range names {
			c.Write(testkit.Files{name: save(clean[name])})
		}
		before := c.Snapshot(".socket")
		for _, mode := range modes {
			for _, order := range [][]*testkit.Patch{{a, b}, {b, a}} {
				c.scan(mode)
				for _, name := range names {
					if text := c.Read(name); form == "BOM and CRLF" && strings.Count(text, "\n") != strings.Count(text, "\r\n") {
						t.Errorf("%s mode mixed the line endings of %s: %q", mode, name, text)
					}
				}
				for _, fix := range order {
					c.Run("remove", fix.UUID)
				}
				if diff := before.Diff(c.Snapshot(".socket")); diff != "" {
					t.Fatalf("%s, %s mode:\n%s", form, mode, diff)
				}
			}
		}
	}
}
