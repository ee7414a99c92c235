package npm

import (
	"strings"
	"testing"
)

func TestMergeText(t *testing.T) {
	const dir = "file:.socket/vendor/npm/00000000-0000-4000-8000-00000000000"
	spell := strings.NewReplacer(
		"<<", "<<<<<<< ours\n", "||", "||||||| base\n", "==", "=======\n", ">>", ">>>>>>> theirs\n",
		"A1", dir+"1/a-1.0.0.tgz", "A2", dir+"2/a-1.0.0.tgz", "B1", dir+"3/b-1.0.0.tgz",
	).Replace
	for name, c := range map[string]struct{ file, text, want string }{
		"two overrides": {"pnpm-workspace.yaml",
			"overrides:\n<<  a: A1\ntrustLockfile: true\n==  b: B1\n>>",
			"overrides:\n  a: A1\n  b: B1\ntrustLockfile: true\n"},
		"one taken out": {"pnpm-workspace.yaml", "<<||  a: A1\n==  a: A1\n  b: B1\n>>", "  b: B1\n"},
		"the user's":    {"pnpm-workspace.yaml", "<<  a: A1\n==  c: 2.0.0\n>>", ""},
		"neighbours": {"pnpm-lock.yaml", "<<  a: A1\n  b: 1.0.0(c@2.0.0)\n==  a: 1.0.0\n  b: B1\n>>",
			"  a: A1\n  b: B1\n"},
		"an upgrade": {"pnpm-lock.yaml", "<<  a: A1\n==  a: 1.0.1\n>>", ""},
		"two patches": {"yarn.lock",
			"<<  resolved A1\n  integrity x\n==  resolved A2\n  integrity y\n>>", "  resolved A1\n  integrity x\n"},
		"two digests": {"yarn.lock", "<<  integrity x\n==  integrity y\n>>", ""},
		"two rules": {"package.json", "{\"resolutions\": {\n<<\"a\": \"A1\"\n==\"b\": \"B1\"\n>>}}",
			"{\"resolutions\": {\n\"a\": \"A1\",\n\"b\": \"B1\"\n}}"},
		"the user's rule": {"package.json", "{\"resolutions\": {\n<<\"a\": \"A1\"\n==\"a\": \"2.0.0\"\n>>}}", ""},
	} {
		got, ok := mergeText(c.file, spell(c.text))
		if ok != (c.want != "") || ok && got != spell(c.want) {
			t.Errorf("%s: got %t and\n%s", name, ok, got)
		}
	}
}
