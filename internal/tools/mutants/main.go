// Mutants shows that the tests can fail. It breaks one step of the engine's protocol, of
// the verdict or of ownership at a time, through go test -overlay, and expects a test to notice.
//
//	go run ./internal/tools/mutants [regexp of names]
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
	"slices"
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
	chosen, err := regexp.Compile(filter)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	list := slices.DeleteFunc(allMutants(), func(m mutant) bool { return !chosen.MatchString(m.name) })
	if test, err := firstFailure(baseline(list)); test != "" || err != nil {
		return errors.Join(fmt.Errorf("the tests fail without a mutant: %s", test), err)
	}
	caught, total := 0, 0
	for _, m := range list {
		test, err := try(m, dir)
		switch total++; {
		case err != nil:
			test = "BROKEN: " + err.Error()
		case test == "":
			test = "SURVIVED"
		default:
			caught++
		}
		fmt.Printf("%-48s %s\n", m.name, test)
	}
	if fmt.Printf("%d of %d mutants caught\n", caught, total); caught < total || total == 0 {
		return errors.New("a survivor is a hole in the tests, or a step that is not needed")
	}
	return nil
}

func allMutants() []mutant { return slices.Concat(mutants(), verdictMutants(), ownerMutants()) }

// baseline returns the tests that must pass before these mutants mean anything.
func baseline(list []mutant) (suites []string) {
	for _, m := range list {
		if suite := m.productSuite(); suite != "" {
			suites = append(suites, suite)
		} else {
			suites = append(suites, "./wal", "./txn", seeded)
		}
	}
	slices.Sort(suites)
	return slices.Compact(suites)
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
	return firstFailure(m.suites(), "-overlay="+overlay)
}

// The tests, as arguments to go test.
const (
	seeded      = "./fuzz -rapid.seed=1 -rapid.nofailfile -rapid.shrinktime=0s "
	properties  = seeded + "-skip=Checkpoint|Retention"
	checkpoints = seeded + "-run=Checkpoint|Retention"
	snapshots   = seeded + "-run=Snapshot"
	longer      = properties + " -soak=10"
)

// suites returns the tests, with the likeliest to catch m first.
func (m mutant) suites() []string {
	switch {
	case m.productSuite() != "":
		return []string{m.productSuite()}
	case strings.HasPrefix(m.file, "wal/"):
		return []string{"./wal", seeded + "-run=Log", properties}
	case m.file == "txn/archive.go" || m.file == "txn/checkpoint.go" || m.file == "txn/pebble.go":
		return []string{checkpoints, "./txn -run=Prune|Damage|Retention", checkpoints + " -soak=60"}
	case m.file == "txn/snapshot.go" || strings.Contains(m.old, "announce") || strings.Contains(m.old, "busyFile"):
		return []string{snapshots, snapshots + " -soak=30"}
	case m.file == "txn/isolation.go" || m.file == "txn/tx.go":
		return []string{"./txn -run=Observed|Read|Attribute", properties}
	case strings.HasPrefix(m.name, "check"):
		return []string{"./txn", properties, longer}
	}
	return []string{properties, "./txn", longer}
}

// firstFailure returns the name of the first test that fails, if one does.
func firstFailure(suites []string, flags ...string) (string, error) {
	usual, err := exec.Command("go", "env", "GOFLAGS").Output()
	if err != nil {
		return "", err
	}
	flags = append(strings.Fields(string(usual)), flags...)
	for _, suite := range suites {
		cmd := exec.Command("go", append([]string{"test", "-vet=off", "-failfast"}, strings.Fields(suite)...)...)
		// In the environment, the flags also reach a binary that a test builds.
		cmd.Env = append(os.Environ(), "GOFLAGS="+strings.Join(flags, " "))
		out, err := cmd.CombinedOutput()
		if failed := regexp.MustCompile(`(?m)^--- FAIL: (\S+)`).FindSubmatch(out); failed != nil {
			return string(failed[1]), nil
		} else if err != nil {
			return "", fmt.Errorf("%w\n%s", err, out) // a mutant that does not compile proves nothing
		}
	}
	return "", nil
}
