package composer_test

import (
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A lab is an installed project that gets acme/leaf through acme/mid, a registry on
// loopback, and a feed with a patch for each of the two.
type lab struct {
	*testkit.Project
	feed     *testkit.Feed
	registry *histories.Registry
	packages map[string]object
	// home has the user's settings and Composer's cache.
	home      *testkit.Project
	leaf, mid *testkit.Patch
}

const (
	flawed  = "<?php return 'flawed';\n"
	patched = "<?php return 'patched';\n"
)

// sourceOf gives a package the git settings that would lose its flaw.php on the way into vendor/.
func sourceOf(name string) testkit.Files {
	return testkit.Files{
		"composer.json":  encode(object{"name": vendorPrefix + name}),
		"load.php":       "<?php function " + name + "() { return require __DIR__ . '/src/flaw.php'; }\n",
		"src/flaw.php":   flawed,
		".gitattributes": "/src export-ignore\n/tests export-ignore\n",
		".gitignore":     "src/\n",
	}
}

func newLab(t *testing.T) *lab {
	testkit.Slow(t)
	testkit.Tool(t, "composer")
	testkit.Tool(t, "git")
	l := &lab{
		feed: testkit.NewFeed(t), registry: &histories.Registry{T: t}, packages: map[string]object{},
		home: testkit.NewProject(t, nil),
	}
	server := httptest.NewServer(l.registry)
	t.Cleanup(server.Close)
	l.registry.URL = server.URL
	l.home.Write(testkit.Files{"config.json": userConfig(server.URL)})
	l.Project = l.newProject()

	l.publish("leaf", "v1.0.0", sourceOf("leaf"), object{})
	l.publish("mid", "1.0.0", sourceOf("mid"), object{"acme/leaf": "^1.0"})
	l.leaf = l.offer("leaf")
	l.mid = l.offer("mid")
	l.Write(testkit.Files{
		".gitignore": "vendor/\n",
		"composer.json": `{
    "name": "my/app",
    "description": "An application for tests",
    "license": "proprietary",
    "repositories": [
        {"type": "composer", "url": "` + server.URL + `"}
    ],
    "require": {"acme/mid": "^1.0"},
    "extra": {"note": "Zoë's <app> 🐘\t", "none": {}, "list": {"0": 1.50, "1": 2.0}},
    "config": {"platform": {"php": "8.1.0"}}
}
`,
	})
	l.Exec("composer", "install")
	l.Exec("git", "init", "--quiet", "--initial-branch=main")
	l.commit()
	return l
}

func (l *lab) newProject() *testkit.Project {
	t := l.registry.T
	return testkit.NewProject(t, l.feed).With(composerEnv(l.home.Dir)...).With(
		"PATH="+filepath.Dir(testkit.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"),
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	)
}

// publish offers a release as a zip, and as a repository that Composer could fall back to.
func (l *lab) publish(name, version string, files testkit.Files, require object) {
	source := l.newProject()
	source.Write(files)
	source.Write(testkit.Files{"tests/test.php": "<?php\n"})
	commit := source.Exec("sh", "-c", "git init -q && git add -f . && git commit -qm release && git rev-parse HEAD")
	reference := strings.TrimSpace(commit.Stdout)
	archive, file := testkit.Zip(l.T, name+"-top/", files), "/"+name+"-"+version+".zip"
	l.registry.Put(file, archive)
	if l.packages[vendorPrefix+name] == nil {
		l.packages[vendorPrefix+name] = object{}
	}
	l.packages[vendorPrefix+name][version] = object{
		"name": vendorPrefix + name, "version": version, "require": require,
		"autoload": object{"files": []string{"load.php"}, "psr-4": object{}},
		"authors":  []object{{"email": "nameless@example.com"}},
		"source":   object{"type": "git", "url": source.Dir, "reference": reference},
		"dist": object{
			"type": "zip", "url": l.registry.URL + file, "reference": reference, "shasum": patch.SHA1(archive),
		},
	}
	l.registry.Put("/packages.json", []byte(encode(object{"packages": l.packages})))
}

func (l *lab) offer(name string) *testkit.Patch {
	changes := testkit.Files{"src/flaw.php": patched}
	whole := sourceOf(name)
	maps.Copy(whole, changes)
	fix := testkit.MakePatch(l.T, "pkg:composer/acme/"+name+"@1.0.0", sourceOf(name), changes,
		testkit.WithArchive(name+"-1.0.0.zip", testkit.Zip(l.T, name+"/", whole)))
	l.feed.Add(fix)
	return fix
}

func (l *lab) commit() {
	l.Exec("git", "add", "--all")
	l.Exec("git", "commit", "--quiet", "--allow-empty", "--message=step")
}

// clone commits, and returns a fresh checkout that shares the project's cache.
func (l *lab) clone() *testkit.Project {
	l.commit()
	p := l.newProject()
	p.Exec("git", "clone", "--quiet", l.Dir, ".")
	return p
}

// loads expects PHP to find acme/leaf in a state.
func loads(p *testkit.Project, want string) {
	p.T.Helper()
	if got := p.Exec("php", "-r", "require 'vendor/autoload.php'; echo leaf();").Stdout; got != want {
		p.T.Fatalf("acme/leaf is %s, not %s", got, want)
	}
}

// install expects a lock that is up to date, and that stays as it is.
func install(p *testkit.Project, flags ...string) {
	p.T.Helper()
	before := p.Read("composer.lock")
	said := p.Exec("composer", append([]string{"install"}, flags...)...).Output()
	if strings.Contains(said, "not up to date") || p.Read("composer.lock") != before {
		p.T.Fatalf("the lock was not up to date:\n%s", said)
	}
}

// fails expects socket-patch to exit with 1, and to say something.
func fails(p *testkit.Project, saying string, args ...string) {
	p.T.Helper()
	if r := p.Try(args...); r.Code != 1 || !strings.Contains(r.Output(), saying) {
		p.T.Fatalf("%v exits with %d, and should fail with %q:\n%s", args, r.Code, saying, r.Output())
	}
}
