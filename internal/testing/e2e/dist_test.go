package e2e

import (
	"bytes"
	"os"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// Each of these costs every start a millisecond or more.
func TestBinaryLeavesOutWhatStartsSlowly(t *testing.T) {
	binary, err := os.ReadFile(testkit.Binary(t))
	if err != nil {
		t.Fatal(err)
	}
	for function, want := range map[string]bool{
		"internal/cli.printUsage":                           true, // shows that names can be found
		"text/template.(*state).evalField":                  false,
		"google.golang.org/protobuf/reflect/protodesc.init": false,
	} {
		if bytes.Contains(binary, []byte(function)) != want {
			t.Errorf("%s is linked: %v", function, !want)
		}
	}
}
