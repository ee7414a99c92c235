package contract

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// revisions is how many patches each package has.
const revisions = 2

// A trial is one generated project with the patches on offer for it.
type trial struct {
	*rapid.T
	*suite
	Project
	patches map[ecosystems.Package][]*Patch
}

func (s *suite) newTrial(t *rapid.T) *trial {
	tr := &trial{T: t, suite: s, Project: s.Generate(t), patches: map[ecosystems.Package][]*Patch{}}
	for _, pkg := range tr.Packages {
		for len(s.made[pkg]) < revisions {
			s.made[pkg] = append(s.made[pkg], NewPatch(pkg, len(s.made[pkg])+1, s.Publish))
		}
		tr.patches[pkg] = s.made[pkg]
	}
	return tr
}

// A source is where one use of a package comes from. The zero value is the registry.
type source struct {
	revision int
	mode     ecosystems.Origin
}

func (s source) String() string {
	switch s.mode {
	case ecosystems.Hosted:
		return fmt.Sprintf("hosted revision %d", s.revision)
	case ecosystems.Vendored:
		return fmt.Sprintf("vendored revision %d", s.revision)
	}
	return "the registry"
}

var errNoArtifact = errors.New("a pin has lost its artifact")

// installs follows the model's fetches to what they would install. The error
// is for an install that fails aloud.
func (t *trial) installs(files Files, pkg ecosystems.Package) (sources []source, err error) {
	fetches, err := t.Install(plain(files), pkg)
	for _, f := range fetches {
		if s, failure := t.follow(files, pkg, f); failure != nil {
			err = errors.Join(err, failure)
		} else {
			sources = append(sources, s)
		}
	}
	return sources, err
}

func (t *trial) follow(files Files, pkg ecosystems.Package, f Fetch) (source, error) {
	mismatch := fmt.Errorf("%q does not have the digest %q", f.Location, f.Digest)
	for _, p := range t.patches[pkg] {
		s := source{p.Revision, ecosystems.Hosted}
		if f.Location == p.Path() {
			s.mode = ecosystems.Vendored
		} else if f.Location != p.URL {
			continue
		}
		for name, data := range p.vendored() {
			if s.mode == ecosystems.Vendored && files[name] != data {
				return s, fmt.Errorf("%w: %s", errNoArtifact, name)
			}
		}
		if f.Digest != "" && !p.satisfies(f.Digest) {
			return s, mismatch
		}
		return s, nil
	}
	if strings.Contains(f.Location, patch.VendorRoot) || strings.Contains(f.Location, "patches.example") {
		return source{}, fmt.Errorf("%q is no patch for %s", f.Location, pkg)
	}
	if slices.ContainsFunc(t.patches[pkg], func(p *Patch) bool { return p.satisfies(f.Digest) }) {
		return source{}, mismatch
	}
	return source{}, nil
}

// sources says where each package should come from.
type sources map[ecosystems.Package]source

// expect checks the model's verdict on every package.
func (t *trial) expect(files Files, want sources, when string) {
	t.Helper()
	for _, pkg := range t.Packages {
		got, err := t.installs(files, pkg)
		if err != nil || len(got) == 0 || slices.ContainsFunc(got, func(s source) bool { return s != want[pkg] }) {
			t.Fatalf("%s, %s should come from %v, and comes from %v (error: %v)\n%s", when, pkg, want[pkg], got, err, files)
		}
	}
}

// String shows the project's own files.
func (files Files) String() string {
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if isOwn(name) {
			fmt.Fprintf(&out, "-- %s --\n%s\n", name, files[name])
		}
	}
	return out.String()
}

// Diff shows the files that differ in other, or returns "".
func (files Files) Diff(other Files) string {
	both := maps.Clone(files)
	maps.Copy(both, other)
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(both)) {
		was, had := files[name]
		switch is, has := other[name]; {
		case !had:
			fmt.Fprintf(&out, "%s is new: %.200q\n", name, is)
		case !has:
			fmt.Fprintf(&out, "%s is gone\n", name)
		case was != is:
			out.WriteString(strings.ReplaceAll(udiff.Unified(name, name, was, is), "\r", `\r`))
		}
	}
	return out.String()
}
