package shipping

import (
	"regexp"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// withoutOurLines returns a recipe as it would be in a project with no patches.
func withoutOurLines(recipe string) string {
	return regexp.MustCompile(`(?m)^.*\.socket.*\n| --legacy`).ReplaceAllString(recipe, "")
}

// Each recipe gives patched packages. Without its lines the build is warned of, and fails.
func TestRecipes(t *testing.T) {
	for _, c := range []struct {
		heading, mode, advice string
		tool                  tool
	}{
		{heading: "npm, Yarn and Bun", tool: npm11, mode: "vendored", advice: "`COPY .socket .socket`"},
		{heading: "npm, Yarn and Bun", tool: npm11, mode: "agent", advice: "`COPY .socket .socket`"},
		{heading: "pnpm fetch", tool: pnpm10, mode: "vendored", advice: "`COPY .socket .socket`"},
		{heading: "pnpm deploy", tool: pnpm10, mode: "vendored", advice: "forceLegacyDeploy"},
		{heading: "turbo prune", tool: pnpm10, mode: "vendored", advice: "`cp -R .socket out/json/`"},
	} {
		t.Run(c.heading+" "+c.mode, func(t *testing.T) {
			testkit.Slow(t)
			l := newLab(t, c.tool)
			recipe := testkit.Recipe(t, c.heading)
			if c.tool == npm11 { // the recipe is for a project with no members
				l.Write(testkit.Files{"package.json": l.Read("web/package.json")})
				l.Remove("web")
			}
			if c.heading == "turbo prune" {
				l.useTurbo()
			}
			l.Write(testkit.Files{"Dockerfile": withoutOurLines(recipe)})
			l.install()
			if said := l.Run("scan", "--mode", c.mode, "--yes").Stderr; !strings.Contains(said, c.advice) {
				t.Errorf("scan does not advise %s:\n%s", c.advice, said)
			}
			if c.mode == "agent" {
				l.Run("setup", "--yes")
			}
			if _, last := l.withEmptyCaches().Build(withoutOurLines(recipe)); last.Code == 0 {
				t.Error("the build passes without the recipe's lines")
			}
			l.loads(l.build(recipe), "fixed")
		})
	}
}

func TestDeployingInAgentMode(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, pnpm10)
	l.install()
	if said := l.Run("scan", "--mode", "agent", "--yes").Stderr; !strings.Contains(said, "apply --cwd") {
		t.Errorf("scan gives no advice:\n%s", said)
	}
	l.loads(l.build(testkit.Recipe(t, "pnpm deploy in agent mode")), "fixed")
}

func TestAHookedProjectWithNoPatchInstalls(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, npm11)
	l.Run("setup", "--yes")
	l.install()
	l.Run("get", "leaf", "--yes")
	l.Run("remove", "leaf", "--yes")
	l.sh("npm ci")
	l.loads(l.Project, "flawed")
}

func TestTheWarningAboutPublishingIsTrue(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, npm11)
	l.Write(testkit.Files{"package.json": l.Read("web/package.json")})
	l.install()
	for _, ignored := range []string{"", ".socket\n"} {
		l.Write(testkit.Files{".npmignore": ignored})
		warned := strings.Contains(l.Run("scan", "--mode", "vendored", "--yes").Stderr, "npm pack")
		packed := strings.Contains(l.sh("npm pack --dry-run --json").Stdout, ".socket/")
		if warned != packed || packed != (ignored == "") {
			t.Errorf("ignoring %q: warned %v, packed %v", ignored, warned, packed)
		}
		l.Run("vendor", "--revert", "--yes")
	}
}

func TestMendingABotsUpgrade(t *testing.T) {
	testkit.Slow(t)
	l := newLab(t, npm11)
	l.install()
	l.scan("vendored")
	l.publish("leaf", "1.0.0", "1.0.2") // which still has the flawed file
	l.sh("npm install leaf@1.0.2 --workspace web")
	l.failsWith(codes.PatchLeftBehind, "status")
	l.sh(testkit.Recipe(t, "Renovate and Dependabot"))
	l.loads(l.Project, "fixed")
}
