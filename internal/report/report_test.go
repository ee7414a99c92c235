package report

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestMask(t *testing.T) {
	for _, c := range []struct{ file, line, want string }{
		{".npmrc", "+//registry.example/:_authToken=abc", "+//registry.example/:_authToken=***"},
		{".npmrc", "-_auth = abc\r\n", "-_auth = ***\r\n"},
		{".npmrc", ` key="abc def"`, " key=***"},
		{".npmrc", "+allow-remote=all", "+allow-remote=all"},
		{".yarnrc", ` "//registry.example/:_password" "abc"`, ` "//registry.example/:_password" ***`},
		{".yarnrc.yml", "     npmAuthToken: abc", "     npmAuthToken: ***"},
		{"pyproject.toml", ` password = "abc"`, " password = ***"},
		{"uv.lock", `-url = "https://me:p@ss@registry.example/a.whl"`, `-url = "https://***@registry.example/a.whl"`},
		{"yarn.lock", `+  resolved "https://registry.example/a.tgz?x=1&access_token=abc#f"`,
			`+  resolved "https://registry.example/a.tgz?x=1&access_token=***#f"`},
		{"yarn.lock", `+  resolved "https://registry.example/@s/a.tgz"`,
			`+  resolved "https://registry.example/@s/a.tgz"`},
		{"pnpm-workspace.yaml", "+  jsonwebtoken: 9.0.0", "+  jsonwebtoken: 9.0.0"},
		{"index.js", "+const token = next()", "+const token = next()"},
	} {
		if got := mask(c.line, isSettings(c.file), false); got != c.want {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
		}
	}
	if got := mask("-me:abc@registry.example/a", true, true); strings.Contains(got, "abc") {
		t.Errorf("an excerpt shows %q", got)
	}
}

func TestTableAlignsWideAndColouredCells(t *testing.T) {
	var out strings.Builder
	p := &Printer{Out: &out, ColorOut: true}
	p.Table([][]string{{"A", "B"}, {"high", "x"}, {"日本語", "\x1b[2J"}})
	_, rows, _ := strings.Cut(out.String(), "\n")
	if want := "\x1b[31mhigh\x1b[0m    x\n日本語  \ufffd[2J\n"; rows != want {
		t.Errorf("got %q, want %q", rows, want)
	}
}

func TestProgressShowsOnlyLongWorkAndLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := &Printer{Err: &out, Animate: true}
		_, done := p.Progress("Quick", 3)
		done()
		if out.Len() > 0 {
			t.Errorf("quick work drew %q", out.String())
		}
		for total, want := range map[int]string{3: "(1/3)", -1: "Slow"} {
			out.Reset()
			step, done := p.Progress("Slow", total)
			if total > 0 {
				step()
			}
			time.Sleep(time.Second)
			done()
			if !strings.Contains(out.String(), want) || !strings.HasSuffix(out.String(), " \r") {
				t.Errorf("slow work drew %q", out.String())
			}
		}
	})
}
