package jsr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/testing/histories"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

func TestHistoriesWithDeno(t *testing.T) {
	testkit.Slow(t)
	known := []string{
		// Deno drops the linked release from the lock, and then takes one with the same flaw.
		"start direct; socket-patch get leaf --mode vendored; remove twig; bump leaf ^1.0.1; bump leaf ^1.1.0",
		"start indirect; socket-patch scan --mode agent; remove twig; dedupe",
		// A dependency still asks for the release, which only its code shows.
		"start shared; socket-patch get leaf --mode vendored; add leaf ^1.1.0; socket-patch fix",
	}
	steps := denoSteps{program: denoProgram(t, denoVersions()[0])}
	t.Run("cache", func(t *testing.T) {
		histories.Run(t, histories.Manager{
			Steps: steps, OwnPatches: true, NamePrefix: scope, Histories: 2, Known: known,
		})
	})
	steps.vendor = true
	t.Run("vendor", func(t *testing.T) {
		// The lock has neither release, and only the one that it lacks a version for shows that the other is needed.
		bothDropped := "start indirect; socket-patch scan --mode vendored; dedupe; socket-patch vendor --revert"
		histories.Run(t, histories.Manager{
			Steps: steps, OwnPatches: true, NamePrefix: scope, Histories: 2, Known: []string{bothDropped},
		})
	})
}

type denoSteps struct {
	program string
	vendor  bool
}

const scope = "@lab/"

func (denoSteps) PURL(name, version string) string { return "pkg:jsr/" + scope + name + "@" + version }

func (denoSteps) Source(r histories.Release) testkit.Files {
	code, calls := "import { state } from \"./Flaw.ts\";\n", ""
	for _, name := range r.Needs.Names() {
		code += fmt.Sprintf("import %s from \"jsr:%s%[1]s@%[3]s\";\n", name, scope, r.Needs[name])
		calls += fmt.Sprintf("%s(%q);\n", name, r.ID())
	}
	code += fmt.Sprintf("export default (parent: string) => {\nconsole.log(parent, %q, state);\n%s};\n", r.ID(), calls)
	return testkit.Files{"mod.ts": code, "Flaw.ts": r.Flaw("//", "export const state = %q;")}
}

func (s denoSteps) Publish(registry *histories.Registry, releases []histories.Release) {
	versions := map[string][]string{}
	for _, r := range releases {
		versions[r.Name] = append(versions[r.Name], r.Version)
		for path, answer := range served(scope+r.Name, r.Version, s.Source(r), versions[r.Name]...) {
			registry.Put(path, []byte(answer))
		}
	}
}

func (denoSteps) Offer(*histories.Registry, histories.Release, *testkit.Patch) {}

func (s denoSteps) Env(registry, cache string) []string { return denoEnv(s.program, registry, cache) }

func (s denoSteps) Begin(p *histories.Project, asks histories.Asks) {
	imports := map[string]string{}
	for name, r := range asks {
		imports[scope+name] = "jsr:" + scope + name + "@" + string(r)
	}
	const main = `import config from "./deno.json" with { type: "json" };
for (const name in config.imports ?? {}) (await import(name)).default("app");
`
	p.Write(testkit.Files{"deno.json": toJSON(map[string]any{"imports": imports, "vendor": s.vendor}), "main.js": main})
}

func (denoSteps) Asks(p *histories.Project) histories.Asks {
	asks := histories.Asks{}
	for name, specifier := range gjson.Get(p.Read("deno.json"), "imports").Map() {
		asks[strings.TrimPrefix(name, scope)] = histories.Range(strings.TrimPrefix(specifier.Str, "jsr:"+name+"@"))
	}
	return asks
}

func (s denoSteps) Load(p *histories.Project) (string, error) {
	return p.Output(s.program, "run", "--frozen", "--allow-import=127.0.0.1", "--allow-read", "main.js")
}

// change also runs the project, since only that locks a range which a linked package asks for.
func (s denoSteps) change(p *histories.Project, args ...string) error {
	if err := p.Do(s.program, args...); err != nil {
		return err
	}
	return p.Do(s.program, "run", "--allow-import=127.0.0.1", "--allow-read", "main.js")
}

func (s denoSteps) Add(p *histories.Project, name string, r histories.Range) error {
	return s.change(p, "add", "jsr:"+scope+name+"@"+string(r))
}

func (denoSteps) Bump(p *histories.Project, name string, r histories.Range) error {
	specifier := jsonedit.Quote("jsr:" + scope + name + "@" + string(r))
	p.Write(testkit.Files{"deno.json": jsonedit.Set(p.Read("deno.json"), specifier, "imports", scope+name)})
	return nil
}

func (s denoSteps) Update(p *histories.Project, name string) error {
	if name == "" {
		return s.change(p, "update")
	}
	return s.change(p, "update", scope+name)
}

func (s denoSteps) Remove(p *histories.Project, name string) error {
	return s.change(p, "remove", scope+name)
}

// Dedupe locks anew, as Deno has no such command.
func (s denoSteps) Dedupe(p *histories.Project) error {
	p.Remove("deno.lock")
	return s.Install(p)
}

func (s denoSteps) Install(p *histories.Project) error { return s.change(p, "install") }

func (s denoSteps) FrozenInstall(p *histories.Project) error {
	return p.Do(s.program, "install", "--frozen")
}
