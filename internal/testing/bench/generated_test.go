package bench

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A layout is how one package manager installs small packages, all at version 1.0.0.
type layout struct {
	// install returns where a package goes, and makes the links to it.
	install func(s *site, name string) installed
	// project returns the manifest and the lock of the named packages.
	project func(s *site, names []string) testkit.Files
}

type installed struct {
	purl, dir string
	// prefix starts the names of the files to patch.
	prefix string
	files  testkit.Files
}

// generatedSite installs some packages, and offers patches for a few.
func generatedSite(b testing.TB, layoutName string, packages, patches int) *site {
	s, l := newSite(b), layouts()[layoutName]
	var names []string
	for i := range packages {
		names = append(names, fmt.Sprintf("p%05d", i))
		pkg := l.install(s, names[i])
		if i%(packages/patches) == 0 && len(s.fixes) < patches {
			changes := testkit.Files{}
			for n := range filesPerPatch {
				file := fmt.Sprint(pkg.prefix, "f", n)
				pkg.files[file] = strings.Repeat(names[i]+file+"\n", 300)
				changes[file] = pkg.files[file] + testkit.Mark
			}
			s.offer(testkit.MakePatch(b, pkg.purl, pkg.files, changes), pkg.dir)
		}
		for file, text := range pkg.files {
			s.Write(testkit.Files{pkg.dir + "/" + file: text})
		}
	}
	maps.Copy(s.files, l.project(s, names))
	return s
}

func layouts() map[string]layout {
	return map[string]layout{
		"npm":      {install: installFlat, project: npmProject},
		"pnpm":     {install: installInVirtualStore, project: pnpmProject},
		"bun":      {install: installInGlobalStore, project: jsProject},
		"python":   {install: installWheel, project: pythonProject},
		"go":       {install: installModule, project: goProject},
		"bundler":  {install: installGem, project: bundlerProject},
		"composer": {install: installLibrary, project: composerProject},
	}
}

// each fills in a format for every name, and joins the results. %[2]s is a digest.
func each(names []string, format, separator string) string {
	parts := slices.Clone(names)
	for i, name := range names {
		parts[i] = fmt.Sprintf(format+"%.0[2]s", name, patch.SRI([]byte(name)))
	}
	return strings.Join(parts, separator)
}

func jsPackage(name, dir string) installed {
	files := testkit.Files{"package.json": `{"name": "` + name + `", "version": "1.0.0"}`}
	return installed{purl: "pkg:npm/" + name + "@1.0.0", dir: dir, files: files}
}

func installFlat(_ *site, name string) installed { return jsPackage(name, "node_modules/"+name) }

func installInVirtualStore(s *site, name string) installed {
	entry := ".pnpm/" + name + "@1.0.0/node_modules/" + name
	s.link(entry, "node_modules/"+name)
	return jsPackage(name, "node_modules/"+entry)
}

func installInGlobalStore(s *site, name string) installed {
	entry := ".cache/links/" + name + "@1.0.0-0a/node_modules/" + name
	s.link("../"+entry, "node_modules/"+name)
	return jsPackage(name, entry)
}

func jsProject(*site, []string) testkit.Files {
	return testkit.Files{"package.json": "{\n  \"name\": \"app\",\n  \"version\": \"1.0.0\"\n}\n"}
}

func npmProject(s *site, names []string) testkit.Files {
	const entry = "    \"node_modules/%s\": {\n      \"version\": \"1.0.0\",\n      \"integrity\": %q\n    }"
	files := jsProject(s, names)
	files["package-lock.json"] = "{\n  \"lockfileVersion\": 3,\n  \"packages\": {\n" +
		each(names, entry, ",\n") + "\n  }\n}\n"
	return files
}

func pnpmProject(s *site, names []string) testkit.Files {
	files := jsProject(s, names)
	files["pnpm-lock.yaml"] = "lockfileVersion: '9.0'\n\nimporters:\n\n  .:\n    dependencies:\n" +
		each(names, "      %s:\n        specifier: 1.0.0\n        version: 1.0.0\n", "") +
		"\npackages:\n" + each(names, "\n  %s@1.0.0:\n    resolution: {integrity: %s}\n", "") +
		"\nsnapshots:\n" + each(names, "\n  %s@1.0.0: {}\n", "")
	return files
}

func installWheel(_ *site, name string) installed {
	info := name + "-1.0.0.dist-info/"
	return installed{
		purl: "pkg:pypi/" + name + "@1.0.0", dir: ".venv/lib/python3.11/site-packages", prefix: name + "/",
		files: testkit.Files{
			info + "METADATA": "Name: " + name + "\nVersion: 1.0.0\n",
			info + "RECORD":   name + "/f0,,\n",
		},
	}
}

func pythonProject(*site, []string) testkit.Files {
	return testkit.Files{".venv/pyvenv.cfg": "home = /usr/bin\n"}
}

func installModule(_ *site, name string) installed {
	module := "modules.example/" + name + "/lib"
	return installed{
		purl: "pkg:golang/" + module + "@v1.0.0", dir: ".cache/" + module + "@v1.0.0",
		files: testkit.Files{"go.mod": "module " + module + "\n"},
	}
}

func goProject(s *site, names []string) testkit.Files {
	s.Project = s.With("GOMODCACHE=" + s.Path(".cache"))
	return testkit.Files{
		"go.mod": "module app\n\ngo 1.21\n\nrequire (\n" + each(names, "\tmodules.example/%s/lib v1.0.0\n", "") + ")\n",
		"go.sum": each(names, "modules.example/%s/lib v1.0.0 h1:%.43s=\n", ""),
	}
}

func installGem(s *site, name string) installed {
	const home = "vendor/bundle/ruby/3.1.0/"
	s.Write(testkit.Files{home + "specifications/" + name + "-1.0.0.gemspec": "Gem::Specification.new {}\n"})
	return installed{
		purl: "pkg:gem/" + name + "@1.0.0", dir: home + "gems/" + name + "-1.0.0",
		files: testkit.Files{"lib/main.rb": ""},
	}
}

func bundlerProject(_ *site, names []string) testkit.Files {
	return testkit.Files{
		"Gemfile": each(names, "gem %q\n", ""),
		"Gemfile.lock": "GEM\n  remote: https://registry.example/\n  specs:\n" + each(names, "    %s (1.0.0)\n", "") +
			"\nDEPENDENCIES\n" + each(names, "  %s\n", ""),
	}
}

func installLibrary(_ *site, name string) installed {
	return installed{
		purl: "pkg:composer/acme/" + name + "@1.0.0", dir: "vendor/acme/" + name,
		files: testkit.Files{"composer.json": `{"name": "acme/` + name + `"}`},
	}
}

func composerProject(_ *site, names []string) testkit.Files {
	const entry = `{"name": "acme/%s", "version": "1.0.0",
		"dist": {"type": "zip", "url": "https://registry.example/%[1]s"}}`
	list := `{"packages": [` + each(names, entry, ",\n") + "]}\n"
	return testkit.Files{"composer.json": "{}\n", "composer.lock": list, "vendor/composer/installed.json": list}
}

// Several packages are staged as one batch, which must come out whole again.
func TestSeveralPackagesArePatchedAndRestored(t *testing.T) {
	for _, name := range []string{"bun", "go", "bundler", "composer"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := generatedSite(t, name, 9, 3)
			s.prepare(named("apply"))
			before := s.Snapshot(".socket")
			s.Run("apply", "--unshare")
			if got := s.Run("status", "--json").JSON("summary.verified").Int(); got != 3 {
				t.Errorf("%d patches are in effect, want 3", got)
			}
			s.Run("rollback")
			s.Unchanged(before, ".socket")
			if s.Exists(".socket/go-patches") {
				t.Error("the copies of modules have left directories behind")
			}
		})
	}
}

func TestAPackageThatCannotBeUnsharedHoldsNoOtherBack(t *testing.T) {
	s := generatedSite(t, "bun", 3, 3)
	s.prepare(named("apply"))
	s.Write(testkit.Files{"tool/package.json": "{}", "tool/node_modules/.modules.yaml": ""})
	s.link("../../.cache/links/p00001@1.0.0-0a/node_modules/p00001", "tool/node_modules/p00001")
	r := s.Try("apply", "--unshare", "--json")
	if got := r.JSON(`events.#.action`).String(); r.Code != 1 || strings.Count(got, "applied") != 2 {
		t.Errorf("want two patched and one refused:\n%s", r.Output())
	}
	if refused := r.JSON(`events.#(action=="failed").purl`).Str; refused != "pkg:npm/p00001@1.0.0" {
		t.Errorf("%q is refused", refused)
	}
}
