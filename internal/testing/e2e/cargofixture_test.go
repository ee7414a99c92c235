package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// The workspace declares two versions of leaf in every way that cargo allows.
// Of its other crates, bough depends on twig.
var cargoWorkspace = testkit.Files{
	"Cargo.toml": `# The program.
[package]
name = "app"
version = "0.1.0"
edition = "2021"

[workspace]
members = ["crates/*"]

[workspace.dependencies]
leaf = "1" # for the members

[dependencies]
leaf = { version = "1" }
old = { package = "leaf", version = "0.9" } # renamed
member = { path = "crates/member" }
bough = "1"

[dev-dependencies]
leaf = "1.0"

[target.'cfg(unix)'.dependencies.leaf] # a table
version = "1"
`,
	"src/main.rs": `fn main() { println!("> {} {} {} {}", leaf::WORD, member::WORD, old::WORD, bough::WORD) }` + "\n",
	"crates/member/Cargo.toml": `[package]
name = "member"
version = "0.1.0"
edition = "2021"

[dependencies]
leaf.workspace = true

[dev-dependencies]
old.package = "leaf"
old.version = "0.9"
`,
	"crates/member/src/lib.rs": "pub use leaf::WORD;\n",
}

// cargoSingle is a project that the reference client can pin.
var cargoSingle = testkit.Files{
	"Cargo.toml":  "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[dependencies]\nleaf = \"1\" # why\n\n[dev-dependencies.leaf]\nversion = \"1\"\n",
	"src/main.rs": `fn main() { println!("> {}", leaf::WORD) }` + "\n",
}

type cargoProject struct {
	*compiled
	leaf *testkit.Patch
}

func newCargoProject(t *testing.T, files testkit.Files) *cargoProject {
	testkit.Slow(t)
	feed, home := testkit.NewFeed(t), testkit.NewProject(t, nil)
	home.Write(testkit.Files{"config.toml": "[source.crates-io]\nreplace-with = 'feed'\n[source.feed]\nregistry = 'sparse+" + feed.URL + "/crates/'\n"})
	c := &cargoProject{compiled: &compiled{feed: feed, cache: home.Path("registry"), command: []string{testkit.Tool(t, "cargo"), "run", "--locked", "--quiet"}}}
	c.Project = testkit.NewProject(t, feed).With("CARGO_HOME="+home.Dir, "CARGO_TARGET_DIR="+filepath.Join(c.cache, "target"), "SOCKET_CRATES_REGISTRY=",
		"CARGO_PROFILE_DEV_DEBUG=false", "CARGO_INCREMENTAL=0", "CARGO_NET_RETRY=0", "CARGO_NET_OFFLINE=false")
	c.serve("/crates/config.json", []byte(`{"dl": "`+feed.URL+`/crates/dl"}`))
	release := func(name, version string) string {
		line, _ := c.publish("/crates/", name, version, cargoSource(name, version))
		return line
	}
	c.serve("/crates/le/af/leaf", []byte(release("leaf", "0.9.0")+release("leaf", "1.0.0")))
	c.serve("/crates/tw/ig/twig", []byte(release("twig", "1.0.0")))
	c.serve("/crates/bo/ug/bough", []byte(release("bough", "1.0.0")))
	c.Write(files)
	c.leaf = c.offer("leaf", "1.0.0", "fixed")
	c.Exec("cargo", "fetch")
	return c
}

func cargoSource(name, version string) testkit.Files {
	files := testkit.Files{
		"Cargo.toml": fmt.Sprintf("[package]\nname = %q\nversion = %q\nedition = \"2021\"\n", name, version),
		"src/lib.rs": "pub const WORD: &str = \"flawed\";\n",
	}
	if name == "bough" {
		files["Cargo.toml"] += "[dependencies]\ntwig = \"1\"\n"
		files["src/lib.rs"] = "pub use twig::WORD;\n"
	}
	return files
}

// publish serves a crate and returns its line for the index.
func (c *cargoProject) publish(registry, name, version string, files testkit.Files) (line string, crate []byte) {
	crate, deps := testkit.Tarball(c.T, name+"-"+version+"/", files), ""
	if name == "bough" {
		deps = `{"name": "twig", "req": "1", "features": [], "optional": false, "default_features": true, "kind": "normal"}`
	}
	c.serve(registry+"dl/"+name+"/"+version+"/download", crate)
	return fmt.Sprintf(`{"name": %q, "vers": %q, "deps": [%s], "cksum": %q, "features": {}}`+"\n", name, version, deps, patch.SHA256(crate)), crate
}

// offer publishes a patch that makes a crate say word, and adds a file.
func (c *cargoProject) offer(name, version, word string) *testkit.Patch {
	changes := testkit.Files{"src/lib.rs": "mod guard;\npub use guard::WORD;\n", "src/guard.rs": "pub const WORD: &str = \"" + word + "\";\n"}
	return c.offerChanges(name, version, changes)
}

func (c *cargoProject) offerChanges(name, version string, changes testkit.Files) *testkit.Patch {
	fix := testkit.MakePatch(c.T, "pkg:cargo/"+name+"@"+version, cargoSource(name, version), changes)
	index := "/patch-registry/cargo/grant/" + fix.UUID + "/index/"
	line, crate := c.publish(index, name, version, fix.Patched)
	c.serve(index+"config.json", []byte(`{"dl": "`+c.feed.URL+index+`dl"}`))
	c.serve(index+strings.Join([]string{name[:2], name[2:4], name}, "/"), []byte(line))
	testkit.WithArchive(name+"-"+version+".crate", crate)(fix)
	testkit.WithOverride(ecosystems.Override{Kind: "cargo-sparse", IndexURL: "sparse+" + c.feed.URL + index, Identifiers: map[string]string{
		"name": name, "version": version, "cargoCksumSha256": patch.SHA256(crate),
	}})(fix)
	c.feed.Add(fix)
	return fix
}

// vendorTree runs `cargo vendor` and makes the build load what it wrote.
func (c *cargoProject) vendorTree(dir string) {
	c.Exec("cargo", "vendor", "--respect-source-config", dir)
	c.Write(testkit.Files{".cargo/config.toml": "[source.crates-io]\nreplace-with = 'tree'\n\n[source.tree]\ndirectory = '" + dir + "'\n"})
}
