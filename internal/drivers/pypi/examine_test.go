package pypi

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
)

// withDist adds a package to .venv.
func withDist(content files, release string, requires ...string) files {
	headers := ""
	for _, r := range requires {
		headers += "Requires-Dist: " + r + "\n"
	}
	content[".venv/lib/python3.11/site-packages/"+release+".dist-info/METADATA"] = headers
	return content
}

// locked gives the project its Entries, as a survey does.
func (p *project) locked() ecosystems.Project {
	env := p.Project
	env.Entries = func() (all []ecosystems.Entry) {
		for _, name := range []string{"leaf", "demo-lib", "top", "other"} {
			all = append(all, p.entries(name)...)
		}
		return all
	}
	return env
}

func (p *project) doubts(pin *ecosystems.Pin) []driver.Doubt {
	p.t.Helper()
	claim := driver.Claim{Package: pin.Package, Mode: driver.Vendored, UUID: pin.UUID, Edits: *p.ledger.Edits(pin)}
	for _, e := range p.entries(pin.Package.Name) {
		if pep.Same(e.Package, pin.Package) {
			claim.Entries = append(claim.Entries, e)
		}
	}
	doubts, err := examine(p.locked(), []driver.Claim{claim})
	must(p.t, err)
	return doubts
}

func TestWhatStandsAgainstAPin(t *testing.T) {
	const project = "[project]\nname = 'app'\n"
	listed := files{"requirements.txt": "top==1\nleaf==2.0\n"}
	for name, c := range map[string]struct {
		start, then files
		kind        driver.DoubtKind
		saying      string
	}{
		"nothing": {start: listed},
		"an input": {
			start: listed, then: files{"requirements.in": "leaf>=3\n"},
			kind: driver.HoldsBack, saying: "requirements.in:1",
		},
		"a dependency": {
			start: listed, then: withDist(files{}, "top-1", "leaf>2; python_version >= '3.8'"),
			kind: driver.HoldsBack, saying: "top 1",
		},
		"a dependency elsewhere": {
			start: listed, then: withDist(files{}, "top-1", "leaf>2; python_version < '3'", "leaf>2; extra == 'x'"),
		},
		"an outdated dependency": {start: listed, then: withDist(files{}, "top-0.9", "leaf<2")},
		"Poetry": {
			start: fixture(t, "poetry")["."], then: files{"pyproject.toml": "tool.poetry.dependencies.leaf = '^2.1'"},
			kind: driver.HoldsBack, saying: "^2.1",
		},
		"PDM": {
			start: fixture(t, "pdm")["."], then: files{"pyproject.toml": "dependency-groups.dev = ['Leaf>2']"},
			kind: driver.HoldsBack, saying: ">2",
		},
		"Pipenv": {
			start: fixture(t, "pipenv")["."], then: files{"Pipfile": "[docs]\nleaf = { version = '>=3' }"},
			kind: driver.HoldsBack, saying: "Pipfile",
		},
		"a member of a workspace": {
			start: fixture(t, "uv-workspace")["."],
			then:  files{"lib/pyproject.toml": project + "dependencies = ['leaf>2']"},
			kind:  driver.HoldsBack, saying: "lib/pyproject.toml",
		},
		"the user's override": {
			start: fixture(t, "pdm")["."],
			then: files{
				"pyproject.toml": "project.dependencies = ['leaf>2']\ntool.pdm.resolution.overrides.leaf = '2'",
			},
		},
		"a range in another file": {
			start: listed, then: files{"dev-requirements.txt": "leaf>=1\n"},
			kind: driver.Ignored, saying: "dev-requirements.txt:1",
		},
		"a settled range": {start: listed, then: files{"requirements/a.txt": "leaf\n-r ../requirements.txt"}},
		"a later range":   {start: listed, then: files{"requirements-next.txt": "leaf>=3\n"}},
		"a file that leaves it to a dependency": {
			start: listed, then: withDist(files{"requirements-prod.txt": "top==1\n"}, "top-1", "leaf"),
			kind: driver.Ignored, saying: "requirements-prod.txt does not list",
		},
		"a lock of another kind": {
			start: listed, then: files{"pixi.lock": "- pypi: leaf-2.0-py3-none-any.whl"},
			kind: driver.Unreadable, saying: "pixi.lock",
		},
	} {
		p, pin := newProject(t, c.start), both(vendored)[1]
		p.pin(pin)
		p.write(c.then)
		switch doubts := p.doubts(pin); {
		case len(doubts) == 0 && c.kind == 0:
		case len(doubts) != 1 || doubts[0].Kind != c.kind || !strings.Contains(doubts[0].Problem.Msg, c.saying):
			t.Errorf("%s: got %v", name, doubts)
		}
	}
}

func TestAnOverrideOfAnEarlierReleaseHidesNoRequirement(t *testing.T) {
	states := fixture(t, "uv")
	older := strings.NewReplacer(
		`constraint-dependencies = ["leaf"]`, `override-dependencies = ["leaf==2.0"]`, "constraints = ", "overrides = ")
	p, pins := newProject(t, states["."]), both(vendored)
	p.pin(pins...)
	p.write(mapped(states["vendored"], older.Replace))
	for i, e := range *p.ledger.Edits(pins[1]) {
		(*p.ledger.Edits(pins[1]))[i].New = []byte(strings.Replace(string(e.New),
			`constraint-dependencies = [\"leaf\"]`, `override-dependencies = [\"leaf==2.0\"]`, 1))
	}
	p.write(withDist(files{}, "other-3.0", "leaf>=3"))
	if doubts := p.doubts(pins[1]); len(doubts) != 1 || doubts[0].Kind != driver.HoldsBack {
		t.Errorf("got %v", doubts)
	}
	p.unpin(pins...)
	p.expect("unpinned", states["."])
}

func TestALineThatNothingNeedsIsLeftOver(t *testing.T) {
	start := withDist(withDist(files{"requirements.txt": "top==1\n"}, "top-1", "leaf"), "leaf-2.0")
	p, pin := newProject(t, start), both(vendored)[1]
	p.pin(pin)
	entry := (&ledger.Entry{UUID: pin.UUID}).Rewired(p.ledger.Vendored[pin.Package])
	text, err := (&ledger.Vendored{}).With(map[string]*ledger.Entry{pin.Package.String(): entry})
	must(t, err)
	p.write(files{ledger.VendoredPath: string(text)})
	if doubts := p.doubts(pin); len(doubts) != 0 {
		t.Errorf("while it is required: %v", doubts)
	}
	p.write(withDist(files{}, "top-1"))
	if doubts := p.doubts(pin); len(doubts) != 1 || doubts[0].Kind != driver.Leftover {
		t.Errorf("got %v", doubts)
	}
}

func TestTheMachinesPackagesAreNotAdded(t *testing.T) {
	start := files{"requirements.txt": "top==1\n"}
	p, pin := newProject(t, start), both(vendored)[1]
	p.python = p.top + "/machine"
	p.write(files{"../machine/leaf-2.0.dist-info/METADATA": ""})
	p.pin(pin)
	p.expect("refused", start)
	if diag.Code(pin.Err, "") != "pypi_requirements_lock_package_missing" {
		t.Errorf("got %v", pin.Err)
	}
}

func TestPackagesThatCannotBeListed(t *testing.T) {
	const ranges = "[project]\ndependencies = ['leaf>=1']\n"
	for name, c := range map[string]struct {
		content          files
		unread, warnings int
	}{
		"no lock":          {content: files{"pyproject.toml": ranges}, unread: 1},
		"a Pipfile":        {content: files{"Pipfile": "[packages]\nleaf = '*'\n"}, unread: 1},
		"setup.py":         {content: files{"setup.py": "setup(install_requires=['leaf'])"}, unread: 1},
		"ranges":           {content: files{"requirements.txt": "leaf\n"}, unread: 1},
		"a remote include": {content: files{"requirements.txt": "-r https://forge.example/r.txt\n"}, unread: 1},
		"a broken sibling": {content: files{"requirements-x.txt": "-r gone.txt\n"}, unread: 1},
		"some ranges":      {content: files{"requirements.txt": "leaf\ntop==1\n"}, warnings: 1},
		"installed":        {content: withDist(files{"pyproject.toml": ranges}, "leaf-2.0")},
		"settings only":    {content: files{"pyproject.toml": "[tool.ruff]\n"}},
	} {
		installs, err := survey(newProject(t, c.content).locked())
		if err != nil || len(installs.Unread) != c.unread || len(installs.Warnings) != c.warnings {
			t.Errorf("%s: got %v, %v and %v", name, installs.Unread, installs.Warnings, err)
		}
	}
}

func TestAnActivatedCondaEnvironmentIsTheProjects(t *testing.T) {
	p := newProject(t, files{"../conda/lib/python3.12/site-packages/leaf-2.0.dist-info/METADATA": ""})
	p.env["CONDA_PREFIX"] = "TOP/conda"
	for name, want := range map[string]int{"app": 1, "base": 0} {
		p.env["CONDA_DEFAULT_ENV"] = name
		if sites := ownSites(p.Project); len(sites) != want {
			t.Errorf("%s: got %v", name, sites)
		}
	}
}

func TestEverySpellingOfAVendoredPathIsOurs(t *testing.T) {
	pin := both(vendored)[1]
	for prefix, stale := range map[string]bool{
		"./": false, "": false, "leaf @ file:": false, "leaf @ ./": false,
		"leaf @ file:///home/a%20b/app/": true, "file:///C:/app/": true, "/srv/app/": true,
		"leaf @ file:///${PROJECT_ROOT}/": true,
	} {
		p := newProject(t, files{"requirements.txt": prefix + pin.Location + "\n    # via top\n"})
		e := p.entries("leaf")
		if len(e) != 1 || e[0].UUID != pin.UUID || e[0].Location != pin.Location || (e[0].Stale != "") != stale {
			t.Errorf("%s: got %+v", prefix, e)
		}
		p.unpin(pin)
		p.expect("unpinned from "+prefix, files{"requirements.txt": "leaf==2.0\n    # via top\n"})
	}
}

func TestALoginGoesOnlyToItsOrigin(t *testing.T) {
	const address, header = "https://me:pw@registry.example/simple", "Basic bWU6cHc="
	for name, c := range map[string]struct{ content, env files }{
		"a variable": {env: files{"PIP_EXTRA_INDEX_URL": "https://other.example " + address}},
		"pip.conf":   {content: files{"../home/.config/pip/pip.conf": "[global]\nindex-url=" + address + "\n"}},
		"uv":         {content: files{"pyproject.toml": "[[tool.uv.index]]\nurl = '" + address + "'\n"}},
		"requirements": {
			content: files{"requirements.txt": "-i " + strings.Replace(address, "pw", "${PW}", 1)},
			env:     files{"PW": "pw"},
		},
		"netrc": {content: files{"../home/.netrc": "machine registry.example login me password pw\n"}},
	} {
		p := newProject(t, c.content)
		for variable, value := range c.env {
			p.env[variable] = value
		}
		if got := credentials(p.Project, "https://registry.example/files/x.whl"); got != header {
			t.Errorf("%s: got %q", name, got)
		}
		if got := credentials(p.Project, "https://registry.example.net/simple/x.whl"); got != "" {
			t.Errorf("%s: another host gets %q", name, got)
		}
	}
}

func TestWheelsAreChosenByTheirTags(t *testing.T) {
	const site = ".venv/lib/python3.11/site-packages"
	p := newProject(t, withDist(files{
		site + "/leaf-2.0.dist-info/WHEEL": "Tag: cp311-cp311-manylinux_2_17_s390x\n" +
			"Tag: cp311-cp311-manylinux2014_s390x\n",
	}, "leaf-2.0"))
	copies := []ecosystems.Copy{{Package: pep.Package("leaf", "2.0"), Dir: site}}
	for id, want := range map[string]driver.Suitability{
		"cp311-cp311-manylinux2014_s390x-manylinux_2_17_s390x-whl": driver.Exact,

		"py2-py3-none-any-whl": driver.Portable, "tar-gz": driver.Unpackaged,
		"cp311-cp311-macosx_10_9_ppc-whl": driver.Foreign, "cp39-cp39-manylinux1_x86_64-whl": driver.Foreign,
	} {
		if got := (wheels{}).Suits(p.Project, copies, "artifact_id="+id); got != want {
			t.Errorf("%s: got %d, want %d", id, got, want)
		}
	}
}

func TestAConflictWithTheUsersChangeIsLeft(t *testing.T) {
	wheel := both(vendored)[1].Location
	for name, sides := range map[string][2]string{
		"requirements.txt": {"./" + wheel, "leaf==3.0"},
		"pyproject.toml":   {`leaf = { path = "` + wheel + `" }`, `mine = { path = "mine" }`},
	} {
		p := newProject(t, files{name: "<<<<<<< a\n" + sides[0] + "\n=======\n" + sides[1] + "\n>>>>>>> b\n"})
		must(t, p.plan(func(d *ecosystems.Draft) error {
			merged, err := mergeConflicts(d.Tx)
			if len(merged) > 0 {
				t.Errorf("%s was settled", name)
			}
			return err
		}))
	}
}
