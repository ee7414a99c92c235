package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// killAt runs a command while a file is held open, which stops the commit at the
// rename of that file, and kills it there.
func (p project) killAt(held string, args ...string) {
	p.T.Helper()
	f, err := os.Open(p.Path(held))
	if err != nil {
		p.T.Fatal(err)
	}
	defer f.Close()
	cmd := p.Command(binary(p.T), args...)
	if err := cmd.Start(); err != nil {
		p.T.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for witness := []string(nil); witness == nil; {
		select {
		case err := <-ended:
			p.T.Fatalf("%v ended before it could be killed: %v", args, err)
		case <-time.After(10 * time.Millisecond):
			witness, _ = filepath.Glob(p.Path(".socket/txn/pending/committed-*"))
		}
	}
	time.Sleep(300 * time.Millisecond) // for the renames that come before
	if err := cmd.Process.Kill(); err != nil {
		p.T.Fatal(err)
	}
	<-ended
	for name, text := range p.ReadTree(".") {
		if strings.Contains(text, token) && name != ".npmrc" && !strings.HasPrefix(name, ".socket/txn/pending/") {
			p.T.Errorf("after a kill at %s, %s holds the token", held, name)
		}
	}
}

func TestEachModeSurvivesKills(t *testing.T) {
	for _, c := range []struct{ mode, held, back string }{
		{mode: "agent", held: "node_modules/a/util.js", back: "rollback"},
		{mode: "vendored", held: "package-lock.json", back: "vendor --revert"},
		{mode: "hosted", held: ".npmrc", back: "rollback"},
		{mode: "hosted", held: "package-lock.json", back: "rollback"},
	} {
		t.Run(c.mode+" at "+filepath.Base(c.held), func(t *testing.T) {
			p := npmProject(t)
			if c.mode == "agent" {
				p.install("node_modules/a")
			}
			before, scan := p.ReadTree("."), []string{"scan", "--mode", c.mode, "--yes"}

			p.killAt(c.held, scan...)
			if r := p.try("status", "--json"); r.Code != 1 || !strings.Contains(r.Stdout, "recovery_pending") {
				t.Errorf("status after the kill exited %d:\n%s", r.Code, r.Output())
			}
			// A slow machine may have had no time for the first rename.
			if p.run("recover", "--json").JSON("recovery.outcome").Str == "aborted" {
				p.run(scan...)
			}
			p.run("status")
			pinned := p.Read("package-lock.json") != before["package-lock.json"]
			if c.mode == "agent" && !p.Patched("node_modules/a", p.fix) || c.mode != "agent" && !pinned {
				t.Fatal("the package is not patched")
			}

			back := append(strings.Fields(c.back), "--yes")
			p.killAt(c.held, back...)
			p.run("recover", "--force")
			after := p.ReadTree(".")
			for name, text := range after {
				if strings.Contains(text, token) && name != ".npmrc" {
					t.Errorf("%s holds the token", name)
				}
				if _, was := before[name]; !was && !strings.HasPrefix(name, ".socket/") {
					t.Errorf("%s is left over", name)
				}
			}
			for name, text := range before {
				if after[name] != text {
					t.Errorf("%s is %q, and was %q", name, after[name], text)
				}
			}
		})
	}
}
