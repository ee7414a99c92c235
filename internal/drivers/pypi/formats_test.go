package pypi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const hosted, vendored = ecosystems.Hosted, ecosystems.Vendored

func modes() map[string]ecosystems.Origin {
	return map[string]ecosystems.Origin{"hosted": hosted, "vendored": vendored}
}

// fixture returns a project of testdata by directory: "." as the tool wrote it,
// "hosted" and "vendored" for the files that change once both() are pinned.
func fixture(t testing.TB, name string) map[string]files {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	must(t, err)
	states := map[string]files{".": {}, "hosted": {}, "vendored": {}}
	for _, f := range archive.Files {
		if state, name, _ := strings.Cut(f.Name, "/"); states[state] != nil {
			states[state][name] = string(f.Data)
		} else {
			states["."][f.Name] = string(f.Data)
		}
	}
	return states
}

func both(mode ecosystems.Origin) []*ecosystems.Pin {
	return []*ecosystems.Pin{newPin(mode, "demo-lib", "1.0", "a"), newPin(mode, "leaf", "2.0", "b")}
}

func eachFixture(t *testing.T, test func(t *testing.T, before, after files, mode ecosystems.Origin)) {
	entries, err := os.ReadDir("testdata")
	must(t, err)
	for _, entry := range entries {
		for state, mode := range modes() {
			if name, ok := strings.CutSuffix(entry.Name(), ".txtar"); ok {
				t.Run(name+"/"+state, func(t *testing.T) {
					t.Parallel()
					states := fixture(t, name)
					test(t, states["."], states[state], mode)
				})
			}
		}
	}
}

func TestPinAndUnpinKeepTheFilesForm(t *testing.T) {
	forms := map[string]func(string) string{
		"plain":   func(s string) string { return s },
		"windows": func(s string) string { return splice.BOM + strings.ReplaceAll(s, "\n", "\r\n") },
		"unended": func(s string) string { return strings.TrimSuffix(s, "\n") },
	}
	eachFixture(t, func(t *testing.T, before, after files, mode ecosystems.Origin) {
		for name, form := range forms {
			p, pins := newProject(t, mapped(before, form)), both(mode)
			for range 2 {
				p.pin(pins...)
				p.expect("pinned in "+name+" form", mapped(after, form))
			}
			for _, pin := range pins { // the first one first, which is the hard order
				for _, e := range p.entries(pin.Package.Name) {
					if e.Package == pin.Package && (e.Origin != mode || e.UUID != pin.UUID || e.Location != pin.Location || e.Stale != "") {
						t.Errorf("read back %+v", e)
					}
				}
				p.unpin(pin)
				if pin.Err != nil || len(*p.ledger.Edits(pin)) > 0 && mode == vendored {
					t.Errorf("%s: %v, and left %s", pin.Package, pin.Err, *p.ledger.Edits(pin))
				}
			}
			p.expect("unpinned in "+name+" form", mapped(before, form))
			if len(p.ledger.Hosted) > 0 {
				t.Errorf("left %s", p.ledger.Hosted)
			}
		}
	})
}

func TestUnpinAfterACheckoutChangedLineEndings(t *testing.T) {
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	eachFixture(t, func(t *testing.T, before, after files, mode ecosystems.Origin) {
		p := newProject(t, before)
		p.pin(both(mode)...)
		p.write(mapped(before, crlf))
		p.write(mapped(after, crlf))
		p.unpin(both(mode)...)
		p.expect("unpinned", mapped(before, crlf))
	})
}

func TestUnpinWithoutALedger(t *testing.T) {
	eachFixture(t, func(t *testing.T, before, _ files, mode ecosystems.Origin) {
		p, pin := newProject(t, before), both(mode)[0]
		p.pin(pin)
		hadDigest := p.entries("demo-lib")[0].Integrity != ""
		p.forget()
		p.unpin(pin)
		for _, e := range p.entries("demo-lib") {
			if e.Origin != ecosystems.Registry || e.Integrity != "" || e.Package != pin.Package {
				t.Errorf("left %+v", e)
			}
		}
		for name := range before {
			if strings.Contains(p.read(name), pin.UUID) {
				t.Errorf("%s still names the patch:\n%s", name, p.read(name))
			}
		}
		if hadDigest && !slices.Contains(codesOf(pin), ecosystems.OriginalUnknown) {
			t.Errorf("codes %q", codesOf(pin))
		}
	})
}

// The reference client pins a newer revision over the older one.
func TestUnpinFollowsStackedRevisions(t *testing.T) {
	for _, name := range []string{"uv", "requirements-hashed", "pipenv"} {
		before := fixture(t, name)["."]
		p, newer := newProject(t, before), newPin(hosted, "demo-lib", "1.0", "c")
		p.pin(both(hosted)[0])
		p.pin(newer)
		p.unpin(newer)
		if p.expect("unpinned", before); len(p.ledger.Hosted) > 0 {
			t.Errorf("left %s", p.ledger.Hosted)
		}
	}
}

// The reference client vendors a hosted entry without unpinning it first.
func TestUnpinGoesBackThroughBothLedgers(t *testing.T) {
	before := fixture(t, "uv")["."]
	p := newProject(t, before)
	p.pin(both(hosted)...)
	p.pin(both(vendored)...)
	p.unpin(both(vendored)...)
	p.unpin(both(hosted)...)
	p.expect("unpinned", before)
}

func TestUnpinKeepsLaterEdits(t *testing.T) {
	for _, c := range [][3]string{
		{"poetry", `groups = ["main"]`, `groups = ["main", "dev"]`},
		{"pdm", `groups = ["default"]`, `groups = ["default", "dev"]`},
		{"pipenv", "python_version >= '3.8'", "python_version >= '3.9'"},
		{"uv", `{ name = "leaf" },`, `{ name = "leaf", marker = "os_name == 'nt'" },`},
		{"requirements", "python_version >= '3.8'", "python_version >= '3.9'"},
	} {
		for state, mode := range modes() {
			edit := func(s string) string { return strings.ReplaceAll(s, c[1], c[2]) }
			states := fixture(t, c[0])
			p := newProject(t, states["."])
			p.pin(both(mode)...)
			p.write(mapped(states[state], edit))
			p.unpin(both(mode)...)
			p.expect("unpinned from "+state, mapped(states["."], edit))
		}
	}
}

func codesOf(pin *ecosystems.Pin) (all []string) {
	for _, w := range pin.Warnings {
		all = append(all, w.Code)
	}
	return append(all, diag.Code(pin.Err, ""))
}

func TestRefusalsChangeNothing(t *testing.T) {
	for _, c := range []struct {
		fixture, old, changed string
		mode                  ecosystems.Origin
		code, names           string
	}{
		{"uv", "version = 1\n", "version = 2\n", vendored, "pypi_uv_lock_version_unsupported", `"2"`},
		{"uv", "version = 1\n", "version = 2\n", hosted, "pypi_uv_lock_version_unsupported", `"2"`},
		{"uv", "[project]", "[tool.uv.sources]\nDemo_Lib = { index = 'mine' }\n[project]", vendored, "pypi_uv_source_already_exists", "demo-lib"},
		{"uv", `version = "1.0"`, `version = "1.1"`, hosted, "redirect_uv_entry_not_found", "demo-lib@1.0"},
		{"poetry", `"2.1"`, `"3.0"`, vendored, "pypi_poetry_lock_version_unsupported", `"3.0"`},
		{"poetry", `"legacy"`, `"git"`, vendored, "pypi_poetry_source_already_exists", "demo-lib"},
		{"pdm", `"4.5.0"`, `"4.50.0"`, vendored, "pypi_pdm_lock_version_unsupported", `"4.50.0"`},
		{"pdm", "inherit_metadata", "novel", vendored, "pypi_pdm_lock_strategy_unsupported", "novel"},
		{"pdm", "demo-lib", "another", vendored, "pypi_pdm_lock_package_missing", "demo-lib@1.0"},
		{"pipenv", `spec": 6`, `spec": 7`, vendored, "pypi_pipenv_spec_unsupported", `"7"`},
		{"pipenv", `"version": "==1.0"`, `"git": "https://forge.example/x"`, vendored, "pypi_pipenv_source_already_exists", "demo-lib"},
		{"requirements", "==1.0", ">=1.0", vendored, "pypi_requirement_not_pinned", "base.txt:2"},
		{"requirements", "==1.0", "==1.1", hosted, "redirect_requirements_entry_not_found", "demo-lib@1.0"},
		{"requirements", "==1.0", " @ https://forge.example/x.zip", vendored, "pypi_requirements_source_already_exists", "demo-lib"},
	} {
		before := mapped(fixture(t, c.fixture)["."], func(s string) string { return strings.ReplaceAll(s, c.old, c.changed) })
		p, pin := newProject(t, before), both(c.mode)[0]
		p.pin(pin)
		p.expect("refused", before)
		problem := pin.Err
		if c.mode == hosted && len(pin.Warnings) > 0 {
			problem = pin.Warnings[0]
		}
		if diag.Code(problem, "") != c.code || !strings.Contains(problem.Error(), c.names) {
			t.Errorf("got %q, %v; want %s naming %s", codesOf(pin), problem, c.code, c.names)
		}
	}
}

func TestAPinCannotSmuggleInAnOption(t *testing.T) {
	before := fixture(t, "requirements")["."]
	p := newProject(t, before)
	for _, grant := range []string{"x --index-url=y", "x\n-e y", "${TOKEN}", "x;y"} {
		pin := both(hosted)[0]
		pin.Location = strings.Replace(pin.Location, "grant", grant, 1)
		if p.pin(pin); !slices.Contains(codesOf(pin), "redirect_requirements_invalid_url") {
			t.Errorf("%q: codes %q", grant, codesOf(pin))
		}
	}
	pin := both(hosted)[0]
	pin.Digests.SHA256 = ""
	if p.pin(pin); !slices.Contains(codesOf(pin), "redirect_requirements_missing_sha256") {
		t.Errorf("codes %q", codesOf(pin))
	}
	p.expect("refused", before)
}

func TestAPlatformWheelWarns(t *testing.T) {
	pin := both(vendored)[1]
	pin.Location = strings.Replace(pin.Location, "py3-none-any", "cp312-cp312-win32", 1)
	newProject(t, fixture(t, "poetry")["."]).pin(pin)
	if !slices.Equal(codesOf(pin), []string{"vendor_platform_locked", ""}) {
		t.Errorf("codes %q", codesOf(pin))
	}
}

func TestAPinThatUVWouldIgnoreIsStale(t *testing.T) {
	states := fixture(t, "uv")
	p := newProject(t, states["."])
	for what, lock := range map[string]string{
		"no source in pyproject.toml": states["vendored"]["uv.lock"],
		"an upstream wheel":           strings.ReplaceAll(states["hosted"]["uv.lock"], "wheels = [", `wheels = [{ url = "https://registry.example/x.whl" },`),
	} {
		if p.write(files{"uv.lock": lock}); p.entries("leaf")[0].Stale == "" {
			t.Errorf("%s is not noticed", what)
		}
	}
}

func TestRequirementsInUTF16(t *testing.T) {
	wide := func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" }
	states := fixture(t, "requirements")
	p := newProject(t, mapped(states["."], wide))
	p.pin(both(vendored)...)
	p.expect("pinned", mapped(states["vendored"], wide))
	p.unpin(both(vendored)...)
	p.expect("unpinned", mapped(states["."], wide))
}

func TestRequirementsOutsideTheProjectAreReadButNotWritten(t *testing.T) {
	p := newProject(t, files{"requirements.txt": "-r ../common.txt\n", "../common.txt": "leaf==2\n-r app/requirements.txt\n"})
	pin := both(vendored)[1]
	if p.pin(pin); diag.Code(pin.Err, "") != "pypi_requirements_outside_root" {
		t.Errorf("got %v", pin.Err)
	}
	if e := p.entries("leaf"); len(e) != 1 || e[0].File != filepath.ToSlash(p.top)+"/common.txt" {
		t.Errorf("got %+v", e)
	}
}

func TestAnUnreadableLockIsAnError(t *testing.T) {
	for i, name := range []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "requirements.txt"} {
		format := New().Formats()[i]
		_, err := format.Read(newProject(t, files{name: "-r gone.txt\n"}).Disk)
		want := "pypi_" + format.Flavor() + "_lock_parse_failed"
		if name == "pylock.toml" {
			want = "pypi_lock_unparseable"
		}
		if diag.Code(err, "") != want || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRequirementsWithBareCarriageReturnsAreRefused(t *testing.T) {
	p := newProject(t, files{"requirements.txt": "other # why\rleaf==2.0\r"})
	_, err := New().Formats()[5].Read(p.Disk)
	if err == nil || !strings.Contains(err.Error(), "line endings") {
		t.Errorf("got %v", err)
	}
}

func TestAFileWithCredentialsIsSecret(t *testing.T) {
	p := newProject(t, files{"requirements.txt": "-i https://me:token@registry.example/simple\nleaf==2.0\n"})
	must(t, p.update(func(d *ecosystems.Draft) error {
		err := New().Formats()[5].Pin(d, both(hosted)[1:])
		if changes := d.Changes(); len(changes) != 1 || !changes[0].Secret {
			t.Errorf("got %+v", changes)
		}
		return err
	}))
}

// FuzzLocks holds that whatever can be pinned can be read back and unpinned.
func FuzzLocks(f *testing.F) {
	names := []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "requirements.txt"}
	for i, name := range []string{"uv", "poetry", "pdm", "pipenv", "pylock", "requirements-hashed"} {
		f.Add(uint8(i), fixture(f, name)["."][names[i]], true)
		f.Add(uint8(i), fixture(f, name)["."][names[i]], false)
	}
	p := newProject(f, files{"pyproject.toml": "[project]\n"})
	f.Fuzz(func(t *testing.T, which uint8, text string, host bool) {
		format, name, pins := New().Formats()[which%6], names[which%6], both(vendored)
		if host {
			pins = both(hosted)
		}
		p.forget()
		must(t, p.plan(func(d *ecosystems.Draft) error {
			must(t, d.WriteFile(name, []byte(text)))
			pinned := format.Pin(d, pins) == nil
			if !pinned || strings.Contains(text, "aaaa") || strings.Contains(text, "bbbb") {
				return nil
			}
			if _, err := format.Read(d); err != nil {
				return err
			}
			err := format.Unpin(d, pins)
			if after, _ := d.ReadFile(name); strings.Contains(string(after), "aaaa") || strings.Contains(string(after), "bbbb") {
				t.Errorf("a pin is left in\n%s", after)
			}
			return err
		}))
	})
}
