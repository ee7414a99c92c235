package e2e

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestCargoWorkspace(t *testing.T) {
	c := newCargoProject(t, cargoWorkspace)
	old := c.offer("leaf", "0.9.0", "mended")
	before := c.Snapshot(".socket")
	for _, mode := range []string{"vendored", "hosted", "vendored"} {
		t.Log("to", mode)
		c.scan(mode)
		c.prints("fixed fixed mended flawed")
		testkit.Proves(t, "Cargo", c.VersionOf("cargo", "--version"), mode)
		c.attests(2)
		settled := c.Snapshot()
		c.scan(mode)
		c.Exec("cargo", "fetch") // cargo too finds nothing to change
		c.Unchanged(settled)
	}
	c.Run("remove", c.leaf.UUID)
	c.prints("flawed flawed mended flawed")
	vendored := c.Snapshot()
	c.Run("remove", old.UUID)
	c.Unchanged(before, ".socket")
	c.Run("undo")
	c.Unchanged(vendored)
}

func TestCargoRestoresEveryByte(t *testing.T) {
	c := newCargoProject(t, cargoWorkspace)
	old := c.offer("leaf", "0.9.0", "mended")
	names := []string{"Cargo.toml", "Cargo.lock", "crates/member/Cargo.toml", ".cargo/config"}
	c.Write(testkit.Files{".cargo/config": "# Mine.\n[registries.own]\nindex = 'sparse+https://registry.example/'\n\n[build]\njobs = 1 # quiet\n"})
	c.restoresInAnyOrder(t, []string{"vendored", "hosted"}, names, c.leaf, old)
}

func TestCargoNewerPatch(t *testing.T) {
	for _, mode := range []string{"vendored", "hosted"} {
		t.Run(mode, func(t *testing.T) {
			c := newCargoProject(t, cargoSingle)
			before := c.Snapshot(".socket")
			c.scan(mode)
			c.Exec("cargo", "fetch")
			newer := c.offer("leaf", "1.0.0", "better")
			c.Run("get", newer.UUID, "--mode", mode)
			c.prints("better")
			c.attests(1)
			c.Run("remove", newer.UUID)
			c.Unchanged(before, ".socket")
		})
	}
}

func TestCargoAgent(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	c.says(1, "scan --yes --mode agent", "--mode vendored")
	c.vendorTree("third_party")
	before := c.Snapshot(".socket")
	c.says(1, "vendor --json", "already_vendored_in_tree")
	c.says(0, "apply", "cargo clean -p leaf")
	c.vouch()
	c.prints("fixed")
	testkit.Proves(t, "Cargo", c.VersionOf("cargo", "--version"), "agent")
	c.attests(1)
	c.scan("hosted")
	c.prints("fixed")
	c.attests(1)
	c.scan("agent", "--unpin")
	c.attests(1)
	c.Run("rollback")
	c.Unchanged(before, ".socket")
}

func TestCargoGlobal(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	c.Run("get", "--global", c.leaf.UUID)
	if r := c.Exec(c.command[0], c.command[1:]...); r.Stdout != "> fixed\n" {
		t.Errorf("got %s", r.Output())
	}
}

func TestCargoTransitiveCrateIsHosted(t *testing.T) {
	c := newCargoProject(t, cargoWorkspace)
	twig := c.offer("twig", "1.0.0", "fixed")
	before := c.Snapshot(".socket")
	c.Run("get", twig.UUID, "--mode", "hosted")
	c.prints("flawed flawed flawed fixed")
	c.attests(1)
	c.Run("rollback")
	c.Unchanged(before, ".socket")

	// The reference client pins only the declaration, and cargo then locks the crate twice.
	c.replace("Cargo.toml", "bough = ", "twig = \"1\"\nbough = ")
	c.Exec("cargo", "fetch")
	before = c.Snapshot(".socket")
	c.reference("get", twig.UUID, "--mode", "hosted")
	c.Exec("cargo", "fetch")
	c.says(1, "status", "does not pin")
	c.Run("get", twig.UUID, "--mode", "hosted")
	c.prints("flawed flawed flawed fixed")
	c.Run("remove", twig.UUID)
	c.Unchanged(before, ".socket")
}

func TestCargoHostsBesideTheUsersOwnCrate(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	c.Write(testkit.Files{
		"Cargo.toml":      c.Read("Cargo.toml") + "\n[dependencies.mine]\npath = \"mine\"\npackage = \"leaf\"\n",
		"mine/Cargo.toml": cargoSource("leaf", "1.0.0")["Cargo.toml"], "mine/src/lib.rs": "",
	})
	c.Exec("cargo", "fetch")
	before := c.Snapshot(".socket")
	c.scan("hosted")
	c.prints("fixed")
	c.attests(1)
	c.Run("rollback")
	c.Unchanged(before, ".socket")
}

func TestCargoUpgradeOutrunsThePatch(t *testing.T) {
	for _, mode := range []string{"vendored", "hosted"} {
		t.Run(mode, func(t *testing.T) {
			c := newCargoProject(t, cargoSingle)
			c.scan(mode)
			c.replace("Cargo.toml", `"1"`, `"0.9"`)
			c.says(1, "status", "asks for leaf 0.9", "cargo update --workspace")
			c.Exec("cargo", "update", "--workspace")
			c.Exec("cargo", "fetch")
			c.says(1, "status", "0.9.0 still has the flawed src/lib.rs")
			c.Run("remove", c.leaf.UUID)
			text := c.Read("Cargo.lock") + c.Read("Cargo.toml")
			if c.Exists(".cargo") || strings.Contains(text, "patch") {
				t.Errorf("the pin was left:\n%s", text)
			}
			c.Exec("cargo", "fetch", "--locked")
		})
	}
}

func TestCargoDeclaredPinGivesWayToAnUpgrade(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	c.reference("scan", "--mode", "hosted")
	c.Run("status")
	c.replace("Cargo.toml", `"1"`, `"0.9"`)
	c.says(1, "status", "asks for leaf 0.9", "socket-patch fix")
	c.Try("fix")
	c.Exec("cargo", "fetch")
	c.prints("flawed")
	c.says(1, "status", "0.9.0 still has the flawed")
}

func TestCargoCrateThatDeniesWarnings(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	before := c.Snapshot(".socket")
	strict := c.offerChanges("leaf", "1.0.0", testkit.Files{
		"src/lib.rs": "#![deny(warnings)]\nfn unused() {}\npub const WORD: &str = \"strict\";\n",
	})
	c.says(0, "get --json --mode vendored "+strict.UUID, "cargo_lints_capped")
	c.prints("strict")
	c.attests(1)
	pinned := c.Snapshot()
	c.Run("vendor")
	c.Exec("cargo", "fetch")
	c.Unchanged(pinned)
	c.Run("get", strict.UUID, "--mode", "hosted")
	c.prints("strict")
	c.Run("vendor")
	c.Run("remove", strict.UUID)
	c.Unchanged(before, ".socket")
}

func TestCargoPatchThatTheBuildPassesOver(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	c.vendorTree("vendor")
	c.Run("scan", "--yes", "--mode", "agent")
	c.Run("status")
	c.Remove(".cargo")
	c.emptyCache()
	c.says(1, "status", "no setting makes cargo build")

	c.Remove("Cargo.lock")
	if r := c.Try("scan", "--json", "--dry-run"); !strings.Contains(r.Output(), "cargo_lock_missing") {
		t.Errorf("a scan without a lock passed for a whole one:\n%s", r.Output())
	}
}

func TestCargoKeepsTheUsersPatch(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	c.Write(testkit.Files{".cargo/config.toml": "[patch.crates-io]\nleaf = { path = '../leaf' }\n"})
	before := c.Snapshot(".socket")
	c.says(1, "scan --json --mode vendored", "user_authored_patch_entry")
	c.says(0, "scan --json --mode hosted", "redirect_cargo_toml_dep_unrewritable")
	c.Unchanged(before, ".socket")
}

func TestCargoEjectsWithoutALedger(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	c.scan("hosted")
	c.Remove(".socket")
	c.Run("vendor")
	c.prints("fixed")
	c.says(0, "vendor --revert", "cargo update --workspace")
	c.Exec("cargo", "update", "--workspace")
	c.Exec("cargo", "fetch", "--locked")
	if c.Read("Cargo.toml") != cargoSingle["Cargo.toml"] {
		t.Errorf("got %s", c.Read("Cargo.toml"))
	}
}

func TestCargoFetchesWhatItBuilds(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	c.Exec("find", c.cache, "-name", "leaf-1.0.0", "-prune", "-exec", "rm", "-r", "{}", "+")
	c.says(0, "scan --json --mode vendored --vendor-source build", "vendor_fetched_missing")
	c.prints("fixed")
}

func TestCargoFromTheReferenceClient(t *testing.T) {
	const checksums = "vendor/leaf/.cargo-checksum.json" // which that client lays out anew
	for from, to := range map[string]string{"agent": "hosted", "vendored": "hosted", "hosted": "vendored"} {
		t.Run(from, func(t *testing.T) {
			c := newCargoProject(t, cargoSingle)
			if from == "agent" {
				c.vendorTree("vendor")
			}
			before := c.Snapshot(".socket", checksums)
			c.reference("scan", "--mode", from)
			fix := c.offer("leaf", "1.0.0", "better")
			if from == "agent" {
				fix = c.leaf
			}
			c.reference("get", fix.UUID, "--mode", from)
			c.vouch()
			c.Exec("cargo", "fetch", "--locked")
			c.says(0, "list", fix.UUID)
			c.attests(1)
			if from != "agent" {
				c.Run("get", fix.UUID, "--mode", to)
				c.prints("better")
			}
			c.Run("remove", fix.UUID)
			c.Unchanged(before, ".socket", checksums)
		})
	}
}

func TestCargoToTheReferenceClient(t *testing.T) {
	c := newCargoProject(t, cargoSingle)
	before := c.Snapshot(".socket")
	c.scan("vendored")
	vendored := c.Snapshot(".socket")
	c.reference("vendor")
	c.Unchanged(vendored, ".socket")
	c.reference("vendor", "--revert")
	c.Unchanged(before, ".socket")

	c.vendorTree("vendor")
	c.Run("apply")
	c.reference("rollback")
	c.prints("flawed")
}
