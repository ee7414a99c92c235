package author_test

import (
	"os"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const (
	secure   = "ONE\ntwo\nthree\n"
	mine     = "one\ntwo\nTHREE\n"
	both     = "ONE\ntwo\nTHREE\n"
	diffFile = ".socket/own/npm+x@1.0.0.diff"
)

func (p *project) offer(text string) *testkit.Patch {
	fix := testkit.MakePatch(p.T, x, published("x", "1.0.0"), testkit.Files{"index.js": text})
	p.feed.Add(fix)
	return fix
}

func (p *project) createFromDiff(text string, args ...string) (uuid string) {
	p.Write(testkit.Files{"fix.diff": diffOf("index.js", index, text)})
	return p.ok(append([]string{"create", x, "--from", p.Path("fix.diff")}, args...)...).Get("events.0.uuid").Str
}

// yields checks what the project's patch for x does, wherever it takes effect.
func (p *project) yields(text string) {
	p.T.Helper()
	p.ok("fix") // as an install would, for a pinned release
	p.ok("status")
	p.holds(testkit.Files{top + "/index.js": text, nested + "/index.js": text})
}

func TestPatchesStackAndEitherCanBeRemoved(t *testing.T) {
	for _, mode := range []string{"agent", "vendored", "hosted"} {
		for _, removed := range []string{"own", "feed's"} {
			t.Run(mode+" without the "+removed, func(t *testing.T) {
				p := newProject(t, "1.0.0")
				own, fix := p.createFromDiff(mine), p.offer(secure)
				p.ok("scan", "--mode", mode, "--yes")
				p.yields(both)
				stacked := p.Snapshot()
				p.ok("scan", "--mode", mode, "--yes")
				p.Unchanged(stacked)

				left, text := own, mine
				if removed == "own" {
					left = fix.UUID
					text = secure
					p.ok("remove", own)
				} else {
					p.ok("remove", fix.UUID)
				}
				p.yields(text)
				if p.record(x).Get("uuid").Str != left || p.Exists(diffFile) != (left == own) {
					t.Errorf("record = %s", p.record(x))
				}
			})
		}
	}
}

func TestEditsOnTopOfAFeedsPatch(t *testing.T) {
	p := newProject(t, "1.0.0")
	fix := p.offer(secure)
	p.ok("scan", "--mode", "agent", "--yes")
	p.Write(testkit.Files{top + "/index.js": both})
	p.ok("create", "x")
	p.yields(both)
	if record := p.record(x); record.Get("parts.0.uuid").Str != fix.UUID ||
		!record.Get("vulnerabilities."+fix.GHSA).Exists() {
		t.Fatalf("record = %s", record)
	}

	// Once the fix itself is edited, only the user can say that it still fixes.
	p.Write(testkit.Files{top + "/index.js": "perhaps\ntwo\nTHREE\n"})
	code := p.ok("create", "x").Get("warnings.0.code").Str
	if code != "advisories_dropped" || len(p.record(x).Get("vulnerabilities").Map()) > 0 {
		t.Errorf("warning %q, record %s", code, p.record(x))
	}
}

func TestAScanFailsIfThePatchesDoNotMerge(t *testing.T) {
	for _, mode := range []string{"agent", "vendored", "hosted"} {
		t.Run(mode, func(t *testing.T) {
			p := newProject(t, "1.0.0")
			p.createFromDiff("uno\ntwo\nthree\n")
			p.offer(secure)
			code, report := p.call(t.Context(), "scan", "--mode", mode, "--yes")
			if code != 1 || !strings.Contains(report.Raw, "change the same lines") {
				t.Errorf("exit %d: %s", code, report)
			}
			p.holds(testkit.Files{top + "/index.js": "uno\ntwo\nthree\n"})
		})
	}
}

func TestTheCommittedDiffMustAgree(t *testing.T) {
	p := newProject(t, "1.0.0")
	p.createFromDiff(mine)
	written := p.Read(diffFile)
	for _, text := range []string{strings.Replace(written, "THREE", "3", 1), written + diffOf("b", "", "b\n"), "",
		"gone"} {
		p.Write(testkit.Files{diffFile: text})
		if text == "gone" {
			p.Remove(diffFile)
		}
		if code, report := p.call(t.Context(), "status"); code != 1 || !strings.Contains(report.Raw, "diff_disagrees") {
			t.Errorf("with %q, exit %d: %s", text, code, report)
		}
		p.ok("fix")
		p.holds(testkit.Files{diffFile: written})
	}
	p.ok("remove", x)
	if p.Exists(".socket/own") {
		t.Error("the diff outlives its patch")
	}
}

func TestDeletionsRenamesAndModes(t *testing.T) {
	p := newProject(t, "1.0.0")
	pristine := p.Snapshot(".socket")
	p.Remove(top + "/lib")
	p.Write(testkit.Files{top + "/moved.js": "b\n", top + "/data.bin": "\x00\x01"})
	if err := os.Chmod(p.Path(top+"/index.js"), 0o755); err != nil {
		t.Fatal(err)
	}
	p.ok("create", "x")
	inEffect := func() {
		t.Helper()
		p.ok("status")
		info, err := os.Stat(p.Path(nested + "/index.js"))
		if err != nil || info.Mode()&0o111 == 0 || p.Exists(nested+"/lib") || p.Read(nested+"/moved.js") != "b\n" {
			t.Fatalf("the other copy is not patched: %v, %v", info, err)
		}
	}
	inEffect()
	p.ok("rollback")
	p.Unchanged(pristine, ".socket")
	if code, _ := p.call(t.Context(), "status"); code != 1 {
		t.Error("status passes after a rollback")
	}
	p.ok("vendor")
	p.ok("fix")
	inEffect()

	// A revision that does none of it takes it all back.
	p.createFromDiff(mine, "--force", "--mode", "agent")
	p.ok("remove", x)
	p.Remove("fix.diff")
	p.Unchanged(pristine, ".socket")
}

func TestShow(t *testing.T) {
	p := newProject(t, "1.0.0")
	fix := p.offer(secure)
	shows := func(id, lines string) {
		t.Helper()
		want := "--- a/index.js\n+++ b/index.js\n@@ -1,3 +1,3 @@\n" + lines
		if got := p.ok("show", id).Get("diff").Str; got != want {
			t.Errorf("show %s:\n%s", id, got)
		}
	}
	const first, last = "-one\n+ONE\n two\n", "-three\n+THREE\n"
	shows(fix.UUID, first+" three\n")
	p.ok("scan", "--mode", "hosted", "--yes")
	shows("x", first+" three\n")
	own := p.createFromDiff(mine)
	shows("x@1.0.0", first+last)
	shows(p.ok("list").Get("events.0.details.parts.1").Str, " one\n two\n"+last)
	p.refused("not_found", "@s/y", "show", "@s/y")
	shows(own, first+last)
}

func TestPatchesComeFromAnotherCheckout(t *testing.T) {
	theirs := layOut(t, "1.0.0")
	uuid := theirs.createFromDiff(secure, "--vuln", ghsa)
	for _, mode := range []string{"agent", "vendored"} {
		p := layOut(t, "1.0.0")
		p.ok("scan", "--from", theirs.Dir, "--mode", mode, "--offline")
		p.yields(secure)
		if record := p.record(x); record.Get("uuid").Str != uuid || !record.Get("vulnerabilities."+ghsa).Exists() {
			t.Errorf("record = %s", record)
		}
		p.createFromDiff(mine)
		p.ok("scan", "--from", theirs.Dir, "--mode", mode, "--offline")
		p.yields(both)
	}
	theirs.Write(testkit.Files{diffFile: ""})
	code, report := layOut(t, "1.0.0").call(t.Context(), "scan", "--from", theirs.Dir, "--mode", "agent")
	if code != 1 || report.Get("errorCode").Str != "diff_disagrees" {
		t.Errorf("exit %d: %s", code, report)
	}
}
