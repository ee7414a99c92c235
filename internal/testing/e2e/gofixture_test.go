package e2e

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"maps"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/golang"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// One module has capitals and no go.mod, the other a major version.
const (
	goLeaf = "modules.example/Big/leaf"
	goTwig = "modules.example/twig/v2"

	goAppMod  = "module app\n\ngo 1.21\n\nrequire (\n\t" + goLeaf + " v1.0.0 // why\n\t" + goTwig + " v2.0.0\n)\n"
	goAppMain = "package main\n\nimport (\n\tleaf \"" + goLeaf + "\"\n\ttwig \"" + goTwig + "\"\n)\n\nfunc main() { println(\">\", leaf.Word, twig.Word) }\n"
)

type goProject struct {
	*compiled
	leaf, twig *testkit.Patch
}

func newGoProject(t *testing.T) *goProject {
	testkit.Slow(t)
	feed := testkit.NewFeed(t)
	g := &goProject{compiled: &compiled{feed: feed, cache: t.TempDir(), command: []string{testkit.Tool(t, "go"), "run", "-mod=readonly", "."}}}
	g.Project = testkit.NewProject(t, feed).With("GOMODCACHE="+g.cache, "GOPROXY="+feed.URL+"/go", "SOCKET_GOPROXY=", "GOENV=off",
		"GOFLAGS=-modcacherw -buildvcs=false -trimpath", "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOVCS=*:off", "GOTOOLCHAIN=local", "GOWORK=", "CGO_ENABLED=0")
	g.publish(goLeaf, "v1.1.0", goSource(goLeaf, "newer"))
	sums := g.publish(goLeaf, "v1.0.0", goSource(goLeaf, "flawed")).sums + g.publish(goTwig, "v2.0.0", goSource(goTwig, "flawed")).sums
	g.Write(testkit.Files{"go.mod": goAppMod, "go.sum": sums, "main.go": goAppMain})
	g.leaf, g.twig = g.offer(goLeaf, "v1.0.0", "fixed"), g.offer(goTwig, "v2.0.0", "fixed")
	g.Exec("go", "mod", "download")
	return g
}

func goSource(path, word string) testkit.Files {
	files := testkit.Files{"word.go": "package word\n\nconst Word = \"" + word + "\"\n", "docs/README": "Not a package.\n"}
	if path == goTwig {
		files["go.mod"] = "module " + path + "\n\ngo 1.21\n"
	}
	return files
}

func (g *goProject) zip(path, version string, files testkit.Files) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, text := range files {
		member, err := w.Create(path + "@" + version + "/" + name)
		g.must(err)
		_, err = io.WriteString(member, text)
		g.must(err)
	}
	g.must(w.Close())
	return archive.Bytes()
}

type goRelease struct{ zipHash, modHash, sums string }

func (g *goProject) publish(path, version string, files testkit.Files) goRelease {
	archive := g.zip(path, version, files)
	mod := cmp.Or(files["go.mod"], "module "+path+"\n")
	modHash, err := dirhash.Hash1([]string{"go.mod"}, func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(mod)), nil })
	g.must(err)
	escaped, err := module.EscapePath(path)
	g.must(err)
	base := "/go/" + escaped + "/@v/" + version
	g.serve(base+".zip", archive)
	g.serve(base+".mod", []byte(mod))
	g.serve(base+".info", []byte(`{"Version": "`+version+`"}`))
	zipHash := golang.ZipHash(archive)
	return goRelease{zipHash, modHash, path + " " + version + " " + zipHash + "\n" + path + " " + version + "/go.mod " + modHash + "\n"}
}

// offer publishes a patch that makes a module say word, and adds a file.
func (g *goProject) offer(path, version, word string) *testkit.Patch {
	changes := testkit.Files{"word.go": "package word\n\nconst Word = guard\n", "guard.go": "package word\n\nconst guard = \"" + word + "\"\n"}
	return g.offerChanges(path, version, goSource(path, "flawed"), changes)
}

func (g *goProject) offerChanges(path, version string, source, changes testkit.Files) *testkit.Patch {
	fix := testkit.MakePatch(g.T, "pkg:golang/"+path+"@"+version, source, changes)
	_, major, _ := module.SplitPathVersion(path)
	hosted, revision := "patch.socket.dev/gopatch/"+fix.UUID+major, version+"-socketpatch.1"
	files := testkit.Files{"go.mod": "module " + path + "\n"}
	maps.Copy(files, fix.Patched)
	release := g.publish(hosted, revision, files)
	archive := g.zip(path, version, fix.Patched)
	testkit.WithArchive(version+".zip", archive)(fix)
	testkit.WithOverride(ecosystems.Override{Kind: "goproxy", IndexURL: g.feed.URL + "/go", Identifiers: map[string]string{
		"name": path, "version": version, "goModulePath": hosted, "goModuleVersion": revision, "goZipDirhashH1": release.zipHash, "goModH1": release.modHash,
	}})(fix)
	testkit.WithDigests(ecosystems.Digests{DirhashH1: golang.ZipHash(archive)})(fix)
	g.feed.Add(fix)
	return fix
}
