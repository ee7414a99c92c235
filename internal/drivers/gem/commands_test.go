package gem_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const laidLock = `GEM
  remote: %s/registry/
  specs:
    leaf (1.0.0)
    leafy (1.0.0)
    mid (1.0.0)
      leaf (>= 1.0.0)
      leafy

PLATFORMS
  ruby

DEPENDENCIES
  mid

CHECKSUMS
  leaf (1.0.0) sha256=0a
  leafy (1.0.0) sha256=0b
  mid (1.0.0) sha256=0c
`

// laid returns a checkout with nothing installed, for tests that need no Ruby. The feed has patches for leaf and leafy.
func laid(t *testing.T) *app {
	a := &app{leaf: leafGem(), feed: testkit.NewFeed(t)}
	for _, r := range []release{{name: "leafy", version: "1.0.0", files: says(flawed)}, a.leaf} {
		a.fix = testkit.MakePatch(t, r.purl(), r.files, says(patched))
		offer(t, a.fix, r)
		a.feed.Add(a.fix)
	}
	a.Project = testkit.NewProject(t, a.feed).With("HOME="+t.TempDir(), "BUNDLE_PATH=vendor/bundle")
	a.Write(testkit.Files{"Gemfile": a.gemfile("gem 'mid'\n"), "Gemfile.lock": fmt.Sprintf(laidLock, a.feed.URL)})
	return a
}

// edit replaces texts, given as pairs, in the Gemfile and the lock.
func (a *app) edit(pairs ...string) {
	for name, text := range a.declared() {
		a.Write(testkit.Files{name: strings.NewReplacer(pairs...).Replace(text)})
	}
}

func (a *app) get(mode string) { a.T.Helper(); a.Run("get", a.fix.UUID, "--mode", mode, "--yes") }

func inBothModes(t *testing.T, test func(a *app, mode string)) {
	for _, mode := range []string{"hosted", "vendored"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(laid(t), mode)
		})
	}
}

func TestWhatCannotBePinnedIsLeftAsItIs(t *testing.T) {
	const mid, asked = "gem 'mid'\n", "DEPENDENCIES\n"
	inBothModes(t, func(a *app, mode string) {
		start := a.declared()
		for want, edits := range map[string][]string{
			"more than once":     {mid, mid + "gem 'leaf'\ngem 'leaf'\n"},
			"under a condition":  {mid, mid + "if ENV['X']\n  gem 'leaf'\nend\n"},
			"only Ruby":          {mid, mid + "gem 'leaf', LEAF\n"},
			"the option source":  {mid, mid + "gem 'leaf', source: 'https://registry.example'\n"},
			"by another file":    {mid, mid + "eval_gemfile 'more'\n", asked, asked + "  leaf\n"},
			"cannot be followed": {mid, mid + "group :a do\n"},
			"asks for leaf ~> 2": {mid, mid + "gem 'leaf', '~> 2'\n"},
			"each platform":      {"    leafy (", "    leaf (1.0.0-java)\n    leafy ("},
			"whole lockfile":     {asked, ""},
			"default registry": {"    leaf (1.0.0)\n    leafy (1.0.0)\n", "", "PLATFORMS",
				"GEM\n  remote: https://private.example/\n  specs:\n" +
					"    leaf (1.0.0)\n      leafy\n    leafy (1.0.0)\n\nPLATFORMS"},
		} {
			a.Write(start)
			a.edit(edits...)
			before := a.declared()
			// In hosted mode a refusal is a warning.
			r := a.Try("get", a.fix.UUID, "--yes", "--mode", mode)
			if !strings.Contains(r.Output(), want) || r.Code != 1 && mode == "vendored" {
				a.T.Errorf("get exits with %d, and should say %q:\n%s", r.Code, want, r.Output())
			}
			a.expectDeclared(before)
		}
	})
}

func TestFixMendsHalfAPin(t *testing.T) {
	inBothModes(t, func(a *app, mode string) {
		start := a.declared()
		a.get(mode)
		pinned := a.declared()
		for name, text := range start {
			a.Write(testkit.Files{name: text})
			a.fails("status", "socket-patch fix")
			a.Run("fix", "--yes")
			a.expectDeclared(pinned)
		}
		a.Run("remove", a.leaf.purl(), "--yes")
		a.expectDeclared(start)
	})
}

func TestFixLetsAnUpgradeThrough(t *testing.T) {
	inBothModes(t, func(a *app, mode string) {
		start := a.declared()
		a.get(mode)
		a.edit("gem 'mid'", "gem 'mid', '>= 2'")
		a.fails("status", "asks for mid >= 2")
		a.Try("fix", "--yes")
		a.edit("gem 'mid', '>= 2'", "gem 'mid'")
		a.expectDeclared(start)
		a.fails("status", "socket-patch fix")
		a.Run("fix", "--yes")
		a.Run("status")
	})
}

func TestStatusSeesWhatTheGemspecAsksFor(t *testing.T) {
	a := laid(t)
	a.edit("gem 'mid'", "gemspec\ngem 'mid'")
	a.get("vendored")
	asks := func(line string) {
		a.Write(testkit.Files{"own.gemspec": "Gem::Specification.new do |s|\n  s." + line + "\nend\n"})
	}
	asks("add_dependency 'leaf', '>= 2' if RUBY_VERSION > '9'")
	a.Run("status")
	for _, method := range []string{"add_dependency", "add_runtime_dependency", "add_development_dependency"} {
		asks(method + "('leaf', ['>= 2'])")
		a.fails("status", "own.gemspec asks for leaf >= 2")
	}
}

func TestFixMovesAPinToTheUsersDeclaration(t *testing.T) {
	inBothModes(t, func(a *app, mode string) {
		lock := a.Read("Gemfile.lock")
		a.get(mode)
		a.edit("gem 'mid'", "gem 'mid'\ngem 'leaf', '~> 1.0'")
		a.fails("status", "socket-patch fix")
		a.Run("fix", "--yes")
		a.Run("status")
		a.Run("remove", a.leaf.purl(), "--yes")
		a.expectDeclared(testkit.Files{
			"Gemfile":      a.gemfile("gem 'mid'\ngem 'leaf', '~> 1.0'\n"),
			"Gemfile.lock": strings.Replace(lock, "\n  mid\n", "\n  leaf (~> 1.0)\n  mid\n", 1),
		})
	})
}

func TestFixDropsAPinThatNothingNeeds(t *testing.T) {
	inBothModes(t, func(a *app, mode string) {
		a.get(mode)
		a.edit("      leaf (>= 1.0.0)\n", "")
		a.Run("fix", "--yes")
		if gemfile := a.Read("Gemfile"); gemfile != a.gemfile("gem 'mid'\n") {
			a.T.Errorf("the Gemfile is:\n%s", gemfile)
		}
	})
}

func TestStatusSeesOtherWaysToInstall(t *testing.T) {
	inBothModes(t, func(a *app, mode string) {
		start := a.declared()
		a.get(mode)
		a.Write(testkit.Files{"ci.rb": start["Gemfile"]})
		a.Run("status")
		a.with("BUNDLE_GEMFILE=ci.rb").fails("status", "ci.rb")
		for _, lock := range []string{"Gemfile.next.lock", "gemfiles/old.gemfile.lock"} {
			a.Write(testkit.Files{lock: start["Gemfile.lock"]})
			a.fails("status", lock)
			a.Remove(lock)
		}
		a.Write(testkit.Files{"gems.rb": start["Gemfile"], "gems.locked": start["Gemfile.lock"]})
		a.fails("status", "socket-patch fix")
	})
}

func TestFixSettlesTwoBranchesPins(t *testing.T) {
	inBothModes(t, func(a *app, mode string) {
		program := testkit.Tool(a.T, "git")
		git := func(args ...string) int {
			settings := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
			return a.With("GIT_CONFIG_NOSYSTEM=1").TryExec(program, append(settings, args...)...).Code
		}
		commit := func() { git("add", "--all"); git("commit", "--message=step") }
		a.edit("gem 'mid'\n", "gem 'mid'\ngem 'leaf'\n", "DEPENDENCIES\n", "DEPENDENCIES\n  leaf\n")
		a.Write(testkit.Files{".gitignore": "vendor/\n*.gem\n*.gemspec\n"})
		start := a.declared()
		git("init", "--initial-branch=main")
		commit()
		git("checkout", "-b", "side")
		a.get(mode)
		commit()
		git("checkout", "main")
		a.Run("get", "pkg:gem/leafy@1.0.0", "--mode", mode, "--yes")
		commit()
		if git("merge", "side") == 0 {
			a.T.Fatal("the branches do not conflict")
		}
		a.Run("fix", "--yes")
		commit()
		git("clean", "--force", "-dX")
		if r := a.Run("status", "--json"); len(r.JSON("events").Array()) != 2 {
			a.T.Errorf("a patch is lost:\n%s", r.Output())
		}
		a.Run("remove", a.leaf.purl(), "--yes")
		a.Run("remove", "pkg:gem/leafy@1.0.0", "--yes")
		a.expectDeclared(start)
	})
}

func TestOnlyTheLockedGemsOfTheProjectAreScanned(t *testing.T) {
	a := laid(t)
	const home = "vendor/bundle/ruby/3.1.0/gems/"
	a.Write(testkit.Files{
		home + "mid-1.0.0/lib/mid.rb": "", home + "mid-1.0.0/Gemfile": "gem 'rake'\n", home + "old-1.0/lib/old.rb": "",
	})
	if r := a.Run("scan", "--json", "--dry-run"); r.JSON("scannedPackages").Int() != 3 {
		t.Errorf("the scan says:\n%s", r.Output())
	}
	a.Run("get", a.fix.UUID, "--save-only")
	a.fails("status", "bundle install")
	a.edit("gem 'mid'", "gem 'mid', group: :test")
	a.with("BUNDLE_WITHOUT=test").Run("status")
}

func TestADownloadUsesBundlersLogin(t *testing.T) {
	a := laid(t)
	for name, answer := range compactIndex(t, a.leaf) {
		a.feed.Mux.HandleFunc("/registry/"+name, func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user+":"+password != "me:secret" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = w.Write(answer)
		})
	}
	a.edit("  leaf (1.0.0) sha256=0a\n", "")
	a.Write(testkit.Files{"own.diff": "--- a/lib/leaf.rb\n+++ b/lib/leaf.rb\n@@ -1 +1 @@\n-print 'flawed'\n+print 1\n"})
	a.fails("create leaf --from own.diff --yes", "bundle config set --global 127.0.0.1")
	a = a.with("BUNDLE_127__0__0__1=me:secret")
	a.Try("create", "leaf", "--from", "own.diff", "--yes")
	a.Run("vendor", "--yes")
	a.Run("status")
}

func TestSetupGivesBackEveryFormOfAGemfile(t *testing.T) {
	a := laid(t)
	for _, text := range []string{"", "gem 'mid'", "\ufeffgem 'mid'\r\n\r\n", "gem 'mid'\n__END__\nnote\n"} {
		a.Write(testkit.Files{"Gemfile": text})
		a.Run("setup", "--yes")
		a.Run("setup", "--check")
		a.Run("setup", "--remove", "--yes")
		if got := a.Read("Gemfile"); got != text || a.Exists(".socket/bundler-plugin") {
			t.Errorf("%q comes back as %q", text, got)
		}
	}
	a.edit("\nCHECKSUMS", "\nBUNDLED WITH\n   2.1.4\n\nCHECKSUMS")
	a.fails("setup --yes", "needs 2.2")
}
