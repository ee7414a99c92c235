package npm

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

const padManifest = `{"name": "app", "dependencies": {"pad": "^1.3.0"}}`

// padLocks have pad 1.3.0 as the project's one dependency.
var padLocks = map[string]contract.Files{
	"npm": {"package-lock.json": `{"lockfileVersion": 3, "packages": {"": {},
  "node_modules/pad": {"version": "1.3.0", "integrity": "sha512-published"}}}`},
	"pnpm": {"pnpm-lock.yaml": "lockfileVersion: '9.0'\n\nimporters:\n\n  .:\n    dependencies:\n      pad:\n" +
		"        specifier: ^1.3.0\n        version: 1.3.0\n\npackages:\n\n  pad@1.3.0:\n" +
		"    resolution: {integrity: sha512-published}\n\nsnapshots:\n\n  pad@1.3.0: {}\n"},
	"yarn": {"yarn.lock": "pad@^1.3.0:\n  version \"1.3.0\"\n" +
		"  resolved \"https://registry.example/ver_1/0a\"\n  integrity sha512-published\n"},
	"berry": {"yarn.lock": "__metadata:\n  version: 8\n  cacheKey: 10c0\n\n\"app@workspace:.\":\n" +
		"  version: 0.0.0-use.local\n  resolution: \"app@workspace:.\"\n  dependencies:\n    pad: \"npm:^1.3.0\"\n\n" +
		"\"pad@npm:^1.3.0\":\n  version: 1.3.0\n  resolution: \"pad@npm:1.3.0\"\n  checksum: 10c0/published\n"},
	"bun": {"bun.lock": `{"lockfileVersion": 1, "workspaces": {"": {"dependencies": {"pad": "^1.3.0"}}}, "packages": {
    "pad": ["pad@1.3.0", "", {}, "sha512-published"],
  }}`},
}

var padPatch = contract.NewPatch(lockkit.Package("pad", "1.3.0"), 1, nil)

// vendorPad returns a desk on which pad is vendored, in a project with more files.
func vendorPad(t *testing.T, tool string, more contract.Files) *contract.Desk {
	t.Helper()
	files := contract.Files{"package.json": padManifest}
	maps.Copy(files, padLocks[tool])
	maps.Copy(files, more)
	for _, format := range (eco{}).Formats() {
		desk, pin := contract.NewDesk(t, format, files), padPatch.Pin(ecosystems.Vendored)
		if lock, _ := desk.Read(); lock != nil {
			desk.Pin(pin)
			must(t, pin.Err)
			return desk
		}
	}
	t.Fatalf("no format reads the lock of %s", tool)
	return nil
}

// doubtsOf lays a desk's files out, with the user's home beside the project.
func doubtsOf(t *testing.T, desk *contract.Desk, variable string) []driver.Doubt {
	t.Helper()
	tr := newTree(t, "")
	for name, text := range desk.Files {
		write(t, filepath.Join(tr.Root, name), text)
	}
	name, value, _ := strings.Cut(variable, "=")
	env := map[string]string{"HOME": tr.Root + "/../home", "PREFIX": tr.Root + "/../usr", name: value}
	tr.Getenv = func(name string) string { return env[name] }
	claim := driver.Claim{Package: padPatch.Package, Mode: driver.Vendored, UUID: padPatch.UUID}
	claim.Edits = desk.Ledger.Vendored[padPatch.Package].Edits
	for _, format := range (eco{}).Formats() {
		lock, err := format.Read(tr.Disk)
		must(t, err)
		for i := 0; lock != nil && i < len(lock.Entries); i++ {
			if lockkit.Same(lock.Entries[i].Package, claim.Package) {
				claim.Entries = append(claim.Entries, lock.Entries[i])
			}
		}
	}
	doubts, err := examine(tr.Project, []driver.Claim{claim})
	must(t, err)
	return doubts
}

func wantDoubt(t *testing.T, doubts []driver.Doubt, kind driver.DoubtKind, cause string) {
	t.Helper()
	if cause == "" && len(doubts) == 0 {
		return
	}
	if cause == "" || len(doubts) == 0 || doubts[0].Kind != kind || !strings.Contains(doubts[0].Problem.Msg, cause) {
		t.Errorf("want a doubt of kind %d for %q, got %+v", kind, cause, doubts)
	}
}

func TestIgnoredPins(t *testing.T) {
	const off = "package-lock=false"
	managed := func(tool string) string { return `{"packageManager": "` + tool + `", ` + padManifest[1:] }
	const workspace = `{"workspaces": ["apps/*"]}`
	for _, c := range []struct{ tool, file, text, variable, cause string }{
		{tool: "npm"}, {tool: "pnpm"}, {tool: "yarn"}, {tool: "berry"}, {tool: "bun"},
		{tool: "npm", file: ".npmrc", text: "\ufeffpackage-lock = false\r\n", cause: ".npmrc sets " + off},
		{tool: "npm", file: ".npmrc", text: "package-lock=${LOCK}", variable: "LOCK=false", cause: off},
		{tool: "npm", file: ".npmrc", text: "shrinkwrap=false", cause: "shrinkwrap=false"},
		{tool: "npm", file: ".npmrc", text: off, variable: "npm_config_package_lock=true"},
		{tool: "npm", file: "../home/.npmrc", text: off, cause: "home/.npmrc sets " + off},
		{tool: "npm", file: "../usr/etc/npmrc", text: off, cause: "etc/npmrc sets " + off},
		{tool: "npm", variable: "NPM_CONFIG_PACKAGE_LOCK=false", cause: "NPM_CONFIG_PACKAGE_LOCK"},
		{tool: "npm", file: "npm-shrinkwrap.json", text: "{}", cause: "npm installs from npm-shrinkwrap.json"},
		{tool: "npm", file: "package.json", text: managed("pnpm@10.0.0"), cause: "no pnpm-lock.yaml"},
		{tool: "pnpm", file: ".npmrc", text: off, cause: off},
		{tool: "pnpm", file: ".npmrc", text: off + "\nlockfile=true"},
		{tool: "pnpm", file: "../home/.config/pnpm/rc", text: "lockfile=false", cause: "lockfile=false"},
		{tool: "pnpm", file: "../home/.config/pnpm/config.yaml", text: "lockfile: false", cause: "lockfile=false"},
		{tool: "pnpm", file: "pnpm-workspace.yaml", text: "lockfile: false", cause: "lockfile=false"},
		{tool: "pnpm", variable: "pnpm_config_lockfile=false", cause: "lockfile=false"},
		{tool: "yarn", file: ".npmrc", text: off},
		{tool: "yarn", file: ".yarnrc", text: "--install.no-lockfile true", cause: "no-lockfile"},
		{tool: "yarn", file: "../.yarnrc", text: `"--no-lockfile" true`, cause: "no-lockfile"},
		{tool: "yarn", file: "package.json", text: managed("yarn@4.0.0"), cause: "Yarn 4"},
		{tool: "bun", variable: "BUN_CONFIG_SKIP_LOAD_LOCKFILE=1", cause: "SKIP_LOAD"},
		{tool: "bun", file: "package.json", text: workspace, cause: "apps/a/yarn.lock installs"},
	} {
		t.Run(c.tool+" "+c.file+c.variable, func(t *testing.T) {
			desk := vendorPad(t, c.tool, nil)
			desk.Files["apps/a/package.json"] = padManifest
			desk.Files["apps/a/yarn.lock"] = padLocks["yarn"]["yarn.lock"]
			if c.file != "" {
				desk.Files[c.file] = c.text
			}
			wantDoubt(t, doubtsOf(t, desk, c.variable), driver.Ignored, c.cause)
		})
	}
}

func TestAPinBelowADependencysShrinkwrap(t *testing.T) {
	causes := map[string]string{"node_modules/tool/node_modules/pad": "ships its own", "node_modules/pad": ""}
	for place, cause := range causes {
		lock := `{"lockfileVersion": 3, "packages": {"node_modules/tool": {"version": "1.0.0", "hasShrinkwrap": true},
			"` + place + `": {"version": "1.3.0"}}}`
		desk := vendorPad(t, "npm", contract.Files{"package-lock.json": lock})
		wantDoubt(t, doubtsOf(t, desk, ""), driver.Ignored, cause)
	}
}

func TestARangeThatThePinDoesNotMeet(t *testing.T) {
	for tool := range padLocks {
		specs := map[string]bool{">=1.3.1": true, "npm:other@1.3.0": true, "1.x": false, "latest": false}
		for spec, held := range specs {
			t.Run(tool+" "+spec, func(t *testing.T) {
				desk := vendorPad(t, tool, nil)
				desk.Files["package.json"] = strings.Replace(desk.Files["package.json"], "^1.3.0", spec, 1)
				cause := map[bool]string{true: "package.json asks for pad"}[held]
				wantDoubt(t, doubtsOf(t, desk, ""), driver.HoldsBack, cause)
			})
		}
	}
}

// Such a lock is at odds with itself, with or without the pin.
func TestAnNPMPinHoldsNoPublishedPackageBack(t *testing.T) {
	lock := `{"lockfileVersion": 3, "packages": {"node_modules/pad": {"version": "1.3.0"},
		"node_modules/user": {"version": "1.0.0", "dependencies": {"pad": "^2.0.0"}}}}`
	desk := vendorPad(t, "npm", contract.Files{"package-lock.json": lock})
	wantDoubt(t, doubtsOf(t, desk, ""), driver.HoldsBack, "")
}

// Earlier releases gave Yarn a rule for the bare name.
func TestABareResolutionHoldsADependencyBack(t *testing.T) {
	desk := vendorPad(t, "berry", nil)
	desk.Files["package.json"] = strings.Replace(desk.Files["package.json"], "pad@npm:^1.3.0", "pad", 1)
	desk.Files["yarn.lock"] += "\n\"user@npm:1\":\n  version: 1.0.0\n  resolution: \"user@npm:1.0.0\"\n" +
		"  dependencies:\n    pad: \"npm:^2.0.0\"\n"
	wantDoubt(t, doubtsOf(t, desk, ""), driver.HoldsBack, "user@npm:1.0.0 asks for pad ^2.0.0")
}

func TestTheUsersOverrides(t *testing.T) {
	const forced = `{"name": "app", "dependencies": {"pad": "^2.0.0"},
		"resolutions": {"pad": "1.3.0"}, "overrides": {"pad": "1.3.0"}}`
	for tool := range padLocks {
		t.Run(tool+" forced before", func(t *testing.T) {
			files := contract.Files{"package.json": forced}
			if lock := padLocks[tool]["pnpm-lock.yaml"]; lock != "" {
				const table = "overrides:\n  pad: 1.3.0\n\n"
				files["pnpm-lock.yaml"] = strings.Replace(lock, "importers:", table+"importers:", 1)
			}
			wantDoubt(t, doubtsOf(t, vendorPad(t, tool, files), ""), 0, "")
		})
	}
	for tool, key := range map[string]string{"pnpm": "pad@<1.3.1", "berry": "pad"} {
		t.Run(tool+" raised since", func(t *testing.T) {
			desk := vendorPad(t, tool, nil)
			raised := `.tgz", "` + key + `": "^1.3.1"`
			desk.Files["package.json"] = strings.Replace(desk.Files["package.json"], `.tgz"`, raised, 1)
			wantDoubt(t, doubtsOf(t, desk, ""), driver.HoldsBack, "asks for pad ^1.3.1")
		})
	}
}

func TestASettingThatNothingUses(t *testing.T) {
	for _, tool := range []string{"pnpm", "berry"} {
		desk := vendorPad(t, tool, nil)
		for name, lock := range padLocks[tool] {
			desk.Files[name] = strings.ReplaceAll(lock, "1.3.0", "1.4.0")
		}
		wantDoubt(t, doubtsOf(t, desk, ""), driver.Leftover, "only its pin in package.json")
	}
}

func TestARevertAfterAnEditCanFinishLater(t *testing.T) {
	for tool, locks := range padLocks {
		for name, original := range locks {
			desk, pin := vendorPad(t, tool, nil), padPatch.Pin(ecosystems.Vendored)
			pinned := desk.Files[name]
			at := max(strings.Index(pinned, "resolution: \"pad"), strings.Index(pinned, "tarball:"), 0)
			edited := pinned[:at] + strings.Replace(pinned[at:], padPatch.Path(), "mine/pad-1.3.0.tgz", 1)
			desk.Files[name] = edited
			desk.Unpin(pin)
			if desk.Files[name] != edited || len(pin.Warnings) != 1 {
				t.Errorf("%s: got %v and\n%s", tool, pin.Warnings, desk.Files)
			}
			desk.Files[name] = pinned
			desk.Unpin(pin)
			if diff := (contract.Files{name: original, "package.json": padManifest}).Diff(desk.Files); diff != "" {
				t.Errorf("%s:\n%s", tool, diff)
			}
		}
	}
}
