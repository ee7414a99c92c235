package property

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestOneCase is also what the other tests run, with flags, in a process of its own.
func TestOneCase(t *testing.T) {
	Check(t, 1, func(rt *rapid.T) {
		t.Log("drew", rapid.SliceOfN(rapid.Uint64(), 8, 8).Draw(rt, "numbers"))
	})
}

// draws returns what each case of TestOneCase drew.
func draws(flags ...string) (drawn []string, output string, err error) {
	out, err := exec.Command(os.Args[0], append(flags, "-test.v", "-test.run=TestOneCase")...).CombinedOutput()
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, "drew") {
			drawn = append(drawn, line)
		}
	}
	return drawn, string(out), err
}

func TestShortStillRunsACase(t *testing.T) {
	if drawn, out, err := draws("-test.short"); err != nil || len(drawn) != 1 {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestNoCaseIsAFailure(t *testing.T) {
	if _, out, err := draws("-test.short", "-rapid.checks=4"); err == nil || !strings.Contains(out, "ran no case") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheSeedVariesOnlyInASoak(t *testing.T) {
	for flag, varies := range map[string]bool{"-soak=0": false, "-soak=2": true} {
		first, out, err := draws(flag)
		second, _, _ := draws(flag)
		if err != nil || (strings.Join(first, "") != strings.Join(second, "")) != varies {
			t.Errorf("%s: %v\n%s\nand then %q", flag, err, out, second)
		}
	}
}
