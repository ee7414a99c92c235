package main

import (
	"go/parser"
	"go/token"
	"testing"
)

// The mutants are too slow for CI, so this keeps their list from going stale.
func TestEachMutantStillApplies(t *testing.T) {
	t.Chdir("../../..")
	for _, m := range allMutants() {
		source, err := m.source()
		if err == nil {
			_, err = parser.ParseFile(token.NewFileSet(), m.file, source, 0)
		}
		if err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
	}
}
