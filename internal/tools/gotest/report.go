package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// An event is one line of go test -json.
type event struct{ Action, Package, Test, Output string }

// report prints each package's result as it comes, and then the skipped tests.
func report(events io.Reader, out io.Writer) error {
	// held has each package's output, less that of the tests which have passed or been skipped.
	held := map[string][]event{}
	skipped := map[string][]string{}
	decoder := json.NewDecoder(events)
	for {
		var e event
		err := decoder.Decode(&e)
		if errors.Is(err, io.EOF) {
			printSkipped(out, skipped)
			return nil
		}
		if err != nil {
			return err
		}
		switch {
		case e.Action == "build-output":
			fmt.Fprint(out, e.Output)
		case e.Action == "output" && e.Output != "PASS\n" && !strings.HasPrefix(e.Output, "=== "):
			held[e.Package] = append(held[e.Package], e)
		case e.Test == "" && (e.Action == "pass" || e.Action == "fail"):
			for _, line := range held[e.Package] {
				fmt.Fprint(out, line.Output)
			}
		case e.Test != "" && (e.Action == "pass" || e.Action == "skip"):
			if e.Action == "skip" {
				reason := lastLogged(held[e.Package], e.Test)
				top, _, _ := strings.Cut(e.Test, "/")
				skipped[reason] = append(skipped[reason], path.Base(e.Package)+"."+top)
			}
			held[e.Package] = slices.DeleteFunc(held[e.Package], func(line event) bool { return line.Test == e.Test })
		}
	}
}

var logged = regexp.MustCompile(`^\s+\S+\.go:\d+: (.+)`)

// lastLogged returns the last message of a test, which for a skipped one is the reason.
func lastLogged(lines []event, test string) string {
	for _, line := range slices.Backward(lines) {
		if match := logged.FindStringSubmatch(line.Output); match != nil && line.Test == test {
			return match[1]
		}
	}
	return "no reason given"
}

// printSkipped lists the tests by reason. One is listed also if only some of its subtests were skipped.
func printSkipped(out io.Writer, skipped map[string][]string) {
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		tests := slices.Compact(slices.Sorted(slices.Values(skipped[reason])))
		fmt.Fprintf(out, "\nSkipped, in whole or in part (%s):\n    %s\n", reason, strings.Join(tests, ", "))
	}
}
