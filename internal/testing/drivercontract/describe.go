package drivercontract

import (
	"bytes"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
)

func checkKeys(t *testing.T, f Fixture) {
	d := f.Driver
	key := d.Key(f.Release)
	same := append([]ecosystems.Package{f.Release}, f.Spellings...)
	if d.Spellings != nil {
		same = append(same, d.Spellings(f.Release)...)
	}
	for _, pkg := range same {
		if d.Key(pkg) != key || d.Key(d.Canonical(pkg)) != key {
			t.Errorf("%s has the key %s, not %s", pkg, d.Key(pkg), key)
		}
		pkg.Version = ""
		if d.Key(pkg) != key.AnyVersion() {
			t.Errorf("%s has the key %s, not %s", pkg, d.Key(pkg), key.AnyVersion())
		}
	}
	for _, pkg := range append([]ecosystems.Package{f.Upgrade}, f.NearMisses...) {
		if d.Key(pkg) == key {
			t.Errorf("%s is taken for %s", pkg, f.Release)
		}
	}
	if d.Key(f.Upgrade).AnyVersion() != key.AnyVersion() || key.Type() != d.Type() {
		t.Errorf("%s and %s are not one %s package", f.Release, f.Upgrade, d.Type())
	}
}

func checkFiles(t *testing.T, f Fixture) {
	l := newLab(t, f)
	if found, err := f.Driver.Survey(l.view()); err != nil || len(found.Copies)+len(found.Unread) > 0 {
		t.Errorf("in an empty directory, the survey gives %+v, %v", found, err)
	}
	if pkg, declared := f.Driver.Self(os.DirFS(l.Dir)); declared {
		t.Errorf("an empty directory declares itself to be %s", pkg)
	}
	l.lay(f.Install, f.Release)
	entries, err := os.ReadDir(l.Dir)
	l.must(err)
	isProject := false
	for _, pattern := range slices.Concat(f.Driver.Files.Manifests, f.Driver.Files.Locks) {
		for _, entry := range entries {
			matches, err := path.Match(pattern, entry.Name())
			l.must(err)
			isProject = isProject || matches
		}
	}
	if !isProject {
		t.Errorf("none of %v is among the driver's manifests and locks", entries)
	}
}

func checkArchives(t *testing.T, f Fixture) {
	l := newLab(t, f)
	l.lay(f.Install, f.Release)
	gathered, err := f.Driver.Gather(l.view().Disk, l.copies()[0])
	l.must(err)
	for name, text := range l.files(f.Release) {
		if string(gathered[name].Data) != text {
			t.Errorf("Gather gives %q for %s, not %q", gathered[name].Data, name, text)
		}
	}
	gathered["tools/run"] = ecosystems.File{Data: []byte("#!/bin/sh\r\n\xff"), Executable: true}
	pack := func(files ecosystems.Tree) ecosystems.Artifact {
		given := maps.Clone(files)
		a, err := f.Driver.Pack(f.Release, given, nil)
		l.must(err)
		if !reflect.DeepEqual(given, files) {
			t.Error("Pack changes the tree that it is given")
		}
		return a
	}
	packed := pack(gathered)
	if !patch.IsLocal(packed.Name) {
		t.Errorf("the artifact is called %q", packed.Name)
	}
	expectFiles(t, "the artifact", packed.Files, gathered)
	// A map's order changes from one walk to the next.
	for range 8 {
		if !reflect.DeepEqual(pack(gathered), packed) {
			t.Fatal("the same files give two artifacts")
		}
	}
	if _, err := f.Driver.Unpack(f.Release, []byte("not an archive")); err == nil {
		t.Error("Unpack takes text for an archive")
	}
	if packed.Archive == nil {
		return // a directory
	}
	unpacked, err := f.Driver.Unpack(f.Release, packed.Archive)
	l.must(err)
	expectFiles(t, "what Unpack gives", unpacked, packed.Files)
	if len(unpacked) != len(packed.Files) || !bytes.Equal(pack(unpacked).Archive, packed.Archive) {
		t.Error("unpacking and packing again gives another archive")
	}
	for size := range len(packed.Archive) {
		if _, err := f.Driver.Unpack(f.Release, packed.Archive[:size]); err == nil {
			t.Fatalf("Unpack takes the first %d of an archive's %d bytes", size, len(packed.Archive))
		}
	}
}

func expectFiles(t *testing.T, what string, got, want ecosystems.Tree) {
	t.Helper()
	for name, file := range want {
		if !bytes.Equal(got[name].Data, file.Data) || got[name].Executable != file.Executable {
			t.Errorf("%s has %+v for %s, not %+v", what, got[name], name, file)
		}
	}
}
