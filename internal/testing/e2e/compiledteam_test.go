package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func (c *compiled) git(args ...string) testkit.Result {
	c.T.Helper()
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@mail.example", "-c", "commit.gpgsign=false"}
	return c.TryExec(testkit.Tool(c.T, "git"), append(identity, args...)...)
}

func (c *compiled) commit() {
	c.T.Helper()
	c.git("add", "--all")
	if r := c.git("commit", "--message", "A step"); r.Code != 0 {
		c.T.Fatal(r.Output())
	}
}

// mergesTwoBranches adds a patch on each of two branches, merges them and goes back.
func (c *compiled) mergesTwoBranches(mode string, a, b *testkit.Patch, want string) {
	before := c.Snapshot(".socket", ".git")
	c.git("init", "--initial-branch=trunk")
	c.commit()
	c.git("switch", "--create", "side")
	c.Run("get", a.UUID, "--mode", mode)
	c.commit()
	c.git("switch", "trunk")
	c.Run("get", b.UUID, "--mode", mode)
	c.commit()
	if r := c.git("merge", "side"); r.Code == 0 {
		c.T.Fatalf("the branches were meant to conflict:\n%s", r.Output())
	}
	c.Run("fix")
	c.prints(want)
	c.Run("status")
	c.Run("remove", a.UUID)
	c.Run("remove", b.UUID)
	c.Unchanged(before, ".socket", ".git")
}

func TestGoMergesTwoBranches(t *testing.T) {
	for _, mode := range goModes {
		t.Run(mode, func(t *testing.T) {
			g := newGoProject(t)
			g.Exec("go", "mod", "vendor")
			g.command = []string{"go", "run", "."}
			g.mergesTwoBranches(mode, g.leaf, g.twig, "fixed fixed")
		})
	}
}

func TestCargoMergesTwoBranches(t *testing.T) {
	for _, mode := range []string{"vendored", "hosted"} {
		t.Run(mode, func(t *testing.T) {
			c := newCargoProject(t, cargoWorkspace)
			c.mergesTwoBranches(mode, c.leaf, c.offer("leaf", "0.9.0", "mended"), "fixed fixed mended flawed")
		})
	}
}

// The module's own settings for git would drop one of its files and convert the rest.
func TestGoCopiesSurviveGit(t *testing.T) {
	const odd = "modules.example/odd"
	for _, mode := range []string{"agent", "vendored"} {
		t.Run(mode, func(t *testing.T) {
			g := newGoProject(t)
			source := testkit.Files{
				".gitattributes": "* text=auto\n", ".gitignore": "*.gen.go\n",
				"odd.gen.go": "package odd\n", "a.so": "",
			}
			sums := g.publish(odd, "v1.0.0", source).sums
			g.offerChanges(odd, "v1.0.0", source, testkit.Files{"odd.gen.go": "package odd // mended\n"})
			g.Write(testkit.Files{
				"go.mod": goAppMod + "\nrequire " + odd + " v1.0.0\n", "go.sum": g.Read("go.sum") + sums,
				".gitignore": "vendor/\n*.so\n", ".gitattributes": "* text=auto\n",
			})
			g.Exec("go", "mod", "download")
			g.scan(mode)
			dir := map[string]string{"agent": ".socket/go-patches", "vendored": ".socket/vendor/golang"}[mode]
			written := g.ReadTree(dir)
			g.git("init")
			g.commit()
			g.Remove(".socket", "go.mod", "go.sum")
			g.git("-c", "core.autocrlf=true", "checkout", ".")
			for name, text := range written {
				if g.Read(dir+"/"+name) != text {
					t.Errorf("%s became %q", name, g.Read(dir+"/"+name))
				}
			}
			g.Run("status")

			// Without those settings git converts every file, and fix mends that.
			for name, text := range written {
				g.Write(testkit.Files{dir + "/" + name: strings.ReplaceAll(text, "\n", "\r\n")})
			}
			g.says(1, "status")
			g.Run("fix")
			g.Run("status")
			for name, text := range written {
				if path := dir + "/" + name; !strings.HasSuffix(name, ".json") && g.Read(path) != text {
					t.Errorf("fix left %s as %q", name, g.Read(path))
				}
			}
		})
	}
}

// followsRecipe builds the manual's Dockerfile, first without its lines for dirs.
func (c *compiled) followsRecipe(heading, mode string, dirs ...string) {
	recipe := testkit.Recipe(c.T, heading)
	naive := recipe
	for _, dir := range dirs {
		naive = strings.Replace(naive, "COPY "+dir+" "+dir+"\n", "", 1)
	}
	c.Write(testkit.Files{"Dockerfile": naive})
	output := c.Run("scan", "--yes", "--mode", mode).Output()
	for _, dir := range dirs {
		if !strings.Contains(output, "COPY "+dir+" "+dir) {
			c.T.Errorf("no advice to copy %s:\n%s", dir, output)
		}
	}
	if _, r := c.Build(naive); r.Code == 0 {
		c.T.Errorf("the build passed without %s", dirs)
	}
	if _, r := c.Build(recipe); r.Code != 0 || !strings.Contains(r.Output(), "> fixed") {
		c.T.Errorf("the recipe gave:\n%s", r.Output())
	}
}

func TestGoContainerRecipe(t *testing.T) {
	for _, mode := range []string{"agent", "vendored"} {
		t.Run(mode, func(t *testing.T) { newGoProject(t).followsRecipe("Go", mode, ".socket") })
	}
}

func TestCargoContainerRecipe(t *testing.T) {
	for mode, dirs := range map[string][]string{"vendored": {".cargo", ".socket"}, "hosted": {".cargo"}} {
		t.Run(mode, func(t *testing.T) { newCargoProject(t, cargoSingle).followsRecipe("Cargo", mode, dirs...) })
	}
}

// guard serves the feed below /private to requests with one Authorization header.
func (c *compiled) guard(header string) {
	c.feed.Mux.HandleFunc("GET /private/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != header {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.StripPrefix("/private", c.feed.Mux).ServeHTTP(w, r)
	})
}

func TestGoPrivateProxy(t *testing.T) {
	g := newGoProject(t)
	g.emptyCache()
	g.guard("Basic dXNlcjpzZXNhbWU=")
	g.Write(testkit.Files{"netrc": "machine other.example login user password sesame\n"})
	g.Project = g.With("GOPROXY="+g.feed.URL+"/private/go", "NETRC="+g.Path("netrc"))
	const get = "get --mode vendored --vendor-source build "
	g.says(1, get+g.leaf.UUID, "401")
	g.replace("netrc", "other.example", "127.0.0.1")
	g.says(0, get+g.leaf.UUID)

	g.Remove("netrc")
	g.Project = g.With("GOPROXY=" + strings.Replace(g.feed.URL, "//", "//user:sesame@", 1) + "/private/go")
	g.says(0, get+g.twig.UUID)
}
