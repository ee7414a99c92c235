package gem_test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/gem"
	"github.com/socketpatch/socket-patch/internal/testing/manual"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// An app is a project that real Bundler installs. It gets leaf only through mid.
type app struct {
	*testkit.Project
	ruby ruby
	feed *testkit.Feed
	fix  *testkit.Patch
	home string
	leaf release
}

const (
	flawed  = "flawed"
	patched = "patched"
	ownHome = "vendor/bundle/ruby/*"
)

func says(state string) testkit.Files { return testkit.Files{"lib/leaf.rb": "print '" + state + "'\n"} }

func leafGem() release {
	// As many gems' do, its gemspec works only in its repository.
	return release{name: "leaf", version: "1.0.0", files: says(flawed)}.
		with(testkit.Files{"leaf.gemspec": "require_relative 'unpublished'\n"})
}

// withEachRuby runs a test on a project that has no Gemfile yet.
func withEachRuby(t *testing.T, leaf release, changes testkit.Files, test func(*app)) {
	testkit.Slow(t)
	for _, version := range rubies() {
		t.Run(version, func(t *testing.T) {
			a := &app{ruby: installRuby(t, version), home: t.TempDir(), leaf: leaf}
			a.fix = testkit.MakePatch(t, leaf.purl(), leaf.files, changes)
			offer(t, a.fix, leaf)
			a.feed = testkit.NewFeed(t, a.fix)
			mid := release{name: "mid", version: "1.0.0", needs: map[string]string{leaf.name: "= " + leaf.version},
				files: testkit.Files{"lib/mid.rb": "require '" + leaf.name + "'\n"}}
			for name, answer := range compactIndex(t, leaf, mid) {
				serve := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer) }
				a.feed.Mux.HandleFunc("/registry/"+name, serve)
				a.feed.Mux.HandleFunc("/second/"+name, serve)
			}
			a.Project = testkit.NewProject(t, a.feed).With(a.ruby.env(a.home)...).With("BUNDLE_PATH=vendor/bundle")
			test(a)
		})
	}
}

func withLeaf(t *testing.T, test func(*app)) { withEachRuby(t, leafGem(), says(patched), test) }

func (a *app) gemfile(body string) string {
	return fmt.Sprintf("source \"%s/registry\"\n%s", a.feed.URL, body)
}

// begin installs a Gemfile, and returns it with its lock.
func (a *app) begin(body string) testkit.Files {
	a.T.Helper()
	a.Write(testkit.Files{"Gemfile": a.gemfile(body)})
	a.bundle("install")
	return a.declared()
}

func (a *app) declared() testkit.Files {
	return testkit.Files{"Gemfile": a.Read("Gemfile"), "Gemfile.lock": a.Read("Gemfile.lock")}
}

func (a *app) expectDeclared(want testkit.Files) {
	a.T.Helper()
	if got := a.declared(); !maps.Equal(got, want) {
		a.T.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}
}

func (a *app) with(env ...string) *app {
	other := *a
	other.Project = a.With(env...)
	return &other
}

func (a *app) bundle(args ...string) testkit.Result {
	a.T.Helper()
	return a.Exec(a.ruby.program("bundle"), args...)
}

func (a *app) frozen(args ...string) *app {
	a.T.Helper()
	a.with("BUNDLE_FROZEN=true").bundle(append([]string{"install"}, args...)...)
	return a
}

func (a *app) loads(want string) {
	a.T.Helper()
	if r := a.Exec(a.ruby.program("ruby"), "-rbundler/setup", "-e", "require 'mid'"); r.Output() != want {
		a.T.Fatalf("the project loads %q, not %q", r.Output(), want)
	}
}

// clone returns a checkout with no install, on the same machine.
func (a *app) clone() *app {
	other := *a
	other.Project = &testkit.Project{T: a.T, Dir: testkit.NewProject(a.T, nil).Dir, Env: a.Env}
	files := a.ReadTree(".")
	maps.DeleteFunc(files, func(name, _ string) bool {
		return strings.HasPrefix(name, "vendor/bundle/") || strings.HasPrefix(name, ".socket/txn/") ||
			strings.HasPrefix(name, ".bundle/")
	})
	other.Write(files)
	return &other
}

// installed returns the one path in the project's home that fits a pattern.
func (a *app) installed(pattern string) string {
	a.T.Helper()
	found, _ := filepath.Glob(a.Path(ownHome + "/" + pattern))
	if len(found) != 1 {
		a.T.Fatalf("%s is at %v", pattern, found)
	}
	return filepath.ToSlash(strings.TrimPrefix(found[0], a.Dir+string(filepath.Separator)))
}

func (a *app) fails(command, want string) {
	a.T.Helper()
	if r := a.Try(strings.Fields(command)...); r.Code != 1 || !strings.Contains(r.Output(), want) {
		a.T.Fatalf("%s exits with %d, and should say %q:\n%s", command, r.Code, want, r.Output())
	}
}

func (a *app) scan(mode string) { a.T.Helper(); a.Run("scan", "--mode", mode, "--yes") }

func TestBundlerInstallsEachPin(t *testing.T) {
	withLeaf(t, func(a *app) {
		a = a.with("BUNDLE_GLOBAL_GEM_CACHE=true")
		start := a.begin("gem 'mid'\n")
		neighbour := a.clone()
		for _, mode := range []string{"vendored", "hosted"} {
			a.scan(mode)
			pinned := a.declared()
			a.loads(patched)
			a.bundle("install")
			a.bundle("update", "--all")
			a.expectDeclared(pinned)
			a.frozen().loads(patched)
			clean := a.clone().frozen()
			clean.loads(patched)
			testkit.Proves(a.T, "Bundler", a.VersionOf("bundle", "--version"), mode)
			clean.Run("status")
			if r := a.Run("vex", "--product", "pkg:generic/app@1"); !strings.Contains(r.Stdout, a.leaf.purl()) {
				a.T.Errorf("the patch is not attested:\n%s", r.Output())
			}
		}
		r := a.Run("sbom")
		if !strings.Contains(r.Stdout, a.leaf.purl()) || !strings.Contains(r.Stdout, "pkg:gem/mid@1.0.0") {
			a.T.Errorf("a gem is missing from:\n%s", r.Output())
		}
		neighbour.frozen().loads(flawed)
		a.Run("undo", "--yes")
		a.Run("status")
		a.loads(patched)
		a.scan("hosted")
		a.Run("remove", a.leaf.purl(), "--yes")
		a.expectDeclared(start)
		a.bundle("pristine")
		a.frozen().loads(flawed)
	})
}

func TestBundlerKeepsTheLockOfEachDeclaration(t *testing.T) {
	testkit.MatrixOnly(t)
	const own = "Gem::Specification.new('own', '1.0') do |s|\n  s.summary = s.author = 'x'\n  s.add_dependency 'mid'\n"
	withLeaf(t, func(a *app) {
		for _, c := range []struct{ gemfile, gemspec string }{
			{gemfile: "gem 'mid'\ngroup :test do\n  gem('leaf', '~> 1.0', '!= 1.5', require: false) # why\nend\n"},
			{gemfile: "gem 'mid'\r\ngem 'leaf',\r\n  '>= 0.1',\r\n  :require => false"},
			{gemfile: "group :test, :development do\n  gem 'mid'\nend\n__END__\ngem 'leaf'\n"},
			{gemfile: "gem 'mid'\nsource '" + a.feed.URL + "/second' do\n  gem 'leaf'\nend\n"},
			{gemfile: "gemspec\n", gemspec: own + "end\n"},
			{gemfile: "gemspec\n", gemspec: own + "  s.add_development_dependency 'leaf', '~> 1.0'\nend\n"},
		} {
			a := a.clone()
			if c.gemspec != "" {
				a.Write(testkit.Files{"own.gemspec": c.gemspec})
			}
			start := a.begin(c.gemfile)
			for _, mode := range []string{"hosted", "vendored"} {
				a.scan(mode)
				pinned := a.declared()
				a.clone().frozen().loads(patched)
				a.bundle("update", "--all")
				a.expectDeclared(pinned)
			}
			a.Run("remove", a.leaf.purl(), "--yes")
			a.expectDeclared(start)
		}
	})
}

func TestBundlerLeavesOutAPinOfAnotherGroup(t *testing.T) {
	testkit.MatrixOnly(t)
	withLeaf(t, func(a *app) {
		a.begin("gem 'mid', group: :test, require: false\n")
		a.scan("hosted")
		if r := a.Exec(a.ruby.program("ruby"), "-rbundler/setup", "-e", "Bundler.require(:test)"); r.Output() != "" {
			a.T.Errorf("Bundler.require prints %q", r.Output())
		}
		if r := a.clone().with("BUNDLE_WITHOUT=test").bundle("install"); strings.Contains(r.Output(), "Installing") {
			a.T.Errorf("a production install says:\n%s", r.Output())
		}
	})
}

func TestBundlerGoesByGemsRb(t *testing.T) {
	testkit.MatrixOnly(t)
	withLeaf(t, func(a *app) {
		start := a.begin("gem 'mid'\n")
		a.Write(testkit.Files{"gems.rb": start["Gemfile"], "gems.locked": start["Gemfile.lock"]})
		a.scan("vendored")
		a.expectDeclared(start)
		a.clone().frozen().loads(patched)
	})
}

func TestBundlerTakesCachedGems(t *testing.T) {
	withLeaf(t, func(a *app) {
		const cached = "vendor/cache/leaf-1.0.0.gem"
		a.Write(testkit.Files{"Gemfile": a.gemfile("gem 'mid'\n")})
		a.bundle("cache")
		published := a.Read(cached)
		a.scan("hosted")
		a.clone().frozen("--local").loads(patched)
		for _, name := range []string{cached, a.installed("cache/leaf*"), a.installed("gems/leaf-*/lib/leaf.rb")} {
			a.Write(testkit.Files{name: published})
			a.fails("status", "socket-patch fix")
			a.Run("fix", "--yes")
			a.Run("status")
		}
		a.scan("vendored")
		a.Remove(cached) // as `bundle install` does
		a.Run("remove", a.leaf.purl(), "--yes")
		if a.Read(cached) != published {
			a.T.Error("the published gem is not back in the cache")
		}
	})
}

func TestBundlerWithASharedHome(t *testing.T) {
	withLeaf(t, func(a *app) {
		a = a.with("BUNDLE_PATH=" + filepath.Join(a.home, "shared"))
		a.begin("gem 'mid'\n")
		neighbour := a.clone()
		a.fails("scan --mode agent --yes", "bundle config set --local path")
		a.Try("scan", "--mode", "hosted", "--yes")
		a.frozen().loads(flawed)
		a.fails("status", "bundle config set --local path")
		a.bundle("config", "set", "--local", "path", "vendor/bundle")
		a.frozen().loads(patched)
		a.Run("status")
		neighbour.loads(flawed)
		neighbour.Run("get", a.fix.UUID, "--global-prefix", filepath.Join(a.home, "shared"), "--yes")
		neighbour.loads(patched)
	})
}

func TestBundlerRunsThePlugin(t *testing.T) {
	withLeaf(t, func(a *app) {
		a = a.with("SOCKET_PATCH_BIN=" + testkit.Binary(a.T))
		start := a.begin("gem 'mid'\n")
		a.scan("agent")
		a.Run("setup", "--yes")
		clean := a.clone().frozen()
		clean.loads(patched)
		testkit.Proves(a.T, "Bundler", a.VersionOf("bundle", "--version"), "agent")
		if isFromBundler4(start) { // the older Bundler tells no plugin of this
			clean.bundle("pristine")
			clean.loads(patched)
		}
		clean.Run("setup", "--check")
		broken := clean.with("SOCKET_PATCH_BIN="+a.Path("none"), "SOCKET_PATCH_STRICT=1")
		r := broken.TryExec(a.ruby.program("bundle"), "install")
		if r.Code == 0 || !strings.Contains(r.Output(), "NOT patched") {
			a.T.Errorf("without the program, a strict install exits with %d:\n%s", r.Code, r.Output())
		}
		clean.Run("setup", "--remove", "--yes")
		clean.expectDeclared(start)
		if r := clean.bundle("pristine"); strings.Contains(r.Output(), "socket-patch") {
			a.T.Errorf("Bundler still knows of the plugin:\n%s", r.Output())
		}
		clean.fails("status", "socket-patch apply")
	})
}

func TestBundlerInstallsAnOwnPatch(t *testing.T) {
	withLeaf(t, func(a *app) {
		a.begin("gem 'mid'\n")
		a.Write(testkit.Files{a.installed("gems/leaf-*/lib/leaf.rb"): says("mine")["lib/leaf.rb"]})
		a.Run("create", "leaf", "--yes")
		if files := a.Run("show", "leaf").Stdout; strings.Count(files, "+++ ") != 1 {
			a.T.Errorf("the patch is:\n%s", files)
		}
		a.Remove(a.installed("cache")) // so that the gemspec is the installed one
		a.Run("vendor", "--yes")
		a.clone().frozen().loads("mine")
	})
}

func TestBundlerInstallsFromServe(t *testing.T) {
	testkit.MatrixOnly(t)
	withLeaf(t, func(a *app) {
		a.begin("gem 'mid'\n")
		client := a.clone()
		a.Write(testkit.Files{a.installed("gems/leaf-*/lib/leaf.rb"): says("mine")["lib/leaf.rb"]})
		a.Run("create", "leaf", "--yes")
		server := a.Command(testkit.Binary(a.T), "serve", "--listen", "127.0.0.1:0")
		said, w := io.Pipe()
		server.Stdout = w
		server.Stderr = w
		must(a.T, server.Start())
		address := ""
		for lines := bufio.NewScanner(said); address == "" && lines.Scan(); {
			address = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text())
		}
		go func() { _, _ = io.Copy(io.Discard, said) }()
		client = client.with("SOCKET_PROXY_URL=" + address)
		client.scan("hosted")
		client.frozen().loads("mine")
	})
}

func TestBundlerLoadsRubysOwnGemsVendored(t *testing.T) {
	testkit.MatrixOnly(t)
	withLeaf(t, func(a *app) {
		archives, _ := filepath.Glob(filepath.Join(string(a.ruby), "../lib/ruby/gems/*/cache/*.gem"))
		if len(archives) < 10 {
			a.T.Fatalf("Ruby came with only %v", archives)
		}
		for _, name := range archives {
			archive, err := os.ReadFile(name)
			files, unpackErr := gem.Driver().Unpack(ecosystems.Package{}, archive)
			artifact, packErr := gem.Driver().Pack(ecosystems.NewPackage("gem", "it", "1"), files, nil)
			must(a.T, err, unpackErr, packErr)
			a.Write(testkit.Files{filepath.Base(name) + "spec": string(artifact.Files["it.gemspec"].Data)})
		}
		const compare = `ARGV.each do |name|
  want, got = Gem::Package.new(name).spec, Bundler.load_gemspec(File.basename(name) + "spec", true)
  %i[full_name raw_require_paths executables extensions runtime_dependencies required_ruby_version].each do |field|
    abort "#{name}: #{field}" if want.send(field) != got.send(field)
  end
end`
		a.Write(testkit.Files{"Gemfile": ""})
		args := append([]string{"-rbundler", "-rrubygems/package", "-e", compare}, archives...)
		a.Exec(a.ruby.program("ruby"), args...)
	})
}

func TestBundlerCompilesAHostedExtension(t *testing.T) {
	testkit.MatrixOnly(t)
	// It needs no compiler: building it writes a file into the gem.
	build := func(state string) testkit.Files {
		return testkit.Files{"ext/extconf.rb": "File.write('../lib/leaf.rb', \"print '" + state + "'\")\n" +
			"File.write('Makefile', \"all install clean:\\n\")\n"}
	}
	leaf := release{name: "leaf", version: "1.0.0", files: testkit.Files{"lib/other.rb": "\n"}}.with(build(flawed))
	withEachRuby(t, leaf, build(patched), func(a *app) {
		a.begin("gem 'mid'\n")
		a.fails("scan --mode vendored --yes", "extension")
		a.Try("scan", "--mode", "agent", "--yes")
		a.loads(flawed)
		a.fails("status", "--mode hosted")
		a.Run("get", a.fix.UUID, "--mode", "hosted", "--yes")
		a.frozen().loads(patched)
		a.Run("status")
	})
}

func TestBundlerAndAGemThatIsPartOfRuby(t *testing.T) {
	testkit.MatrixOnly(t)
	// Ruby 3.1 has the first version built in, and Ruby 4.0 the second.
	for _, version := range []string{"0.1.1", "0.2.0"} {
		find := release{name: "find", version: version, files: testkit.Files{"lib/find.rb": "print 'flawed'\n"}}
		t.Run(version, func(t *testing.T) {
			withEachRuby(t, find, testkit.Files{"lib/find.rb": "print 'patched'\n"}, func(a *app) {
				start := a.begin("gem 'mid'\n")
				a.Try("scan", "--mode", "hosted", "--yes")
				a = a.clone().frozen()
				if version == "0.1.1" && !isFromBundler4(start) {
					a.loads("")
					a.fails("status", "--mode vendored")
					a.get("vendored")
				}
				a.loads(patched)
				a.Run("status")
			})
		})
	}
}

func isFromBundler4(files testkit.Files) bool {
	return strings.Contains(files["Gemfile.lock"], "CHECKSUMS")
}

func TestTheManualsExample(t *testing.T) {
	testkit.MatrixOnly(t)
	withLeaf(t, func(a *app) {
		a.begin("gem 'mid'\n")
		path := []string{filepath.Dir(testkit.Binary(a.T)), string(a.ruby), os.Getenv("PATH")}
		example := manual.Example(a.T, "docs/ruby.md", "Ruby and Bundler")
		a.With("PATH="+strings.Join(path, ":")).Exec("sh", "-ec", example)
		a.loads(patched)
	})
}

func TestBundlerAfterTheReferenceClient(t *testing.T) {
	testkit.MatrixOnly(t)
	withLeaf(t, func(a *app) {
		reference := testkit.Reference(a.T)
		for _, gemfile := range []string{"gem 'mid'\n", "gem 'mid'\n\ngem 'leaf', '~> 1.0', require: false\n"} {
			for _, mode := range []string{"hosted", "vendored"} {
				a := a.clone()
				start := a.begin(gemfile)
				a.Exec(reference, "scan", "--mode", mode, "--yes")
				if maps.Equal(a.declared(), start) {
					a.T.Fatalf("the reference client pinned nothing in %s mode", mode)
				}
				left := a.clone()
				left.Run("remove", a.leaf.purl(), "--yes")
				left.expectDeclared(start)
				a.Run("fix", "--yes")
				a.Run("status")
				a.frozen().loads(patched)
				a.Run("remove", a.leaf.purl(), "--yes")
				a.expectDeclared(start)
			}
			a := a.clone()
			start := a.begin(gemfile)
			a.scan("vendored")
			a.Exec(reference, "vendor", "--revert")
			a.expectDeclared(start)
		}
	})
}
