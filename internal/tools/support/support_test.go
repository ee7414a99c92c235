package main

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestMatrixClaimsOnlyWhatTestsProve(t *testing.T) {
	root := os.DirFS("../../..")
	read := func(name string) string {
		text, err := fs.ReadFile(root, name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	proofs, text := parse(read(record)), read(page)
	if !strings.Contains(text, heading) || withTable(text, proofs) != text {
		t.Errorf("%s is not what %s gives; run `make support`", page, record)
	}

	tests, err := provingTests(root)
	if err != nil {
		t.Fatal(err)
	}
	recorded := map[string]bool{}
	for _, p := range proofs {
		recorded[p.test] = true
		if tests[p.test] == "" {
			t.Errorf("the proof of %s %s is gone with %s; run `make support`", p.tool, p.version, p.test)
		}
	}
	for test := range tests {
		if !recorded[test] {
			t.Errorf("no proof is recorded; run `make support TESTS=%s`", test)
		}
	}
}
