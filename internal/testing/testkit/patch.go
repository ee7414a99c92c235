package testkit

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/service/feed"
)

// Mark is what NPMPatch appends to a file.
const Mark = "\n// patched\n"

// A Patch is a feed's entry and what it was made from. Any field, such as
// Tier, Status or Diff, may be set before the feed gets it.
type Patch struct {
	feed.Entry
	GHSA, CVE string
	// Pristine and Patched are the whole package.
	Pristine, Patched Files
}

// An Option gives a patch more than MakePatch can work out.
type Option func(*Patch)

// WithArchive supplies the patched package. It goes before the other options.
func WithArchive(name string, data []byte) Option {
	return func(p *Patch) { p.Archive = feed.NewArchive(name, data) }
}

// WithDigests adds or replaces the digests that are set in extra.
func WithDigests(extra ecosystems.Digests) Option {
	return func(p *Patch) {
		d := &p.Archive.Digests
		d.SHA512, d.SHA256, d.SHA1 = cmp.Or(extra.SHA512, d.SHA512), cmp.Or(extra.SHA256, d.SHA256), cmp.Or(extra.SHA1, d.SHA1)
		d.DirhashH1, d.GoModH1, d.YarnBerry10c0 = extra.DirhashH1, extra.GoModH1, extra.YarnBerry10c0
	}
}

// WithOverride names the registry that serves the patched package.
func WithOverride(o ecosystems.Override) Option {
	return func(p *Patch) { p.Archive.Override = &o }
}

// MakePatch makes a patch that changes or adds files, with a tarball if it is
// for npm. Its identifiers depend on purl and changes alone.
func MakePatch(t testing.TB, purl string, pristine, changes Files, options ...Option) *Patch {
	t.Helper()
	pkg, err := ecosystems.ParsePURL(purl)
	check(t, err)
	id := sha256.Sum256(fmt.Append(nil, purl, changes))
	p := &Patch{
		GHSA:     fmt.Sprintf("GHSA-%x-%x-%x", id[16:18], id[18:20], id[20:22]),
		CVE:      fmt.Sprintf("CVE-2099-%d", 10_000+binary.BigEndian.Uint32(id[22:])%1_000_000),
		Pristine: pristine, Patched: Files{},
	}
	maps.Copy(p.Patched, pristine)
	maps.Copy(p.Patched, changes)
	p.PURL, p.Blobs = purl, map[string][]byte{}
	p.Record = patch.Record{
		UUID:        fmt.Sprintf("%x-%x-4%.3s-8%.3s-%x", id[:4], id[4:6], fmt.Sprintf("%x", id[6:8]), fmt.Sprintf("%x", id[8:10]), id[10:16]),
		ExportedAt:  "Thu, 01 Jan 2026 00:00:00 GMT",
		Description: "A patch for tests", License: "MIT", Tier: "free",
		Files: map[string]patch.Change{},
		Vulnerabilities: map[string]patch.Vulnerability{
			p.GHSA: {CVEs: []string{p.CVE}, Summary: "A made-up flaw", Severity: "high", Description: "No real package has it."},
		},
	}
	prefix := ""
	if pkg.Type == "npm" {
		prefix = "package/"
		p.Archive = feed.NewArchive(path.Base(pkg.Name)+"-"+pkg.Version+".tgz", Tarball(t, prefix, p.Patched))
	}
	for name, text := range changes {
		change := patch.Change{After: p.store(text)}
		if old, ok := pristine[name]; ok {
			change.Before = p.store(old)
		}
		p.Files[prefix+name] = change
	}
	for _, option := range options {
		option(p)
	}
	return p
}

func (p *Patch) store(text string) string {
	hash := patch.Hash([]byte(text))
	p.Blobs[hash] = []byte(text)
	return hash
}

// NPMPatch makes a patch that appends Mark to files of the package in dir.
func (p *Project) NPMPatch(dir string, names ...string) *Patch {
	p.T.Helper()
	pristine, changes := p.ReadTree(dir), Files{}
	for _, name := range names {
		changes[name] = pristine[name] + Mark
	}
	var meta struct{ Name, Version string }
	check(p.T, json.Unmarshal([]byte(pristine["package.json"]), &meta))
	return MakePatch(p.T, "pkg:npm/"+strings.Replace(meta.Name, "@", "%40", 1)+"@"+meta.Version, pristine, changes)
}

// Patched reports whether dir has every file of a patch in its new state.
func (p *Project) Patched(dir string, fix *Patch) bool {
	return !slices.ContainsFunc(fix.List(), func(f patch.File) bool { return p.hash(dir, f.Name) != f.After })
}

// Pristine reports whether dir has every file of a patch in its old state.
func (p *Project) Pristine(dir string, fix *Patch) bool {
	return p.Exists(dir) && !slices.ContainsFunc(fix.List(), func(f patch.File) bool { return p.hash(dir, f.Name) != f.Before })
}

func (p *Project) hash(dir, name string) string {
	if !p.Exists(dir + "/" + name) {
		return ""
	}
	return patch.Hash([]byte(p.Read(dir + "/" + name)))
}

// Tarball returns a gzipped tar of files, each name behind prefix.
func Tarball(t testing.TB, prefix string, files Files) []byte {
	t.Helper()
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		check(t, archive.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		check(t, err)
	}
	check(t, archive.Close())
	check(t, zipper.Close())
	return out.Bytes()
}
