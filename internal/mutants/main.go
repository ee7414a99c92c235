// Mutants shows that the engine's tests can fail. It breaks one step of the
// protocol at a time, through go test -overlay, and expects a test to notice.
//
//	go run ./internal/mutants [part of a name]
//
// Run it from the module's root. It changes no file of the repository.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/socketpatch/socket-patch/fsops"
)

// A mutant replaces the one occurrence of old in a file.
type mutant struct{ name, file, old, new string }

func (m mutant) source() ([]byte, error) {
	data, err := os.ReadFile(m.file)
	if err != nil {
		return nil, err
	}
	if n := strings.Count(string(data), m.old); n != 1 {
		return nil, fmt.Errorf("%s: %q occurs %d times in %s", m.name, m.old, n, m.file)
	}
	return []byte(strings.Replace(string(data), m.old, m.new, 1)), nil
}

func main() {
	if err := run(strings.Join(os.Args[1:], " ")); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

func run(filter string) error {
	dir, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // only scratch files
	if test, err := firstFailure(); test != "" || err != nil {
		return errors.Join(fmt.Errorf("the tests fail without a mutant: %s", test), err)
	}
	caught, total := 0, 0
	for _, m := range mutants() {
		if !strings.Contains(m.name, filter) {
			continue
		}
		test, err := try(m, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		if total++; test != "" {
			caught++
		} else {
			test = "SURVIVED"
		}
		fmt.Printf("%-48s %s\n", m.name, test)
	}
	if fmt.Printf("%d of %d mutants caught\n", caught, total); caught < total || total == 0 {
		return errors.New("a survivor is a hole in the tests, or a step that is not needed")
	}
	return nil
}

func try(m mutant, dir string) (string, error) {
	source, err := m.source()
	if err != nil {
		return "", err
	}
	mutated, overlay := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	spec, err := json.Marshal(map[string]any{"Replace": map[string]string{m.file: mutated}})
	if err := errors.Join(err, fsops.WriteFile(mutated, source, 0o600), fsops.WriteFile(overlay, spec, 0o600)); err != nil {
		return "", err
	}
	return firstFailure("-overlay", overlay)
}

// firstFailure returns the name of the first test that fails, if one does.
func firstFailure(flags ...string) (string, error) {
	const properties = "./fuzz -rapid.seed=1 -rapid.nofailfile -rapid.shrinktime=0s "
	for _, suite := range []string{
		properties + "-skip=Checkpoint|Retention|Log",
		"./wal",
		properties + "-run=Checkpoint|Retention|Log",
		"./txn",
		properties + "-skip=Checkpoint|Retention|Log -soak=10",
	} {
		args := append([]string{"test", "-vet=off", "-failfast"}, flags...)
		out, err := exec.Command("go", append(args, strings.Fields(suite)...)...).CombinedOutput()
		if failed := regexp.MustCompile(`(?m)^--- FAIL: (\S+)`).FindSubmatch(out); failed != nil {
			return string(failed[1]), nil
		} else if err != nil {
			return "", fmt.Errorf("%w\n%s", err, out) // a mutant that does not compile proves nothing
		}
	}
	return "", nil
}
