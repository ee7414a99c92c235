package main

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

const sample = `package sample

import (
	"os"
	"testing"
)

func TestPasses(t *testing.T) { t.Log("chatter") }
func TestLacksATool(t *testing.T) {
	t.Log("chatter")
	t.Run("part", func(t *testing.T) { t.Skip("cargo is not installed") })
}
func TestFails(t *testing.T) { t.Run("part", func(t *testing.T) { t.Error("the cause") }) }
func TestNeverEnds(t *testing.T) {
	t.Log("last words")
	os.Exit(3)
}
`

func TestFailuresAndSkipsAreShown(t *testing.T) {
	p := testkit.NewProject(t, nil)
	p.Write(testkit.Files{
		"go.mod": "module sample\n\ngo 1.26\n", "sample_test.go": sample,
		"broken/broken_test.go": "package broken\n\nvar _ = missing\n",
	})
	events := p.TryExec("go", "test", "-vet=off", "-json", "./...").Stdout
	var out strings.Builder
	if err := report(strings.NewReader(events), &out); err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]bool{
		"the cause": true, "last words": true, "FAIL\tsample": true, "undefined: missing": true,
		"(cargo is not installed):\n    sample.TestLacksATool\n": true, "chatter": false, "TestPasses": false,
	} {
		if strings.Contains(out.String(), part) != want {
			t.Errorf("%q is shown: %v\n%s", part, !want, &out)
		}
	}

	t.Chdir(p.Dir)
	if err := run([]string{"-vet=off", "./broken"}); err == nil {
		t.Error("a package that does not build passes")
	}
}
