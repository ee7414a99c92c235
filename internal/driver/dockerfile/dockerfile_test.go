package dockerfile

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func TestLeavesBehind(t *testing.T) {
	need := Need{
		Installs:  func(words []string) bool { return words[0] == "tool" },
		Manifests: []string{"deps.json", "deps.lock"},
		Dir:       ".socket",
	}
	const early = "FROM base\nCOPY deps*.json ./\nRUN tool\nCOPY . .\n"
	for _, c := range []struct{ name, text, ignore, want string }{
		{text: early, want: "line 3 of Dockerfile installs before .socket is copied"},
		{text: "\ufeff" + strings.ReplaceAll(early, "\n", "\r\n"), want: "`COPY .socket .socket`"},
		{name: "apps/web/prod.dockerfile", text: early, want: "apps/web/prod.dockerfile"},
		{name: "Dockerfile.md", text: early},
		{text: "from a\ncopy [\"deps.json\", \"/app/\"]\nrun a && \\\n# why\n A=1 /bin/tool", want: " /app/.socket`"},
		{text: "FROM a\nCOPY web/deps.json /app/deps.json\nRUN [\"tool\"]", want: "`COPY web/.socket /app/.socket`"},
		{text: "FROM a\nCOPY deps.json .\nRUN <<END\nset -e\ntool\nEND\n", want: "line 3"},
		{text: "FROM a\nRUN --mount=type=bind,source=deps.lock,target=deps.lock tool", want: "line 2"},
		{text: "FROM a AS one\nCOPY . .\nFROM a\nCOPY --from=one /app/deps.json .\nRUN tool", want: "COPY .socket ."},
		{text: "FROM a AS one\nCOPY . .\nFROM one\nCOPY deps.json .\nRUN tool"},
		{text: "FROM a\nCOPY deps.json .\nCOPY ./.socket/ .socket/\nRUN tool"},
		{text: "FROM a\nCOPY deps.json .\nRUN --mount=target=. tool"},
		{text: "FROM a\nRUN tool\nCOPY\nFROM\nRUN\n"},
		{text: "FROM a\nCOPY . .\nRUN tool", ignore: ".*\n", want: "`!.socket`"},
		{text: "FROM a\nCOPY . .\nRUN tool", ignore: "*\n!.socket/\n"},
	} {
		if c.name == "" {
			c.name = "Dockerfile"
		}
		fsys := fstest.MapFS{c.name: {Data: []byte(c.text)}, ".dockerignore": {Data: []byte(c.ignore)}}
		got := LeavesBehind(fsys, need)
		if len(got) != min(len(c.want), 1) || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("%q gives %v, want %q", c.text, got, c.want)
		}
	}
}
