package cli_test

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestAdviceBeforeAnInstall(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Remove(left)
	d.ok("scan").says("install it and scan again", "--mode vendored").never("socket-patch fix")
	d.ok("scan --mode vendored --dry-run").says("Would vendor")
	d.ok("get " + d.fix.UUID).says("`socket-patch apply` once it is")
}

func TestAdviceAfterPatchingInPlace(t *testing.T) {
	t.Parallel()
	const advice = "The next install undoes"
	d := newDesk(t)
	d.ok("scan").says(advice, "`socket-patch setup`")
	d.ok("scan").never(advice)
	// status is green here, so it would not explain.
	d.exits(1, "vex").says("no patch can be attested: the next install").never("socket-patch status")
	d.ok("vendor")
	d.ok("apply --unpin").says("Unpinned "+leftPURL, advice)
	d.ok("remove left")
	d.ok("setup")
	d.ok("get left").says("Patched").never(advice)
}

func TestUndoNamesLaterTransactionsOnlyIfThereAreAny(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.ok("scan")
	scan := d.lastID()
	d.Write(testkit.Files{left + "/index.js": "// reinstalled\n"})
	d.exits(1, "undo").says("`socket-patch remove`").never("later")
	d.ok("setup")
	d.exits(1, "undo "+scan).says("later transactions")
}

func TestNativeModeIsAdvisedOnlyWhereItWorks(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		manager, patched string
		works            bool
	}{
		{"npm@12.0.0", "// fixed\n", true},
		{"npm@11.0.0", "// fixed\n", false},
		{"npm@12.0.0", "not text\x00\n", false},
	} {
		d := newDesk(t)
		fix := testkit.MakePatch(t, leftPURL, d.fix.Pristine, testkit.Files{"index.js": c.patched})
		d.feed.Add(fix)
		d.Write(testkit.Files{
			"turbo.json":   "{}",
			"package.json": strings.Replace(d.Read("package.json"), "{", `{"packageManager": "`+c.manager+`", `, 1),
		})
		warned := d.ok("get --dry-run " + fix.UUID).says("turbo prune")
		advised := strings.Contains(warned.stderr, "--mode native")
		works := d.try("get --mode native "+fix.UUID).code == 0
		if advised != c.works || works != c.works {
			t.Errorf("%+v: native mode works: %t, after %s", c, works, warned)
		}
	}
	newDesk(t).exits(2, "apply --mode native").says("`socket-patch scan --mode MODE`")
}
