package contract

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
)

// A verdict is what a frozen install would make of one package.
type verdict struct {
	sources []source
	err     error
}

// silentlyUnpatched reports whether any use would get the published release.
func (v verdict) silentlyUnpatched() bool { return slices.Contains(v.sources, source{}) }

func (w *world) judge(files Files) map[ecosystems.Package]verdict {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if isOwn(name) || strings.Count(name, "/") > 3 { // the checkout and the artifacts
			key.WriteString(name + "\x00" + files[name] + "\x00")
		}
	}
	verdicts := w.verdicts[key.String()]
	if verdicts == nil {
		verdicts = map[ecosystems.Package]verdict{}
		for _, pkg := range w.Packages {
			sources, err := w.installs(files, pkg)
			verdicts[pkg] = verdict{sources, err}
		}
		w.verdicts[key.String()] = verdicts
	}
	return verdicts
}

// A change is the files before and after a command that was not interrupted.
type change struct {
	name     string
	old, new Files
	crashes  []*simdisk.Disk // as a kill before each step leaves it
}

// run runs a command and checks a crash before each of its steps.
func (w *world) run(c command) change {
	w.Logf("socket-patch %s", c.Name)
	ch := change{name: c.Name, old: filesOf(w.disk)}
	var err error
	ch.crashes = slices.Collect(w.disk.Crashes(func(ctx context.Context) { err = w.open(ctx, c.Run) }))
	if err != nil {
		w.Fatalf("%s: %v\n%s", c.Name, err, ch.old)
	}
	ch.new = filesOf(w.disk)
	was, is := w.standings(ch.old, "before "+c.Name), w.standings(ch.new, "after "+c.Name)
	for _, pkg := range w.Packages {
		if c.achieved != nil && !c.achieved(pkg, was[pkg], is[pkg]) {
			w.Fatalf("%s: %s was %v\nand is %v\n%s", c.Name, pkg, was[pkg], is[pkg], ch.new)
		}
	}
	if diff := ch.new.Diff(w.recovered(w.disk.PowerCut(simdisk.KeepNone), c.Name)); diff != "" {
		w.Fatalf("%s succeeded, and a power cut then undid some of it:\n%s", c.Name, diff)
	}
	seed := rapid.Uint64().Draw(w.T, "what power cuts keep")
	for i, killed := range ch.crashes {
		w.checkCrash(ch, killed.Kill(), fmt.Sprintf("%s, killed before step %d", c.Name, i))
		w.checkCrash(ch, killed.PowerCut(simdisk.Random(seed+uint64(i))), fmt.Sprintf("%s, with the power cut before step %d", c.Name, i))
	}
	return ch
}

func (w *world) checkCrash(ch change, crashed *simdisk.Disk, when string) {
	w.crashStates++
	w.checkSafe(ch, filesOf(crashed), when)
	if files := w.recovered(crashed, when); !maps.Equal(files, ch.old) && !maps.Equal(files, ch.new) {
		w.Fatalf("%s, recovery gave neither the old files:\n%s\nnor the new:\n%s", when, ch.old.Diff(files), ch.new.Diff(files))
	}
}

// checkSafe is for the install that runs after a crash and before any recovery.
func (w *world) checkSafe(ch change, files Files, when string) {
	for _, side := range []Files{ch.old, ch.new, files} {
		for name := range side {
			if !holdsAs(files, ch.old, name) && !holdsAs(files, ch.new, name) {
				w.Fatalf("%s, %s is neither old nor new: %q", when, name, files[name])
			}
		}
	}
	before, after := w.judge(ch.old), w.judge(ch.new)
	for pkg, v := range w.judge(files) {
		if errors.Is(v.err, errNoArtifact) {
			w.Fatalf("%s, %v\n%s", when, v.err, files)
		}
		if v.silentlyUnpatched() && !before[pkg].silentlyUnpatched() && !after[pkg].silentlyUnpatched() {
			w.Fatalf("%s, %s would install unpatched\n%s", when, pkg, files)
		}
	}
}

func holdsAs(files, other Files, name string) bool {
	text, has := files[name]
	want, should := other[name]
	return has == should && text == want
}

func (w *world) recovered(d *simdisk.Disk, when string) Files {
	if err := w.open(d.Context(context.Background()), nil); err != nil {
		w.Fatalf("%s, recovery failed: %v", when, err)
	}
	return filesOf(d)
}

// goOnFromCrash continues the history from the middle of a command. An install
// may come between the crash and its recovery.
func (w *world) goOnFromCrash(ch change) {
	// Counted from the end, as rapid favours small numbers and early steps change nothing.
	w.disk = ch.crashes[len(ch.crashes)-rapid.IntRange(1, len(ch.crashes)).Draw(w.T, "steps left")]
	if rapid.Bool().Draw(w.T, "reinstall before recovery") {
		w.reinstall()
	}
	files := w.recovered(w.disk, ch.name+", killed")
	sameAs := func(other Files) bool { return maps.Equal(uninstalled(files), uninstalled(other)) }
	if !sameAs(ch.old) && !sameAs(ch.new) {
		w.Fatalf("%s, killed and reinstalled, recovered to neither the old files nor the new:\n%s", ch.name, ch.new.Diff(files))
	}
}

func uninstalled(files Files) Files {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, installDir+"/") })
	return files
}
