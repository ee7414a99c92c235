package jsr

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// tailor makes up for two ways in which Deno treats a link otherwise than a published package.
func tailor(
	env ecosystems.Project, pkg ecosystems.Package, r patch.Record, a ecosystems.Artifact,
) (ecosystems.Artifact, error) {
	p, err := load(env.Disk)
	if err != nil {
		return a, err
	}
	a.Files = maps.Clone(a.Files)
	declareNeeds(a.Files, p.lock.needsOf(canonical(pkg)))
	silenceTypeErrors(a.Files, r)
	return a, nil
}

// noCheck is a line of our own, so that it can be told from a package's.
const noCheck = "// @ts-nocheck added by socket-patch\n"

// silenceTypeErrors keeps `deno check` and `deno test` from failing on errors
// that they pass over in a published package. No setting does that for a link.
// A patched file must keep its hash, and so is still checked.
func silenceTypeErrors(files ecosystems.Tree, r patch.Record) {
	patched := index.By(r.List(), func(f patch.File) string { return f.Name })
	for name, file := range files {
		text := string(file.Data)
		isTyped := slices.Contains([]string{".ts", ".tsx", ".mts", ".cts"}, path.Ext(name))
		startIsTaken := strings.HasPrefix(text, "#!") || strings.HasPrefix(text, splice.BOM)
		if isTyped && !startIsTaken && patched[name] == nil {
			file.Data = []byte(noCheck + text)
			files[name] = file
		}
	}
}

// declareNeeds puts a release's locked dependencies in its config. Deno would
// otherwise prune them from the lock, and lock other versions later.
//
// Each maps a prefix to itself, which changes no import. Were it the package and
// not a prefix, `deno install` would lock what all of its exports need.
func declareNeeds(files ecosystems.Tree, needs []string) {
	text := string(files[linkConfig].Data)
	for _, need := range needs {
		prefix := strings.Replace(need, ":", ":/", 1) + "/"
		text = jsonedit.Set(text, jsonedit.Quote(prefix), "imports", prefix)
	}
	files[linkConfig] = ecosystems.File{Data: []byte(text)}
}

// declaredNeeds returns the specifiers that declareNeeds has put in an artifact.
func declaredNeeds(a ecosystems.Artifact) (needs []string) {
	for prefix := range jsonedit.Members(jsonedit.Get(string(a.Files[linkConfig].Data), "imports").Raw) {
		needs = append(needs, strings.Replace(strings.TrimSuffix(prefix, "/"), ":/", ":", 1))
	}
	return needs
}
