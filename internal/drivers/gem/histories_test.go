package gem_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestHistoriesWithBundler(t *testing.T) {
	testkit.Slow(t)
	known := testkit.Versions(
		"start indirect; socket-patch scan --mode vendored; bump mid ^1.1.0",
		// The patch follows an upgrade that its pin held back, and is then obsolete.
		"start direct; socket-patch get leaf --mode hosted; bump leaf 1.0.1; bump leaf ^1.1.0",
		"start indirect; socket-patch scan --mode hosted; add leaf ^1.0.1; remove mid",
		// The user asks for just the pinned version, and that outlasts the pin.
		"start shared; socket-patch get mid --mode vendored; add mid 1.0.0; socket-patch vendor --revert",
		"start direct; branch; socket-patch get leaf --mode vendored; checkout; add mid ^1.0.0; merge theirs",
	)
	for _, version := range rubies() {
		t.Run(version, func(t *testing.T) {
			histories.Run(t, histories.Manager{
				Steps: bundlerSteps{installRuby(t, version)}, Selection: histories.Single,
				Hook: strings.Fields("apply --ecosystems gem --silent"), OwnPatches: true,
				Histories: 1, Known: known,
			})
		})
	}
}

type bundlerSteps struct{ ruby ruby }

func (bundlerSteps) PURL(name, version string) string { return "pkg:gem/" + name + "@" + version }

// requirement has two ranges for a caret, as "~>" cannot say it in one.
func requirement(r histories.Range) []string {
	if r.IsExact() {
		return []string{"= " + r.Min()}
	}
	return []string{">= " + r.Min(), fmt.Sprintf("< %c", r.Min()[0]+1)}
}

func (bundlerSteps) Source(r histories.Release) testkit.Files {
	code := fmt.Sprintf("require '%s/flaw'\ndef load_%[1]s(parent)\n  puts \"#{parent} %s #{$%[1]s}\"\n",
		r.Name, r.ID())
	for _, name := range r.Needs.Names() {
		code += fmt.Sprintf("  require '%s'\n  load_%[1]s('%s')\n", name, r.ID())
	}
	return testkit.Files{
		"lib/" + r.Name + ".rb":      code + "end\n",
		"lib/" + r.Name + "/flaw.rb": r.Flaw("#", "$"+r.Name+" = %q"),
	}
}

func (s bundlerSteps) release(r histories.Release) release {
	needs := map[string]string{}
	for name, wanted := range r.Needs {
		needs[name] = requirement(wanted)[0]
		if !wanted.IsExact() { // the catalog's gems need no range that begins at a patch release
			needs[name] = "~> " + strings.TrimSuffix(wanted.Min(), ".0")
		}
	}
	return release{name: r.Name, version: r.Version, needs: needs, files: s.Source(r)}
}

func (s bundlerSteps) Publish(registry *histories.Registry, releases []histories.Release) {
	var gems []release
	for _, r := range releases {
		gems = append(gems, s.release(r))
	}
	for name, answer := range compactIndex(registry.T, gems...) {
		registry.Put("/"+name, answer)
	}
}

func (s bundlerSteps) Offer(registry *histories.Registry, r histories.Release, fix *testkit.Patch) {
	offer(registry.T, fix, s.release(r))
}

func (s bundlerSteps) Env(registry, cache string) []string {
	return append(s.ruby.env(cache), "BUNDLE_PATH=vendor/bundle", "TEST_REGISTRY="+registry)
}

func declare(name string, r histories.Range) string {
	return fmt.Sprintf(`gem "%s", "%s"`, name, strings.Join(requirement(r), `", "`))
}

func (bundlerSteps) Begin(p *histories.Project, asks histories.Asks) {
	gemfile := "source ENV.fetch('TEST_REGISTRY')\n"
	for _, name := range asks.Names() {
		gemfile += declare(name, asks[name]) + "\n"
	}
	p.Write(testkit.Files{"Gemfile": gemfile, ".gitignore": "/vendor/bundle\n"})
}

// Asks passes over the declarations that only pin a gem, which no one requires.
func (bundlerSteps) Asks(p *histories.Project) histories.Asks {
	asks := histories.Asks{}
	declaration := regexp.MustCompile(`(?m)^( *)gem "(\w+)", "(>= |= |)([\d.]+)"(.*)$`)
	for _, m := range declaration.FindAllStringSubmatch(p.Read("Gemfile"), -1) {
		switch pinned := m[1] != "" || strings.Contains(m[5], "path:"); {
		case pinned && strings.Contains(m[5], "require: false"):
		case pinned && m[3] == "":
			asks[m[2]] = ""
		case m[3] == ">= ":
			asks[m[2]] = histories.Range("^" + m[4])
		default:
			asks[m[2]] = histories.Range(m[4])
		}
	}
	return asks
}

// Load installs first if Bundler says to, as it does for a gem that was vendored until now.
func (s bundlerSteps) Load(p *histories.Project) (string, error) {
	script := ""
	for _, name := range s.Asks(p).Names() {
		script += fmt.Sprintf("require '%s'; load_%[1]s('app');", name)
	}
	load := func() (string, error) { return p.Output(s.ruby.program("ruby"), "-rbundler/setup", "-e", script+"1") }
	printed, err := load()
	if strings.Contains(printed, "Run `bundle install` to install missing gems") && s.FrozenInstall(p) == nil {
		return load()
	}
	return printed, err
}

func (s bundlerSteps) bundle(p *histories.Project, args ...string) error {
	return p.Do(s.ruby.program("bundle"), args...)
}

// Add edits the Gemfile where `bundle add` would refuse a second declaration.
func (s bundlerSteps) Add(p *histories.Project, name string, r histories.Range) error {
	gemfile := p.Read("Gemfile")
	switch _, asked := s.Asks(p)[name]; {
	case asked:
		_ = s.Bump(p, name, r) // which cannot fail
	case strings.Contains(gemfile, `gem "`+name+`"`):
		p.Write(testkit.Files{"Gemfile": gemfile + declare(name, r) + "\n"})
		makeWay(p)
	default:
		return s.bundle(p, "add", name, "--version", strings.Join(requirement(r), ", "))
	}
	return s.Install(p)
}

func (bundlerSteps) Bump(p *histories.Project, name string, r histories.Range) error {
	old := regexp.MustCompile(`gem "` + name + `"(, "[^"]*")*`)
	p.Write(testkit.Files{"Gemfile": old.ReplaceAllLiteralString(p.Read("Gemfile"), declare(name, r))})
	makeWay(p)
	return nil
}

// makeWay upgrades as the manual says. Without it Bundler would refuse most upgrades, and they would show nothing.
func makeWay(p *histories.Project) {
	program := testkit.Binary(p.T)
	if said, err := p.Output(program, "status"); err != nil && strings.Contains(said, "`socket-patch fix`") {
		_ = p.Do(program, "fix", "--yes") // if it fails, so does the install
	}
}

func (s bundlerSteps) Update(p *histories.Project, name string) error {
	if name == "" {
		name = "--all"
	}
	return s.bundle(p, "update", name)
}

func (s bundlerSteps) Remove(p *histories.Project, name string) error {
	return s.bundle(p, "remove", name)
}

// Dedupe has nothing to do, as a bundle has one version of each gem.
func (s bundlerSteps) Dedupe(p *histories.Project) error  { return s.Install(p) }
func (s bundlerSteps) Install(p *histories.Project) error { return s.bundle(p, "install") }

func (s bundlerSteps) FrozenInstall(p *histories.Project) error {
	return p.Do("env", "BUNDLE_FROZEN=true", s.ruby.program("bundle"), "install")
}
