package pypi

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
)

const venv = ".venv/lib/python3.12/site-packages"

// installed lays out a distribution with one package of the same name.
func installed(site, name string) files {
	return files{
		site + "/" + name + "/__init__.py":            "safe = False\n",
		site + "/" + name + "-1.0.dist-info/METADATA": "Name: " + name + "\nVersion: 1.0\n",
		site + "/" + name + "-1.0.dist-info/RECORD":   name + "/__init__.py,,\n",
	}
}

func merge(all ...files) files {
	merged := files{}
	for _, content := range all {
		maps.Copy(merged, content)
	}
	return merged
}

func (p *project) copies() []ecosystems.Copy {
	p.t.Helper()
	copies, err := New().Copies(p.Project)
	must(p.t, err)
	return copies
}

// found lists the copies as "NAME@VERSION OWNER".
func (p *project) found() string {
	p.t.Helper()
	owners := map[ecosystems.Owner]string{ecosystems.Shared: "shared", ecosystems.Private: "private", ecosystems.Source: "source", ecosystems.Unshared: "unshared"}
	var list []string
	for _, c := range p.copies() {
		if within(p.top, absolute(p.Project, c.Dir)) { // not this machine's own
			list = append(list, c.Package.Name+"@"+c.Package.Version+" "+owners[c.Owner])
		}
	}
	slices.Sort(list)
	return strings.Join(list, ", ")
}

func TestCopies(t *testing.T) {
	const elsewhere = "../env/lib/python3.12/site-packages"
	for name, c := range map[string]struct {
		content, env files
		want         string
	}{
		"lib64 counts once": {merge(installed(venv, "a"), files{".venv/lib64": "-> lib"}), nil, "a@1.0 private"},
		"every layout": {
			merge(installed("venv/Lib/site-packages", "a"), installed("__pypackages__/3.12/lib", "b"), installed(".venv/lib/pypy3.10/site-packages", "c")),
			nil, "a@1.0 private, b@1.0 private, c@1.0 private",
		},
		"the active environment comes first": {merge(installed(venv, "a"), installed(elsewhere, "b")), files{"VIRTUAL_ENV": "TOP/env/"}, "b@1.0 private"},
		"an empty one does not":              {installed(venv, "a"), files{"VIRTUAL_ENV": "TOP/gone"}, "a@1.0 private"},
		"uv's variable":                      {merge(installed(elsewhere, "b"), files{"pyproject.toml": ""}), files{"UV_PROJECT_ENVIRONMENT": "../env"}, "b@1.0 private"},
		"a link to another environment":      {merge(installed(elsewhere, "b"), files{".venv": "-> ../env"}), nil, "b@1.0 shared"},
		"another project's interpreter": {
			merge(installed(elsewhere, "b"), files{"pyproject.toml": "", ".pdm-python": "TOP/env/bin/python", "../env/pyvenv.cfg": ""}), nil, "b@1.0 shared",
		},
		"names": {files{
			venv + "/x-0.dist-info/METADATA":    "Metadata-Version: 2.1\r\nVersion: 2.0+local\r\nName: Zope.Interface\r\n\r\nName: prose\r\n",
			venv + "/a_b-3.dist-info/RECORD":    "",
			venv + "/old-4-py3.12.egg-info":     "",
			venv + "/~ip-5.dist-info/METADATA":  "Name: pip\nVersion: 5\n",
			venv + "/a_b.egg-info/PKG-INFO":     "Name: a-b\nVersion: 3\n",
			venv + "/nameless.dist-info/RECORD": "",
		}, nil, "a-b@3 private, old@4 private, zope-interface@2.0+local private"},
		"editable": {
			merge(installed(venv, "a"), files{venv + "/a-1.0.dist-info/direct_url.json": `{"url": "file:///src", "dir_info": {"editable": true}}`}), nil, "a@1.0 source",
		},
		"links": {merge(installed(venv, "a"), files{
			"../store/ns/b/__init__.py": "", venv + "/ns/b": "-> TOP/store/ns/b", venv + "/b-1.dist-info/RECORD": "ns/b/__init__.py,,\n",
			venv + "/ns/c/__init__.py": "", venv + "/c-1.dist-info/RECORD": "ns/c/__init__.py,,\n",
			venv + "/d.py": "-> TOP/store/ns/b/__init__.py", venv + "/d-1.dist-info/RECORD": "d.py,,\n",
		}), nil, "a@1.0 private, b@1 shared, c@1 private, d@1 private"},
	} {
		p := newProject(t, c.content)
		if maps.Copy(p.env, c.env); p.found() != c.want || p.asked > 0 {
			t.Errorf("%s: got %q after %d processes, want %q", name, p.found(), p.asked, c.want)
		}
	}
}

func TestEnvironmentsKeptElsewhere(t *testing.T) {
	const lib = "/lib/python3.12/site-packages"
	p := newProject(t, files{"pyproject.toml": "", "Pipfile": "", "poetry.toml": "virtualenvs.path = '{cache-dir}/envs'"})
	p.env["POETRY_CACHE_DIR"], p.env["WORKON_HOME"] = "~/cache", "TOP/workon"
	poetry, pipenv, pdm := sha256.Sum256([]byte(p.Root)), sha256.Sum256([]byte(p.Root+"/Pipfile")), md5.Sum([]byte(p.Root))
	pdmEnv := "/pdm/app-" + pathHash(pdm[:]) + "-3.12"
	p.write(merge(
		installed("../home/cache/envs/app-"+pathHash(poetry[:])+"-py3.12"+lib, "poetry"),
		installed("../home/cache/envs/app-AAAAAAAA-py3.12"+lib, "neighbour"),
		installed("../workon/app-"+pathHash(pipenv[:])+lib, "pipenv"),
		installed(".."+pdmEnv+lib, "pdm"), files{".." + pdmEnv + "/pyvenv.cfg": "", ".pdm-python": "TOP" + pdmEnv + "/bin/python\n"},
	))
	if got := p.found(); got != "pdm@1.0 private, pipenv@1.0 private, poetry@1.0 private" {
		t.Errorf("got %q", got)
	}
}

func TestTheInterpretersPackagesAreWrittenOnlyOnRequest(t *testing.T) {
	p := newProject(t, merge(installed("../python", "a"), installed("../home/.pyenv/versions/3.12/lib/python3.12/site-packages", "b"), files{"package.json": "{}"}))
	p.python = p.top + "/python\n" + p.top + "/missing"
	if got := p.found(); got != "" || p.asked > 0 {
		t.Errorf("with no Python in the project: %q after %d processes", got, p.asked)
	}
	if p.write(files{"requirements.txt": ""}); p.found() != "a@1.0 shared" || !strings.Contains(p.copies()[0].Why.Remedy, "--global") {
		t.Errorf("with no environment: %q", p.found())
	}
	if p.Global = true; p.found() != "a@1.0 private, b@1.0 private" {
		t.Errorf("with --global: %q", p.found())
	}
	if p.GlobalPrefix = p.top + "/python"; p.found() != "a@1.0 private" {
		t.Errorf("with --global-prefix: %q", p.found())
	}
}

func TestUnshareAndReshare(t *testing.T) {
	const entry = "/cache/packages/a-1.0-py3-none-any"
	cached := files{".." + entry + "/lib/ns/a/__init__.py": "safe = False\n", ".." + entry + "/referrers": ""}
	p := newProject(t, merge(cached, files{venv + "/ns/a": "-> TOP" + entry + "/lib/ns/a", venv + "/a-1.0.dist-info/RECORD": "ns/a,,\n"}))
	c := p.copies()[0]
	if c.Owner != ecosystems.Shared || !strings.Contains(c.Why.Error(), p.top+"/cache") || !strings.Contains(c.Why.Error(), "cache_method hardlink") {
		t.Fatalf("got %+v", c)
	}
	must(t, p.update(func(d *ecosystems.Draft) (err error) {
		if c, err = (eco{}).Unshare(d, c); err != nil {
			return err
		}
		if _, err := (eco{}).Touched(d, c, []string{"top.py"}); err == nil {
			t.Error("a file outside the links would outlast a rollback")
		}
		return d.WriteFile(venv+"/ns/a/__init__.py", []byte("safe = True\n"))
	}))
	if p.found() != "a@1.0 unshared" || p.read(p.top+entry+"/lib/ns/a/__init__.py") != "safe = False\n" {
		t.Errorf("unshared: %q", p.found())
	}
	must(t, p.update(func(d *ecosystems.Draft) error { return eco{}.Reshare(d, c) }))
	if target, _ := p.Disk.ReadLink(venv + "/ns/a"); target != p.top+entry+"/lib/ns/a" || exists(p.Disk, venv+mirror) {
		t.Errorf("reshared: the link leads to %s", target)
	}
}

func BenchmarkCopies(b *testing.B) {
	for _, count := range []int{0, 300} {
		b.Run(fmt.Sprint(count, " distributions"), func(b *testing.B) {
			p := newProject(b, files{"package.json": "{}"})
			for i := range count {
				p.write(installed(venv, fmt.Sprint("p", i)))
			}
			for b.Loop() {
				if len(p.copies()) != count {
					b.Fatal("some are missing")
				}
			}
		})
	}
}
