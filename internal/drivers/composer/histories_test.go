package composer_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

func TestHistoriesWithComposer(t *testing.T) {
	testkit.Slow(t)
	testkit.Tool(t, "composer")
	histories.Run(t, histories.Manager{
		Steps: &steps{}, Selection: histories.Single, OwnPatches: true, Histories: 2,
		Hook: []string{"apply", "--silent", "--ecosystems", "composer", "--require-manifest"},
		// The hook must fetch the contents that vendored mode did not store.
		Known: []string{"start exact; socket-patch scan --mode vendored; socket-patch vendor --revert"},
	})
}

// object is a JSON object to be encoded.
type object = map[string]any

func encode(value any) string {
	text, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		panic(err)
	}
	return string(text) + "\n"
}

// userConfig turns the default registry off, and lets Composer use loopback.
func userConfig(registry string) string {
	return encode(object{
		"config":       object{"secure-http": false},
		"repositories": []object{{"type": "composer", "url": registry}, {"packagist": false}},
	})
}

// composerEnv keeps Composer's settings and caches in home.
func composerEnv(home string) []string {
	return []string{
		"COMPOSER_HOME=" + home, "COMPOSER_CACHE_DIR=" + filepath.Join(home, "cache"), "COMPOSER=", "COMPOSER_AUTH=",
		"COMPOSER_VENDOR_DIR=vendor", "COMPOSER_NO_AUDIT=1", "COMPOSER_NO_INTERACTION=1",
		"COMPOSER_ROOT_VERSION=1.0.0",
		"COMPOSER_ALLOW_SUPERUSER=1", "COLUMNS=200", "LINES=50",
	}
}

// steps leave the registry to the user's settings, so that a pin adds the manifest's only repository.
type steps struct{ t testing.TB }

const vendorPrefix = "acme/"

func (*steps) PURL(name, version string) string {
	return "pkg:composer/" + vendorPrefix + name + "@" + version
}

func requires(asks histories.Asks) object {
	all := object{"php": ">=7"}
	for name, r := range asks {
		all[vendorPrefix+name] = r
	}
	return all
}

func (*steps) Source(r histories.Release) testkit.Files {
	code := "<?php\nfunction load_%s($parent) {\necho $parent, ' %s ', require __DIR__ . '/flaw.php', \"\\n\";\n"
	code = fmt.Sprintf(code, r.Name, r.ID())
	for _, name := range r.Needs.Names() {
		code += fmt.Sprintf("load_%s('%s');\n", name, r.ID())
	}
	return testkit.Files{
		"composer.json": encode(object{"name": vendorPrefix + r.Name}),
		"load.php":      code + "}\n",
		"flaw.php":      "<?php\n" + r.Flaw("//", "return %q;"),
	}
}

func (s *steps) Publish(registry *histories.Registry, releases []histories.Release) {
	s.t = registry.T
	packages := map[string]object{}
	for _, r := range releases {
		name, file := vendorPrefix+r.Name, "/"+r.ID()+".zip"
		archive := testkit.Zip(registry.T, r.Name+"/", s.Source(r))
		registry.Put(file, archive)
		if packages[name] == nil {
			packages[name] = object{}
		}
		packages[name][r.Version] = object{
			"name": name, "version": r.Version, "require": requires(r.Needs), "description": "A package for tests",
			"autoload": object{"files": []string{"load.php"}},
			"dist":     object{"type": "zip", "url": registry.URL + file, "reference": patch.SHA1(archive)},
		}
	}
	registry.Put("/packages.json", []byte(encode(object{"packages": packages})))
}

func (*steps) Offer(registry *histories.Registry, r histories.Release, fix *testkit.Patch) {
	testkit.WithArchive(r.Name+".zip", testkit.Zip(registry.T, r.Name+"/", fix.Patched))(fix)
}

func (s *steps) Env(registry, cache string) []string {
	if err := os.WriteFile(filepath.Join(cache, "config.json"), []byte(userConfig(registry)), 0o644); err != nil {
		s.t.Fatal(err)
	}
	return composerEnv(cache)
}

func (*steps) Begin(p *histories.Project, asks histories.Asks) {
	p.Write(testkit.Files{"composer.json": encode(object{"require": requires(asks)}), ".gitignore": "vendor/\n"})
}

func (*steps) Asks(p *histories.Project) histories.Asks {
	asks := histories.Asks{}
	for name, r := range jsonedit.Get(p.Read("composer.json"), "require").Map() {
		if short, ours := strings.CutPrefix(name, vendorPrefix); ours {
			asks[short] = histories.Range(r.Str)
		}
	}
	return asks
}

func (s *steps) Load(p *histories.Project) (string, error) {
	code := "require 'vendor/autoload.php';"
	for _, name := range s.Asks(p).Names() {
		code += " load_" + name + "('app');"
	}
	return p.Output("php", "-r", code)
}

func (*steps) Add(p *histories.Project, name string, r histories.Range) error {
	return p.Do("composer", "require", "--with-all-dependencies", vendorPrefix+name+":"+string(r))
}

func (*steps) Bump(p *histories.Project, name string, r histories.Range) error {
	text := jsonedit.Set(p.Read("composer.json"), jsonedit.Quote(string(r)), "require", vendorPrefix+name)
	p.Write(testkit.Files{"composer.json": text})
	return nil
}

func (*steps) Update(p *histories.Project, name string) error {
	if name == "" {
		return p.Do("composer", "update")
	}
	return p.Do("composer", "update", vendorPrefix+name)
}

// Dedupe writes the lock again with the same versions, which would drop a pin that only the lock has.
func (*steps) Dedupe(p *histories.Project) error { return p.Do("composer", "update", "--lock") }

func (*steps) Remove(p *histories.Project, name string) error {
	return p.Do("composer", "remove", vendorPrefix+name)
}

// Install follows Composer's advice if the lock no longer suits the manifest.
func (s *steps) Install(p *histories.Project) error {
	if s.FrozenInstall(p) == nil {
		return nil
	}
	return s.Update(p, "")
}

func (*steps) FrozenInstall(p *histories.Project) error { return p.Do("composer", "install") }
