package project_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/drivers"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// repository has a file at each name, and is a git work tree.
func repository(t *testing.T, names string, files testkit.Files) *testkit.Project {
	t.Parallel()
	testkit.Tool(t, "git")
	p := testkit.NewProject(t, nil)
	for name := range strings.FieldsSeq(names) {
		p.Write(testkit.Files{name: "{}"})
	}
	p.Write(files)
	p.Exec("git", "init", "-q")
	return p
}

func wantProjects(t *testing.T, s project.Search, want string) []project.Found {
	t.Helper()
	s.Drivers = drivers.All()
	found, unlisted := s.Walk(t.Context())
	var names []string
	for _, f := range found {
		names = append(names, f.Name)
	}
	if got := strings.Join(names, " "); got != want || len(unlisted) > 0 {
		t.Fatalf("found %q (%v), want %q", got, unlisted, want)
	}
	return found
}

func TestRoot(t *testing.T) {
	p := repository(t, `README.md docs/guide/a.md
		web/src/deep/a.js web/p/a/package.json web/p/a/src/a.js web/p/own/package.json web/p/own/yarn.lock
		web/p/patched/package.json web/p/patched/.socket/manifest.json web/p/patched/src/a.js
		web/node_modules/x/package.json web/node_modules/x/yarn.lock web/tool/package.json
		web/.socket/go-patches/m/go.mod web/sub/.git/HEAD web/sub/src/a.js bare/node_modules/x/package.json`,
		testkit.Files{"web/package.json": `{"workspaces": ["p/*"]}`})
	for start, want := range map[string]string{
		"web/src/deep":             "web",
		"web/p":                    "web",
		"web/p/a":                  "web",
		"web/p/a/src":              "web",
		"web/p/own":                "web/p/own",
		"web/p/patched/src":        "web/p/patched",
		"web/node_modules/x":       "web",
		"web/.socket/go-patches/m": "web",
		"web/tool":                 "web/tool",
		"web/sub/src":              "web/sub/src", // another repository
		"bare":                     "bare",
		"docs/guide":               "docs/guide",
	} {
		if got := project.Root(p.Path(start), drivers.All()); got != p.Path(want) {
			t.Errorf("from %s the root is %s, not %s", start, got, want)
		}
	}
}

func TestNestedWorkspacesAreOneProject(t *testing.T) {
	modules := func(name string) string { return "<project><modules><module>" + name + "</module></modules></project>" }
	p := repository(t, "", testkit.Files{
		"app/pom.xml": modules("group"), "app/group/pom.xml": modules("lib"),
		"app/group/lib/pom.xml": "<project></project>",
	})
	wantProjects(t, project.Search{Base: p.Dir}, "app")
	if got := project.Root(p.Path("app/group/lib"), drivers.All()); got != p.Path("app") {
		t.Errorf("the root is %s", got)
	}
}

func TestAManifestThatOnlySaysHowToLoadMakesNoProject(t *testing.T) {
	const stub = `{"type": "module", "main": "index.js"}`
	p := repository(t, "package.json installed/node_modules/x/package.json locked/yarn.lock", testkit.Files{
		"esm/package.json": stub, "installed/package.json": stub, "locked/package.json": stub,
		"needy/package.json": `{"type": "module", "dependencies": {"x": "1"}}`,
	})
	wantProjects(t, project.Search{Base: p.Dir}, ". installed locked needy")
	if got := project.Root(p.Path("esm"), drivers.All()); got != p.Dir {
		t.Errorf("the root is %s", got)
	}
}

func TestWalk(t *testing.T) {
	p := repository(t, `api/requirements.txt api-v2/go.mod api/tools/go.mod
		web/p/a/package.json web/p/own/package.json web/p/own/yarn.lock web/p/both/package.json web/p/both/uv.lock
		web/node_modules/x/package.json web/.socket/go-patches/m/go.mod old/.socket/manifest.json
		build/out/package.json web/dist/package.json target/CACHEDIR.TAG target/x/Cargo.toml
		test/fixtures/a/package.json`,
		testkit.Files{
			"web/package.json": `{"workspaces": ["p/*"]}`,
			".gitignore":       "/build\n",
			"web/.gitignore":   "dist/\n",
		})
	p.Symlink("link", "api")
	s := project.Search{Base: p.Dir}
	found := wantProjects(t, s, "api api/tools api-v2 old test/fixtures/a web web/p/both web/p/own")
	if !found[3].HasPatches || found[0].HasPatches || !slices.Equal(found[6].MemberOf, []string{"npm"}) {
		t.Errorf("found %+v", found)
	}

	for _, glob := range []string{"test", "./test/", "test/fixtures/**", "**/fixtures", "test/*/a", "{test,x}"} {
		clean, valid := project.CleanGlob(glob)
		if !valid {
			t.Fatalf("%s is refused", glob)
		}
		wantProjects(t, project.Search{Base: p.Dir, Exclude: []string{clean, "web", "api*"}}, "old")
	}

	s = project.Search{Base: p.Path("web"), Exclude: []string{"web/p/own"}}
	wantProjects(t, s, ". p/both")
	s.WholeRepository = true
	s.Exclude = []string{"api*", "p", "test"}
	wantProjects(t, s, "../old .")
	s.Exclude = append(s.Exclude, "../old")
	wantProjects(t, s, ".")

	p.Exec("git", "add", "-f", filepath.FromSlash("build/out/package.json"))
	wantProjects(t, project.Search{Base: p.Dir, Exclude: []string{"[ac-z]*"}}, "build/out")
}

func TestWalkOfALargeTreeStillFollowsGit(t *testing.T) {
	files := testkit.Files{".gitignore": "ignored\n"}
	for n := range 250 {
		files["a/"+strconv.Itoa(n)+"/x"] = ""
	}
	p := repository(t, "b/go.mod ignored/go.mod nested/in/go.mod nested/out/go.mod", files)
	p.Write(testkit.Files{"nested/.gitignore": "out\n"})
	p.Exec("git", "init", "-q", "nested")
	wantProjects(t, project.Search{Base: p.Dir}, "b nested/in")
}
