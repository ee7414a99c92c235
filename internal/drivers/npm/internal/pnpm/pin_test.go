package pnpm

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

const (
	padManifest = "{\n  \"name\": \"app\",\n  \"dependencies\": {\"pad\": \">=1.0.0\"}\n}\n"
	padLock     = `lockfileVersion: '9.0'

importers:

  .:
    dependencies:
      pad:
        specifier: '>=1.0.0'
        version: 1.3.0

packages:

  pad@1.3.0:
    resolution: {integrity: sha512-published==}

snapshots:

  pad@1.3.0: {}
`
)

var modes = []ecosystems.Origin{ecosystems.Hosted, ecosystems.Vendored}

func padPin(mode ecosystems.Origin) *ecosystems.Pin {
	return contract.NewPatch(lockkit.Package("pad", "1.3.0"), 1, nil).Pin(mode)
}

// project is a lock of pad with replacements made in it, and more files.
func project(more contract.Files, replacements ...string) contract.Files {
	files := contract.Files{manifestName: padManifest, lockName: strings.NewReplacer(replacements...).Replace(padLock)}
	maps.Copy(files, more)
	return files
}

func withOverride(line string) []string {
	return []string{"importers:", "overrides:\n  " + line + "\n\nimporters:"}
}

func same(t *testing.T, desk *contract.Desk, want contract.Files) {
	t.Helper()
	if diff := want.Diff(desk.Files); diff != "" {
		t.Errorf("from what should be to what is:\n%s", diff)
	}
}

func codesOf(problems []*ecosystems.Problem) (list []string) {
	for _, p := range problems {
		list = append(list, p.Code)
	}
	return list
}

func TestVendoringWiresThreeFiles(t *testing.T) {
	desk, pin := contract.NewDesk(t, Format{}, project(nil)), padPin(ecosystems.Vendored)
	desk.Pin(pin)
	source := "file:" + pin.Location
	same(t, desk, project(contract.Files{
		workspaceName: scaffold + "overrides:\n  pad@1.3.0: " + source + "\n",
		manifestName:  strings.Replace(padManifest, "}\n}", "},\n  \"pnpm\": {\n    \"overrides\": {\n      \"pad@1.3.0\": \""+source+"\"\n    }\n  }\n}", 1),
	}, append(withOverride("pad@1.3.0: "+source), "'>=1.0.0'", source, "1.3.0", source,
		"sha512-published==}", pin.Digests.SHA512+", tarball: "+source+"}\n    version: 1.3.0")...))
}

func TestTheWayBack(t *testing.T) {
	held := append(withOverride("pad: 1.3.0"), "'>=1.0.0'", "1.3.0")
	for name, files := range map[string]contract.Files{
		"reformatted":           project(contract.Files{lockName: reformatted}),
		"long key":              project(nil, "  pad@1.3.0: {}", "  ? pad@1.3.0(peer@1.0.0)\n  : optional: true"),
		"second document":       project(nil, "lockfileVersion", "---\nlockfileVersion: '9.0'\n---\nlockfileVersion"),
		"held in package.json":  project(contract.Files{manifestName: `{"dependencies":{"pad":"*"},"pnpm":{"overrides":{"pad":"1.3.0"}}}`}, held...),
		"held by resolutions":   project(contract.Files{manifestName: `{"dependencies":{"pad":"*"},"resolutions":{"pad":"1.3.0"}}`}, held...),
		"held in the workspace": project(contract.Files{workspaceName: "overrides:\n  pad: \"1.3.0\" # why\n"}, held...),
		"empty tables":          project(contract.Files{manifestName: `{"pnpm":{"overrides":{}}}`, workspaceName: "overrides:\npackages: [\n  a\n]\n"}),
		"inline, empty":         project(contract.Files{workspaceName: "overrides: { } # a\n  # b\nhoist: true\n"}),
		"inline":                project(contract.Files{workspaceName: "overrides: {a: '>=1',\n  \"@x/b\": 2}\n"}),
		"null":                  project(contract.Files{workspaceName: "overrides: null"}),
		"forced by a range": project(contract.Files{workspaceName: "overrides:\n  pad: ^1.2.0\n"},
			append(withOverride("pad: ^1.2.0"), "'>=1.0.0'", "^1.2.0")...),
		"empty workspace file":   project(contract.Files{workspaceName: ""}),
		"comments alone":         project(contract.Files{workspaceName: "# nothing yet"}),
		"end of document marker": project(contract.Files{workspaceName: "---\n" + scaffold + "...\n"}),
		"already trusting":       project(contract.Files{workspaceName: scaffold + "trustLockfile: true\n"}),
	} {
		for _, mode := range modes {
			t.Run(name, func(t *testing.T) {
				desk, pin := contract.NewDesk(t, Format{}, files), padPin(mode)
				desk.Pin(pin)
				if want := describe(ecosystems.Entry{Package: pin.Package, Origin: mode}); !slices.Contains(entriesOf(t, desk), want) {
					t.Fatalf("no entry is %s: %v\n%s", want, pin.Err, desk.Files)
				}
				if _, err := install(desk.Files, pin.Package); err != nil && strings.Contains(err.Error(), "yaml") {
					t.Errorf("%v\n%s", err, desk.Files)
				}
				desk.Unpin(pin)
				same(t, desk, files)
			})
		}
	}
}

func TestRefusals(t *testing.T) {
	second := func(spec, version string) []string {
		return []string{"importers:\n", "importers:\n\n  b:\n    dependencies:\n      pad:\n        specifier: " + spec + "\n        version: " + version + "\n"}
	}
	for name, c := range map[string]struct {
		files            contract.Files
		hosted, vendored string // "" if the pin is taken
	}{
		"pnpm 2":     {contract.Files{ancientName: "shrinkwrapVersion: 3\n"}, "redirect_pnpm_legacy_lockfile", "vendor_lockfile_version_unsupported"},
		"newer lock": {project(nil, "9.0", "10.0"), "redirect_pnpm_lock_unsupported", "vendor_lockfile_version_unsupported"},
		"Rush":       {contract.Files{"rush.json": "{}", rushConfig + "/" + lockName: padLock}, "", "vendor_rush_unsupported"},
		"own override": {project(nil, withOverride("app>pad@<2: ^1.3.0")...),
			"", "vendor_override_conflict"},
		"another's override": {project(nil, withOverride("a>pad@<2: ^1.3.0")...), "", ""},
		"other override":     {project(nil, withOverride("pad>left-pad: 1.0.0")...), "", ""},
		"inline overrides":   {project(contract.Files{workspaceName: "overrides: *shared\n"}), "", "vendor_override_conflict"},
		"wider range":        {project(nil, second("^1.0.0", "1.1.0")...), "", ""},
		"linked member":      {project(nil, second("^1.0.0", "link:../pad")...), "", ""},
		"nameless beside a wider range": {project(contract.Files{manifestName: "{}"}, second("^1.0.0", "1.1.0")...),
			"", "vendor_lock_entry_unsupported"},
		"project's peer":   {project(contract.Files{manifestName: `{"peerDependencies": {"pad": "^1.0.0"}}`}), "", "vendor_lock_entry_unsupported"},
		"other range":      {project(nil, second("^2.0.0", "2.0.0")...), "", ""},
		"nameless catalog": {project(nil, second("'catalog:'", "1.3.0")...), "", "vendor_lock_entry_unsupported"},
		"lock per project": {project(contract.Files{workspaceName: scaffold, ".npmrc": "shared-workspace-lockfile = false\n"}),
			"redirect_pnpm_workspace_locks_unsupported", "vendor_workspace_locks_unsupported"},
		"own source": {project(contract.Files{"mine/package.json": `{"name":"pad","version":"1.3.0"}`}, "1.3.0", "file:mine", "integrity: sha512-published==", "directory: mine, type: directory"),
			"redirect_pnpm_link_entry_skipped", "vendor_workspace_member"},
	} {
		for i, want := range []string{c.hosted, c.vendored} {
			desk, pin := contract.NewDesk(t, Format{}, c.files), padPin(modes[i])
			desk.Pin(pin)
			got := append(codesOf(pin.Warnings), "")[0]
			if problem, ok := errors.AsType[*ecosystems.Problem](pin.Err); ok {
				got = problem.Code
			}
			if changed := c.files.Diff(desk.Files) != ""; got != want || changed != (want == "") {
				t.Errorf("%s: got %q, want %q; changed: %t", name, got, want, changed)
			}
		}
	}
}

func TestRushGetsEveryLockAndNoSettings(t *testing.T) {
	files := contract.Files{"rush.json": "{}", rushConfig + "/" + lockName: padLock, rushConfig + "/repo-state.json": "{}", rushSubspaces + "/web/" + lockName: padLock}
	desk, pin := contract.NewDesk(t, Format{}, files), padPin(ecosystems.Hosted)
	desk.Pin(pin)
	if got := entriesOf(t, desk); !slices.Equal(got, []string{"pad@1.3.0 hosted", "pad@1.3.0 hosted"}) || len(desk.Files) != len(files) {
		t.Errorf("got %q in\n%s", got, desk.Files)
	}
	if got := codesOf(desk.Warnings); !slices.Equal(got, []string{"redirect_rush_repo_state_stale", "redirect_pnpm_trust_lockfile"}) {
		t.Errorf("warnings are %q", got)
	}
	desk.Unpin(pin)
	same(t, desk, files)
}

func TestTheUsersDistrustStays(t *testing.T) {
	const workspace = "trustLockfile: false\n"
	desk := contract.NewDesk(t, Format{}, project(contract.Files{workspaceName: workspace}))
	desk.Pin(padPin(ecosystems.Hosted))
	if desk.Files[workspaceName] != workspace || len(desk.Warnings) != 1 {
		t.Errorf("warnings are %v with\n%s", desk.Warnings, desk.Files)
	}
}

func TestOnlyAnOlderInstallNeedsDeleting(t *testing.T) {
	for version, want := range map[string]bool{"9.15.9": true, "10.28.0": false} {
		desk := contract.NewDesk(t, Format{}, project(contract.Files{"node_modules/.modules.yaml": "packageManager: pnpm@" + version}))
		desk.Pin(padPin(ecosystems.Hosted))
		if got := codesOf(desk.Warnings); slices.Contains(got, "pnpm_reinstall_needed") != want {
			t.Errorf("pnpm %s: warnings are %q", version, got)
		}
	}
}

func TestALostOverrideIsSeenAndMended(t *testing.T) {
	desk := contract.NewDesk(t, Format{}, project(nil))
	desk.Pin(padPin(ecosystems.Vendored))
	want := maps.Clone(desk.Files)
	desk.Files = contract.Files{lockName: want[lockName], manifestName: padManifest}
	if got := entriesOf(t, desk); !slices.Equal(got, []string{"pad@1.3.0 vendored stale"}) {
		t.Errorf("got %q", got)
	}
	desk.Pin(padPin(ecosystems.Vendored))
	same(t, desk, want)
}

func TestUnpinKeepsWhatChangedSince(t *testing.T) {
	desk, pin := contract.NewDesk(t, Format{}, project(nil)), padPin(ecosystems.Vendored)
	desk.Pin(pin)
	id := "pad@file:" + pin.Location
	desk.Files[manifestName] = strings.Replace(desk.Files[manifestName], ">=1.0.0", "^1.2.0", 1)
	desk.Files[workspaceName] += "hoist: false\n"
	desk.Files[lockName] = strings.Replace(desk.Files[lockName], "\nsnapshots:", "\n  pad@1.3.0:\n    resolution: {integrity: sha512-published==}\n\nsnapshots:", 1) +
		"\n  pad@1.3.0: {}\n\n  new@1.0.0(" + id + "):\n    dependencies:\n      alias: " + id + "\n"
	desk.Unpin(pin)
	same(t, desk, project(contract.Files{manifestName: strings.Replace(padManifest, ">=1.0.0", "^1.2.0", 1), workspaceName: scaffold + "hoist: false\n"},
		"'>=1.0.0'", "^1.2.0", "{}\n", "{}\n\n  new@1.0.0(pad@1.3.0):\n    dependencies:\n      alias: pad@1.3.0\n"))
}

func TestUnpinRestoresADigestLeftWithoutItsAddress(t *testing.T) {
	desk, pin := contract.NewDesk(t, Format{}, project(nil)), padPin(ecosystems.Hosted)
	desk.Pin(pin)
	desk.Files[lockName] = strings.Replace(desk.Files[lockName], ", tarball: "+pin.Location, "", 1)
	desk.Unpin(pin)
	same(t, desk, project(nil))
}

func TestUnpinWithoutALedger(t *testing.T) {
	for _, mode := range modes {
		desk, pin := contract.NewDesk(t, Format{}, project(nil)), padPin(mode)
		desk.Pin(pin)
		desk.LoseLedger()
		desk.Unpin(pin)
		same(t, desk, project(nil, "sha512-published==", "''"))
		if got := codesOf(pin.Warnings); !slices.Equal(got, []string{ecosystems.OriginalUnknown}) {
			t.Errorf("warnings are %q", got)
		}
	}
}
