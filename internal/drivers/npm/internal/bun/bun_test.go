package bun

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

const (
	padTuple = `["pad@1.3.0", "", {}, "sha512-published=="]`
	padLine  = `"pad": ` + padTuple
	members  = `  "workspaces": { "": {}, "lib": { "name": "lib", "version": "2.0.0", "dependencies": { "pad": "^1.0.0" } } },` + "\n"
	uuid     = "11111111-1111-4111-8111-111111111111"
)

func padPin(mode ecosystems.Origin) *ecosystems.Pin {
	return contract.NewPatch(lockkit.Package("pad", "1.3.0"), 1, nil).Pin(mode)
}

func TestRead(t *testing.T) {
	desk := contract.NewDesk(t, Format{}, contract.Files{
		"mine/package.json": `{"name": "mine", "version": "3.0.0"}`,
		lockName: lockOf(2, members+`"patchedDependencies": { "pad@1.3.0": "pad.patch" },`,
			`"alias": `+padTuple,
			`"outer/inner": ["inner@1.0.0", "", { "bundled": true }, "sha512-a=="]`,
			`"lib": ["lib@workspace:lib"]`,
			`"mine": ["mine@file:mine", {}]`,
			`"git": ["git@git+ssh://git@forge.example/x/git.git#abc", {}, "abc"]`,
			`"url": ["url@https://registry.example/url/-/url-4.0.0.tgz", {}]`,
			`"@x/a": ["@x/a@https://patches.example/patch/npm/t/`+uuid+`/a-5.0.0-rc.1.tgz", {}, "sha512-b=="]`,
			`"@x/b": ["@x/b@https://patches.example/patch/npm/@x/b/6.0.0/t/`+uuid+`/archive.tgz", {}]`,
			`"@x/c": ["@x/c@.socket/vendor/npm/`+uuid+`/@x/c-7.0.0.tgz", {}, "sha512-c=="]`),
	})
	lock, err := desk.Read()
	if err != nil {
		t.Fatal(err)
	}
	origins := []string{"registry", "hosted", "vendored", "bundled", "foreign", "local"}
	var got []string
	for _, e := range lock.Entries {
		got = append(got, fmt.Sprint(e.Package, " ", origins[e.Origin], " ", e.SelfPatched))
	}
	want := []string{
		"pkg:npm/pad@1.3.0 registry true", "pkg:npm/inner@1.0.0 bundled false", "pkg:npm/lib@2.0.0 local false",
		"pkg:npm/mine@3.0.0 local false", "pkg:npm/url@4.0.0 foreign false", "pkg:npm/@x/a@5.0.0-rc.1 hosted false",
		"pkg:npm/@x/b@6.0.0 hosted false", "pkg:npm/@x/c@7.0.0 vendored false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestDamagedLocksAreErrors(t *testing.T) {
	whole := lockOf(1, "", padLine)
	for text, want := range map[string]string{
		whole[:len(whole)-20]:        "not valid JSON at line 4",
		"<<<<<<< ours\n" + whole:     "merge conflict",
		"[]":                         "no lockfileVersion",
		strings.Repeat("[", 100_000): "not valid JSON",
	} {
		if _, err := contract.NewDesk(t, Format{}, contract.Files{lockName: text}).Read(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		files            contract.Files
		hosted, vendored string // "" if the pin is taken
	}{
		"binary lock": {contract.Files{binaryName: "\x00"}, "redirect_bun_lockb_unsupported", "vendor_bun_lockb_unsupported"},
		"both locks":  {contract.Files{binaryName: "\x00", lockName: lockOf(1, "", padLine)}, "", ""},
		"newer lock":  {contract.Files{lockName: lockOf(3, "", padLine)}, "redirect_bun_lock_unsupported", "vendor_lockfile_version_unsupported"},
		"own patch": {contract.Files{lockName: lockOf(2, `"patchedDependencies": { "pad@1.3.0": "pad.patch" },`, padLine)},
			"redirect_bun_lock_entry_unsupported", "vendor_lock_entry_unsupported"},
		"bundled": {contract.Files{lockName: lockOf(2, "", strings.Replace(padLine, "{}", `{ "bundled": true }`, 1))},
			"redirect_bun_bundled_instance_skipped", "vendor_lock_entry_not_rewritable"},
		"member in version 1": {contract.Files{lockName: lockOf(1, members, padLine)}, "", "vendor_lock_entry_unsupported"},
		"member in version 2": {contract.Files{lockName: lockOf(2, members, padLine)}, "", ""},
		"member with another": {contract.Files{lockName: lockOf(1, members, padLine, `"lib/pad": ["pad@1.0.0", "", {}, ""]`)}, "", ""},
	} {
		for mode, want := range map[ecosystems.Origin]string{ecosystems.Hosted: c.hosted, ecosystems.Vendored: c.vendored} {
			desk, pin := contract.NewDesk(t, Format{}, c.files), padPin(mode)
			desk.Pin(pin)
			got := ""
			if problem, ok := errors.AsType[*ecosystems.Problem](pin.Err); ok {
				got = problem.Code
			} else if len(pin.Warnings) > 0 {
				got = pin.Warnings[0].Code
			}
			if changed := c.files.Diff(desk.Files) != ""; got != want || changed != (want == "") {
				t.Errorf("%s: got %q, want %q; changed: %t", name, got, want, changed)
			}
		}
	}
}

func TestUnpinAfterBunRewroteTheEntry(t *testing.T) {
	desk, pin := contract.NewDesk(t, Format{}, contract.Files{lockName: lockOf(1, "", padLine)}), padPin(ecosystems.Hosted)
	desk.Pin(pin)
	desk.Files[lockName] = lockOf(1, "", `"moved/pad": ["pad@`+pin.Location+`", { "os": "linux" }]`)
	desk.Unpin(pin)
	want := lockOf(1, "", `"moved/pad": ["pad@1.3.0", "", { "os": "linux" }, "sha512-published=="]`)
	if desk.Files[lockName] != want || len(pin.Warnings)+len(desk.Ledger.Hosted) > 0 {
		t.Errorf("got %s, warnings %v, ledger %v", desk.Files, pin.Warnings, desk.Ledger.Hosted)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(lockOf(1, members, padLine, `"a": ["@x/a@file:a", {}] /* a */`, `"b": ["b@https://h.example/patch/`+uuid+`/b-1.tgz", {}]`))
	f.Fuzz(func(t *testing.T, text string) {
		l, err := parse(text)
		if err != nil {
			return
		}
		l.unreachable()
		for _, n := range l.nodes {
			if line := recorded(l.line(n, n.tuple)); utf8.ValidString(text) && (line.Package != n.Package || line.Origin != n.Origin) {
				t.Errorf("%+v reads back from the ledger as %+v", n, line)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, size := range []int{1324, 13240} {
		lines := make([]string, size)
		for i := range lines {
			lines[i] = fmt.Sprintf(`"package-%d": ["package-%[1]d@1.0.0", "", { "dependencies": { "first": "^1.0.0", "second": "^2.0.0" } }, "sha512-%088[1]d"]`, i)
		}
		text := lockOf(1, "", lines...)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if l, err := parse(text); err != nil || len(l.entries()) != size {
					b.Fatal(err)
				}
			}
		})
	}
}
