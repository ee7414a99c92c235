package gem_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A release is a gem to publish. This file shares no code with the product.
type release struct {
	name, version string
	// needs has one requirement for each gem.
	needs map[string]string
	files testkit.Files
}

func (r release) fullName() string { return r.name + "-" + r.version }
func (r release) purl() string     { return "pkg:gem/" + r.name + "@" + r.version }

func (r release) with(changes testkit.Files) release {
	r.files = maps.Clone(r.files)
	maps.Copy(r.files, changes)
	return r
}

const specification = `--- !ruby/object:Gem::Specification
name: %s
version: !ruby/object:Gem::Version
  version: %s
platform: ruby
authors: ["A \"quoted\" #{raise} author"]
summary: It's for a test.
date: 2026-01-01 00:00:00.000000000 Z
rubygems_version: 3.3.0
specification_version: 4
require_paths: [lib]
files: [%s]
extensions: [%s]
dependencies: [%s]
`

const dependency = `!ruby/object:Gem::Dependency {name: %s, type: ":runtime", requirement: ` +
	`!ruby/object:Gem::Requirement {requirements: [[%q, !ruby/object:Gem::Version {version: %q}]]}}`

func (r release) archive(t testing.TB) []byte {
	var needs []string
	for _, name := range slices.Sorted(maps.Keys(r.needs)) {
		operator, bound, _ := strings.Cut(r.needs[name], " ")
		need := fmt.Sprintf(dependency, name, operator, bound)
		needs = append(needs, strings.Replace(need, `":runtime"`, "!ruby/symbol runtime", 1))
	}
	extension := ""
	if r.files["ext/extconf.rb"] != "" {
		extension = "ext/extconf.rb"
	}
	var metadata, archive bytes.Buffer
	zipper := gzip.NewWriter(&metadata)
	_, err := fmt.Fprintf(zipper, specification, r.name, r.version,
		strings.Join(slices.Sorted(maps.Keys(r.files)), ", "), extension, strings.Join(needs, ", "))
	must(t, err, zipper.Close())
	w := tar.NewWriter(&archive)
	for i, data := range [][]byte{metadata.Bytes(), testkit.Tarball(t, "", r.files)} {
		name := []string{"metadata.gz", "data.tar.gz"}[i]
		must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o444, Size: int64(len(data))}))
		_, err := w.Write(data)
		must(t, err)
	}
	must(t, w.Close())
	return archive.Bytes()
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// compactIndex returns what a registry with these gems answers, by path.
func compactIndex(t testing.TB, releases ...release) map[string][]byte {
	answers := map[string][]byte{}
	infos, versions := map[string]string{}, map[string][]string{}
	for _, r := range releases {
		archive := r.archive(t)
		answers["gems/"+r.fullName()+".gem"] = archive
		var needs []string
		for _, name := range slices.Sorted(maps.Keys(r.needs)) {
			needs = append(needs, name+":"+r.needs[name])
		}
		infos[r.name] += fmt.Sprintf("%s %s|checksum:%x\n", r.version, strings.Join(needs, ","), sha256.Sum256(archive))
		versions[r.name] = append(versions[r.name], r.version)
	}
	list := "created_at: 2026-01-01T00:00:00Z\n---\n"
	for _, name := range slices.Sorted(maps.Keys(infos)) {
		answers["info/"+name] = []byte("---\n" + infos[name])
		list += fmt.Sprintf("%s %s %x\n", name, strings.Join(versions[name], ","), md5.Sum(answers["info/"+name]))
	}
	answers["versions"] = []byte(list)
	return answers
}

// offer gives a patch its gem, and a registry on the feed that serves it.
func offer(t testing.TB, fix *testkit.Patch, published release) {
	patched := published.with(fix.Patched)
	testkit.WithArchive(patched.fullName()+".gem", patched.archive(t))(fix)
	answers := compactIndex(t, patched)
	fix.Archive.Registry = func(address string) (ecosystems.Override, map[string][]byte) {
		return ecosystems.Override{
			Kind: "rubygems-compact-index", IndexURL: address + "/",
			Identifiers: map[string]string{"name": patched.name, "version": patched.version},
		}, answers
	}
}

// A ruby is the directory of one release's programs.
type ruby string

// rubies has Bundler 4, which writes checksums, and Bundler 2.3, which does not.
func rubies() []string { return testkit.Versions("4.0", "3.1") }

func installRuby(t testing.TB, version string) ruby { return ruby(testkit.Conda(t, "ruby="+version)) }

func (r ruby) program(name string) string { return filepath.Join(string(r), name) }

// env keeps Bundler to a home of the test's own.
func (r ruby) env(home string) []string {
	return []string{
		"PATH=" + string(r) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HOME=" + home, "GEM_HOME=" + filepath.Join(home, "gems"), "GEM_PATH=",
		"BUNDLE_VERSION=system", "BUNDLE_DISABLE_VERSION_CHECK=true", "BUNDLE_RETRY=0", "BUNDLE_SILENCE_ROOT_WARNING=1",
	}
}
