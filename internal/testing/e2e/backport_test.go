package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestBackportOfARealFix(t *testing.T) {
	testkit.Slow(t)
	const flawIsGone = `const {MemoryCookieStore, Cookie} = require("tough-cookie")
new MemoryCookieStore().putCookie(new Cookie({key: "k", domain: "__proto__", path: "mark"}), () => {})
process.exit({}.mark ? 1 : 0)`
	p := ownProject(t, testkit.Files{"package.json": `{"dependencies": {"tough-cookie": "2.5.0"}}`,
		"check.js": flawIsGone})
	npm := testkit.Tool(t, "npm")
	p.Exec(npm, "install")
	p.Run("backport", "tough-cookie@2.5.0", "--fixed-in", "4.1.3", "--vuln", "CVE-2023-26136",
		"--mode", "vendored", "--test", "node check.js")
	p.Exec(npm, "ci")
	p.Exec("node", "check.js")
	if r := p.Run("vex", "--product", "pkg:generic/app"); r.JSON("statements.0.status").Str != "not_affected" {
		t.Error(r.Output())
	}
}

// host moves the project's own patches to a server that a copy of it runs.
func (c *compiled) host() (url string) {
	server := *c.Project
	server.Dir = c.T.TempDir()
	c.must(os.CopyFS(server.Dir, os.DirFS(c.Dir)))
	url = serveOwn(&server)
	clientOf(c.Project, url).Run("scan", "--mode", "hosted")
	return url
}

func TestBackportIntoAGoModuleAndHostIt(t *testing.T) {
	g := newGoProject(t)
	g.publish(goLeaf, "v1.2.0", testkit.Files{"word.go": "package word\n\nconst Word = 1 + \"\"\n"})
	g.serve("/go/"+strings.ReplaceAll(goLeaf, "B", "!b")+"/@v/list", []byte("v1.0.0\nv1.1.0\nv1.2.0\n"))
	g.says(1, "backport "+goLeaf+" --fixed-in 1.2.0 --flawed 1.0.0", "does not compile")
	g.Run("backport", goLeaf, "--fixed-in", "1.1.0", "--vuln", ownCVE, "--mode", "vendored")
	g.prints("newer flawed")

	url := g.host()
	proxy := serveOwnRegistry(g.Project, url)
	g.Project = g.With("GOPROXY=" + proxy + "," + g.feed.URL + "/go")
	g.prints("newer flawed")
	g.Run("status")
}

// serveOwnRegistry returns the registry in which a server has the project's first patch.
func serveOwnRegistry(p *testkit.Project, url string) string {
	uuid := p.Run("list", "--json").JSON("events.0.uuid").Str
	script := `fetch(process.argv[1], {method: "POST", body: process.argv[2]}).then(r => r.text()).then(console.log)`
	answer := p.Exec(testkit.Tool(p.T, "node"), "-e", script, url+"/patch/package", `{"uuids": ["`+uuid+`"]}`)
	return answer.JSON("results." + uuid + ".registryOverride.indexUrl").Str
}

func TestBackportIntoACrateAndHostIt(t *testing.T) {
	c := newCargoProject(t, testkit.Files{
		"Cargo.toml":  cargoSource("app", "0.1.0")["Cargo.toml"] + "[dependencies]\nbough = \"1\"\n",
		"src/main.rs": `fn main() { println!("> {}", bough::WORD); }`,
	})
	fixed := cargoSource("bough", "1.0.1")
	fixed["src/lib.rs"] = "pub use twig::WORD as OLD;\npub const WORD: &str = \"fixed\";\n"
	line, _ := c.publish("/crates/", "bough", "1.0.1", fixed)
	c.feed.Fault("/crates/bo/ug/bough", 2, 200, line)
	c.Run("backport", "bough", "--fixed-in", "1.0.1", "--vuln", ownCVE)
	c.prints("fixed")
	c.attests(1)

	c.host()
	c.prints("fixed")
	c.attests(1)
}
