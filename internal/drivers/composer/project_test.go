package composer_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/drivers/composer"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/txn"
)

// These tests lay files out as Composer would, and do not run it.

func padFiles() testkit.Files {
	return testkit.Files{"composer.json": `{"name": "acme/pad", "require": {"acme/other": "*"}}`, "a.php": flawed}
}

// padProject has acme/pad installed in vendor/, and a feed with a patch for it.
func padProject(t *testing.T, changes testkit.Files) (*testkit.Project, *testkit.Feed, *testkit.Patch) {
	t.Parallel()
	fix := testkit.MakePatch(t, "pkg:composer/acme/pad@1.2.0", padFiles(), changes)
	feed := testkit.NewFeed(t, fix)
	p := testkit.NewProject(t, feed).With("COMPOSER_HOME=" + t.TempDir())
	p.Write(installOf(pad("v1.2.0"), zipDist))
	put(p, "vendor/acme/pad", padFiles())
	return p, feed, fix
}

func put(p *testkit.Project, dir string, files testkit.Files) {
	for name, text := range files {
		p.Write(testkit.Files{dir + "/" + name: text})
	}
}

func TestLayouts(t *testing.T) {
	const (
		entry     = `{"name": "acme/pad", "version": "1.2.0"`
		usualList = `{"packages": [` + entry + `, "install-path": "../acme/pad"}]}`
	)
	for name, c := range map[string]struct{ manifest, env, vendor, list, dir string }{
		"Composer 1": {`{}`, "", "vendor", `[` + entry + `, "target-dir": "Pad"}]`, "vendor/acme/pad/Pad"},
		"setting":    {`{"config": {"vendor-dir": "./lib/php/"}}`, "", "lib/php", usualList, "lib/php/acme/pad"},
		"variable":   {`{"config": {"vendor-dir": "a"}}`, "COMPOSER_VENDOR_DIR=b", "b", usualList, "b/acme/pad"},
		"the root":   {`{"config": {"vendor-dir": "."}}`, "", ".", usualList, "acme/pad"},
		"installer": {
			`{"extra": {"installer-paths": {"web/modules/{$name}": []}}}`, "", "vendor",
			`{"packages": [` + entry + `, "install-path": "../../web/modules/pad"}]}`, "web/modules/pad",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, _, fix := padProject(t, testkit.Files{"a.php": patched})
			p.Remove("vendor")
			p.Write(testkit.Files{"composer.json": c.manifest, c.vendor + "/composer/installed.json": c.list})
			put(p, c.dir, padFiles())
			if c.env != "" {
				p = p.With(c.env)
			}
			// The package's own manifest makes no project, seen from above or from inside.
			said := p.Run("scan", "--mode", "agent", "--yes").Output()
			if !p.Patched(c.dir, fix) || strings.Contains(said, "other project") {
				t.Fatal(said)
			}
			(&testkit.Project{T: t, Dir: p.Path(c.dir), Env: p.Env}).Run("rollback")
			if !p.Pristine(c.dir, fix) {
				t.Fatal("it is still patched")
			}
		})
	}
}

func TestCopiesThatAreNotWritten(t *testing.T) {
	for said, lay := range map[string]func(p, outside *testkit.Project) *testkit.Project{
		"not in Composer's list": func(p, _ *testkit.Project) *testkit.Project {
			p.Remove("vendor/composer")
			return p
		},
		"which Composer did not install": func(p, outside *testkit.Project) *testkit.Project {
			p.Symlink("vendor/acme/pad", outside.Path("vendor/acme/pad"))
			return outside
		},
		"which other projects may load": func(p, outside *testkit.Project) *testkit.Project {
			settings := object{"vendor-dir": outside.Path("vendor")}
			p.Write(testkit.Files{"composer.json": encode(object{"config": settings})})
			return outside
		},
	} {
		t.Run(said, func(t *testing.T) {
			p, _, fix := padProject(t, testkit.Files{"a.php": patched})
			outside := testkit.NewProject(t, nil)
			outside.Write(installOf(pad("1.2.0"), zipDist))
			put(outside, "vendor/acme/pad", padFiles())
			holder := lay(p, outside)
			p.Run("get", fix.UUID, "--save-only")
			fails(p, said, "apply")
			fails(p, "is not patched", "status")
			if !holder.Pristine("vendor/acme/pad", fix) {
				t.Fatal("it was written")
			}
		})
	}
}

func TestGlobalInstall(t *testing.T) {
	home, feed, fix := padProject(t, testkit.Files{"a.php": patched})
	p := testkit.NewProject(t, feed).With("COMPOSER_HOME=" + home.Dir)
	p.Try("scan", "--mode", "agent", "--yes")
	if !home.Pristine("vendor/acme/pad", fix) {
		t.Fatal("it is patched without --global")
	}
	if said := p.Run("scan", "--global", "--mode", "agent", "--yes").Output(); !home.Patched("vendor/acme/pad", fix) {
		t.Fatal(said)
	}
}

func TestWhatTheUserIsTold(t *testing.T) {
	vendor := []string{"scan", "--mode", "vendored", "--yes"}
	agent := []string{"scan", "--mode", "agent", "--yes"}
	for said, c := range map[string]struct {
		files testkit.Files
		args  []string
	}{
		"composer dump-autoload": {
			testkit.Files{"vendor/composer/autoload_real.php": "$loader->setClassMapAuthoritative(true);"}, agent,
		},
		"delete vendor and run":     {testkit.Files{"vendor/composer/installed.json": `{"packages": [`}, agent},
		"is not valid JSON":         {testkit.Files{"composer.json": `{"require"`}, vendor},
		"composer config lock true": {testkit.Files{"composer.json": `{"config": {"lock": false}}`}, vendor},
		"patches the installed": {
			testkit.Files{"composer.json": `{"extra": {"patches-file": "p"}}`, "p": `{"patches": {"acme/pad": {}}}`},
			vendor,
		},
		"composer update acme/pad": {testkit.Files{"composer.json": `{"require": {"acme/pad": "^1.3"}}`}, agent},
		"in only one of": {
			testkit.Files{"composer.json": `{"scripts": {"post-install-cmd": "socket-patch apply"}}`}, agent,
		},
		"Dockerfile": {
			testkit.Files{"Dockerfile": "FROM php\nCOPY composer.* ./\nRUN php composer.phar install\n"},
			vendor,
		},
	} {
		t.Run(said, func(t *testing.T) {
			p, _, _ := padProject(t, testkit.Files{"a.php": patched, "New.php": "<?php class Added {}\n"})
			p.Write(c.files)
			if got := p.Try(c.args...).Output() + p.Try("status").Output(); !strings.Contains(got, said) {
				t.Fatal(got)
			}
		})
	}
}

func TestPasswordsInTheManifestStayPrivate(t *testing.T) {
	p, _, _ := padProject(t, testkit.Files{"a.php": patched})
	login := object{"http-basic": object{"registry.example": object{"password": "hunter2"}}}
	p.Write(testkit.Files{"composer.json": strings.ReplaceAll(encode(object{"config": login}), "\n    ", " ")})
	said := p.Run("scan", "--mode", "vendored", "--yes", "--dry-run").Output()
	p.Run("scan", "--mode", "vendored", "--yes")
	kept := p.ReadTree(".socket")
	kept["the preview"] = said
	for name, text := range kept {
		if strings.Contains(text, "hunter2") {
			t.Errorf("%s has the password", name)
		}
	}
}

func TestConflictOfTheUsersIsLeft(t *testing.T) {
	p, _, _ := padProject(t, testkit.Files{"a.php": patched})
	p.Run("scan", "--mode", "vendored", "--yes")
	const conflict = "{\n<<<<<<< ours\n\"license\": \"MIT\",\n=======\n\"license\": \"ISC\",\n>>>>>>> theirs\n"
	p.Write(testkit.Files{"composer.json": conflict + p.Read("composer.json")[1:]})
	before := p.Snapshot()
	fails(p, "merge conflict markers", "fix", "--yes")
	p.Unchanged(before)
}

func TestCreateAsksAPrivateRegistry(t *testing.T) {
	p, registry, _ := padProject(t, testkit.Files{"a.php": patched})
	for path, answer := range map[string]string{
		"/php/packages.json": `{"metadata-url": "/php/p2/%package%.json"}`,
		"/php/p2/acme/pad.json": `{"packages": {"acme/pad": [{"name": "acme/pad", "version": "2.0.0"},` +
			`{"version": "v1.2.0", "dist": {"type": "zip", "url": "/php/pad.zip"}}]}}`,
		"/php/pad.zip": string(testkit.Zip(t, "", padFiles())),
	} {
		registry.Mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer secret" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = w.Write([]byte(answer))
		})
	}
	p.Remove("composer.lock")
	p.Write(testkit.Files{"composer.json": userConfig(registry.URL + "/php"), "vendor/acme/pad/a.php": patched})
	create := []string{"create", "acme/pad", "--vuln", "CVE-2099-0001", "--yes"}
	fails(p, "auth.json", create...)
	host := strings.TrimPrefix(registry.URL, "http://")
	p.Write(testkit.Files{"auth.json": encode(object{"bearer": object{host: "secret"}})})
	p.Run(create...)
	p.Run("status")
}

func TestCredentials(t *testing.T) {
	p := testkit.NewProject(t, nil)
	p.Write(testkit.Files{
		"composer.json": `{"config": {"bearer": {"a.example": "manifest", "b.example": "manifest"}},
			"repositories": [{"type": "composer", "url": "https://me:pw@url.example/php"}]}`,
		"auth.json": `{"bearer": {"a.example": "project", "env.example": "project"},
			"github-oauth": {"hub.example": "t"},
			"gitlab-token": {"lab.example": "t", "deploy.example": {"username": "me", "token": "pw"}}}`,
		"home/.config/composer/auth.json": `{"bearer": {"b.example": "user", "c.example": "user"},
			"http-basic": {"port.example:8443": {"username": "me", "password": "pw"}}}`,
	})
	env := map[string]string{"HOME": p.Path("home"), "COMPOSER_AUTH": `{"bearer": {"env.example": "variable"}}`}
	store, err := txn.Open(t.Context(), p.Dir, txn.Options{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	getenv := func(name string) string { return env[name] }
	project := ecosystems.Project{Disk: store.Disk(), Root: p.Dir, Getenv: getenv}
	for address, want := range map[string]string{
		"https://env.example/x":       "Bearer variable",
		"https://a.example/x":         "Bearer project",
		"https://b.example/x":         "Bearer manifest",
		"https://c.example:443/x":     "Bearer user",
		"https://port.example:8443/x": login.Basic("me", "pw"),
		"https://deploy.example/x":    login.Basic("me", "pw"),
		"https://url.example/x":       login.Basic("me", "pw"),
		"https://lab.example/x":       "Bearer t",
		"https://api.hub.example/x":   "token t",
		"https://port.example/x":      "",
		"https://files.a.example/x":   "",
		"http://a.example/x":          "",
	} {
		if got := composer.Driver().Credentials(project, address); got != want {
			t.Errorf("%s gets %q, not %q", address, got, want)
		}
	}
}

func TestUnpackFollowsLinksInsideThePackage(t *testing.T) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, text := range map[string]string{"src/a.php": flawed, "link": "src/a.php", "out": "../../etc/hosts"} {
		header := &zip.FileHeader{Name: "top/" + name}
		if text != flawed {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		member, _ := w.CreateHeader(header) // writing to memory does not fail
		_, _ = member.Write([]byte(text))
	}
	_ = w.Close()
	file := ecosystems.File{Data: []byte(flawed)}
	files, err := composer.Driver().Unpack(pad("1.2.0"), archive.Bytes())
	if err != nil || !reflect.DeepEqual(files, ecosystems.Tree{"src/a.php": file, "link": file}) {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestNamesStayInsideTheArtifact(t *testing.T) {
	for _, name := range []string{"../../pad@1.0.0", "acme/..@1.0.0", "acme/pad@1/../2", `acme/p"d@1`, "pad@1"} {
		pkg, _ := ecosystems.ParsePURL("pkg:composer/" + name)
		if _, err := composer.Driver().Pack(pkg, ecosystems.Tree{}, nil); err == nil {
			t.Errorf("%s is packed", name)
		}
	}
}
